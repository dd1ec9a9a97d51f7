"""A change's edits, cut into pieces that make sense alone: one edit of a formatter spans many authors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from turnd.textdiff.layout import layout_runs
from turnd.textdiff.layout_merge import indent_of
from turnd.weave.atoms import Atoms
from turnd.weave.cells import Line
from turnd.weave.replay import Weave

_CONTEXT = 3  # Lines. Whether a comma is a trailing one depends on a bracket outside the edit.
_NOT_CODE = re.compile(rb"""(?<!")"(?:[^"\\\n]|\\.)+"(?!")|(?<!')'(?:[^'\\\n]|\\.)+'(?!')|#.*""")
_NOT_WORD = re.compile(rb"\W+")
_INDENTED = (".py", ".pyi", ".yml", ".yaml")  # Indentation has a meaning there.


class Rewrite(NamedTuple):
    change: int
    removed: Sequence[Line]
    added: Sequence[Line]
    is_layout: bool


class Rewrites:
    """It remembers what it has worked out about one weave."""

    def __init__(self, weave: Weave) -> None:
        self._weave = weave
        self._by_line: dict[int, dict[Line, Rewrite]] = {}
        self._heirs: dict[tuple[Line, int], Line] = {}
        self._indents: dict[int, dict[bytes, bytes] | None] = {}

    def of(self, line: Line, change: int) -> Rewrite:
        """The piece in which a change added or removed a line."""
        return self._pieces(change)[line]

    def layout_of(self, line: Line, remover: int) -> Rewrite | None:
        """The piece that removed a line, if it only reformatted that line.

        Most other removals are ruled out cheaply.
        """
        edit = self._weave.edit_of(line, remover)
        if _NOT_WORD.sub(b"", line.text) not in _NOT_WORD.sub(b"", b"".join(new.text for new in edit.added)):
            return None
        piece = self.of(line, remover)
        return piece if piece.is_layout and piece.added else None

    def heir(self, line: Line) -> Line | None:
        """The line itself if it is alive, or else the living reformatted line that starts as it did."""
        while line.events and not line.alive and line.maker in self._weave.changes:
            self._pieces(line.maker)
            if (heir := self._heirs.get((line, line.maker))) is None:
                break
            line = heir
        return line if line.alive else None

    def all_of(self, change: int) -> list[Rewrite]:
        return list({id(piece): piece for piece in self._pieces(change).values()}.values())

    def atoms(self, piece: Rewrite) -> Atoms:
        """A piece's atoms, including those of its lines' line ends."""
        weave, lines = self._weave, (*piece.removed, *piece.added)
        ends = [end for line in lines if (end := line.no_newline) and piece.change in end.events]
        return frozenset(weave.atom(cell, piece.change) for cell in (*lines, *ends))

    def indents(self, change: int) -> dict[bytes, bytes] | None:
        """What a change made of each indentation. None if it moved lines to other blocks."""
        self._pieces(change)
        return self._indents[change]

    def _pieces(self, change: int) -> dict[Line, Rewrite]:
        if change not in self._by_line:
            found = {line: piece for piece in self._relaid(change) for line in (*piece.removed, *piece.added)}
            for edit in self._weave.edits[change]:
                rest: dict[int, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
                for side, lines in enumerate((edit.removed, edit.added)):
                    passed = set()
                    for line in lines:
                        if line in found:
                            passed.add(id(found[line]))
                        else:
                            rest[len(passed)][side].append(line)
                for removed, added in rest.values():
                    piece = Rewrite(change, removed, added, all(x.is_blank for x in (*removed, *added)))
                    found |= dict.fromkeys((*removed, *added), piece)
            self._by_line[change] = found
        return self._by_line[change]

    def _relaid(self, change: int) -> Iterator[Rewrite]:
        weave, edits = self._weave, self._weave.edits[change]
        self._indents[change] = {}
        if not any(e.removed for e in edits) or any(line.whole for edit in edits for line in edit.lines):
            return
        old, new = weave.at(change - 1), weave.at(change)
        runs = [([old[i] for i in a], [new[j] for j in b]) for a, b in _runs(weave, change, old, new)]
        self._indents[change] = _indents(weave.path, runs)
        changed = {line for edit in edits for line in edit.lines}
        removed: list[Line] = []
        added: list[Line] = []
        unpaired: set[Line] = set()  # A diff may have paired a brace with another's.
        for before, after in runs:
            if before[0] in changed and after[0] in changed:
                self._heirs[before[0], change] = after[0]
            unpaired ^= {x for x in before if x not in changed} ^ {x for x in after if x not in changed}
            removed += (line for line in before if line in changed)
            added += (line for line in after if line in changed)
            if (removed or added) and not unpaired and _depth(removed) == _depth(added):
                yield Rewrite(change, removed, added, is_layout=True)
                removed, added = [], []


def _runs(weave: Weave, change: int, old: list[Line], new: list[Line]) -> Iterator[tuple[range, range]]:
    first, last = weave.edits[change][0], weave.edits[change][-1]
    # Where indentation has a meaning, it is judged by the whole file.
    start = 0 if weave.path.endswith(_INDENTED) else max(0, first.old_start - _CONTEXT)
    spare = max(0, len(old) - last.old_start - len(last.removed) - _CONTEXT) if start else 0
    sides = [[line.text for line in side[start : len(side) - spare]] for side in (old, new)]
    for a, b in layout_runs(weave.path, *sides):
        yield range(start + a.start, start + a.stop), range(start + b.start, start + b.stop)


def depths(texts: Sequence[bytes]) -> list[int]:
    """How many round and square brackets are open at the start of each line."""
    codes = (_NOT_CODE.sub(b"", text) for text in texts)
    steps = (sum(map(code.count, b"([")) - sum(map(code.count, b")]")) for code in codes)
    return list(accumulate(steps, initial=0))[:-1]


def _depth(lines: Sequence[Line]) -> int:
    return sum(line.text.count(b"(") - line.text.count(b")") for line in lines)


def _indents(path: str, runs: list[tuple[list[Line], list[Line]]]) -> dict[bytes, bytes] | None:
    """Only lines that begin a statement count: not those inside brackets, a docstring or a comment."""
    pairs: Counter[tuple[bytes, bytes]] = Counter()
    depth, quoted = 0, False
    for before, after in runs:
        code = _NOT_CODE.sub(b"", b"".join(line.text for line in before))
        if depth <= 0 and not quoted and code.strip():
            pairs[indent_of(before[0].text), indent_of(after[0].text)] += 1
        quoted ^= bool((code.count(b'"""') + code.count(b"'''")) % 2)
        opening, closing = (b"([{", b")]}") if path.endswith(_INDENTED) else (b"", b"")
        depth = max(0, depth + sum(map(code.count, opening)) - sum(map(code.count, closing)))
    indents = dict(pair for pair, _ in reversed(pairs.most_common()))
    is_uniform = len(pairs) == len(indents) == len(set(indents.values()))
    return indents if is_uniform or not path.endswith(_INDENTED) else None
