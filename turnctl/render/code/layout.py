"""A sheet's lines as rows of a given width: one under another, or old beside new."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest

from turnctl.render.authors import author_color
from turnctl.render.code.cells import hanging, padded, pieces
from turnctl.render.code.ink import PLAIN, Ink, Row, between, marked
from turnctl.render.code.palette import Palette
from turnctl.render.code.sheet import LONGEST_LINE, Pair, Sheet
from turnctl.render.code.visible import TAB_CELLS
from turnd.api.diffs import DiffLine

NO_NEWLINE = "\\ No newline at end of file"
SIDE_BY_SIDE_CELLS = 56  # In less, each half would hold a word or two.

_BOTH_NUMBERS_CELLS = 72
_NARROWEST_TEXT = 8
_DIVIDER = "│"
_BREAKS = " ,([{=;/"

Sought = tuple[re.Pattern[str], Ink]


class Layout:
    """A width of None leaves lines as long as they are. Rows are painted only when they are asked for."""

    def __init__(self, sheet: Sheet, palette: Palette, width: int | None, side_by_side: bool = False) -> None:
        self.sheet = sheet
        self._palette = palette
        self._split = side_by_side and sheet.has_both_sides and (width or 0) >= SIDE_BY_SIDE_CELLS
        roomy = width is None or width >= _BOTH_NUMBERS_CELLS
        self._both = roomy and sheet.has_both_sides and not self._split
        self._digits = max(sheet.digits, 2)
        makers = {_maker(line) for line in sheet.lines if line.change}
        self._maker_cells = max(map(len, makers)) + 1 if len(makers) > 1 else 0
        self.gutter_cells = self._maker_cells + (self._digits + 1) * (1 + self._both) + 2
        self._width = (width - len(_DIVIDER)) // 2 if width and self._split else width
        self._room = self._width and max(_NARROWEST_TEXT, self._width - self.gutter_cells)

    def pairs(self, span: range) -> Iterable[Pair]:
        """What `rows` and `height` take, for the lines of `span`."""
        return self.sheet.pairs(span) if self._split else ((None, index) for index in span)

    def height(self, pair: Pair) -> int:
        left, right = pair
        if self._tall_candidates.isdisjoint(pair):
            return 1
        return max(0 if left == right else self._height(left), self._height(right))

    def rows(self, pair: Pair, sought: Sought | None = None) -> list[Row]:
        """`sought` marks whatever matches a pattern."""
        left, right = pair
        if not self._split:
            return self._rows(right, True, sought)
        assert self._width
        nothing: Row = []
        halves = zip_longest(
            self._rows(left, False, sought), self._rows(right, True, sought), fillvalue=nothing
        )
        return [[*padded(old, self._width), (_DIVIDER, self._palette.rule), *new] for old, new in halves]

    @cached_property
    def _tall_candidates(self) -> set[int]:
        """The lines that may take several rows. Passing over the rest spares a long file their decoding."""
        room = min(self._room or LONGEST_LINE, LONGEST_LINE) - len(r"\r")
        fits = re.compile(rb"[ -~]{0,%d}\r?\n" % room).fullmatch
        return {n for n, line in enumerate(self.sheet.lines) if not fits(line.text.expandtabs(TAB_CELLS))}

    def _height(self, index: int | None) -> int:
        if index is None:
            return 0
        return len(self._pieces(self.sheet.text(index))) + self.sheet.lacks_end(index)

    def _pieces(self, text: str) -> list[tuple[int, int]]:
        if self._room is None or (len(text) <= self._room and text.isascii()):
            return [(0, len(text))]
        return list(pieces(text, self._room, _BREAKS))

    def _rows(self, index: int | None, is_new: bool, sought: Sought | None) -> list[Row]:
        if index is None:
            return []
        sheet, side = self.sheet, self.sheet.side(index, self._palette)
        line, text, painted = sheet.lines[index], sheet.text(index), sheet.painted(index, self._palette)
        if sought:
            painted = marked(painted, [match.span() for match in sought[0].finditer(text)], sought[1])
        numbers = (line.old, line.new) if self._both else ((is_new and line.new) or line.old,)
        gutter = "".join(f"{number or '':>{self._digits}} " for number in numbers) + line.sign
        maker = _maker(line).ljust(self._maker_cells) if self._maker_cells else ""
        colour = author_color(line.change.credit.author) if line.change and self._palette.coloured else None
        rows = []
        for start, stop in self._pieces(text):
            indent = max(0, hanging(text, self._room or 0) - (text[start] == " ")) if start else 0
            row = [(maker, Ink(colour)), (gutter, side.gutter), (" " * (1 + indent), side.line)]
            row += between(painted, start, stop)
            rows.append(padded(row, self._width, side.line) if self._width and side.line.back else row)
            maker, gutter = " " * len(maker), f"↪ {line.sign}".rjust(len(gutter))
        if sheet.lacks_end(index):
            rows.append([(" " * self.gutter_cells, PLAIN), (NO_NEWLINE[: self._room], self._palette.faint)])
        return rows


def _maker(line: DiffLine) -> str:
    """Who changed a line, with a star if that is outside the selection."""
    return (line.change.credit.author or "?") + "*" * line.foreign if line.change else ""
