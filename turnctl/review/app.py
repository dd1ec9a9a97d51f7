"""The screen's frame: its layout, its bars, and the way from a key to what it does."""

import signal
import termios
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Input, Label

from turnctl.invocation import Invocation
from turnctl.render.code.cells import wrapped
from turnctl.render.code.ink import BOLD, Row
from turnctl.review import bars
from turnctl.review.acting import Acting
from turnctl.review.bars import Bar
from turnctl.review.content import Grouping, named_marks
from turnctl.review.dialogs import BOX_CSS
from turnctl.review.keys import ALL_KEYS, BY_PRESS, Controls, Key
from turnctl.review.loader import Loader
from turnctl.review.look import Look
from turnctl.review.moving import Moving
from turnctl.review.pane import Pane
from turnctl.review.remarks import Remarks
from turnctl.review.state import KeyQuestion, ReviewState, TextQuestion
from turnd.api.work import Work
from turnd.errors import TurndError
from turnd.text import printable

_WIDE_CELLS = 110  # In less, the tree goes above the page.
_MESSAGE_ROWS = 6
_TABS = {"1 Changes": "1", "2 Report": "2"}
_CSS = """
#changes, #page-side, #report-side { height: 1fr; }
.-wide #changes { layout: horizontal; }
.-wide #tree-side { width: 30%; min-width: 42; max-width: 60; border-right: solid $border-blurred; }
.-wide #page-side { width: 1fr; }
.-narrow #tree-side { height: 28%; min-height: 4; max-height: 10; }
#question { height: 1; background: $panel; display: none; }
#question Label { color: $primary; text-style: bold; padding: 0 1; }
#question Input, #question Input:focus { width: 1fr; background: $panel; background-tint: $panel 0%; }
"""


