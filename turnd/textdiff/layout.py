"""What a formatter may change: the one test of "same but for layout", for blame, undo and reports.

Layout is indentation, wrapping, blank lines, spaces outside strings, last commas, and the parentheses,
semicolons and kinds of quote that mean nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from turnd.textdiff.lines import matching_pairs

if TYPE_CHECKING:
    from turnd.textdiff.tokens import Token

_MARGIN = 40  # Lines.
_NAME = re.compile(rb"\w+")
_IMPORT = re.compile(rb"^[ \t]*(?:import|from|use|using|#include) (?:.*[({]\s*\n[^)}]*[)}])?.*", re.MULTILINE)
_PROSE = (".md", ".markdown", ".rst", ".txt", ".adoc")


def differ_in_layout_only(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    return _texts(_tokens(path, old)) == _texts(_tokens(path, new))


def is_reformatting(path: str, before: bytes, after: bytes) -> bool:
    """As `differ_in_layout_only`, for whole files just after an edit tool, when a formatter is likely.

    So the imports may be in another order too, and any language gets the freedom of JavaScript.
    """
    from turnd.textdiff.tokens import PYTHON

    path = path if path.endswith(PYTHON) else f"{path}.js"
    imports = [sorted(_NAME.findall(b" ".join(_IMPORT.findall(side)))) for side in (before, after)]
    old, new = (_IMPORT.sub(b"", side).splitlines() for side in (before, after))
    return imports[0] == imports[1] and differ_in_layout_only(path, *_without_common_ends(old, new))


def _without_common_ends(old: list[bytes], new: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """A hook waits for the answer, so a long file is not read whole. Brackets nearby are kept."""
    head, tail = (
        max(0, sum(1 for _ in takewhile(bool, map(bytes.__eq__, old[::step], new[::step]))) - _MARGIN)
        for step in (1, -1)
    )
    tail = min(tail, max(0, min(len(old), len(new)) - head - _MARGIN))
    return old[head : len(old) - tail], new[head : len(new) - tail]


def layout_origins(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, int]:
    """For each line of `new` that only lays out text of `old`, the index of the line where that text was.

    Lines whose meaning changed and blank lines are left out, so the two sides may differ in any way. Give
    whole files where you can: an edit alone may hold one of a pair of added parentheses. With the sides
    swapped, this tells where each old line lives on.
    """
    origins: dict[int, int] = {}
    for run in _runs(_tokens(path, old), _tokens(path, new)):
        for before, after in run:
            for line in range(after.first, after.last + 1):
                origins.setdefault(line, min(before.first + line - after.first, before.last))
    return origins


def layout_runs(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[range, range]]:
    """The shortest stretches of lines that are the same on both sides but for layout, in order."""
    return [
        (range(run[0][0].first, run[-1][0].last + 1), range(run[0][1].first, run[-1][1].last + 1))
        for run in _runs(_tokens(path, old), _tokens(path, new))
    ]


def _tokens(path: str, lines: Sequence[bytes]) -> list[Token]:
    from turnd.textdiff.tokens import Token, tokens_of  # Every view imports this module, and few call it.

    if path.endswith(_PROSE):  # Rewrapped prose may break inside a quotation.
        return [Token(word, number, number) for number, line in enumerate(lines) for word in line.split()]
    return tokens_of(path, lines)


def _texts(tokens: list[Token]) -> list[bytes]:
    return [token.text for token in tokens]


def _runs(old: list[Token], new: list[Token]) -> Iterator[list[tuple[Token, Token]]]:
    """Series of equal tokens that begin and end with a line on both sides."""
    run: list[tuple[Token, Token]] | None = None
    expected = None
    for i, j in _pairs(old, new):
        if _begins_line(old, i) and _begins_line(new, j):
            run = []
        elif (i, j) != expected:
            run = None
        expected = (i + 1, j + 1)
        if run is not None:
            run.append((old[i], new[j]))
            if _begins_line(old, i + 1) and _begins_line(new, j + 1):
                yield run


def _begins_line(tokens: list[Token], index: int) -> bool:
    return index in (0, len(tokens)) or tokens[index - 1].last < tokens[index].first


def _pairs(old: list[Token], new: list[Token]) -> Iterator[tuple[int, int]]:
    """Whole lines are matched first, so that a new line cannot draw single tokens away from its neighbour."""
    if _texts(old) == _texts(new):
        yield from ((index, index) for index in range(len(old)))
        return
    left, right = (
        [list(line) for _, line in groupby(range(len(side)), [token.first for token in side].__getitem__)]
        for side in (old, new)
    )
    lines = matching_pairs(
        [tuple(old[i].text for i in line) for line in left],
        [tuple(new[j].text for j in line) for line in right],
    )
    i = j = 0
    for these, those in [*((left[a], right[b]) for a, b in lines), ([len(old)], [len(new)])]:
        if i < these[0] and j < those[0]:
            between = matching_pairs(_texts(old[i : these[0]]), _texts(new[j : those[0]]))
            yield from ((i + a, j + b) for a, b in between)
        if these[0] < len(old):
            yield from zip(these, those, strict=True)
        i, j = these[-1] + 1, those[-1] + 1
