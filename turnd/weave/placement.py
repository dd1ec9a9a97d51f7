"""Whether lines would stand where they belong, once other work is left out or taken out.

No language is parsed. A line's block is told by indentation, as git tells it for a hunk's heading.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, takewhile
from operator import is_

from turnd.textdiff.lines import is_distinctive
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Line
from turnd.weave.replay import Weave


class Surroundings:
    """Compares where lines stand in `result` with where they stood at some position."""

    def __init__(self, weave: Weave, result: Sequence[Line], base: Sequence[Line] = ()) -> None:
        self._weave, self._all = weave, weave.lines
        self._now = next(reversed(weave.changes), BASELINE)
        self._result, self._base = result, base
        self._places = {line: index for index, line in enumerate(result)}
        self._counts: dict[int | None, Counter[bytes]] = {}

    def __contains__(self, line: Line) -> bool:
        return line in self._places

    def last_seen(self, line: Line) -> int:
        """The latest position at which the file had a line."""
        return self._now if line.alive else line.events[-1] - 1

    def walk(self, line: Line, step: int, position: int) -> Iterator[Line]:
        """The lines above (`step` -1) or below (1) a line at `position`, the nearest first."""
        ranks = range(line.rank + step, len(self._all) if step > 0 else -1, step)
        return (self._all[rank] for rank in ranks if self._all[rank].alive_at(position))

    def walk_result(self, line: Line, step: int) -> Iterator[Line]:
        indexes = range(self._places[line] + step, len(self._result) if step > 0 else -1, step)
        return (self._result[index] for index in indexes)

    def rehomed(self, start: Sequence[Line]) -> Iterator[Line]:
        """The indented lines of the result that `start` lacks, or has under other headings.

        Of neighbours with one history and the same headings, the first stands for all.
        """
        before, after = map(_nesting, _differing_blocks(start, self._result))
        moved = (line for line, headings in after.items() if _indent(line) and before.get(line) != headings)
        for _, run in groupby(moved, lambda line: (line.events, after[line], before.get(line))):
            yield next(run)

    def headings(self, line: Line, position: int) -> list[Line]:
        """The headings of the blocks that a line was in at `position`, the innermost first."""
        return list(_headings(line, self.walk(line, -1, position)).values())

    def other_block(self, line: Line, position: int | None) -> list[Line]:
        """The headings that differ, if a line of the result is in another block than it was at `position`, or
        in the base.

        A heading that was rewritten, as when a function is renamed, is still that block's.
        """
        if position is None:
            then = _headings(line, reversed(self._base[: self._base.index(line)]))
        else:
            then = _headings(line, self.walk(line, -1, position))
        now = _headings(line, self.walk_result(line, -1))
        lost = [heading for text, heading in then.items() if text not in now]
        gained = [heading for text, heading in now.items() if text not in then]
        if not (lost or gained):
            return []
        before, after = self._count(position), self._in_result
        moved = any(after[_bare(x)] >= before[_bare(x)] for x in lost)
        moved |= any(after[_bare(x)] <= before[_bare(x)] for x in gained)
        pairs = ((lost, gained), (gained, lost))
        rewritten = any(stands_for_any(self._weave, x, old) for new, old in pairs for x in new if x.events)
        is_same = not moved and (not lost or (rewritten and self._shares_body(lost[-1], gained[-1])))
        return [] if is_same else [*lost, *gained]

    def takes_place_of(self, line: Line, others: Sequence[Line]) -> bool:
        """Whether a line of the result is under the very headings that one of `others`, which it lacks, has
        now."""
        going = (x for x in others if x.alive and x not in self and _indent(x) == _indent(line))
        other = next((x for x in going if not x.is_blank), None)
        there = _headings(line, self.walk_result(line, -1))
        return other is not None and self.headings(other, self._now) == list(there.values())

    def twins(self, run: Sequence[Line], position: int) -> list[Line]:
        """The result's other copies of each top-level heading in `run` that was unique at `position`."""
        before, after = self._count(position), self._in_result
        repeated = {
            line.text
            for line in run
            if before[_bare(line)] == 1 < after[_bare(line)] and self._is_top_heading(line, position)
        }
        copies = (x for x in self._result if x.text in repeated) if repeated else ()
        return [x for x in copies if x.events and not x.alive_at(position)]

    def _is_top_heading(self, line: Line, position: int) -> bool:
        below = next((x for x in self.walk(line, 1, position) if not x.is_blank), None)
        return is_distinctive(line.text) and not _indent(line) and below is not None and _indent(below) > 0

    def _shares_body(self, lost: Line, gained: Line) -> bool:
        """Whether any line has stood under both headings. If none has, one block was replaced by another."""
        births = (body_of(x, self.walk(x, 1, x.events[0])) for x in (lost, gained) if x.events)
        body = chain(body_of(gained, self.walk_result(gained, 1)), *births)
        return any(self._stood_under(line, lost) and self._stood_under(line, gained) for line in body)

    def _stood_under(self, line: Line, heading: Line) -> bool:
        times = (n for n in (*line.events, *heading.events) if line.alive_at(n) and heading.alive_at(n))
        return any(heading in self.headings(line, position) for position in times)

    @cached_property
    def _in_result(self) -> Counter[bytes]:
        return Counter(map(_bare, self._result))

    def _count(self, position: int | None) -> Counter[bytes]:
        """The texts at a position, or in the base."""
        if position not in self._counts:
            lines = self._base if position is None else (x for x in self._all if x.alive_at(position))
            self._counts[position] = Counter(map(_bare, lines))
        return self._counts[position]


