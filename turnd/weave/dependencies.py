"""Which earlier work some work rests on, in one file. `dependents` looks the other way.

A change B depends on an earlier change A if B removed, rewrote or wrote inside A's lines, took away the place
of lines that A removed, wrote again a block that A removed, or touched a file that A created. Adjacent lines
are no dependency. This is about text: the result may still not compile.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from turnd.textdiff.lines import is_distinctive
from turnd.weave.atoms import BASELINE, Atoms, Facet, changes_in
from turnd.weave.cells import Edit, Line
from turnd.weave.placement import Surroundings, stands_for_any, tears
from turnd.weave.replay import Touched, Weave, balance
from turnd.weave.states import (
    FileState,
    anchored,
    edits_of,
    line_effects,
    replaced_in,
    with_work,
)


class Reason(StrEnum):
    """What the later of the two changes did."""

    REMOVED = "removed or rewrote its lines"
    INSIDE = "wrote inside its lines"
    AROUND = "rewrote the place of lines that it removed"
    AGAIN = "wrote again a block that it removed"
    FILE = "changed the same file as a whole"


class Dependency(NamedTuple):
    other: int  # The other change, or `BASELINE`.
    reason: Reason
    lines: Sequence[Line]  # There may be none where the reason is `FILE`.
    edit: Edit | None = None  # The work's own edit that is concerned. None means all of it.


def dependencies(weave: Weave, base: FileState, work: Atoms, forgiving: bool = False) -> list[Dependency]:
    """The earlier work that `base` lacks, and that `with_work(weave, base, work)` needs.

    With `forgiving`, rewriting a line that `base` never had is not a dependency.
    """
    base = anchored(weave, base, work)
    result = with_work(weave, base, work)
    around, touched = Surroundings(weave, result.lines, base.lines), weave.touched(work)
    found = prerequisites(weave, base, work, forgiving)
    held, own = set(base.lines), changes_in(work)
    for edit, _, added in edits_of(weave, touched):
        found += _rival_wordings(weave, touched, edit, around)
        if run := [line for line in added if line in around and line not in held]:
            found += (d for d in _torn(edit, run, around) if d.other not in own)
            found += _beside_strangers(weave, edit, run, held, around)
            found += _parted(edit, run, held, around)
            found += _doubled(weave, own, edit, run, around)
    found += _displaced(weave, touched, base.lines, around)
    return [*found, *_file_dependencies(weave, base, work, result)]


def prerequisites(weave: Weave, base: FileState, work: Atoms, forgiving: bool = False) -> list[Dependency]:
    """Of `dependencies`, the work whose very lines `work` rewrote or wrote inside."""
    touched, held = weave.touched(work), set(base.lines)
    replaced, own = replaced_in(weave, base), changes_in(work)
    present = held.union(replaced)
    around = Surroundings(weave, ())
    staying = held | line_effects(touched, held, {}, base.position)[1]
    found = []
    for edit, removed, added in edits_of(weave, touched):
        adding = [line for line in added if line not in present]
        for line in removed:
            missing = line not in present and balance(line, touched[line]) < 0
            if missing and ((adding and not forgiving) or stands_for_any(weave, line, staying)):
                found.append(Dependency(line.maker_before(edit.change), Reason.REMOVED, [line], edit))
            elif (adding or not line.is_blank) and replaced.get(line, edit.change) < edit.change:
                # `base` has another rewrite of it, which was taken back before this one.
                back = max(event for event in line.events if event < edit.change)
                found += [Dependency(back, Reason.REMOVED, [line], edit)] * (back not in own)
        if adding and not removed:
            above, below = (
                {
                    x.events[0]: x
                    for x in takewhile(lambda x: x not in present, around.walk(end, step, edit.change))
                }
                for end, step in ((edit.added[0], -1), (edit.added[-1], 1))
            )
            hosts = [(host, above[host]) for host in above.keys() & below.keys() - {BASELINE}]
            found += (
                Dependency(h, Reason.INSIDE, [x], edit) for h, x in hosts if h not in touched.get(x, ())
            )
    return found


def own_edits(weave: Weave, touched: Touched, lines: Sequence[Line]) -> list[Edit]:
    """The work's edits of these lines, oldest first."""
    edits = (weave.edit_of(line, change) for line in lines for change in touched.get(line, ()))
    return sorted(edits, key=lambda edit: edit.change)


