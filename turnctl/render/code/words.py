"""Which added line rewrites which removed one, and the words in which the two differ."""

import re
from collections.abc import Sequence
from itertools import accumulate

from turnd.textdiff.lines import matching_pairs

_ALIKE = 0.55  # Of their characters. Below this, marking the differences would mark nearly everything.
_LOOKAHEAD_LINES = 24
_COMPARED_CHARACTERS = 400
_WORD = re.compile(r"[A-Za-z0-9_\u00c0-\u1fff]+|.")  # Scripts without spaces go by the character.

Stretch = tuple[int, int]


def partners(removed: Sequence[str], added: Sequence[str]) -> list[tuple[int, int]]:
    """The indexes of lines that are alike, in order on both sides."""
    from rapidfuzz.distance import Indel

    old, new = ([line.strip()[:_COMPARED_CHARACTERS] for line in side] for side in (removed, added))
    pairs = []
    first = 0
    for index, line in enumerate(old):
        near = new[first : first + _LOOKAHEAD_LINES] if line else []
        scores = [Indel.normalized_similarity(line, other) for other in near]
        if not scores or (best := max(scores)) < _ALIKE:
            continue
        match = first + scores.index(best)
        rivals = old[index + 1 : index + 4]
        # Skip this match if a line just below fits it better, unless that line has a match of its own.
        outdone = any(Indel.normalized_similarity(rival, new[match]) > best for rival in rivals)
        if not outdone or (len(old) - index == len(new) - match):
            pairs.append((index, match))
            first = match + 1
    return pairs


def changed_words(old: str, new: str) -> tuple[list[Stretch], list[Stretch]]:
    """The stretches of each line that the other lacks."""
    left, right = _WORD.findall(old), _WORD.findall(new)
    same = matching_pairs(left, right)
    return _stretches(left, {i for i, _ in same}), _stretches(right, {j for _, j in same})


def _stretches(words: Sequence[str], same: set[int]) -> list[Stretch]:
    line = "".join(words)
    found: list[Stretch] = []
    for index, stop in enumerate(accumulate(map(len, words))):
        if index in same:
            continue
        start = stop - len(words[index])
        # Join two changes that only a space or a dot separates, or the marks would be hard to read.
        if found and len(gap := line[found[-1][1] : start]) <= 2 and not any(map(str.isalnum, gap)):
            start = found.pop()[0]
        found.append((start, stop))
    return found
