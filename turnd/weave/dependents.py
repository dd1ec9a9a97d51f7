"""Which later work stands in the way of an undo, in one file. `dependencies` says what rests on what."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile

from turnd.weave.atoms import BASELINE, Atoms, Facet, changes_in
from turnd.weave.cells import Cell, Edit, Line, Mode, Name
from turnd.weave.dependencies import Dependency, Reason, own_edits
from turnd.weave.in_git import written_again
from turnd.weave.placement import Surroundings, body_of, replaced_by, tears
from turnd.weave.replay import Touched, Weave, balance, is_wanted
from turnd.weave.states import (
    FileState,
    deletion_of,
    edits_of,
    superseded,
    without,
)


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
    doubled: list[Dependency] = []
    for edit, removed, added in edits_of(weave, touched):
        found += _removers(weave, touched, edit, added, forgiving)
        found += _guests(edit, [line for line in added if line not in around], around)
        restored = [x for x in removed if not x.alive and x in around and edit.change == min(touched[x])]
        if restored and not restored[0].whole:
            found += _lost_place(weave, edit, restored, around)
            found += _lost_body(edit, restored, around)
            doubled += _rewriters(edit, restored, around)
            doubled += _other_wordings(weave, edit, added, restored, around)
    own = own or changes_in(work)
    # The user has already decided about undone work, so an undo counts only where code would be garbled.
    found = [d for d in found if not weave.is_turnds(d.other)]
    found = [d for d in found if d.other not in own or _is_in_its_own_way(weave, d)]
    found += (d for d in doubled if d.other not in own or (d.edit and d.other > d.edit.change))
    found += _displaced(weave, touched, around)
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
            if copies and _is_in_its_block(weave, copies, edit.change - 1):
                atoms += [weave.atom(line, edit.change) for line in copies]
    return frozenset(atoms)


def _is_in_its_block(weave: Weave, copies: Mapping[Line, Line], position: int) -> bool:
    """Whether the copies of some lines stand in the block that those had at a position."""
    originals = {copy: line for line, copy in copies.items()}
    first = next((line for line in copies if not line.is_blank), None)
    around = Surroundings(weave, [originals.get(line, line) for line in weave.living])
    return not (first and around.other_block(first, position))


def uncovered(weave: Weave, hidden: Atoms, work: Atoms) -> Atoms:
    """Of `hidden`, what `work` undid, the lines that it removed, and the removals of those it retyped."""
    touched = weave.touched(work)
    by = {atom: touched.get(weave.cells(atom.change)[atom.n], ()) for atom in hidden}
    undone = {atom for atom in hidden & weave.undone if any(map(weave.is_turnds, by[atom]))}
    hidden -= weave.undone
    written = {atom for atom in superseded(weave, hidden) if by[atom]}
    return already_back(weave, hidden) - already_back(weave, hidden | work) | written | undone


def _removers(
    weave: Weave, touched: Touched, edit: Edit, added: Sequence[Line], forgiving: bool
) -> Iterator[Dependency]:
    for line in added:
        if not line.alive and balance(line, touched[line]) > 0:
            remover = line.maker if line.maker > edit.change else line.events[-1]
            if not forgiving or weave.edit_of(line, remover).added:
                yield Dependency(remover, Reason.REMOVED, [line], edit)


def _guests(edit: Edit, hosts: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later lines that were written between the `hosts`, and would lose their place without them.

    Each is judged by where it last stood, since the undo itself may bring it back.
    """
    for line in hosts[0].until(hosts[-1].next) if hosts else ():
        if line in around and line.events[0] > edit.change:
            then = around.last_seen(line)
            sides = {host.rank < line.rank for host in hosts if host.has_met(line)}
            if len(sides) == 2 and any(host.alive_at(then) for host in hosts):
                yield Dependency(line.maker_before(then + 1), Reason.INSIDE, [line], edit)


def _displaced(weave: Weave, touched: Touched, around: Surroundings) -> Iterator[Dependency]:
    """Lines that would be in another block than they were last in, and than they had before the work."""
    for line in around.rehomed(weave.living):
        if not line.alive and around.takes_place_of(line, weave.edit_of(line, min(touched[line])).added):
            continue
        suspects = around.other_block(line, around.last_seen(line) if line.alive else min(touched[line]) - 1)
        edit, hosts = None, own_edits(weave, touched, [x for x in suspects if x not in around])
        # Go back to before the first of the work's own edits that has a part in it.
        while suspects and (own := own_edits(weave, touched, [line, *suspects])):
            if edit and own[0].change >= edit.change:
                break
            edit, then = own[0], own[0].change - 1
            suspects = around.other_block(line, then) if line.alive_at(then) else [line]
        for suspect in suspects:
            # An older line that came back with the edit stays, since it is not the work's.
            is_back = edit and suspect is line and line.events[0] < edit.change
            if edit and (other := _later_cause(suspect, edit.change - bool(is_back), touched)):
                if suspect is line and hosts:
                    yield Dependency(other, Reason.INSIDE, [line], hosts[0])
                else:
                    restored = [x for x in edit.removed if x in around]
                    yield Dependency(other, Reason.AROUND, restored or [line], edit)


def _lost_body(edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later work that removed the whole block of a heading that would come back."""
    heading = run[-1]
    was = next(body_of(heading, around.walk(heading, 1, edit.change - 1)), None)
    is_gone = was and not (heading.is_blank or was.alive or was in around)
    if was and is_gone and not any(body_of(heading, around.walk_result(heading, 1))):
        yield Dependency(was.maker, Reason.AROUND, run, edit)


def _later_cause(line: Line, since: int, touched: Touched) -> int | None:
    """The latest other work to add or remove a line, if any came after a position."""
    others = [n for n, event in enumerate(line.events) if event not in touched.get(line, ())]
    causes = (cause for n in others[-1:] for cause in (line.maker_after(n), line.events[n]))
    return next((cause for cause in causes if cause > since and cause not in touched.get(line, ())), None)


def _rewriters(edit: Edit, run: Sequence[Line], around: Surroundings) -> Iterator[Dependency]:
    """Later work that wrote a removed block again elsewhere, so that the undo would leave two of it."""
    for twin in around.twins(run, edit.change - 1):
        arrival = twin.events[0] if twin.events[0] >= edit.change else twin.events[-1]
        if arrival > edit.change and (twin.alive or arrival == twin.events[0]):
            yield Dependency(arrival, Reason.AGAIN, [twin], edit)


def _other_wordings(
    weave: Weave, edit: Edit, added: Sequence[Line], run: Sequence[Line], around: Surroundings
) -> Iterator[Dependency]:
    """Later work that brought back what replaced `run`, or what it replaced, so that both would be there."""
    older = (x for x in replaced_by(weave, run) if not x.alive_at(edit.change - 1))
    returning = (x for x in edit.added if not (x.alive or x.has_met(run[0])))
    for line in (*(x for x in (*added, *older) if x.alive), *returning):
        if line in around and not line.is_blank:
            arrival = line.events[-1 if line.alive else -2]
            other = arrival if arrival > edit.change else line.events[-1]
            yield Dependency(other, Reason.AGAIN, [line], edit)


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


def _latest(cell: Cell, work: Atoms) -> int:
    """The change that added a living cell, or brought it back if that was after `work` began."""
    return cell.maker if cell.maker > min(changes_in(work)) else cell.events[-1]
