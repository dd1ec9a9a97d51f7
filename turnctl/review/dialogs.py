"""The boxes that open over the screen: help, the gathered comments, and a commit's message."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Paste
from textual.screen import ModalScreen
from textual.widgets import TextArea

from turnctl.render.code.cells import wrapped
from turnctl.render.code.ink import Row
from turnctl.review.bars import Bar
from turnctl.review.look import Look

BOX_CSS = """
ModalScreen { align: center middle; background: $background 55%; }
.box {
    width: 76; max-width: 100%; height: auto; max-height: 94%; padding: 0 1; background: $background;
    border: round $primary; border-title-style: bold; border-subtitle-color: $foreground;
    scrollbar-size-vertical: 1;
}
.box TextArea, .box TextArea:focus {
    height: 12; max-height: 70vh; border: none; padding: 0; scrollbar-size-vertical: 1;
}
"""


class TextBox(ModalScreen[bool]):
    """Closes with True if `d` was pressed."""

    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter,question_mark,ctrl+c", "dismiss(False)"),
        Binding("d", "dismiss(True)"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
        Binding("space,ctrl+d", "scroll(10)"),
        Binding("ctrl+u", "scroll(-10)"),
    ]

    def __init__(self, look: Look, title: str, keys: str, rows: list[Row]) -> None:
        super().__init__()
        self._look, self._titles, self.rows = look, (Content(title), Content(keys)), rows

    def compose(self) -> ComposeResult:
        look, bar = self._look, Bar(self._look)
        bar.show(lambda width: [row for line in self.rows for row in wrapped(line, width)], look, look.ground)
        box = VerticalScroll(bar, classes="box")
        box.border_title, box.border_subtitle = self._titles
        yield box

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)


class MessageBox(ModalScreen[str | None]):
    """Closes with the message, or None."""

    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "dismiss(None)", priority=True),
        Binding("enter", "accept", priority=True),
        Binding("ctrl+j,shift+enter,alt+enter", "new_line", priority=True),
    ]

    def __init__(self, title: str, message: str) -> None:
        super().__init__()
        self._title, self._field = title, TextArea(message, highlight_cursor_line=False)

    def compose(self) -> ComposeResult:
        box = Vertical(self._field, classes="box")
        box.border_title, box.border_subtitle = (
            Content(self._title),
            "enter commit · ^j new line · esc cancel",
        )
        yield box

    def on_mount(self) -> None:
        self._field.action_cursor_line_end()

    def action_new_line(self) -> None:
        self._field.post_message(Paste("\n"))

    def action_accept(self) -> None:
        # Keys typed just before are still in the field's queue.
        self._field.call_later(self._close)

    def _close(self) -> None:
        self.dismiss(self._field.text)
