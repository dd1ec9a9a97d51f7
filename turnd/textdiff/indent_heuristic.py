"""Where to put a run of added or removed lines that could equally be a little higher or lower.

The choice is git's: beside a change on the other side if it can be, else where the indentation suggests
that a block begins and ends. The weights are those that git documents for its indent heuristic.
"""

from collections.abc import Sequence

_MAX_SLIDE, _MAX_BLANKS, _MAX_INDENT = 100, 20, 200
_BLANK = -1


def slide(lines: Sequence[bytes], changed: bytearray, other: bytearray) -> None:
    """Moves the runs of 1s in `changed`, which marks `lines`. Both sets of marks end with an extra 0."""
    # The other side's runs, by the number of unchanged lines above them.
    opposite, skipped, at = set(), 0, other.find(1)
    while at >= 0:
        stop = other.find(0, at)
        opposite.add(at - skipped)
        skipped += stop - at
        at = other.find(1, stop)
    done = marked = 0
    while (start := changed.find(1, done)) >= 0:
        end = changed.find(0, start)
        start, end, highest, marked = _sink(lines, changed, start, end, marked)
        if highest < end:
            size = end - start
            ends = range(end, highest - 1, -1)
            best = next((stop for stop in ends if stop - size - marked in opposite), None)
            best = best or _best_end(lines, size, max(highest, end - size - 1, end - _MAX_SLIDE), end)
            changed[start:end] = bytes(size)
            changed[best - size : best] = b"\1" * size
        done, marked = end, marked + end - start


def _sink(
    lines: Sequence[bytes], changed: bytearray, start: int, end: int, marked: int
) -> tuple[int, int, int, int]:
    """Slides a run up and then down as far as it goes, joining the runs that it meets.

    Returns its new bounds, the highest that its end can be, and how many marks are left above it.
    """
    while True:
        size = end - start
        while start and lines[start - 1] == lines[end - 1]:
            start, end = start - 1, end - 1
            changed[start], changed[end] = 1, 0
            while start and changed[start - 1]:
                start, marked = start - 1, marked - 1
        highest = end
        while end < len(lines) and lines[start] == lines[end]:
            changed[start], changed[end] = 0, 1
            start, end = start + 1, changed.find(0, end)
        if size == end - start:
            return start, end, highest, marked


def _best_end(lines: Sequence[bytes], size: int, first: int, last: int) -> int:
    best, best_indent, best_penalty = 0, 0, 0
    for end in range(first, last + 1):
        top, bottom = _cost_of_cut(lines, end - size), _cost_of_cut(lines, end)
        indent, penalty = top[0] + bottom[0], top[1] + bottom[1]
        deeper = (indent > best_indent) - (indent < best_indent)
        if not best or 60 * deeper + penalty <= best_penalty:
            best, best_indent, best_penalty = end, indent, penalty
    return best


def _cost_of_cut(lines: Sequence[bytes], at: int) -> tuple[int, int]:
    """The indentation at a cut above line `at`, and a penalty for its surroundings."""
    indent = _indent(lines[at]) if at < len(lines) else _BLANK
    blanks_above, above = _next_indent(lines, range(at - 1, -1, -1))
    blanks_below, below = _next_indent(lines, range(at + 1, len(lines)))
    blanks_below = blanks_below + 1 if indent == _BLANK else 0
    blanks = blanks_above + blanks_below
    penalty = (at == 0) + 21 * (at >= len(lines)) - 30 * blanks + 6 * blanks_below
    if indent == _BLANK:
        indent = below
    if _BLANK not in (indent, above) and indent != above:
        if indent > above:
            penalty += 10 if blanks else -4
        else:
            penalty += 17 if blanks else 24 if below > indent else 23
    return indent, penalty


def _next_indent(lines: Sequence[bytes], indexes: range) -> tuple[int, int]:
    """How many of these lines are blank before one is not, and that one's indentation."""
    for blanks, index in enumerate(indexes[:_MAX_BLANKS]):
        if (indent := _indent(lines[index])) != _BLANK:
            return blanks, indent
    return (len(indexes), _BLANK) if len(indexes) < _MAX_BLANKS else (_MAX_BLANKS, 0)


def _indent(line: bytes) -> int:
    start = line[:_MAX_INDENT]
    if not (text := start.lstrip()):
        return _BLANK if len(line) < _MAX_INDENT else _MAX_INDENT
    return min(_MAX_INDENT, len(start[: -len(text)].expandtabs()))
