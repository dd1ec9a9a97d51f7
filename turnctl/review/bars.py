"""The strips around the panes: the header, the panes' titles, the message and the footer."""

from collections.abc import Callable, Sequence

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from turnctl.render.code.cells import shortened, spread
from turnctl.render.code.ink import BOLD, PLAIN, Ink, Row, text_of
from turnctl.render.styles import columns
from turnctl.review.look import Look
from turnd.model import Session, State
from turnd.text import headline

_MOST_HEADER_ROWS = 4


class Bar(Widget):
    """As tall as the rows that it is given for its width."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: auto; }"

    class Pressed(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text  # Of the span under the pointer.

    def __init__(self, look: Look, id: str | None = None) -> None:
        super().__init__(id=id)
        self._look, self._under = look, look.ground
        self._make: Callable[[int], Sequence[Row]] = lambda width: []

    @property
    def rows(self) -> Sequence[Row]:
        return self._make(self.size.width)

    def show(self, make: Callable[[int], Sequence[Row]], look: Look, under: Ink) -> None:
        before = self.rows, self._under
        self._make, self._look, self._under = make, look, under
        if (self.rows, under) != before:
            self.refresh(layout=not len(self.rows) == len(before[0]) == self.size.height)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._make(width))

    def render_line(self, y: int) -> Strip:
        return self._look.strip(next(iter(self.rows[y:]), []), self.size.width, self._under)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for text, _ in next(iter(self.rows[event.y :]), []):
            if (x := x - columns(text)) < 0:
                self.post_message(self.Pressed(text.strip()))
                return


def header(
    look: Look, project: str, tabs: dict[str, bool], sessions: Sequence[tuple[str, Session]], width: int
) -> list[Row]:
    """Sessions, each with its worktree's prefix, stand on the right or else on rows of their own."""
    palette = look.palette
    left: Row = [(f" {headline(project, 20)} ", BOLD), (" ", PLAIN)]
    for name, is_open in tabs.items():
        left.append(
            (
                f" {name} ",
                palette.accent._replace(bold=True, back=look.chosen.back) if is_open else palette.faint,
            )
        )
    for named in (True, False):
        right = [span for session in sessions for span in _session(*session, look, named)]
        if columns(text_of(left + right)) < width:
            nobody = [("no live session ", palette.faint)] if width > 60 else []
            return [spread(left, right or nobody, width)]
    rows = [left, []]
    for spans in (_session(*session, look, False) for session in sessions):
        if rows[-1] and columns(text_of(rows[-1] + spans)) > width and len(rows) < _MOST_HEADER_ROWS:
            rows.append([])
        rows[-1] += spans
    return [shortened(row, width) for row in rows if row]


def _session(prefix: str, session: Session, look: Look, named: bool) -> Row:
    palette = look.palette
    state = {
        State.IDLE: ("○ idle", palette.faint),
        State.WORKING: ("● working", palette.good),
        State.QUIET: ("● quiet", palette.good),
        State.APPROVAL: ("▲ waiting for approval", palette.warning._replace(bold=True)),
    }[session.state]
    name = [(f"{headline(session.name, 28)} ", palette.faint)] if named and session.name else []
    label = (
        f" {headline(prefix, 20)}{session.author} {headline(session.agent, 16)} ",
        look.author(session.author),
    )
    return [label, *name, state, ("  ", PLAIN)]


def title(look: Look, left: Row, right: Row, active: bool, width: int) -> list[Row]:
    line, ink = ("━", look.palette.accent) if active else ("─", look.palette.rule)
    right = (
        [(" ", PLAIN), *right, (f" {line}", ink)] if right and columns(text_of(right)) < width // 2 else []
    )
    left = [(f"{line} ", ink), *left, (" ", PLAIN)] if left else []
    return [spread(left, right, width, line, ink)]


def footer(look: Look, hints: Sequence[tuple[str, str]], width: int) -> list[Row]:
    """As many hints as fit, and always the last."""
    *others, last = (
        [(f" {key}", look.palette.accent._replace(bold=True)), (f" {meaning} ", PLAIN)]
        for key, meaning in hints
    )
    row: Row = []
    for hint in others:
        if columns(text_of(row + hint + last)) > width:
            break
        row += hint
    return [spread(row, last, width)]
