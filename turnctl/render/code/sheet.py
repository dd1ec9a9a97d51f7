"""One file's diff, ready to read: each line decoded, paired with its rewrite and coloured on demand."""

from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count, groupby, zip_longest

from turnctl.render.code.enclosing import enclosing
from turnctl.render.code.ink import PLAIN, Row, backed, marked
from turnctl.render.code.palette import Palette, Side
from turnctl.render.code.syntax import Syntax
from turnctl.render.code.visible import Shown, shown
from turnctl.render.code.words import changed_words, partners
from turnd.api.diffs import DiffLine, Hunk, Sign
from turnd.text import encoding_of

LONGEST_LINE = 2000  # Characters shown of one line.
_LEAD = 80  # Of those, how many come before the first difference, if the start has to go.
_ENCLOSING_LINES = 1000

Pair = tuple[int | None, int | None]  # Indexes of the lines that stand side by side.


class Sheet:
    """Lines are named by their index in `lines`."""

    def __init__(self, path: str, lines: Sequence[DiffLine]) -> None:
        self.path = path
        self.lines = lines
        self._shown: dict[int, Shown] = {}
        self._partners: dict[range, dict[int, int]] = {}
        self._syntax: dict[bool, Syntax] = {}
        old = b"".join([line.text for line in lines if line.old])
        new = b"".join([line.text for line in lines if line.new])
        self._sides = old, new
        self.has_both_sides = bool(old and new)
        both = old + new
        self._mixed_ends = 0 < both.count(b"\r\n") < both.count(b"\n")
        self._mark_changed = self.has_both_sides and old.startswith(BOM_UTF8) != new.startswith(BOM_UTF8)

    @cached_property
    def encodings(self) -> list[str]:
        """Each side's, since the change may be to the encoding. Plain ASCII has none to name."""
        return ["utf-8" if side.isascii() else encoding_of(side) for side in self._sides]

    @cached_property
    def digits(self) -> int:
        return len(str(max(map(len, self._indexes))))

    @cached_property
    def runs(self) -> list[range]:
        """The unbroken stretches of changed lines."""
        found, start = [], 0
        for kept, group in groupby([line.sign is Sign.KEPT for line in self.lines]):
            stop = start + len(list(group))
            if not kept:
                found.append(range(start, stop))
            start = stop
        return found

    def span_of(self, hunk: Hunk) -> range:
        first = hunk.lines[0]
        start = self._indexes[False][first.old - 1] if first.old else self._indexes[True][hunk.new_span.start]
        return range(start, start + len(hunk.lines))

    def source(self, index: int) -> str:
        """A line as it is, without its end."""
        line = self.lines[index]
        text = line.text[: -2 if line.text.endswith(b"\r\n") else -1 if line.text.endswith(b"\n") else None]
        if (line.new or line.old) == 1 and not self._mark_changed:
            text = text.removeprefix(BOM_UTF8)
        encoding = "utf-8" if text.isascii() else self.encodings[bool(line.new)]
        return text.decode(encoding, "surrogateescape" if encoding == "utf-8" else "backslashreplace")

    def visible_end(self, index: int) -> str:
        """A changed line's carriage return, where it may be the whole difference."""
        line = self.lines[index]
        return "\r" if self._mixed_ends and line.change and line.text.endswith(b"\r\n") else ""

    def text(self, index: int) -> str:
        """A line as it is drawn."""
        return self._show(index).text

    def lacks_end(self, index: int) -> bool:
        """Whether it is worth saying that the file ends here without a newline."""
        return self.lines[index].sign is not Sign.KEPT and not self.lines[index].text.endswith(b"\n")

    def enclosing(self, span: range) -> str:
        """The definition or section that holds the first change of a hunk."""
        changed = [index for index in span if self.lines[index].sign is not Sign.KEPT]
        first = next((index for index in changed if self.lines[index].text.strip()), changed[0])
        above = range(changed[0] - 1, max(-1, first - _ENCLOSING_LINES), -1)
        texts = (self.source(index)[:LONGEST_LINE].expandtabs() for index in above if self.lines[index].new)
        return shown(enclosing(self.path, self.source(first).expandtabs(), texts)).text

    def pairs(self, span: range) -> Iterator[Pair]:
        """The lines of `span`, each removed one beside the added one that is most like it."""
        index = span.start
        while index < span.stop:
            if self.lines[index].sign is Sign.KEPT:
                yield index, index
                index += 1
                continue
            run = self._run_of(index)
            removed, added = self._halves(run)
            left, right = removed.start, added.start
            for old, new in sorted(pair for pair in self._partners_in(run).items() if pair[0] < pair[1]):
                yield from zip_longest(range(left, old), range(right, new))
                yield old, new
                left, right = old + 1, new + 1
            yield from zip_longest(range(left, removed.stop), range(right, added.stop))
            index = run.stop

    def side(self, index: int, palette: Palette) -> Side:
        sign = self.lines[index].sign
        return palette.kept if sign is Sign.KEPT else palette.added if sign is Sign.ADDED else palette.removed

    def painted(self, index: int, palette: Palette) -> Row:
        text, spelled = self._show(index)
        if not palette.coloured:
            return [(text, PLAIN)]
        side = self.side(index, palette)
        row = backed(self._with_syntax(index, palette) if side.has_syntax else [(text, PLAIN)], side.line)
        if (partner := self._partner(index)) is not None:
            old, new = changed_words(self.text(min(index, partner)), self.text(max(index, partner)))
            row = marked(row, old if index < partner else new, side.words)
        return marked(row, spelled, palette.spelled)

    def _with_syntax(self, index: int, palette: Palette) -> Row:
        line, text = self.lines[index], self.text(index)
        is_new = bool(line.new)
        if is_new not in self._syntax:
            indexes = self._indexes[is_new]
            self._syntax[is_new] = Syntax(self.path, len(indexes), lambda at: self.text(indexes[at]))
        row: Row = []
        done = 0
        for start, stop, role in self._syntax[is_new].pieces((line.new or line.old or 1) - 1):
            row += [(text[done:start], PLAIN), (text[start:stop], palette.syntax[role])]
            done = stop
        return [*row, (text[done:], PLAIN)]

    @cached_property
    def _indexes(self) -> tuple[list[int], list[int]]:
        """Where each line of the old file is, and each of the new."""
        old = [index for index, line in enumerate(self.lines) if line.old]
        return old, [index for index, line in enumerate(self.lines) if line.new]

    def _show(self, index: int) -> Shown:
        if found := self._shown.get(index):
            return found
        source, line = self.source(index), self.lines[index]
        if len(source) > LONGEST_LINE:
            found = self._shortened(index, source)
        elif line.sign is Sign.KEPT:
            found = shown(source)
        else:
            mark_tabs = "\t" in source and self._hides_tabs(index, source)
            found = shown(source + self.visible_end(index), mark_tabs)
        self._shown[index] = found
        return found

    def _hides_tabs(self, index: int, source: str) -> bool:
        """Whether a change between tabs and spaces would look like no change."""
        removed, added = self._halves(self._run_of(index))
        own, other = (removed, added) if index in removed else (added, removed)
        facing = self.source(other[index - own.start]) if index - own.start < len(other) else source
        return "\t" not in facing and facing.split() == source.split()

    def _shortened(self, index: int, source: str) -> Shown:
        start = 0
        if (partner := self._partner(index)) is not None:
            differs = map(str.__ne__, source, self.source(partner))
            same = next(compress(count(), differs), min(len(source), len(self.source(partner))))
            start = same - _LEAD if same > LONGEST_LINE - _LEAD else 0
        rest = len(source) - start - LONGEST_LINE
        before, after = f"[{start:,} characters]" if start else "", f"[{rest:,} more]" if rest > 0 else ""
        text, spelled = shown(before + source[start : start + LONGEST_LINE] + after)
        ends = [(0, len(before)), *spelled, (len(text) - len(after), len(text))]
        return Shown(text, tuple((first, last) for first, last in ends if first < last))

    def _run_of(self, index: int) -> range:
        return self.runs[bisect_right(self.runs, index, key=lambda run: run.start) - 1]

    def _halves(self, run: range) -> tuple[range, range]:
        cut = bisect_right(run, False, key=lambda index: self.lines[index].sign is Sign.ADDED)
        return run[:cut], run[cut:]

    def _partner(self, index: int) -> int | None:
        if self.lines[index].sign is Sign.KEPT:
            return None
        return self._partners_in(self._run_of(index)).get(index)

    def _partners_in(self, run: range) -> dict[int, int]:
        if run not in self._partners:
            removed, added = self._halves(run)
            found = (
                partners(*(list(map(self.source, half)) for half in (removed, added)))
                if removed and added
                else []
            )
            forth = {removed[old]: added[new] for old, new in found}
            self._partners[run] = forth | {new: old for old, new in forth.items()}
        return self._partners[run]