def _torn(edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """A line of the base that was gone when `run` was written, and that `run` would part from the next."""
    upper, lower = next(around.walk_result(run[0], -1), None), next(around.walk_result(run[-1], 1), None)
    removed_earlier = (
        upper and upper.events and not upper.alive_at(edit.change) and upper.events[0] < edit.change
    )
    if upper and removed_earlier and not edit.removed and tears(upper, run, lower):
        yield Dependency(upper.maker_before(edit.change), Reason.AROUND, [upper], edit)


def _beside_strangers(
    weave: Weave, edit: Edit, run: Sequence[Line], held: Collection[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Lines from before the history that `run` replaces or retypes, where git has an older text in their
    place."""
    neighbours = (next(around.walk_result(end, step), None) for end, step in ((run[0], -1), (run[-1], 1)))
    if any(line and not line.events and not line.is_blank for line in neighbours):
        unknown = {line for line in weave.at(BASELINE) if line not in held}
        retyped = {x.text for x in unknown if not x.alive and is_distinctive(x.text)}
        if stands_for_any(weave, run[0], unknown) or any(line.text in retyped for line in run):
            yield Dependency(BASELINE, Reason.REMOVED, edit.removed, edit)


def _parted(
    edit: Edit, run: Sequence[Line], held: Collection[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Lines of the base that were gone when `run` was written, and would stand in the middle of it."""
    inner = takewhile(lambda line: line is not run[-1], around.walk_result(run[0], 1)) if run[1:] else ()
    for line in inner:
        if line in held and not (
            line.is_blank or line.alive_at(edit.change) or line.alive_at(edit.change - 1)
        ):
            yield Dependency(_absent_by(line, edit.change), Reason.AROUND, [line], edit)


def _doubled(
    weave: Weave, own: set[int], edit: Edit, run: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Blocks of the base that were gone when `run` wrote them again, so that there would be two of each."""
    for twin in around.twins(run, edit.change):
        other = twin.maker_before(edit.change + 1) or _absent_by(twin, edit.change)
        if other not in own or (other in twin.events and weave.atom(twin, other) in weave.undone):
            yield Dependency(other, Reason.AGAIN, [twin], edit)


def _rival_wordings(weave: Weave, touched: Touched, edit: Edit, around: Surroundings) -> Iterator[Dependency]:
    """Others' work that took back the work's first rewrite of a line, which `edit` then removed again."""
    for line in (x for x in edit.removed if edit.change in touched.get(x, ()) and not x.is_blank):
        index = line.events.index(edit.change)
        first, back = line.events[index - 2 : index] if index > 2 else (BASELINE, BASELINE)
        if first in touched[line] and back not in touched[line]:
            rivals = (
                x for x in weave.edit_of(line, first).added if not (x.is_blank or x.alive_at(edit.change))
            )
            yield from (Dependency(back, Reason.REMOVED, [x], edit) for x in rivals if x in around)


def _displaced(
    weave: Weave, touched: Touched, base: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Lines that would be in another block than they have in the base, and than the work left them in."""
    held, own = set(base), set[int]().union(*touched.values())
    for line in around.rehomed(base):
        then = None if line in held else max(filter(line.alive_at, touched[line]), default=line.events[0])
        headings = around.other_block(line, then)
        for edit in own_edits(weave, touched, [line, *headings])[-1:] if headings else ():
            if not line.alive_at(edit.change):
                if (other := _absent_by(line, edit.change)) not in touched.get(line, ()):
                    yield Dependency(other, Reason.AROUND, [line] if line.events else headings, edit)
            elif around.other_block(line, around.last_seen(line)):
                differing = around.other_block(line, edit.change)
                for heading in (x for x in differing if x.alive_at(edit.change) != (x in around)):
                    other = heading.maker_before(edit.change + 1)
                    is_chosen = other in own and (heading in held or heading in touched or line in held)
                    if not heading.events:  # Git has it from before the history.
                        yield Dependency(BASELINE, Reason.AROUND, [line], edit)
                    elif other in own and not (heading.alive or heading in held):
                        # Later work rewrote the heading, and so it is left out.
                        yield Dependency(heading.maker, Reason.AROUND, [heading], edit)
                    elif heading.events[0] > edit.change and heading in held:
                        yield Dependency(heading.events[0], Reason.AROUND, [heading], edit)
                    elif heading.events[0] <= edit.change and not is_chosen:
                        yield Dependency(other, Reason.AROUND, [heading], edit)


def _absent_by(line: Line, position: int) -> int:
    """The change that explains why git has a line which the file lacked at a position."""
    return next((event for event in line.events if event > position), line.maker)


def _file_dependencies(weave: Weave, base: FileState, work: Atoms, result: FileState) -> Iterator[Dependency]:
    if not work:
        return
    first, last = min(changes_in(work)), weave.changes[max(changes_in(work))]
    deletes = any(n == Facet.OLD_NAME and not weave.changes[change].after.exists for change, n in work)
    earlier = [change for change in weave.changes.values() if change.id < first]
    # A rename gives a file that git lacks a name, but none of its lines.
    is_hollow = result.exists and not (base.exists or base.lines) and bool(weave.at(first - 1))
    if is_hollow or (not result.exists and last.after.exists and not deletes):
        births = (change.id for change in reversed(earlier) if not change.before.exists)
        yield Dependency(next(births, BASELINE), Reason.FILE, ())
    elif not result.coherent:
        yield Dependency(earlier[-1].id if earlier else BASELINE, Reason.FILE, ())
    elif not result.exists:  # Git's file may have been written again since the work deleted it.
        yield from (Dependency(x.maker, Reason.FILE, [x]) for x in result.lines if x.events[:1] > [last.id])
