"""Which work rests on which, in one file.

A change depends on another if it removed, rewrote or wrote inside that one's lines, or touched a file that
it created. Adjacent lines are no dependency. This is about text: the result may still not compile.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from turnd.history.parts import (
    FileState,
    Part,
    anchored,
    changes_of_file,
    rewinds,
    state_at,
    superseded,
    with_part,
    without,
)
from turnd.history.strands import BASELINE, Edit, Line
from turnd.history.weave import Weave
from turnd.model import TURNCTL, Change


class Reason(StrEnum):
    """What the later of the two changes did."""

    REMOVED = "removed or rewrote its lines"
    INSIDE = "wrote inside its lines"
    AROUND = "rewrote the place of lines that it removed"
    FILE = "changed the same file as a whole"


class Dependency(NamedTuple):
    change: Change | None  # The other change. None stands for lines that are older than the ledger.
    reason: Reason
    lines: tuple[Line, ...]  # In the file's order. There may be none where the reason is `FILE`.


_Found = tuple[int, Reason, Line | None]


def dependents(weave: Weave, part: Part) -> list[Dependency]:
    """The later work that stands in the way of `without(weave, part)`.

    To take it along, add `part_of` those changes to `part`, and ask again until none is left.
    """
    if rewinds(weave, part):
        return []
    restored = {line for line, _ in part.events if not line.alive and part.balance(line) < 0}
    found = [
        *_removers(weave, part, restored),
        *_guests(weave, part),
        *_rewrites_around(weave, part, restored),
        *_file_dependents(weave, part, restored),
    ]
    return _grouped(weave, found)


def dependencies(weave: Weave, base: FileState, part: Part) -> list[Dependency]:
    """The earlier work that `base` lacks, and that `with_part(weave, base, part)` needs."""
    base = anchored(weave, base, part)
    held = set(base.lines)
    present = held.union(superseded(weave, base))
    found: list[_Found] = []
    for edit in part.edits(weave):
        adding = [line for line in edit.added if line not in present]
        for line in edit.removed:
            missing = line not in present and part.balance(line) < 0
            if missing and (adding or _replaced_any(weave, line, held)):
                found.append((_adder(line, edit.change), Reason.REMOVED, line))
        for line in adding:
            for host, flank in line.hosts.items() if line.owner == edit.change else ():
                if flank not in present and flank.alive_at(edit.change) and (flank, host) not in part.events:
                    found.append((host, Reason.INSIDE, flank))
    return _grouped(weave, [*found, *_file_dependencies(weave, base, part)])


def _removers(weave: Weave, part: Part, restored: set[Line]) -> Iterator[_Found]:
    for edit in part.edits(weave):
        for line in edit.added:
            remover = weave.remover(line)
            if remover is None or part.balance(line) <= 0 or (line, remover.id) in part.events:
                continue
            # Where an undo has already taken the edit out, there is nothing left to clash with.
            if remover.credit.author != TURNCTL or not restored.isdisjoint(edit.removed):
                yield remover.id if remover.id > edit.change else line.events[-1], Reason.REMOVED, line


def _guests(weave: Weave, part: Part) -> Iterator[_Found]:
    for line in weave.living:
        inside = any((flank, host) in part.events for host, flank in line.hosts.items())
        if inside and part.balance(line) <= 0:
            yield line.owner, Reason.INSIDE, line


def _rewrites_around(weave: Weave, part: Part, restored: set[Line]) -> Iterator[_Found]:
    """Rewrites across the place of a removed line, which leave it no place to return to."""
    ranks = sorted(line.rank for line in restored)
    for edit in (edit for edits in weave.edits.values() for edit in edits) if ranks else ():
        if len(edit.removed) < 2 or len(edit.removed) == len(edit.added) or not _stands(edit, part):
            continue
        first, last = (bisect_left(ranks, line.rank) for line in (edit.removed[0], edit.removed[-1]))
        for line in (weave.lines[rank] for rank in ranks[first:last]):
            if line.events[-1] < edit.change:
                yield edit.change, Reason.AROUND, line


def _stands(edit: Edit, part: Part) -> bool:
    return any(line.alive and line.owner == edit.change and part.balance(line) <= 0 for line in edit.added)


def _file_dependents(weave: Weave, part: Part, restored: set[Line]) -> Iterator[_Found]:
    now, result = state_at(weave), without(weave, part)
    mine = part.change_ids
    later = [c for c in changes_of_file(weave, min(mine, default=BASELINE)) if c.id not in part.changes]
    if not result.coherent or (now.exists and not result.exists):
        staying = [line for line in now.lines if part.balance(line) <= 0]
        yield from ((_adder(line, line.events[-1] + 1, min(mine)), Reason.FILE, line) for line in staying)
    comings = [change for change in later if change.before.exists != change.after.exists]
    deleted = any(not weave.changes[change].after.exists for change in part.changes)
    if comings and restored and (not result.exists if not now.exists else deleted):
        yield comings[-1].id, Reason.FILE, None
    for change in (weave.changes[change] for change in part.changes) if now.exists else ():
        created = not change.before.exists and not result.exists
        moves = [c for c in later if c.id > change.id and c.partner]
        if (
            moves
            and (created or change.partner)
            and moves[-1].path == now.path not in (change.path, change.partner)
        ):
            yield moves[-1].id, Reason.FILE, None
        modes = [c for c in later if c.id > change.id and c.before.mode != c.after.mode == now.mode]
        if (
            modes
            and change.before.mode != change.after.mode
            and now.mode not in (change.before.mode, change.after.mode)
        ):
            yield modes[-1].id, Reason.FILE, None


def _file_dependencies(weave: Weave, base: FileState, part: Part) -> Iterator[_Found]:
    if not (mine := part.change_ids):
        return
    first, last = weave.changes[min(mine)], weave.changes[max(mine)]
    result = with_part(weave, base, part)
    if not result.exists and last.after.exists:
        created = [c.id for c in weave.changes.values() if c.id <= last.id and not c.before.exists]
        yield next(iter(created), BASELINE), Reason.FILE, None
    elif not result.coherent:
        yield (
            max((change for change in weave.changes if change < first.id), default=BASELINE),
            Reason.FILE,
            None,
        )


def _adder(line: Line, before: int, since: int = BASELINE) -> int:
    """The first change from `since` on that added a line, short of the position `before`."""
    return next((event for event in line.events[::2] if since <= event < before), line.owner)


def _replaced_any(weave: Weave, line: Line, held: set[Line]) -> bool:
    """Whether the edit that wrote `line` removed any of `held`."""
    edits = weave.edits.get(line.owner, ())
    return any(not held.isdisjoint(edit.removed) and line in edit.added for edit in edits)


def _grouped(weave: Weave, found: Iterable[_Found]) -> list[Dependency]:
    """One for each change, with the first reason found for it."""
    groups: dict[int, tuple[Reason, set[Line]]] = {}
    for change, reason, line in found:
        groups.setdefault(change, (reason, set()))[1].update([line] if line else ())
    return [
        Dependency(weave.changes.get(change), reason, tuple(sorted(lines, key=lambda line: line.rank)))
        for change, (reason, lines) in sorted(groups.items())
    ]
