"""The screen's frame: its layout, its bars, and the way from a key to what it does."""

import signal
import termios
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input, Label

from turnctl.invocation import Invocation
from turnctl.render.code.cells import wrapped
from turnctl.render.code.ink import BOLD, Row
from turnctl.render.code.palette import Background, background_of, has_exact_colours
from turnctl.review import bars
from turnctl.review.acting import Acting
from turnctl.review.bars import Bar
from turnctl.review.content import FileMarks, Grouping, Node, named_marks
from turnctl.review.dialogs import BOX_CSS, help_box
from turnctl.review.keys import ALL_KEYS, BY_PRESS, Key
from turnctl.review.loader import Loader
from turnctl.review.look import Look
from turnctl.review.marking import Marker
from turnctl.review.moving import Moving
from turnctl.review.outlining import Outliner
from turnctl.review.pages import Pages, painted_error
from turnctl.review.pane import Pane
from turnctl.review.reader import Reader
from turnctl.review.remarks import Remarks
from turnctl.review.tree import Tree
from turnctl.review.viewer import Viewer
from turnd.api.work import Work
from turnd.errors import TurndError
from turnd.model import session_of
from turnd.text import printable

_WIDE_CELLS = 110  # In less, the tree goes above the page.
_MESSAGE_ROWS = 6
_IGNORED = "Keys typed during the wait were ignored."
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


