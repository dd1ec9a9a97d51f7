"""What became of each change: whether it was reverted or overwritten later.

Nothing is lost where lines were only moved or laid out anew, where the user ran `turnctl undo`, where git
switched between commits, or where the user went over their own typing.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from turnd.audit.moves import HeldWeaves, Moves
from turnd.model import GIT, OUTSIDE, TURNCTL, Change
from turnd.store.store import Store
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Edit, Line
from turnd.weave.passing import is_round_trip
from turnd.weave.replay import Weave

_WORDY = re.compile(rb"[\w\x80-\xff]")
_REWRITES_FOLLOWED = 200  # If a place is rewritten more often than this, we stop looking for a revert.


class Fate(StrEnum):
    OVERWRITTEN = "overwritten"
    REVERTED = "reverted"  # Its place is back to what it was.


class Finding(NamedTuple):
    path: str  # Where the file is now, or last was.
    kind: Fate
    change: Change  # The one that did not survive.
    by: Change
    lost: Sequence[bytes]  # Lines that it added, and that are gone. There are none in a binary.
    restored: Sequence[bytes]  # Lines that it removed, and that are back.
    partly: bool  # Some of the change still stands.


def findings(store: Store, changes: Sequence[Change]) -> list[Finding]:
    """What became of `changes`, and what they did to earlier work, oldest victim first."""
    chosen = {change.id for change in changes}
    weaves = HeldWeaves(store)
    moves = Moves(weaves)
    found: list[Finding] = []
    seen: set[Weave] = set()
    for group in weaves.lineage.by_file(changes):
        if store.ledger.changed_once(group[0].path):
            continue
        weave = weaves.through(group[0])
        if weave in seen:
            continue
        seen.add(weave)
        places = _PlaceTracker(weave)
        last = max(chosen.intersection(weave.changes), default=BASELINE)
        for change in weave.changes.values():
            if change.id <= last and _is_work(change):
                fates = _fates(weave, change, moves, places)
                found += [fate for fate in fates if change.id in chosen or fate.by.id in chosen]
    return sorted(found, key=lambda finding: (finding.change.id, finding.by.id))


def lost_to(weave: Weave, line: Line, adder: int, moves: Moves) -> Change | None:
    """The change that finally removed a line which `adder` wrote, following the line through moves."""
    while not line.alive and (remover := _next_event(weave, line, adder)):
        if line.whole or (heir := moves.heir(weave, line, remover)) is None:
            return remover
        weave, line, adder = heir.weave, heir.line, heir.edit.change
    return None


def _is_work(change: Change) -> bool:
    return change.credit.author not in (None, GIT, TURNCTL) and not change.crosses_file_set


def _next_event(weave: Weave, line: Line, change: int) -> Change | None:
    """The next lasting change to a line.

    None if `change` was itself half of a round trip, such as a stash and its pop.
    """
    events = _lasting_events(weave, line) if len(line.events) > 2 else line.events
    return weave.changes[events[events.index(change) + 1]] if change in events[:-1] else None


def _lasting_events(weave: Weave, line: Line) -> list[int]:
    """A line's events without its round trips: a stash and its pop, an undo and its redo."""
    kept = line.events[:1]
    for index, event in enumerate(line.events[1:], 1):
        reinstates = len(kept) > 1 and line.maker_after(index) != event
        if reinstates and is_round_trip(weave.changes[kept[-1]], weave.changes[event]):
            kept.pop()
        else:
            kept.append(event)
    return kept


