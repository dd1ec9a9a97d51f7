"""The one order of all the lines that a file has held. It needs no text, so versions can be forgotten."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from turnd.weave.atoms import LineId
from turnd.weave.cells import Edit, Line


class Splice(NamedTuple):
    """At the index `start` of the old version, some number of lines are replaced by some number of others."""

    start: int
    removed: int
    added: int


class NamedRun(NamedTuple):
    """From the index `start` of a version on, `length` lines have the ids from `(change, n)` on."""

    start: int
    change: int
    n: int
    length: int


def named_runs(ids: Iterable[tuple[int, LineId]]) -> list[NamedRun]:
    """Each `(index, id)`, with neighbours joined."""
    runs: list[list[int]] = []
    for index, (change, n) in ids:
        if runs and runs[-1][:3] == [index - runs[-1][3], change, n - runs[-1][3]]:
            runs[-1][3] += 1
        else:
            runs.append([index, change, n, 1])
    return [NamedRun(*run) for run in runs]


def ids_of(runs: Iterable[NamedRun]) -> dict[int, LineId]:
    return {start + k: LineId(change, n + k) for start, change, n, length in runs for k in range(length)}


class LineOrder:
    def __init__(self, lines: list[Line]) -> None:
        self.living = lines
        self._head = Line(b"")
        _insert(self._head, lines)

    def all_lines(self) -> list[Line]:
        lines, line = [], self._head.next
        while line is not None:
            lines.append(line)
            line = line.next
        return lines

    def apply(
        self, change: int, splices: Sequence[Splice], returning: Sequence[NamedRun], as_lines: bool
    ) -> list[Edit]:
        """Changes the living lines. New lines have no text yet, and no line gets an event."""
        names, shift = ids_of(returning) if returning else {}, 0
        edits: list[Edit] = []
        for start, removed, added in splices:
            above = self.living[start - 1] if start else self._head
            below = self.living[start + removed] if start + removed < len(self.living) else None
            old, first = self.living[start : start + removed], start + shift
            new = [Line(b"", *names.get(index, (change, index))) for index in range(first, first + added)]
            if names:
                self._fetch(above, below, {line.id for line in new if line.owner != change}, edits)
            if not (names and _bring_back(above, below, new, change, as_lines)):
                _place(above, below, old, new)
            edits.append(Edit(change, old, new, start, first))
            shift += added - removed
        for edit in reversed(edits):
            self.living[edit.old_start : edit.old_start + len(edit.removed)] = edit.added
        return edits

    def _fetch(self, above: Line, below: Line | None, wanted: set[LineId], placed: Sequence[Edit]) -> None:
        """Moves the wanted dead lines to this place, past lines that were never alive with them.

        Two branches may be merged in either order.
        """
        wanted = wanted.difference(line.id for line in above.until(below))
        if not wanted:
            return
        lines = [self._head, *self.all_lines()]
        start, stop = lines.index(above) + 1, lines.index(below) if below else len(lines)
        sought = {line for line in lines[1:] if line.id in wanted and not line.alive}
        down, up = carried(lines[:start], sought), carried(lines[stop:][::-1], sought)
        if down is None or up is None:
            return
        moved = {*down, *up}
        if moved.isdisjoint(line for edit in placed for line in edit.added):
            upper, lower = ([x for x in part if x not in moved] for part in (lines[:start], lines[stop:]))
            order = [*upper, *down, *lines[start:stop], *up[::-1], *lower]
            for line, following in zip(order, [*order[1:], None], strict=True):
                line.next = following


def carried(lines: Sequence[Line], sought: Collection[Line]) -> list[Line] | None:
    """The lines that must move along with `sought` to the end of `lines`, so that every version keeps its
    order.

    None if a living line would have to move.
    """
    moving: list[Line] = []
    lives: dict[tuple[int, ...], Line] = {}
    for line in lines:
        if line in sought or any(map(line.has_met, lives.values())):
            if line.alive:
                return None
            moving.append(line)
            lives[tuple(line.events)] = line
    return moving


def _bring_back(above: Line, below: Line | None, new: list[Line], change: int, as_lines: bool) -> bool:
    """Exchanges lines of `new` for those of their ids, where those lie in this place and in this order.

    A named line that is not found stays a new line with the old id, which keeps its writer.
    """
    if all(line.owner == change for line in new):
        return False
    # A dropped version has become a single `whole` line, with the id that its first line had.
    place = {x.id: (index, x) for index, x in enumerate(above.until(below)) if not (as_lines and x.whole)}
    reached, found = -1, []
    for offset, line in enumerate(new):
        if (known := place.get(line.id)) and known[0] > reached:
            reached, new[offset] = known
            found.append(offset)
    start = 0
    for offset in found:
        # As with any insertion, new lines go after those that are gone from their place.
        _insert([above, *above.until(new[offset])][-1], new[start:offset])
        above, start = new[offset], offset + 1
    _insert(above, new[start:] if found else ())
    return bool(found)


def _place(above: Line, below: Line | None, old: Sequence[Line], new: Sequence[Line]) -> None:
    if not new:
        return
    if not old:
        # After the lines that were removed here, but not between a line and what it replaced.
        free = [line for line in (above, *above.until(below)) if not line.glued]
        _insert(free[-1] if free else above, new)
        return
    # Each new line follows the old line of its index, so that one pair can be undone or staged alone.
    pairs = min(len(old), len(new))
    last, glued = new[-1] if len(new) >= len(old) else old[-1], old[-1].glued
    for index in range(pairs):
        _insert(old[index], new[index : index + 1] if index < pairs - 1 else new[index:])
    for line in (old[0], *old[0].until(last)):
        line.glued = True
    last.glued = glued


def _insert(above: Line, lines: Sequence[Line]) -> None:
    below = above.next
    for line in lines:
        above.next = line
        above = line
    above.next = below
