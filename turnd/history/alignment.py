"""Finding a weave's lines in content from elsewhere, such as git's index or a commit.

Content that the file once had is found exactly. Any other is explained as far as possible as a mixture
of whole edits, which settles which of several equal lines it holds.
"""

from collections.abc import Iterator, Sequence

from turnd.history.parts import FileState, state_at
from turnd.history.strands import BASELINE, Line
from turnd.history.weave import Weave
from turnd.model import Version
from turnd.textdiff.lines import matching_pairs, unique_anchors

_MAX_CELLS = 40_000  # For one stretch without a unique line; a longer one is matched by text alone.
_STRANGER, _MISSING, _BROKEN_EDIT = 8, 3, 2  # What each costs an explanation.


def locate(weave: Weave, path: str, version: Version, texts: Sequence[bytes] | None) -> FileState:
    """`version` in the weave's lines. `texts` are its lines as on disk, or None if it has none.

    A line that the weave never held is a new `Line`, of rank -1.
    """
    if not version.exists:
        return FileState(path, False, 0, [], [])
    positions = [(BASELINE, weave.start), *((change.id, change.after) for change in weave.changes.values())]
    for position, held in reversed(positions):
        if (held.kind, held.digest) == (version.kind, version.digest):
            return state_at(weave, position)._replace(path=path, mode=version.mode)
    if texts is None:
        return FileState(path, True, version.mode, [Line(b"", BASELINE, version)], [b""])
    candidates = [line for line in weave.lines if not line.whole]
    found = {new: candidates[old] for old, new in _align(candidates, texts)}
    lines = [found.get(index) or Line(text, BASELINE) for index, text in enumerate(texts)]
    return FileState(path, True, version.mode, lines, texts)


def _align(lines: list[Line], texts: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    # A line with two forms is known by the one that has a line end.
    ended = {
        min(forms): max(forms)
        for line in lines
        if line.other_form
        for forms in [(line.text, line.other_form)]
    }
    old = [ended.get(line.text, line.text) for line in lines]
    new = [ended.get(text, text) for text in texts]
    i = j = 0
    for stop_old, stop_new in [*unique_anchors(old, new), (len(old), len(new))]:
        if j < stop_new and i < stop_old:
            if old[i:stop_old] == new[j:stop_new] or (stop_old - i) * (stop_new - j) > _MAX_CELLS:
                pairs = matching_pairs(old[i:stop_old], new[j:stop_new])
            else:
                pairs = _cheapest(lines, range(i, stop_old), old, new[j:stop_new])
            yield from ((i + a, j + b) for a, b in pairs)
        if stop_old < len(old):
            yield stop_old, stop_new
        i, j = stop_old + 1, stop_new + 1


_Trail = tuple[int, int, "_Trail"] | None


def _cheapest(lines: list[Line], stretch: range, old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """Matches a stretch between two matched lines, so that lines with one history stay or go together."""

    def parting(index: int) -> int:
        together = 0 < index < len(lines) and lines[index - 1].events == lines[index].events
        return _BROKEN_EDIT if together else 0

    # The best way to have used so many texts, with the last line taken or not.
    best: dict[tuple[int, bool], tuple[int, _Trail]] = {
        (j, True): (j * _STRANGER, None) for j in range(len(new) + 1)
    }
    for index in stretch:
        line, broken = lines[index], parting(index)
        missing = _MISSING if line.events == [BASELINE] else 0
        following: dict[tuple[int, bool], tuple[int, _Trail]] = {}
        for (used, taken), (cost, trail) in best.items():
            _offer(following, (used, False), cost + missing + broken * taken, trail)
            if used < len(new) and new[used] == old[index]:
                _offer(
                    following,
                    (used + 1, True),
                    cost + broken * (not taken),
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
