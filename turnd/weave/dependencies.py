"""Which work rests on which, in one file.

A change B depends on an earlier change A if B removed, rewrote or wrote inside A's lines, took away the place
of lines that A removed, wrote again a block that A removed, or touched a file that A created. Adjacent lines
are no dependency. This is about text: the result may still not compile.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import partial
from itertools import groupby, takewhile
from typing import NamedTuple

from turnd.textdiff.lines import is_distinctive
from turnd.weave.atoms import BASELINE, Atoms, Facet, changes_in
from turnd.weave.cells import Cell, Edit, Line, Mode, Name
from turnd.weave.in_git import written_again
from turnd.weave.placement import Surroundings, body_of, replaced_by, stands_for_any, tears
from turnd.weave.replay import Touched, Weave, balance, is_wanted
from turnd.weave.states import (
    FileState,
    anchored,
    deletion_of,
    edits_of,
    line_effects,
    replaced_in,
    superseded,
    with_work,
    without,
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


def dependents(
    weave: Weave, work: Atoms, forgiving: bool = False, own: Collection[int] = ()
) -> list[Dependency]:
    """The later work that stands in the way of `without(weave, work)`.

    With `forgiving`, a line that has since been deleted, and not rewritten, is in nobody's way.
    The rest of the changes `own`, by default the work's, is in the way less often than other work.
    """
    touched, result = weave.touched(work), without(weave, work)
    around = Surroundings(weave, result.lines)
    found: list[Dependency] = []
    homeless: list[Dependency] = []
    for edit, removed, added in edits_of(weave, touched):
        found += _removers(weave, touched, edit, added, forgiving)
        found += _guests(edit, [line for line in added if line not in around], around)
        homeless += _returned_guests(edit, [line for line in added if line not in around], around)
        restored = [x for x in removed if not x.alive and x in around and edit.change == min(touched[x])]
        if restored and not restored[0].whole:
            found += _lost_place(weave, edit, restored, around)
            found += _captives(edit, restored, around)
            homeless += _rewriters(edit, restored, around)
            found += _other_wordings(weave, edit, added, restored, around)
            for piece in around.pieces(restored):
                homeless += _lost_block(touched, edit, piece, around)
    own = own or changes_in(work)
    # The user has already decided about undone work, so an undo is in the way only if it took a block away.
    found = [d for d in found if not weave.is_turnds(d.other)]
    found = [d for d in found if d.other not in own or _is_in_its_own_way(weave, d)]
    found += (d for d in homeless if d.other not in own or (d.edit and d.other > d.edit.change))
    named = {dependency.other for dependency in found if dependency.lines[0].whole}
    return [*found, *(d for d in _file_dependents(weave, work, touched, result) if d.other not in named)]


def _is_in_its_own_way(weave: Weave, found: Dependency) -> bool:
    """Of a change that is taken out in part: whether the rest of it counts as other work would."""
    if found.reason is not Reason.INSIDE or found.edit is None:
        return found.reason is Reason.REMOVED
    host, guest = (weave.changes[change].credit.author for change in (found.edit.change, found.other))
    return host != guest and not found.lines[0].is_blank


def already_back(weave: Weave, work: Atoms) -> Atoms:
    """The removals of `work` whose lines someone has since typed again in the same place."""
    touched, lines = weave.touched(work), weave.lines
    atoms = []
    for edit, removed, _ in edits_of(weave, touched):
        if run := [line for line in removed if not line.alive and is_wanted(line, touched[line])]:
            first, last = run[0].rank, run[-1].rank
            while first and not lines[first - 1].alive_at(edit.change - 1):
                first -= 1
            while last + 1 < len(lines) and not lines[last + 1].alive_at(edit.change - 1):
                last += 1
            there = [line for line in lines[first : last + 1] if line.alive and line.events[0] > edit.change]
            copies = written_again(run, [line for line in there if line not in touched])
            atoms += [weave.atom(line, edit.change) for line in copies]
    return frozenset(atoms)


def uncovered(weave: Weave, hidden: Atoms, work: Atoms) -> Atoms:
    """Of `hidden`, what `work` undid, the lines that it removed, and the removals of those it retyped."""
    touched = weave.touched(work)
    by = {atom: touched.get(weave.cells(atom.change)[atom.n], ()) for atom in hidden}
    undone = {atom for atom in hidden & weave.undone if any(map(weave.is_turnds, by[atom]))}
    hidden -= weave.undone
    written = {atom for atom in superseded(weave, hidden) if by[atom]}
    return already_back(weave, hidden) - already_back(weave, hidden | work) | written | undone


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
        if run := [line for line in added if line in around and line not in held]:
            missing = _no_place_yet(touched, edit, run, held, around)
            found += (
                d for d in missing if d.other not in own or not (d.lines[0] in held or d.lines[0] in touched)
            )
            found += _beside_strangers(weave, edit, run, held, around)
            found += _parted(edit, run, held, around)
    found += _stranded(touched, base.lines, result.lines, around)
    found += _beheaded(weave, touched, held, around)
    return [*found, *_file_dependencies(weave, work, result)]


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
            elif adding and replaced.get(line, edit.change) < edit.change:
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


def _removers(
    weave: Weave, touched: Touched, edit: Edit, added: Sequence[Line], forgiving: bool
) -> Iterator[Dependency]:
    for line in added:
        if not line.alive and balance(line, touched[line]) > 0:
            remover = line.maker if line.maker > edit.change else line.events[-1]
            if not forgiving or weave.edit_of(line, remover).added:
                yield Dependency(remover, Reason.REMOVED, [line], edit)


def _guests(edit: Edit, hosts: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later lines that were written between the `hosts`, or in a block that one of them heads, and would lose
    their place without them.

    Each is judged by where it last stood, since the undo itself may bring it back.
    """
    if not hosts:
        return
    last = hosts[-1]
    staying = (x for x in last.until(None) if x in around and not x.is_blank)
    below = []  # Those that the undo brings back, up to the first that is there already.
    for line in (x for x in staying if x.has_met(last) or x.has_met(hosts[0])):
        below.append(line)
        if line.alive:
            break
    for line in (*hosts[0].until(last.next), *below):
        if line in around and line.events[0] > edit.change:
            then = around.last_seen(line)
            beside = {host for host in hosts if host.alive_at(then)}
            sides = {host.rank < line.rank for host in hosts if host.has_met(line)}
            headings = around.other_block([line], then)
            if headings and not line.alive:  # Its heading may have been rewritten before it went.
                headings += around.other_block([line], line.events[0])
            if (beside and len(sides) == 2) or not set(hosts).isdisjoint(headings):
                yield Dependency(line.maker_before(then + 1), Reason.INSIDE, [line], edit)


