"""The lines of a diff, and the hunks that they fall into."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from turnd.history.parts import FileState
from turnd.history.strands import Line
from turnd.model import Change
from turnd.textdiff.lines import matching_pairs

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
    foreign: bool = False  # That change is another's, which the selection built on.


class Hunk(NamedTuple):
    old_span: range  # Of lines, counted from 0.
    new_span: range
    lines: Sequence[DiffLine]

    @property
    def header(self) -> str:
        return f"@@ -{_span_text(self.old_span)} +{_span_text(self.new_span)} @@"


def _span_text(span: range) -> str:
    return str(span.stop) if len(span) == 1 else f"{span.start + bool(span)},{len(span)}"


def lines_between(
    before: FileState, after: FileState, makers: Mapping[Line, Change], own: Sequence[Change]
) -> list[DiffLine]:
    """Both states in one list. `makers` says who added or removed a line, and `own` who is not foreign."""
    ids = {change.id for change in own}

    def changed(sign: Sign, state: FileState, index: int) -> DiffLine:
        maker = makers.get(state.lines[index], own[-1])
        old, new = (index + 1, None) if sign is Sign.REMOVED else (None, index + 1)
        return DiffLine(sign, state.texts[index], old, new, maker, maker.id not in ids)

    lines: list[DiffLine] = []
    i = j = 0
    for old, new in [*_kept_pairs(before, after, len(own) > 1), (len(before.lines), len(after.lines))]:
        if old > i or new > j:
            lines += [changed(Sign.REMOVED, before, index) for index in range(i, old)]
            lines += [changed(Sign.ADDED, after, index) for index in range(j, new)]
        i, j = old + 1, new + 1
        if old < len(before.lines):
            lines.append(DiffLine(Sign.KEPT, before.texts[old], i, j))
    return lines


def _kept_pairs(before: FileState, after: FileState, retyped: bool) -> list[tuple[int, int]]:
    """The lines on both sides. With `retyped`, also those removed and written again in the same place."""
    places = {line: index for index, line in enumerate(after.lines)}
    same = [
        (old, new)
        for old, line in enumerate(before.lines)
        if (new := places.get(line)) is not None and before.texts[old] == after.texts[new]
    ]
    if not retyped:
        return same
    pairs = []
    i = j = 0
    for old, new in [*same, (len(before.lines), len(after.lines))]:
        if old > i and new > j:
            pairs += [(i + a, j + b) for a, b in matching_pairs(before.texts[i:old], after.texts[j:new])]
        pairs.append((old, new))
        i, j = old + 1, new + 1
    return pairs[:-1]


def cut_hunks(lines: Sequence[DiffLine], context: int = CONTEXT) -> list[Hunk]:
    """As git cuts them: changes share a hunk where their contexts touch."""
    stretches: list[list[int]] = []
    for index in [index for index, line in enumerate(lines) if line.sign is not Sign.KEPT]:
        if stretches and index - stretches[-1][1] <= 2 * context:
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