def _fates(weave: Weave, change: Change, moves: Moves, places: "_PlaceTracker") -> Iterator[Finding]:
    edits = weave.edits[change.id]
    added = [line for edit in edits for line in edit.added if _counts(line)]
    lost: dict[Change, list[Line]] = defaultdict(list)
    restored: dict[Change, list[Line]] = defaultdict(list)
    for line in added:
        if by := lost_to(weave, line, change.id, moves):
            lost[by].append(line)
    for edit in edits:
        for line in edit.removed if _only_removes(edit) else ():
            by = _next_event(weave, line, change.id) if line.alive and _counts(line) else None
            if by and not moves.heir(weave, line, change):
                restored[by].append(line)
    culprits = sorted({*lost, *restored})
    if not culprits:
        return
    all_gone = sum(map(len, lost.values())) == len(added)
    reverter = places.reverter(change, culprits[-1].id) if all_gone else None
    if reverter and _is_loss(change, reverter):
        back = [line for edit in edits for line in edit.removed if _counts(line)]
        yield Finding(weave.path, Fate.REVERTED, change, reverter, _texts(added), _texts(back), False)
        return
    whole = all_gone and len(culprits) == 1 and bool(added)
    for by in culprits:
        gone, back = lost[by], restored[by]
        if _is_loss(change, by) and (whole or any(_WORDY.search(line.text) for line in gone + back)):
            yield Finding(weave.path, Fate.OVERWRITTEN, change, by, _texts(gone), _texts(back), not whole)


def _counts(line: Line) -> bool:
    return line.whole.known if line.whole else bool(line.text.strip())


def _only_removes(edit: Edit) -> bool:
    return not any(map(_counts, edit.added))


def _is_loss(change: Change, by: Change) -> bool:
    return _is_work(by) and not change.credit.author == by.credit.author == OUTSIDE


def _texts(lines: Sequence[Line]) -> list[bytes]:
    return [line.text for line in lines if not line.whole]


class _PlaceTracker:
    """Follows the place of a change through whatever rewrote it."""

    def __init__(self, weave: Weave) -> None:
        self._weave = weave
        self._edits: dict[int, dict[Line, int]] = {}

    def reverter(self, change: Change, since: int) -> Change | None:
        """The first change from `since` on after which the place read as it did before `change`."""
        edits = self._weave.edits[change.id]
        before = {line for edit in edits for line in edit.removed if _counts(line)}
        if any(self._last_written.get(_reading(line), BASELINE) < change.id for line in before):
            return None
        own, living = before.copy(), {line for edit in edits for line in edit.added if _counts(line)}
        waiting: dict[int, set[int]] = defaultdict(set)  # The edits to come, by change.
        for edit in edits:
            self._await(edit, waiting)
        for _ in range(_REWRITES_FOLLOWED):
            if not waiting:
                break
            now = min(waiting)
            for edit in (self._weave.edits[now][index] for index in waiting.pop(now)):
                before.update(line for line in edit.removed if line.alive_at(change.id - 1) and _counts(line))
                living.difference_update(edit.removed)
                living.update(filter(_counts, edit.added))
                self._await(edit, waiting)
            # The place still counts as reverted if neighbouring work was taken out along with the change.
            alone = {line for line in before if line in own or line.owner == BASELINE}
            if now >= since and (_read_alike(living, before) or _read_alike(living, alone)):
                return self._weave.changes[now]
        return None

    @cached_property
    def _last_written(self) -> dict[bytes | None, int]:
        edits = (edit for edits in self._weave.edits.values() for edit in edits)
        return {_reading(line): edit.change for edit in edits for line in edit.added}

    def _await(self, edit: Edit, waiting: dict[int, set[int]]) -> None:
        """Adds the next edit of each of an edit's lines."""
        for line in (*edit.removed, *edit.added):
            if line.events[-1] > edit.change:
                event = line.events[bisect_right(line.events, edit.change)]
                if event not in self._edits:
                    numbered = enumerate(self._weave.edits[event])
                    self._edits[event] = {own: n for n, e in numbered for own in (*e.removed, *e.added)}
                waiting[event].add(self._edits[event][line])


def _reading(line: Line) -> bytes | None:
    return line.whole.digest if line.whole else line.text.strip()


def _read_alike(one: set[Line], other: set[Line]) -> bool:
    if len(one) != len(other):
        return False
    left, right = (sorted(lines, key=lambda line: line.rank) for lines in (one, other))
    return all(_reading(a) == _reading(b) for a, b in zip(left, right, strict=True))
