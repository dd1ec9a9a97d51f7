"""A scrolling list with a cursor, which draws only the rows that are on screen."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from turnctl.review.look import Look

_MARGIN_ROWS = 2  # Kept between the cursor and the edge.
_CACHED_ITEMS = 600
SELECTED = "■"


class Pane(ScrollView, can_focus=False, inherit_bindings=False):
    """Its items may take several rows each."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Pane { overflow: hidden scroll; scrollbar-size-vertical: 1; height: 1fr; background: $background; }
    """

    class Moved(Message):
        """The cursor or the view has moved."""

    class Clicked(Message):
        def __init__(self, pane: "Pane", again: bool) -> None:
            super().__init__()
            self.pane = pane
            self.again = again  # The cursor was on that item already.

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.look = look
        self.cursor = 0
        self.active = False  # It has the keys.
        self.sought: re.Pattern[str] | None = None
        self._tops: Sequence[int] = [0]  # Each item's first row, and then the number of rows.
        self._strips: dict[tuple[int, object], list[Strip]] = {}

    def draw(self, item: int) -> list[Strip]:
        raise NotImplementedError

    def emphasis(self, item: int) -> object:
        """Everything about the cursor that affects how an item is drawn."""
        return item == self.cursor

    def matches(self, item: int, pattern: re.Pattern[str]) -> bool:
        raise NotImplementedError

    @property
    def has_selection(self) -> bool:
        raise NotImplementedError

    def toggle_selected(self) -> bool:
        """Selects or deselects what is at the cursor. False if that cannot be selected."""
        raise NotImplementedError

    def deselect(self) -> None:
        raise NotImplementedError

    @property
    def count(self) -> int:
        return len(self._tops) - 1

    @property
    def width(self) -> int:
        return max(1, self.size.width - 1)

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    @property
    def cursor_row(self) -> int:
        """Counted from the top of the screen."""
        return self._tops[self.cursor] - self.top

    @property
    def in_view(self) -> range:
        return range(
            self.item_at(self.top), min(self.count, self.item_at(self.top + self.size.height - 1) + 1)
        )

    def item_at(self, row: int) -> int:
        return max(0, min(self.count, bisect_right(self._tops, row)) - 1)

    def set_items(self, tops: Sequence[int], cursor: int, cursor_row: int) -> None:
        """Takes new items, with the cursor on a given row of the screen if it can be."""
        self._tops = tops
        self.virtual_size = Size(self.width, tops[-1])
        self.cursor = max(0, min(cursor, self.count - 1))
        self._scroll(tops[self.cursor] - cursor_row)
        self.redraw()

    def redraw(self) -> None:
        self._strips.clear()
        self.refresh()

    def go(self, item: int, cursor_row: int | None = None) -> None:
        """Moves the cursor, and scrolls as little as will show it, unless its row is given."""
        self.cursor = max(0, min(item, self.count - 1))
        first, height = self._tops[self.cursor], self.size.height
        if cursor_row is None:
            margin = min(_MARGIN_ROWS, max(0, height - 1) // 3)
            stop = self._tops[min(self.cursor + 1, self.count)]
            cursor_row = max(margin, min(self.cursor_row, height - margin - (stop - first)))
        self._scroll(first - cursor_row)
        self.refresh()
        self.post_message(self.Moved())

    def turn_pages(self, pages: float) -> None:
        rows = int(pages * max(2, self.size.height - 1))
        item = self.item_at(self._tops[self.cursor] + rows)
        self.go(item + (item == self.cursor and rows > 0), max(0, min(self.cursor_row, self.size.height - 1)))

    def find(self, step: int, first: int) -> int | None:
        """The next item that matches, from `first` on and round the end."""
        pattern, count = self.sought, self.count
        if pattern is None:
            return None
        ahead, behind = (
            range(first, count if step > 0 else -1, step),
            range(0 if step > 0 else count - 1, first, step),
        )
        return next((item for item in chain(ahead, behind) if self.matches(item, pattern)), None)

    def render_line(self, y: int) -> Strip:
        row = self.top + y
        if row < self._tops[-1]:
            item = self.item_at(row)
            key = (item, self.emphasis(item))
            if key not in self._strips:
                if len(self._strips) > _CACHED_ITEMS:
                    self._strips.clear()
                self._strips[key] = self.draw(item)
            if strips := self._strips[key][row - self._tops[item] :]:
                return strips[0]
        return self.look.strip([], self.width, self.look.ground)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        before, row = self.cursor, self.top + event.y
        if row < self._tops[-1]:
            item = self.item_at(row)
            self.go(item, self._tops[item] - self.top)
        self.post_message(self.Clicked(self, row < self._tops[-1] and self.cursor == before))

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=max(0, top), animate=False, force=True)
