"""Explaining content that a file never had as a mixture of its weave's edits.

Preferring whole edits settles which of several equal lines the content holds.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from turnd.textdiff.layout import layout_origins
from turnd.textdiff.lines import is_distinctive, matching_pairs, unique_anchors
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Line
from turnd.weave.replay import Weave

_MAX_CELLS = 40_000  # For one stretch without a unique line. A longer one is matched by text alone.
_TELLING = 8  # This many distinctive lines in common are not a coincidence.
# The cost of each kind of mismatch. The cheapest explanation wins; in a tie, living and then older lines.
_STRANGER, _MISSING, _BROKEN_EDIT, _UNDONE, _GAP, _GONE = (n << 32 for n in (8000, 3000, 2000, 1000, 100, 1))

_Places = dict[Line, int]  # Indexes into the content's lines.


def align(weave: Weave, lines: list[Line], texts: Sequence[bytes]) -> dict[int, Line]:
    """Which of `lines` each index of `texts` is, where it is one of them."""
    undone = {x for x in lines if weave.undone and not x.alive and weave.is_undone(x)}

    def among(some: Iterable[Line]) -> _Places:
        chosen = list(some)
        return {chosen[old]: new for old, new in _matching(chosen, texts, undone)}

    places = among(lines)
    if len(places) < len(texts) and (chance := _mere_likeness(weave, texts, places)):
        places = among(line for line in lines if line not in chance)  # They may have crowded others out.
        chance = _mere_likeness(weave, texts, places)
        places = {line: index for line, index in places.items() if line not in chance}
    # Where the content differs from the history's start in ways that no edit explains, it may be older.
    first = [line for line in lines if line.events[0] == BASELINE]
    if len(places) < len(texts) or any(line.alive and line not in places for line in first):
        places = max(among(first), places, key=len) if len(first) >= len(places) else places
    return {index: line for line, index in places.items()}


def _mere_likeness(weave: Weave, texts: Sequence[bytes], places: _Places) -> set[Line]:
    """The lines of each edit that matched only by chance, as in code that only shares boilerplate.

    Such a match has unknown lines where the edit has others, or is gone and has unknown lines all around it.
    Lines that were merely reformatted do not count as others.
    """
    matched, chance = set(places.values()), set[Line]()
    writers = {line.events[0] for line in places} - {BASELINE}
    edits = (edit for change in writers for edit in weave.edits[change])
    for passage in ([x for x in edit.added if x.events[0] == edit.change] for edit in edits):
        found = [line for line in passage if line in places]
        if not found or sum(is_distinctive(line.text) for line in found) >= _TELLING:
            continue
        first, last = places[found[0]], places[found[-1]]
        sides = range(first - 1, -1, -1), range(last + 1, len(texts))
        above, below = (list(takewhile(lambda n: n not in matched, side)) for side in sides)
        strangers = [
            *(above[::-1] if found[0] is not passage[0] else ()),
            *(n for n in range(first, last) if n not in matched),
            *(below if found[-1] is not passage[-1] else ()),
        ]
        missing = [line.text for line in passage if line not in places]
        differs = (
            strangers and missing and not layout_origins(weave.path, missing, [texts[n] for n in strangers])
        )
        if differs or (above and below and not any(line.alive for line in found)):
            chance.update(found)
    return chance


def _matching(lines: list[Line], texts: Sequence[bytes], undone: set[Line]) -> Iterator[tuple[int, int]]:
    # A line that has been without its line end is known by one form, whichever it has here.
    bare = [(line, line.no_newline.text) for line in lines if line.no_newline]
    ended = {text + end: text for line, text in bare if line.text == text for end in (b"\n", b"\r\n")}
    ended |= {line.text: text for line, text in bare}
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
        if not 0 < index < len(lines):
            return 0
        above, below = lines[index - 1].events, lines[index].events
        if above == below != [BASELINE]:
            return _BROKEN_EDIT
        return _GAP if above[0] == below[0] == BASELINE else 0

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