def body_of(heading: Line, below: Iterable[Line]) -> Iterator[Line]:
    """Of the lines below a line, those in the block that it heads. Blank lines are left out."""
    lines = (line for line in below if not line.is_blank)
    return takewhile(lambda line: _indent(line) > _indent(heading) or _continues(line), lines)


def replaced_by(weave: Weave, lines: Iterable[Line]) -> Iterator[Line]:
    """The lines that these replaced, directly or through other lines."""
    waiting, seen = list(lines), set[int]()
    while waiting:
        line = waiting.pop()
        if line.events[0] in weave.changes and id(edit := weave.edit_of(line, line.events[0])) not in seen:
            seen.add(id(edit))
            waiting += edit.removed
            yield from edit.removed


def stands_for_any(weave: Weave, line: Line, held: Collection[Line]) -> bool:
    return any(other in held for other in replaced_by(weave, [line]))


def tears(upper: Line, between: Sequence[Line], lower: Line | None) -> bool:
    """Whether a new paragraph would part lines that went together, such as a decorator and its function."""
    together = lower is not None and not (upper.is_blank or lower.is_blank)
    return together and _indent(lower or upper) >= _indent(upper) and any(line.is_blank for line in between)


def _differing_blocks(old: Sequence[Line], new: Sequence[Line]) -> tuple[Sequence[Line], Sequence[Line]]:
    """Each without the top-level blocks that both begin or end with."""
    head = sum(1 for _ in takewhile(bool, map(is_, old, new)))
    tail = sum(1 for _ in takewhile(bool, map(is_, reversed(old[head:]), reversed(new[head:]))))
    head = next((n for n in range(head - 1, -1, -1) if _is_top(old[n])), 0)
    tail = next((n for n in range(tail, 0, -1) if _is_top(old[-n])), 0)
    return old[head : len(old) - tail], new[head : len(new) - tail]


def _nesting(lines: Sequence[Line]) -> dict[Line, tuple[Line, ...]]:
    """As `_headings` for every line that is not blank, in one pass."""
    found: dict[Line, tuple[Line, ...]] = {}
    opened: tuple[Line, ...] = ()
    for line in (line for line in lines if not line.is_blank):
        indent = _indent(line)
        found[line] = tuple(heading for heading in opened if _indent(heading) < indent)
        opened = opened if _continues(line) else (*found[line], line)
    return found


def _is_top(line: Line) -> bool:
    return not (line.is_blank or _indent(line) or _continues(line))


def _headings(line: Line, above: Iterable[Line]) -> dict[bytes, Line]:
    """The lines above a line that are each less indented than the last, by their text."""
    headings, indent = {}, _indent(line)
    for other in above:
        if not other.is_blank and _indent(other) < indent and not _continues(other):
            headings[_bare(other)], indent = other, _indent(other)
            if not indent:
                break
    return headings


def _continues(line: Line) -> bool:
    """A closing bracket, as at the end of a long signature, only continues its heading."""
    return _bare(line)[:1] in b")]{"


def _indent(line: Line) -> int:
    return len(line.text[: len(line.text) - len(line.text.lstrip())].expandtabs())


def _bare(line: Line) -> bytes:
    return line.text.strip()
