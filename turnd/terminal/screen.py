"""What the agent's terminal shows, as plain text.

pyte keeps the cursor, margins, tab stops and modes. Its buffer of styled cells is replaced by rows of
characters, which is several times faster. Memory is bounded by the window's size and a short scrollback.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyte
from pyte import charsets, modes
from wcwidth import wcwidth

from turnd.terminal.escapes import DrawCommand, Filter, ModeSwitch, StatusReport, Title

MAX_SIDE = 1000  # Columns or rows. A larger window is read as if it had this size.
_SCROLLBACK_ROWS = 200  # Enough to refill a window that grows.
_MAX_CELL_CHARACTERS = 8
_ALTERNATE_SCREEN = (47, 1047, 1049)
_PYTE_MODES = (6, 7, 25)  # Origin, wrapping and the cursor's visibility.
_PROMPT = re.compile(r"[\w -]{0,20}> ")

_width = lru_cache(maxsize=4096)(wcwidth)


class Row(list[str]):
    """The cells up to the last one written. The right half of a wide character is an empty cell."""

    wraps = False  # The text goes on in the next row.

    def put(self, column: int, cells: str | list[str]) -> None:
        end = column + len(cells)
        if column > len(self):
            self.extend(" " * (column - len(self)))
        elif column < len(self):
            if column and not self[column]:
                self[column - 1] = " "
            if end < len(self) and not self[end]:
                self[end] = " "
        self[column:end] = cells


class Screen(pyte.Screen):
    def __init__(self, columns: int, rows: int) -> None:
        self._filter = Filter()
        self.private_modes: dict[int, bool] = {}  # Those that the program has ever set or reset.
        self.scrolled = 0  # How many times the main screen has scrolled.
        super().__init__(_side(columns, 80), _side(rows, 24))

    def feed(self, data: bytes) -> Iterator[Title | StatusReport | ModeSwitch]:
        """Draws `data`, stopping at each signal in it."""
        for token in self._filter.feed(data):
            if isinstance(token, str):
                self.draw(token)
            elif isinstance(token, DrawCommand):
                getattr(self, token.method)(*token.arguments)
            else:
                if isinstance(token, ModeSwitch):
                    self._switch(token)
                yield token

    def skip(self) -> None:
        """Some output was lost, so a sequence that has begun will not be finished."""
        self._filter = Filter()

    @property
    def display(self) -> list[str]:
        return ["".join(row).rstrip() for row in self._rows]

    def up_to_cursor(self) -> str:
        """The text down to the end of the cursor's row, with wrapped lines whole."""
        lines: list[str] = []
        previous = Row()
        for row in self._rows[: self.cursor.y + 1]:
            text = "".join(row)
            if previous.wraps:
                lines[-1] += text
            elif self._is_full(previous):
                # Line editors wrap by themselves, and some repeat their prompt on each row.
                prompt = _PROMPT.match(lines[-1])
                lines[-1] += " " * (self.columns - len(previous)) + text.removeprefix(
                    prompt[0] if prompt else ""
                )
            else:
                lines.append(text)
            previous = row
        return "\n".join(map(str.rstrip, lines))

    def _is_full(self, row: Row) -> bool:
        end = "".join(row[-2:]).strip()
        return len(row) >= self.columns - 1 and bool(end) and not "─" <= end[-1] <= "▟"

    def reset(self) -> None:
        super().reset()
        self._rows = _blank(self.lines)
        self._scrollback: deque[Row] = deque(maxlen=_SCROLLBACK_ROWS)
        self._main: tuple[list[Row], int, int] | None = None
        self._last_character = " "
        self._clipped = False  # The last character fell off the edge, and so must any mark on it.

    def _switch(self, mode: ModeSwitch) -> None:
        self.private_modes[mode.number] = mode.on
        if mode.number in _PYTE_MODES:
            (self.set_mode if mode.on else self.reset_mode)(mode.number, private=True)
        elif mode.number in _ALTERNATE_SCREEN and mode.on and not self._main:
            self._main = (self._rows, self.cursor.x, self.cursor.y)
            self._rows = _blank(self.lines)
        elif mode.number in _ALTERNATE_SCREEN and not mode.on and self._main:
            (rows, x, y), self._main = self._main, None
            self._rows = [Row(row[: self.columns]) for row in rows + _blank(self.lines)][: self.lines]
            self.cursor_position(y + 1, x + 1)

    def set_mode(self, *numbers: int, **kind: Any) -> None:
        # pyte files private modes under multiples of 32, so other numbers could be taken for them.
        if kind or numbers == (modes.IRM,):
            super().set_mode(*numbers, **kind)

    def reset_mode(self, *numbers: int, **kind: Any) -> None:
        if kind or numbers in ((modes.IRM,), (modes.DECOM,)):
            super().reset_mode(*numbers, **kind)

    def draw(self, data: str) -> None:
        if self.charset:
            data = data.translate(charsets.VT100_MAP)
        cells = data if data.isascii() else self._cells(data)
        if cells:
            self._last_character = cells[-1] or cells[-2]
        start, cursor = 0, self.cursor
        while start < len(cells):
            end = start + self.columns - cursor.x
            if end < len(cells) and not cells[end]:
                end -= 1
            if end > start:
                part = cells[start:end]
                if modes.IRM in self.mode:
                    self.insert_characters(len(part))
                self._rows[cursor.y].put(cursor.x, part)
                cursor.x += len(part)
                start, self._clipped = end, False
            elif modes.DECAWM in self.mode:
                self._rows[cursor.y].wraps = True
                self.next_line()
            else:
                self._clipped = True
                return

    def _cells(self, text: str) -> list[str]:
        cells: list[str] = []
        for character in text:
            width = _width(character)
            if width > 0:
                cells += (character, "")[:width]
            elif cells:
                _combine(cells, len(cells), character)
            elif not self._clipped:
                _combine(self._rows[self.cursor.y], self.cursor.x, character)
        return cells

    def repeat(self, count: int = 1) -> None:
        self.draw(self._last_character * min(count or 1, self.columns - self.cursor.x))

    def next_line(self) -> None:
        self.carriage_return()
        self.index()

    def index(self) -> None:
        if self.cursor.y == self._region[1]:
            self.scroll_up()
        elif self.cursor.y < self.lines - 1:
            self.cursor.y += 1

    def reverse_index(self) -> None:
        if self.cursor.y == self._region[0]:
            self.scroll_down()
        elif self.cursor.y:
            self.cursor.y -= 1

    def scroll_up(self, count: int = 1) -> None:
        gone = self._pull_up(self._region[0], count)
        if not self._main:
            self._scrollback.extend(gone)
            self.scrolled += 1

    def scroll_down(self, count: int = 1) -> None:
        self._push_down(self._region[0], count)

    def insert_lines(self, count: int | None = None) -> None:
        self._push_down(self.cursor.y, count)

    def delete_lines(self, count: int | None = None) -> None:
        self._pull_up(self.cursor.y, count)

    @property
    def _region(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    def _pull_up(self, top: int, count: int | None) -> list[Row]:
        end = self._region[1] + 1
        gone = self._rows[top : min(top + (count or 1), end)]
        self._rows[end:end] = _blank(len(gone))
        del self._rows[top : top + len(gone)]
        return gone

    def _push_down(self, top: int, count: int | None) -> None:
        end = self._region[1] + 1
        if top < end:
            self._rows[top:end] = (_blank(min(count or 1, end)) + self._rows[top:end])[: end - top]

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        super().set_margins(top or 1, bottom or self.lines)

    def cursor_to_line(self, line: int | None = None) -> None:
        self.cursor_position(line, self.cursor.x + 1)

    def save_cursor(self) -> None:
        self.savepoints.clear()  # pyte keeps a stack, which would grow for ever.
        super().save_cursor()

    def restore_cursor(self) -> None:
        super().restore_cursor()
        self.save_cursor()

    def insert_characters(self, count: int | None = None) -> None:
        row = self._rows[self.cursor.y]
        row[self.cursor.x : self.cursor.x] = " " * min(count or 1, self.columns)
        del row[self.columns :]

    def delete_characters(self, count: int | None = None) -> None:
        del self._rows[self.cursor.y][self.cursor.x : self.cursor.x + (count or 1)]

    def erase_characters(self, count: int | None = None) -> None:
        row = self._rows[self.cursor.y]
        if self.cursor.x < len(row):
            row.put(self.cursor.x, " " * min(count or 1, len(row) - self.cursor.x))

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        row = self._rows[self.cursor.y]
        if how == 2 or (how == 0 and not self.cursor.x):
            self._rows[self.cursor.y] = Row()
            if self.cursor.y:
                self._rows[self.cursor.y - 1].wraps = False
        elif how == 0:
            del row[self.cursor.x :]
        elif how == 1:
            row.put(0, " " * min(self.cursor.x + 1, len(row)))

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        y = self.cursor.y
        if how == 0:
            self._rows[y + 1 :] = _blank(self.lines - y - 1)
        elif how == 1:
            self._rows[:y] = _blank(y)
        elif how == 2:
            self._rows = _blank(self.lines)
        elif how == 3:
            self._scrollback.clear()
        if how < 2:
            self.erase_in_line(how)

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        """As tmux does it: rows below the cursor go first, and the main screen's lines are wrapped anew."""
        lines, columns = _side(lines, self.lines), _side(columns, self.columns)
        if (lines, columns) == (self.lines, self.columns):
            return
        rows = self._rows[: max(lines, self.cursor.y + 1)]
        if not self._main:
            rows = [*self._scrollback, *rows]
            self.cursor.y += len(self._scrollback)
        rows += _blank(lines - len(rows))
        if self._main:
            rows = [Row(row[:columns]) for row in rows]
        elif columns != self.columns:
            rows = self._rewrapped(rows, columns)
            rows += _blank(lines - len(rows))
        if not self._main:
            self._scrollback = deque(rows[:-lines], maxlen=_SCROLLBACK_ROWS)
        self._rows, self.lines, self.columns, self.margins = rows[-lines:], lines, columns, None
        self.tabstops = set(range(8, columns, 8))
        self.cursor_position(max(0, self.cursor.y - (len(rows) - lines)) + 1, self.cursor.x + 1)

    def _rewrapped(self, rows: list[Row], columns: int) -> list[Row]:
        result: list[Row] = []
        line: list[str] = []
        x, y, offset = self.cursor.x, self.cursor.y, None
        for number, row in enumerate(rows):
            if number == y:
                offset = len(line) + min(x, len(row))
            line += row
            if row.wraps and number < len(rows) - 1:
                continue
            parts = [Row(line[start : start + columns]) for start in range(0, len(line) or 1, columns)]
            for part in parts[:-1]:
                part.wraps = True
            if offset is not None:
                down = min(offset // columns, len(parts) - 1)
                self.cursor.x, self.cursor.y = offset - down * columns, len(result) + down
            result += parts
            line, offset = [], None
        return result


def _side(wanted: int | None, otherwise: int) -> int:
    return max(2, min(wanted or otherwise, MAX_SIDE))


def _blank(count: int) -> list[Row]:
    return [Row() for _ in range(count)]


def _combine(cells: list[str], end: int, mark: str) -> None:
    """Adds a character of no width to the one that ends at `end`."""
    if 0 < end <= len(cells):
        at = end - 1 if cells[end - 1] or end == 1 else end - 2
        if 0 < len(cells[at]) < _MAX_CELL_CHARACTERS:
            cells[at] += mark