def _returned_guests(edit: Edit, hosts: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Older lines that have since come back into a block whose heading the edit had brought back."""
    if hosts and any(host.events[0] < edit.change for host in hosts):
        for line in hosts[0].until(None):
            if line in around and line.events[0] < edit.change and not line.alive_at(edit.change):
                then = around.last_seen(line)
                if then > edit.change and not set(hosts).isdisjoint(around.other_block([line], then)):
                    yield Dependency(line.events[-1 if line.alive else -2], Reason.INSIDE, [line], edit)


def _captives(edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later lines that would end up inside a block which the undo brings back above them."""
    back = set(run)
    below = (next((x for x in around.walk_result(line, 1) if not x.is_blank), line) for line in run)
    for line in (x for x in below if x not in back and not x.alive_at(edit.change)):
        then = around.last_seen(line)
        arrivals = (line.maker_before(then + 1), line.events[-1 if line.alive else -2])
        other = next((change for change in arrivals if change > edit.change), None)
        if other and not back.isdisjoint(around.other_block([line], then)):
            yield Dependency(other, Reason.AROUND, run, edit)


def _rewriters(edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later work that wrote a removed block again elsewhere, so that the undo would leave two of it."""
    for twin in around.twins(run, edit.change - 1):
        arrival = twin.events[0] if twin.events[0] >= edit.change else twin.events[-1]
        if arrival > edit.change:
            yield Dependency(arrival, Reason.AGAIN, [twin], edit)


def _other_wordings(
    weave: Weave, edit: Edit, added: Sequence[Line], run: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Later work that brought back what replaced `run`, or what it replaced, so that both would be there."""
    older = (x for x in replaced_by(weave, run) if not x.alive_at(edit.change - 1))
    for line in (*added, *older):
        if line.alive and line in around and not line.is_blank:
            yield Dependency(line.events[-1], Reason.AGAIN, [line], edit)


def _lost_place(weave: Weave, edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    then = edit.change - 1
    # Lines that this undo or an earlier one takes out leave their place to the next.
    above, below = (
        next(
            (
                x
                for x in around.walk(end, step, then)
                if x in around or not (x.alive or weave.is_turnds(x.maker))
            ),
            None,
        )
        for end, step in ((edit.removed[0], -1), (edit.removed[-1], 1))
    )
    between = weave.lines[above.rank + 1 if above else 0 : below.rank if below else None]
    if not any(line.alive and line not in around for line in between):  # Nothing has held its place.
        if above and below and above not in around and below not in around:
            yield from (Dependency(line.maker, Reason.AROUND, run, edit) for line in (above, below))
        elif below and below in around:
            newer = list(takewhile(lambda x: x is not below, around.walk_result(run[-1], 1)))
            if newer and not any(x.alive_at(then) for x in newer) and tears(run[-1], newer, below):
                yield Dependency(newer[0].maker, Reason.AROUND, run, edit)


def _lost_block(
    touched: Touched, edit: Edit, run: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    then = edit.change - 1
    for heading in around.other_block(run, then):
        gone_since = not heading.alive and heading not in around and heading.maker > edit.change
        by_others = heading.maker not in touched.get(heading, ()) if gone_since else heading not in touched
        if by_others and heading.alive_at(then) != (heading in around):
            yield Dependency(heading.maker, Reason.AROUND, run, edit)


def _no_place_yet(
    touched: Touched, edit: Edit, run: Sequence[Line], held: Collection[Line], around: Surroundings
) -> Iterator[Dependency]:
    upper, lower = next(around.walk_result(run[0], -1), None), next(around.walk_result(run[-1], 1), None)
    removed_earlier = (
        upper and upper.events and not upper.alive_at(edit.change) and upper.events[0] < edit.change
    )
    if upper and removed_earlier and not edit.removed and tears(upper, run, lower):
        yield Dependency(upper.maker_before(edit.change), Reason.AROUND, [upper], edit)
    for heading in around.other_block(run, edit.change):
        last = max(touched.get(heading, ()), default=BASELINE)
        if last > edit.change and run[0].alive_at(last):
            continue  # The work itself went on to put the lines under another heading.
        if (
            heading.events
            and heading.events[0] < edit.change
            and heading.alive_at(edit.change) != (heading in around)
        ):
            # If the work itself removes the heading later, what is missing is the removal of these lines.
            orphaned = heading in held and heading not in around and not run[0].alive
            other = run[0].maker if orphaned else heading.maker_before(edit.change)
            yield Dependency(other, Reason.AROUND, [heading], edit)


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


def _stranded(
    touched: Touched, base: Sequence[Line], result: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Lines of the base that were not there when the work removed or added a heading, and that it would
    leave in another block."""
    places = {line: index for index, line in enumerate(base)}
    for lines, others in ((base, around), (result, places)):
        for index, heading in enumerate(lines):
            if heading in others or heading.is_blank:
                continue
            when = max(touched[heading])
            body = body_of(heading, (lines[n] for n in range(index + 1, len(lines))))
            absent = (x for x in body if x in places and x in around and not x.alive_at(when))
            absent = (x for x in absent if _absent_by(x, when) not in touched.get(x, ()))
            strays = [x for x in absent if heading in places or not x.has_met(heading)]
            for cause, group in groupby(strays, partial(_absent_by, position=when)):
                if around.other_block_than_in_base(places[(run := list(group))[0]]):
                    yield Dependency(cause, Reason.AROUND, run if run[0].events else [heading])


def _beheaded(
    weave: Weave, touched: Touched, held: Collection[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Headings of the work that have since been rewritten and so are left out, unlike their bodies."""
    for edit, removed, _ in edits_of(weave, touched):
        replaces = any(line in held and line not in around for line in removed)
        for heading in (x for x in edit.added if not (x.alive or x.is_blank or x in around)):
            if heading.maker in touched.get(heading, ()):
                continue
            body = body_of(heading, around.walk(heading, 1, edit.change))
            first = next((x for x in body if x in around and (replaces or x not in held)), None)
            if (
                first
                and heading in around.other_block([first], edit.change)
                and (first in held or around.other_block([first], around.last_seen(first)))
            ):
                yield Dependency(heading.maker, Reason.AROUND, [heading], edit)


def _absent_by(line: Line, position: int) -> int:
    """The change that explains why git has a line which the file lacked at a position."""
    return next((event for event in line.events if event > position), line.maker)


def _file_dependents(weave: Weave, work: Atoms, touched: Touched, result: FileState) -> Iterator[Dependency]:
    restores = any(not line.alive for line in result.lines)
    if not result.coherent or (weave.version.exists and not result.exists):
        staying = [line for line in result.lines if line.alive]
        yield from (Dependency(_latest(line, work), Reason.FILE, [line]) for line in staying)
        if not (result.coherent or staying):  # Two versions would come back, and someone else made one.
            others = {event for line in result.lines for event in line.events} - changes_in(work)
            yield Dependency(max(others, default=BASELINE), Reason.FILE, ())
    if restores and not result.exists and not weave.version.exists:
        yield Dependency(deletion_of(weave), Reason.FILE, ())
    for arrival in (number for number, n in work if n == Facet.NEW_NAME):
        new = weave.facets(arrival)[Facet.NEW_NAME]
        moved_on = weave.changes[arrival].partner or weave.version.exists
        if moved_on and not new.alive and balance(new, touched[new]) > 0 and not weave.is_turnds(new.maker):
            yield Dependency(new.events[-1], Reason.FILE, ())
    if not (result.exists and weave.version.exists):
        return
    for kind in (Name, Mode):
        cells: Collection[Cell] = weave.names.values() if kind is Name else weave.modes.values()
        wanted = [c for c in cells if (is_wanted(c, touched[c]) if c in touched else c.alive)]
        if len(wanted) > 1:
            yield from (Dependency(_latest(cell, work), Reason.FILE, ()) for cell in wanted if cell.alive)
    if restores and (rebirth := _written_anew(weave, work, result)):
        yield Dependency(rebirth, Reason.FILE, ())


def _written_anew(weave: Weave, work: Atoms, result: FileState) -> int | None:
    """Another's change that made the file again after a deletion, with none of the lines that it had."""
    birth = next((change for change in reversed(weave.changes.values()) if not change.before.exists), None)
    if birth is None or any(line.alive and line.events[0] < birth.id for line in result.lines):
        return None
    maker, own = weave.names[birth.path].maker_before(birth.id + 1), changes_in(work)
    return maker if maker > min(own) and maker not in own and not weave.is_turnds(maker) else None


def _file_dependencies(weave: Weave, work: Atoms, result: FileState) -> Iterator[Dependency]:
    if not work:
        return
    first, last = min(changes_in(work)), weave.changes[max(changes_in(work))]
    deletes = any(n == Facet.OLD_NAME and not weave.changes[change].after.exists for change, n in work)
    earlier = [change for change in weave.changes.values() if change.id < first]
    if not result.exists and last.after.exists and not deletes:
        births = (change.id for change in reversed(earlier) if not change.before.exists)
        yield Dependency(next(births, BASELINE), Reason.FILE, ())
    elif not result.coherent:
        yield Dependency(earlier[-1].id if earlier else BASELINE, Reason.FILE, ())
    elif not result.exists:  # Git's file may have been written again since the work deleted it.
        yield from (Dependency(x.maker, Reason.FILE, [x]) for x in result.lines if x.events[:1] > [last.id])


def _latest(cell: Cell, work: Atoms) -> int:
    """The change that added a living cell, or brought it back if that was after `work` began."""
    return cell.maker if cell.maker > min(changes_in(work)) else cell.events[-1]
