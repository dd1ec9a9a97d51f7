"""The lines of a diff, and the hunks that they fall into."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from turnd.model import Change
from turnd.textdiff.lines import matching_pairs

if TYPE_CHECKING:
    from turnd.weave.cells import Line
    from turnd.weave.states import FileState

CONTEXT = 3


class Sign(StrEnum):
    KEPT = " "
    REMOVED = "-"
    ADDED = "+"


class DiffLine(NamedTuple):
    sign: Sign
    text: bytes  # With its line end, if it has one.
    old: int | None  # Its number on each side, from 1.
    new: int | None
    change: Change | None = None  # The one that added or removed it.
    foreign: bool = False  # That change is someone else's, and the selection built on it.
    retyped: bool = False  # The line was removed and written again, so the changes around it cannot be split.


class Hunk(NamedTuple):
    old_span: range  # Of lines, counted from 0.
    new_span: range
    lines: Sequence[DiffLine]

    @property
    def header(self) -> str:
        return f"@@ -{_span_text(self.old_span)} +{_span_text(self.new_span)} @@"

    @property
    def changed(self) -> list[DiffLine]:
        """Its added and removed lines. Single lines are chosen by their index in this list."""
        return [line for line in self.lines if line.sign is not Sign.KEPT]


def _span_text(span: range) -> str:
    return str(span.stop) if len(span) == 1 else f"{span.start + bool(span)},{len(span)}"


class Gap(NamedTuple):
    """The lines of each side between two lines that both sides have."""

    old: range
    new: range
    # Pairs of lines that read the same on both sides, and are shown as unchanged.
    retyped: Sequence[tuple[int, int]]
    tied: bool  # The gap cannot be split: taking only some of its lines would change their order.


def gaps_between(before: "FileState", after: "FileState", find_retyped: bool) -> Iterator[Gap]:
    places = {line: index for index, line in enumerate(after.lines)}
    same = [
        (old, new)
        for old, line in enumerate(before.lines)
        if (new := places.get(line)) is not None and before.texts[old] == after.texts[new]
    ]
    i = j = 0
    for old, new in [*same, (len(before.lines), len(after.lines))]:
        if old > i or new > j:
            both = find_retyped and old > i and new > j
            found = matching_pairs(before.texts[i:old], after.texts[j:new]) if both else ()
            pairs = [(i + a, j + b) for a, b in found]
            tied = any(_are_apart(before.lines[a], after.lines[b]) for a, b in pairs)
            yield Gap(range(i, old), range(j, new), pairs, tied)
        i, j = old + 1, new + 1


def _are_apart(old: "Line", new: "Line") -> bool:
    return old.next is not new and new.next is not old


def lines_between(
    before: "FileState",
    after: "FileState",
    gaps: Sequence[Gap],
    maker: Callable[["Line"], tuple[Change | None, bool]] = lambda line: (None, False),
) -> list[DiffLine]:
    """Both states in one list. `maker` says who added or removed a line, and whether that work is foreign."""
    lines: list[DiffLine] = []
    i = j = 0

    def keep(count: int, retyped: bool = False) -> None:
        nonlocal i, j
        texts = enumerate(before.texts[i : i + count], 1)
        lines.extend(DiffLine(Sign.KEPT, text, i + n, j + n, None, False, retyped) for n, text in texts)
        i, j = i + count, j + count

    def change(old: int, new: int) -> None:
        nonlocal i, j
        for n in range(i, old):
            lines.append(DiffLine(Sign.REMOVED, before.texts[n], n + 1, None, *maker(before.lines[n])))
        for n in range(j, new):
            lines.append(DiffLine(Sign.ADDED, after.texts[n], None, n + 1, *maker(after.lines[n])))
        i, j = old, new

    for gap in gaps:
        keep(gap.old.start - i)
        for pair in gap.retyped:
            change(*pair)
            keep(1, gap.tied)
        change(gap.old.stop, gap.new.stop)
    keep(len(before.lines) - i)
    return lines


def cut_hunks(lines: Sequence[DiffLine], context: int = CONTEXT) -> list[Hunk]:
    """Changes share a hunk where their contexts touch, as in git, or where they cannot be parted."""
    stretches: list[list[int]] = []
    for index in [index for index, line in enumerate(lines) if line.sign is not Sign.KEPT]:
        last = stretches[-1][1] if stretches else None
        if last is not None and (index - last <= 2 * context or all(x.retyped for x in lines[last:index])):
            stretches[-1][1] = index + 1
        else:
            stretches.append([index, index + 1])
    hunks = []
    for first, stop in stretches:
        start = max(0, first - context)
        inside = lines[start : stop + context]
        # What precedes a hunk is a kept line, which has both numbers.
        old, new = (lines[start - 1].old or 0, lines[start - 1].new or 0) if start else (0, 0)
        old_count, new_count = sum(bool(line.old) for line in inside), sum(bool(line.new) for line in inside)
        hunks.append(Hunk(range(old, old + old_count), range(new, new + new_count), inside))
    return hunks
