"""Explaining content that a file never had as a mixture of its weave's edits.

Preferring whole edits settles which of several equal lines the content holds.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from turnd.textdiff.layout import layout_origins
from turnd.textdiff.lines import is_distinctive, matching_pairs, unique_anchors
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Line

_MAX_CELLS = 40_000  # For one stretch without a unique line. A longer one is matched by text alone.
_TELLING = 8  # This many distinctive lines in common are not a coincidence.
# The cost of each kind of mismatch. The cheapest explanation wins; in a tie, living and then older lines.
_STRANGER, _MISSING, _BROKEN_EDIT, _UNDONE, _GONE = (cost << 32 for cost in (8000, 3000, 2000, 1000, 1))


def align(path: str, lines: list[Line], texts: Sequence[bytes], undone: set[Line]) -> list[tuple[int, int]]:
    """Pairs of indexes into `lines` and `texts`, in order. Of equal lines, `undone` ones come last."""
    pairs = list(_matching(lines, texts, undone))
    if len(pairs) == len(texts):
        return pairs
    chance = set(_mere_likeness(path, lines, texts, pairs))
    return [pair for pair in pairs if pair[0] not in chance]


def _mere_likeness(
    path: str, lines: list[Line], texts: Sequence[bytes], pairs: list[tuple[int, int]]
) -> Iterator[int]:
    """The lines that matched only by chance: those of a passage whose other lines differ, as in code that
    only shares boilerplate.

    Lines that were merely reformatted do not count as differing.
    """
    places, matched = dict(pairs), {new for _, new in pairs}
    for birth, group in groupby(range(len(lines)), lambda index: lines[index].events[0]):
        passage = list(group)
        found = [index for index in passage if index in places]
        missing = [lines[index].text for index in passage if index not in places]
        if birth != BASELINE and found and missing:
            first, stop = places[found[0]], places[found[-1]] + 1
            while found[0] > passage[0] and first and first - 1 not in matched:
                first -= 1
            while found[-1] < passage[-1] and stop < len(texts) and stop not in matched:
                stop += 1
            strangers = [texts[index] for index in range(first, stop) if index not in matched]
            telling = sum(is_distinctive(lines[index].text) for index in found)
            if strangers and not layout_origins(path, missing, strangers) and telling < _TELLING:
                yield from found


def _matching(lines: list[Line], texts: Sequence[bytes], undone: set[Line]) -> Iterator[tuple[int, int]]:
    # A line that has been seen with and without its line end is known by the form that has one.
    ended = {line.no_newline.text: line.text for line in lines if line.no_newline}
    old = [ended.get(line.text, line.text) for line in lines]
    new = [ended.get(text, text) for text in texts]
    i = j = 0
    telling = [text if text.strip() else None for text in new]  # A blank line is no anchor, however rare.
    for stop_old, stop_new in [*unique_anchors(old, telling), (len(old), len(new))]:
        if j < stop_new and i < stop_old:
            if old[i:stop_old] == new[j:stop_new] or (stop_old - i) * (stop_new - j) > _MAX_CELLS:
                pairs = matching_pairs(old[i:stop_old], new[j:stop_new])
            else:
                pairs = _cheapest(lines, range(i, stop_old), old, new[j:stop_new], undone)
            yield from ((i + a, j + b) for a, b in pairs)
        if stop_old < len(old):
            yield stop_old, stop_new
        i, j = stop_old + 1, stop_new + 1


_Trail = tuple[int, int, "_Trail"] | None


def _cheapest(
    lines: list[Line], stretch: range, old: list[bytes], new: list[bytes], undone: set[Line]
) -> list[tuple[int, int]]:
    """Matches a stretch between two matched lines, so that lines with one history stay or go together."""

    def parting(index: int) -> int:
        together = 0 < index < len(lines) and lines[index - 1].events == lines[index].events
        return _BROKEN_EDIT if together else 0

    # The cheapest match so far, by the number of texts used and whether the last line was taken.
    best: dict[tuple[int, bool], tuple[int, _Trail]] = {
        (j, True): (j * _STRANGER, None) for j in range(len(new) + 1)
    }
    for index in stretch:
        line, broken = lines[index], parting(index)
        missing = _MISSING if line.alive and line.events[0] == BASELINE else 0
        own = _UNDONE * (line in undone) + _GONE * (not line.alive) + line.events[0]
        following: dict[tuple[int, bool], tuple[int, _Trail]] = {}
        for (used, taken), (cost, trail) in best.items():
            _offer(following, (used, False), cost + missing + broken * taken, trail)
            if used < len(new) and new[used] == old[index]:
                _offer(
                    following,
                    (used + 1, True),
                    cost + broken * (not taken) + own,
                    (index - stretch.start, used, trail),
                )
        for used in range(len(new)):
            if known := following.get((used, True)):
                _offer(following, (used + 1, True), known[0] + _STRANGER, known[1])
        best = following
    ends = [(best[key][0] + parting(stretch.stop) * (not key[1]), key) for key in best if key[0] == len(new)]
    pairs, trail = [], best[min(ends)[1]][1]
    while trail:
        pairs.append(trail[:2])
        trail = trail[2]
    return pairs[::-1]


def _offer(
    best: dict[tuple[int, bool], tuple[int, _Trail]], state: tuple[int, bool], cost: int, trail: _Trail
) -> None:
    if state not in best or cost < best[state][0]:
        best[state] = (cost, trail)
