"""Every line that a file has held, in one order, with the changes that added and removed it.

The lines alive at any position are, in that order, exactly the file at that position. Which of several
equal lines an edit touched is as its stored line edits say; `revival` judges which lines came back.
No I/O happens here: `lineage` loads weaves, and `parts` and `dependencies` reason about them.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from turnd.history.revival import is_redo, is_round_trip, returning_lines, returns_whole
from turnd.history.strands import BASELINE, Edit, Line
from turnd.model import GIT, TURNCTL, Change, Kind, LineEdit, Version

_VISITS_KEPT = 4


class Step(NamedTuple):
    """A change as a weave needs it. A rename is one step: its creation, with the old path's `before`.

    Without `edits` the content is replaced whole: by `lines`, or by content that has none.
    """

    change: Change
    edits: Sequence[LineEdit] | None
    lines: Sequence[bytes] | None = None
    # Set where turnd knows that `edits` are the very ones made: the changes whose removals they take back.
    removers: Collection[int] | None = None


class _Splice(NamedTuple):
    """The living lines from `start` to `stop` give way to `added`."""

    start: int
    stop: int
    added: Sequence[bytes]


class _Visit(NamedTuple):
    """The file's lines at a position, kept because its content recurs."""

    position: int
    lines: list[Line]


class Weave:
    def __init__(
        self,
        path: str,
        start: Version,
        lines: Sequence[bytes] | None,
        steps: Sequence[Step],
        as_recorded: Collection[int] = (),
    ) -> None:
        """Replays `steps` on the version `start` of `path`, whose `lines` are None if it has none.

        A change back to an earlier version restores that version's very lines, however its line edits
        pair equal ones, unless it is among `as_recorded`.
        """
        self.first_path, self.start = path, start
        self.path = steps[-1].change.path if steps else path
        self.version = steps[-1].change.after if steps else start
        self.changes = {step.change.id: step.change for step in steps}
        self.edits: dict[int, list[Edit]] = {}
        self.flipped: dict[int, list[Line]] = {}
        self.living = _new_lines(start, lines, BASELINE)
        self._head = Line(b"", BASELINE)
        self._dead_texts: set[bytes] = set()
        self._copies = Counter(lines or ())
        self._reversals: set[tuple[int, int]] = set()
        _link(self._head, self.living)
        self._replay(steps, as_recorded)
        self.lines = list(self._head.until(None))
        for rank, line in enumerate(self.lines):
            line.rank = rank

    def at(self, position: int) -> list[Line]:
        """The file's lines at a position of the ledger."""
        return [line for line in self.lines if line.alive_at(position)]

    def owner(self, line: Line) -> Change | None:
        """The change that wrote a line; None if it is older than the ledger, or its writer is not known."""
        return self.known_maker(line, line.owner)

    def known_maker(self, line: Line, event: int) -> Change | None:
        """The change behind one of a line's events, if it is known to have added or removed that line.

        One from or to a version that was not captured seems to replace every line, whichever it touched.
        """
        change = self.changes.get(event)
        if change is None or change.crosses_file_set:
            return None
        return change if line.whole or (change.before.known and change.after.known) else None

    def lasting_events(self, line: Line) -> list[int]:
        """A line's events without its round trips: a stash and its pop, an undo and its redo."""
        kept = line.events[:1]
        for event in self.without_redone(line.events[1:]) if len(line.events) > 2 else line.events[1:]:
            if len(kept) > 1 and self._cancels(kept[-1], event, removal=len(kept) % 2 == 1):
                kept.pop()
            else:
                kept.append(event)
        return kept

    def lasting_flip(self, line: Line) -> int:
        """The change because of which a line has, or lacks, its line end."""
        flips = line.flips
        while len(flips) > 2 and is_round_trip(self.changes[flips[-2]], self.changes[flips[-1]]):
            flips = flips[:-2]
        return flips[-1]

    def without_redone(self, events: Sequence[int]) -> list[int]:
        """`events` without each undo that was taken back, and the redo that took it back."""
        kept: list[int] = []
        for event in events:
            if kept and kept[-1] != BASELINE and is_redo(self.changes[kept[-1]], self.changes[event]):
                kept.pop()
            else:
                kept.append(event)
        return kept

    def remover(self, line: Line) -> Change | None:
        """The change because of which a line is gone; None while it lives."""
        return None if line.alive else self.changes[self.lasting_events(line)[-1]]

    def _cancels(self, earlier: int, later: int, removal: bool) -> bool:
        first, second = self.changes[earlier], self.changes[later]
        if removal and (earlier, later) not in self._reversals and first.before != second.after:
            return False
        return is_round_trip(first, second) or (removal and first.credit.author in (GIT, TURNCTL))

    def _replay(self, steps: Sequence[Step], as_recorded: Collection[int]) -> None:
        visits = Counter([self.start.digest, *(step.change.after.digest for step in steps)])
        earlier = {self.start.digest: [_Visit(BASELINE, self.living.copy())]}
        for step, following in zip_longest(steps, steps[1:]):
            change, digest = step.change, step.change.after.digest
            self.edits[change.id] = []
            known = earlier.setdefault(digest, []) if digest and visits[digest] > 1 else None
            exact = change.id in as_recorded or step.removers is not None
            visit = self._meant_visit(change, known) if known and not exact else None
            if known and visit and self._return_to(step, *visit, following and following.change):
                known.remove(visit)
            else:
                self._apply(step)
            if known is not None:
                known[:] = [*known[-_VISITS_KEPT:], _Visit(change.id, self.living.copy())]

    def _meant_visit(self, change: Change, visits: list[_Visit]) -> _Visit:
        """Of the times that the file read the same in other lines: the last, or for an undo the nearest."""
        if len(visits) == 1 or change.credit.author != TURNCTL:
            return visits[-1]
        living = set(self.living)
        return max(reversed(visits), key=lambda visit: len(living.intersection(visit.lines)))

    def _return_to(self, step: Step, position: int, target: list[Line], following: Change | None) -> bool:
        change = step.change
        whole = change.after if step.edits is None and step.lines is None else None
        if not target or _kind(target[0].whole) != _kind(whole):
            return False
        edits = list(_edits_between(change.id, self.living, target, step.edits))
        if not returns_whole(
            change, [line for edit in edits for line in edit.added], self.changes, following
        ):
            return False
        for edit in edits:
            self._record(edit)
        for line in {*self.living[-1:], target[-1], *(line for edit in edits for line in edit.added)}:
            if line.alive:
                self._set_form(line, line.text_at(position), change.id)
        self.living = target.copy()
        return True

    def _apply(self, step: Step) -> None:
        change = step.change
        if step.edits is None and step.lines is None:
            added = _new_lines(change.after, None, change.id)
            _link(self.living[-1] if self.living else self._head, added)
            self._record(Edit(change.id, self.living, added))
            self.living = added.copy()
            return
        if step.edits is None:
            splices = [_Splice(0, len(self.living), step.lines or ())]
        else:
            splices = [_Splice(start, start + removed, added) for start, removed, added in step.edits]
            splices[-1:] = self._sparing_last_line(splices[-1], change.id) if splices else ()
        places = [(self._dead_lines(splice), splice.added) for splice in splices]
        returning = any(dead for dead, _ in places) and returning_lines(
            change, places, self.changes, self._copies, step.removers
        )
        added_lines = [
            self._splice(change.id, splice, returning[index] if returning else {})
            for index, splice in enumerate(splices)
        ]
        for splice, lines in zip(reversed(splices), reversed(added_lines), strict=True):
            self.living[splice.start : splice.stop] = lines

    def _sparing_last_line(self, splice: _Splice, change: int) -> list[_Splice]:
        """Splits the file's last edit around a line that only gains or loses its line end."""
        start, stop, added = splice
        if stop == start or not added or stop < len(self.living):
            return [splice]
        pairs: list[tuple[int, int]] = []
        if not self.living[-1].latest_text.endswith(b"\n"):
            pairs += [(stop - 1, new) for new in range(len(added))]
        if not added[-1].endswith(b"\n"):
            pairs += [(old, len(added) - 1) for old in range(start, stop)]
        for old, new in pairs:
            if self.living[old].can_read(added[new]):
                self._set_form(self.living[old], added[new], change)
                halves = _Splice(start, old, added[:new]), _Splice(old + 1, stop, added[new + 1 :])
                return [half for half in halves if half.added or half.start < half.stop]
        return [splice]

    def _set_form(self, line: Line, text: bytes, change: int) -> None:
        if line.latest_text != text:
            line.flip_to(text, change)
            self.flipped.setdefault(change, []).append(line)

    def _neighbours(self, splice: _Splice) -> tuple[Line, Line | None]:
        above = self.living[splice.start - 1] if splice.start else self._head
        return above, self.living[splice.stop] if splice.stop < len(self.living) else None

    def _dead_lines(self, splice: _Splice) -> list[Line]:
        """The dead lines in a splice's place, if it may be bringing any back."""
        if self._dead_texts.isdisjoint(splice.added):
            return []
        above, below = self._neighbours(splice)
        return [line for line in above.until(below) if not line.alive]

    def _splice(self, change: int, splice: _Splice, returning: dict[int, Line]) -> list[Line]:
        above, below = self._neighbours(splice)
        removed = self.living[splice.start : splice.stop]
        added = [returning.get(index) or Line(text, change) for index, text in enumerate(splice.added)]
        if hosts := _common_hosts(above, below, removed):
            for line in added:
                if line.owner == change:
                    line.hosts = hosts
        if returning:
            for line in added:
                if line.owner == change:
                    _link(above, [line])
                above = line
        elif len(removed) == len(added) and any(a.next is not b for a, b in pairwise(removed)):
            # Line for line, so that dead lines among the rewritten ones keep their places.
            for old, new in zip(removed, added, strict=True):
                _link(old, [new])
        else:
            _link(removed[-1] if removed else above, added)
        self._record(Edit(change, removed, added))
        return added

    def _record(self, edit: Edit) -> None:
        self.edits[edit.change].append(edit)
        for line in edit.removed:
            line.events.append(edit.change)
            self._dead_texts.add(line.latest_text)
        for line in edit.added:
            if line.owner != edit.change:
                self._reversals.add((line.events[-1], edit.change))
                line.events.append(edit.change)
            else:
                self._copies[line.text] = self._copies.get(line.text, 0) + 1