class ReviewApp(App[None], inherit_bindings=False):
    work_tree: Tree
    viewer: Viewer
    report: Viewer
    loader: Loader
    marker: Marker
    moving: Moving
    acting: Acting
    remarks: Remarks

    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE_CELLS, "-wide")]  # noqa: RUF012
    CSS = _CSS + BOX_CSS

    def __init__(
        self, invocation: Invocation, selector: str | None = None, scope: Work | None = None
    ) -> None:
        super().__init__()
        environment = invocation.environment
        background = background_of(environment) or Background.DARK
        self.look = Look.of(background, has_exact_colours(environment), invocation.output.color)
        self.invocation, self._selector = invocation, selector
        self.reader = Reader(invocation)
        self.outliner, self.pages = Outliner(invocation, scope), Pages(invocation, self.reader)
        self.marks: dict[Node, FileMarks] = {}
        self.work_tree, self.viewer, self.report = (
            Tree(self.look, self.marks),
            Viewer(self.look, self.marks),
            Viewer(self.look, {}),
        )
        self.pane: Pane = self.work_tree  # The one that has the keys.
        self.loader, self.marker, self.moving = Loader(self), Marker(self), Moving(self)
        self.acting, self.remarks = Acting(self), Remarks(self)
        self.painted_message: list[str] = []
        self._bars = {
            name: Bar(self.look) for name in ("header", "tree", "page", "report", "message", "footer")
        }
        self._tree_side = Vertical(self._bars["tree"], self.work_tree, id="tree-side")
        self._field = Input(compact=True, select_on_focus=False)
        self._field.can_focus = False
        self._zoomed = False
        self._on_text: Callable[[str], Awaitable[None]] | None = None
        self._on_yes: Callable[[], Awaitable[None]] | None = None

    def compose(self) -> ComposeResult:
        yield self._bars["header"]
        with Container(id="changes"):
            yield self._tree_side
            yield Vertical(self._bars["page"], self.viewer, id="page-side")
        yield Vertical(self._bars["report"], self.report, id="report-side")
        yield self._bars["message"]
        yield Horizontal(Label(), self._field, id="question")
        yield self._bars["footer"]

    async def on_mount(self) -> None:
        self._main = self.screen
        self._wear(self.look)
        self.activate(self.work_tree)
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))
        await self.loader.poll()
        self.run_worker(self.loader.run())
        self.run_worker(self.marker.run())

    def on_unmount(self) -> None:
        self.reader.close()
        self.marker.close()

    @property
    def shows_report(self) -> bool:
        return self.pane is self.report

    @property
    def report_selector(self) -> str | None:
        """The command line's SEL, else the session at the cursor. None means the latest session."""
        node = self.work_tree.node
        session = session_of(self.work_tree.outline.groups[node.group].author) if node else None
        return self._selector or (f"s{session}" if session else None)

    # Keys and the mouse.

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, one at a time, so that one typed ahead never acts on a page still loading."""
        if self._is_stale(event):
            if _IGNORED not in self.painted_message:
                self.say(*self.painted_message, _IGNORED)
        elif (
            not isinstance(event, events.Key | events.Paste)
            or event.is_forwarded
            or len(self.screen_stack) > 1
        ):
            await super().on_event(event)
        elif isinstance(event, events.Paste):
            if self._on_text:
                self._field.replace(printable(" ".join(event.text.splitlines())), *self._field.selection)
        elif self._on_text and event.key not in ("enter", "escape", "ctrl+c"):
            await self._type(event)
        else:
            self.painted_message = []
            await self.attempt(self._press(event))

    def _is_stale(self, event: events.Event) -> bool:
        """Input that came while the screen stood still was aimed at nothing that the user could see."""
        return (
            isinstance(event, events.Key | events.Paste | events.MouseDown | events.MouseUp)
            and not event.is_forwarded
            and not (isinstance(event, events.Key) and event.key == "ctrl+c")
            and self.acting.was_busy(event.time)
        )

    async def _type(self, event: events.Key) -> None:
        """Left to Textual, letters would overtake a backspace that was typed before them."""
        if event.is_printable and event.character:
            self._field.replace(event.character, *self._field.selection)
        elif (bound := self._main.active_bindings.get(event.key)) and bound.node is self._field:
            await self.run_action(bound.binding.action, self._field)

    async def _press(self, event: events.Key) -> None:
        on_yes, self._on_yes = self._on_yes, None
        if self._on_text:
            await self._answer(event.key == "enter")
        elif on_yes:
            await on_yes() if event.key in ("y", "Y", "enter") else self.say("Nothing was done.")
        elif key := BY_PRESS.get(event.key) or BY_PRESS.get(event.character or ""):
            await key.run(self)

    async def attempt(self, action: Awaitable[object]) -> None:
        try:
            await action
        except TurndError as error:
            self.complain(error)
        self.loader.wake()
        self.draw_bars()

    async def on_bar_clicked(self, event: Bar.Clicked) -> None:
        presses = _TABS | {
            text: key.keys.split()[0] for key, hint in self._hints() for text in (key.names[0], hint)
        }
        if event.text in presses and not (self._on_text or self._on_yes) and len(self.screen_stack) == 1:
            await self.attempt(BY_PRESS[presses[event.text]].run(self))

    async def on_pane_clicked(self, event: Pane.Clicked) -> None:
        self._on_yes = None
        self.say()
        self.activate(event.pane)
        node = self.work_tree.node
        if event.pane is self.work_tree and node and node.file is None:
            self.work_tree.set_open(node.group, not event.again or node.group not in self.work_tree.opened)

    def on_pane_moved(self) -> None:
        self.marker.wake()
        self.loader.wake()
        self.draw_bars()

    async def ready_pane(self) -> Pane:
        """The pane that has the keys, once it shows what it should."""
        if self.pane is not self.work_tree or not self.work_tree.nodes:
            await self.loader.catch_up()
        return self.pane

    def activate(self, pane: Pane) -> None:
        self.pane = pane
        self._zoomed &= pane is not self.work_tree
        for each in (self.work_tree, self.viewer, self.report):
            if each.active != (each is pane):
                each.active = each is pane
                each.redraw()
        self._main.query_one("#changes").display = not self.shows_report
        self._main.query_one("#report-side").display = self.shows_report
        self.draw_bars()

    async def open_tab(self, report: bool) -> None:
        self.activate(self.report if report else self.viewer if self._zoomed else self.work_tree)

    async def toggle_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.activate(self.viewer)

    async def toggle_sides(self) -> None:
        self.viewer.side_by_side = not self.viewer.side_by_side
        self.viewer.lay_out()

    async def toggle_theme(self) -> None:
        self._wear(self.look.flipped())
        self.viewer.lay_out()
        self.report.lay_out()
        self.work_tree.redraw()

    async def pause(self) -> None:
        self.action_suspend_process()

    async def show_help(self) -> None:
        await self.push_screen(help_box(self.look))

    def _wear(self, look: Look) -> None:
        self.look = self.work_tree.look = self.viewer.look = self.report.look = look
        self.register_theme(look.theme)
        self.theme = look.theme.name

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

    # Speaking and asking.

    def say(self, *painted: str) -> None:
        """Shows lines that are safe for a terminal, until the next key."""
        self.painted_message = list(painted)
        self.draw_bars()

    def mention(self, painted: str) -> None:
        if not (self.painted_message or self._on_text):
            self.say(painted)

    def complain(self, error: TurndError) -> None:
        if not self._on_yes:
            self.say(*painted_error(error))

    def confirm(self, painted: str, on_yes: Callable[[], Awaitable[None]]) -> None:
        self.say(painted)
        self._on_yes = on_yes

    def ask_text(self, label: str, on_text: Callable[[str], Awaitable[None]], text: str = "") -> None:
        self._on_text = on_text
        self._main.query_one("#question").display = self._field.can_focus = True
        self._main.query_one(Label).update(Content(label))
        self._field.value = text
        self._field.cursor_position = len(text)
        self._main.set_focus(self._field)

    async def _answer(self, accepted: bool) -> None:
        on_text, self._on_text = self._on_text, None
        self._main.set_focus(None)
        self._main.query_one("#question").display = self._field.can_focus = False
        if accepted and on_text:
            await on_text(self._field.value)

    # The bars.

    def redraw(self) -> None:
        self.work_tree.redraw()
        self.viewer.redraw()
        self.draw_bars()

    def draw_bars(self) -> None:
        look, outline, page = self.look, self.work_tree.outline, self.viewer.page
        self._tree_side.display = not (self._zoomed or outline.is_empty)
        tabs = {name: self.shows_report == (press == "2") for name, press in _TABS.items()}
        name = "Turns" if outline.grouping is Grouping.TURN else "Authors"
        scope = outline.scope or ("uncommitted work" if outline.grouping is Grouping.AUTHOR else "")
        tree_title: Row = [(name, BOLD), (f"  {scope}" if scope else "", look.palette.faint)]
        marks = (
            self.viewer.marks_of(page.sections[0]) if page.is_whole_file and page.sections else frozenset()
        )
        message = [look.row(line) for line in self.painted_message]
        makers: dict[str, Callable[[int], list[Row]]] = {
            "header": partial(bars.header, look, self.invocation.project.root.name, tabs, outline.sessions),
            "tree": partial(bars.title, look, tree_title, [], self.work_tree.active),
            "page": partial(
                bars.title,
                look,
                look.row(page.painted_title),
                named_marks(marks, look.palette),
                self.viewer.active,
            ),
            "report": partial(bars.title, look, look.row(self.report.page.painted_title), [], True),
            "message": lambda width: [row for line in message for row in wrapped(line, width - 1, 1)][
                :_MESSAGE_ROWS
            ],
            "footer": partial(bars.footer, look, self._footer_hints()),
        }
        for name, make in makers.items():
            under = (
                look.chosen
                if name == "message"
                else look.bar
                if name in ("header", "footer")
                else look.ground
            )
            self._bars[name].show(make, look, under)

    def _hints(self) -> list[tuple[Key, str]]:
        return [(key, str(hint)) for key in ALL_KEYS if key.hint and (hint := key.hint(self))]

    def _footer_hints(self) -> list[tuple[str, str]]:
        if self._on_text:
            return [("enter", "accept"), ("esc", "cancel")]
        if self._on_yes:
            return [("y", "go ahead"), ("n", "cancel")]
        return [(key.names[0], hint) for key, hint in self._hints()]