class ReviewApp(App[str], inherit_bindings=False):
    """It exits with the label of the worktree to go on in, if the user chose one."""

    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE_CELLS, "-wide")]  # noqa: RUF012
    CSS = _CSS + BOX_CSS

    def __init__(
        self, invocation: Invocation, selector: str | None = None, scope: Work | None = None
    ) -> None:
        super().__init__()
        self.state = state = ReviewState(self, invocation, selector, scope)
        self.loader = loader = Loader(state)
        moving = Moving(state, loader)
        self._controls = Controls(state, moving, Acting(state, loader, moving), Remarks(state, loader))
        names = ("header", "tree", "page", "report", "message", "footer")
        self._bars = {name: Bar(state.look) for name in names}
        self._field, self._label = Input(compact=True, select_on_focus=False), Label()
        self._field.can_focus = False
        self._tree_side = Vertical(self._bars["tree"], state.tree, id="tree-side")
        page_side = Vertical(self._bars["page"], state.viewer, id="page-side")
        self._changes = Container(self._tree_side, page_side, id="changes")
        self._report_side = Vertical(self._bars["report"], state.report, id="report-side")
        self._question = Horizontal(self._label, self._field, id="question")
        self._worn: Look | None = None
        self._asked: TextQuestion | None = None  # The one that the field is open for.

    def compose(self) -> ComposeResult:
        yield from (self._bars["header"], self._changes, self._report_side)
        yield from (self._bars["message"], self._question, self._bars["footer"])

    async def on_mount(self) -> None:
        self._main = self.screen
        self.state.activate(self.state.tree)
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))
        await self.loader.poll()
        self.run_worker(self.loader.run())
        self.run_worker(self.loader.marker.run())

    def on_unmount(self) -> None:
        self.state.reader.close()
        self.loader.marker.close()

    # Keys and the mouse.

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken one at a time, so one that is typed ahead waits its turn and is never dropped."""
        is_input = isinstance(event, events.Key | events.Paste)
        if not is_input or event.is_forwarded or len(self.screen_stack) > 1:
            await super().on_event(event)
        elif isinstance(event, events.Paste) and self._asked:
            self._field.replace(printable(" ".join(event.text.splitlines())), *self._field.selection)
        elif isinstance(event, events.Key) and self._asked and event.key not in ("enter", "escape", "ctrl+c"):
            await self._type(event)
        elif isinstance(event, events.Key):
            self.state.painted_message = []
            await self._attempt(self._press(event))

    async def _type(self, event: events.Key) -> None:
        """Left to Textual, letters would overtake a backspace that was typed before them."""
        if event.is_printable and event.character:
            self._field.replace(event.character, *self._field.selection)
        elif (bound := self._main.active_bindings.get(event.key)) and bound.node is self._field:
            await self.run_action(bound.binding.action, self._field)

    async def _press(self, event: events.Key) -> None:
        question, self.state.question = self.state.question, None
        if isinstance(question, TextQuestion):
            self.draw()
            if event.key == "enter":
                await question.on_text(self._field.value)
        elif question and event.key in question.answers:
            await question.answers[event.key]()
        elif question:
            self.state.say("Nothing was done.")
        elif key := BY_PRESS.get(event.key) or BY_PRESS.get(event.character or ""):
            await key.run(self._controls)

    async def _attempt(self, action: Awaitable[object]) -> None:
        try:
            await action
        except TurndError as error:
            self.state.complain(error)
        self.loader.wake()
        self.draw()

    async def on_bar_pressed(self, event: Bar.Pressed) -> None:
        presses = _TABS | {
            text: key.keys.split()[0] for key, hint in self._hints() for text in (key.names[0], hint)
        }
        if event.text in presses and not self.state.question and len(self.screen_stack) == 1:
            await self._attempt(BY_PRESS[presses[event.text]].run(self._controls))

    async def on_pane_clicked(self, event: Pane.Clicked) -> None:
        state, tree = self.state, self.state.tree
        if isinstance(state.question, KeyQuestion):
            state.question = None
        state.say()
        state.activate(event.pane)
        if event.pane is tree and (node := tree.node) and node.file is None:
            tree.set_open(node.group, not event.again or node.group not in tree.opened)

    def on_pane_moved(self) -> None:
        self.loader.marker.wake()
        self.loader.wake()
        self.draw()

    # What the helpers ask of their host.

    def leave(self, for_worktree: str | None = None) -> None:
        self.exit(for_worktree)

    async def open_box(self, box: Screen[Any], closed: Callable[[Any], Awaitable[None]] | None) -> None:
        async def on_close(result: object) -> None:
            if closed:
                await self._attempt(closed(result))

        await self.push_screen(box, on_close)

    @contextmanager
    def stepping_aside(self, needed: bool = True) -> Iterator[None]:
        """Hands the terminal to another program, and takes it back whatever happens."""
        if not needed or self.is_headless:
            yield
            return
        suspension = self.suspend()
        suspension.__enter__()
        # Ctrl-C is the other program's. Unlike SIG_IGN, a handler is not inherited.
        previous = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            with self.batch_update():
                yield
        finally:
            signal.signal(signal.SIGINT, previous)
            with suppress(termios.error):  # What was typed at that program, and not read, is not ours.
                termios.tcflush(0, termios.TCIFLUSH)
            suspension.__exit__(None, None, None)

    def draw(self) -> None:
        """Brings all but the panes into line with the state."""
        state = self.state
        if state.look is not self._worn:
            self._worn, theme = state.look, state.look.theme
            self.register_theme(theme)
            self.theme = theme.name
        self._changes.display, self._report_side.display = not state.shows_report, state.shows_report
        self._tree_side.display = not (state.zoomed or state.tree.outline.is_empty)
        self._draw_question(state.question if isinstance(state.question, TextQuestion) else None)
        self._draw_bars()

    def _draw_question(self, question: TextQuestion | None) -> None:
        if question is not self._asked:
            self._asked = question
            self._question.display = self._field.can_focus = question is not None
            self._main.set_focus(self._field if question else None)
            if question:
                self._label.update(Content(question.label))
                self._field.value = question.text
                self._field.cursor_position = len(question.text)

    def _draw_bars(self) -> None:
        state = self.state
        look, outline, viewer, page = state.look, state.tree.outline, state.viewer, state.viewer.page
        tabs = {name: state.shows_report == (press == "2") for name, press in _TABS.items()}
        name = "Turns" if outline.grouping is Grouping.TURN else "Authors"
        scope = outline.scope or ("uncommitted work" if outline.grouping is Grouping.AUTHOR else "")
        tree_title: Row = [(name, BOLD), (f"  {scope}" if scope else "", look.palette.faint)]
        marks = viewer.marks_of(page.sections[0]) if page.is_whole_file and page.sections else frozenset()
        page_title = look.row(page.painted_title), named_marks(marks, look.palette)
        message = [look.row(line) for line in state.painted_message]

        sessions = [("", session) for session in outline.sessions] + [
            (f"{other.worktree.label}/", live.session)
            for other in state.other_worktrees
            for live in other.sessions
        ]

        def message_rows(width: int) -> list[Row]:
            return [row for line in message for row in wrapped(line, width - 1, 1)][:_MESSAGE_ROWS]

        makers: dict[str, Callable[[int], list[Row]]] = {
            "header": partial(bars.header, look, state.invocation.project.root.name, tabs, sessions),
            "tree": partial(bars.title, look, tree_title, [], state.tree.active),
            "page": partial(bars.title, look, *page_title, viewer.active),
            "report": partial(bars.title, look, look.row(state.report.page.painted_title), [], True),
            "message": message_rows,
            "footer": partial(bars.footer, look, self._footer_hints()),
        }
        grounds = {"message": look.chosen, "header": look.bar, "footer": look.bar}
        for name, make in makers.items():
            self._bars[name].show(make, look, grounds.get(name, look.ground))

    def _hints(self) -> list[tuple[Key, str]]:
        return [(key, str(hint)) for key in ALL_KEYS if key.hint and (hint := key.hint(self._controls))]

    def _footer_hints(self) -> list[tuple[str, str]]:
        if isinstance(question := self.state.question, TextQuestion):
            return [("enter", "accept"), ("esc", "cancel")]
        return question.hints if question else [(key.names[0], hint) for key, hint in self._hints()]