def _kind(version: Version | None) -> Kind | None:
    return version.kind if version else None


def _new_lines(version: Version, texts: Sequence[bytes] | None, owner: int) -> list[Line]:
    if texts is not None:
        return [Line(text, owner) for text in texts]
    return [Line(b"", owner, version)] if version.exists else []


def _link(above: Line, lines: Sequence[Line]) -> None:
    below = above.next
    for line in lines:
        above.next = line
        above = line
    above.next = below


def _common_hosts(above: Line, below: Line | None, removed: Sequence[Line]) -> dict[int, Line]:
    """The changes whose lines lie on both sides of a place, with nothing older between them."""
    if below is None or (above.owner == BASELINE and not above.hosts):
        return {}
    hosts = {**above.hosts, above.owner: above}
    hosts.pop(BASELINE, None)
    for line in (below, *removed):
        hosts = {host: flank for host, flank in hosts.items() if host == line.owner or host in line.hosts}
    return hosts


def _edits_between(
    change: int, old: list[Line], new: list[Line], hint: Sequence[LineEdit] | None
) -> Iterator[Edit]:
    """The edits from the living lines to another state. `hint` says where they probably all lie."""
    if hint:
        head, tail = hint[0].start, len(old) - hint[-1].start - hint[-1].removed
        if old[:head] == new[:head] and old[len(old) - tail :] == new[len(new) - tail :]:
            old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    staying = set(old).intersection(new)
    i = j = 0
    while i < len(old) or j < len(new):
        first_old, first_new = i, j
        while i < len(old) and old[i] not in staying:
            i += 1
        while j < len(new) and new[j] not in staying:
            j += 1
        if i > first_old or j > first_new:
            yield Edit(change, old[first_old:i], new[first_new:j])
        i, j = i + 1, j + 1
