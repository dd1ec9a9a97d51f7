"""What the screen shows and is waiting for. The helpers change this, and the app draws it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from textual.screen import Screen

from turnctl.invocation import Invocation
from turnctl.render.code.palette import Background, background_of, has_exact_colours
from turnctl.review.content import ActionTarget, Grouping, MarksOfFile, Node
from turnctl.review.look import Look
from turnctl.review.outlining import Outliner
from turnctl.review.pages import Pages, painted_error
from turnctl.review.pane import Pane
from turnctl.review.reader import Reader
from turnctl.review.tree import TreePane
from turnctl.review.viewer import Viewer
from turnd.api.status import WorktreeStatus
from turnd.api.work import Work
from turnd.errors import TurndError
from turnd.model import session_of
from turnd.text import counted

Step = Callable[[], Awaitable[None]]


class Host(Protocol):
    """The little that only the running app can do."""

    @property
    def is_headless(self) -> bool: ...
    def draw(self) -> None: ...
    def leave(self, for_worktree: str | None = None) -> None: ...
    def action_suspend_process(self) -> None: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def stepping_aside(self, needed: bool = True) -> AbstractContextManager[None]: ...
    async def open_box(self, box: Screen[Any], closed: Callable[[Any], Awaitable[None]] | None) -> None: ...


class TextQuestion(NamedTuple):
    label: str
    on_text: Callable[[str], Awaitable[None]]
    text: str = ""  # What the field starts with.


class KeyQuestion(NamedTuple):
    """One key answers it. Any other does nothing."""

    answers: Mapping[str, Step]
    hints: list[tuple[str, str]]


class ReviewState:
    def __init__(self, host: Host, invocation: Invocation, selector: str | None, scope: Work | None) -> None:
        environment = invocation.environment
        background = background_of(environment) or Background.DARK
        self.host, self.invocation, self._selector = host, invocation, selector
        self.look = Look.of(background, has_exact_colours(environment), invocation.output.color)
        self.reader = Reader(invocation)
        self.outliner, self.pages = Outliner(invocation, selector, scope), Pages(invocation, self.reader)
        self.grouping: Grouping = self.outliner.first_grouping
        self.marks: dict[Node, MarksOfFile] = {}
        self.tree = TreePane(self.look, self.marks)
        self.viewer, self.report = Viewer(self.look, self.marks), Viewer(self.look, {})
        self.pane: Pane = self.tree  # The one that has the keys.
        self.zoomed = False
        self.other_worktrees: Sequence[WorktreeStatus] = ()
        self.painted_message: list[str] = []
        self.question: TextQuestion | KeyQuestion | None = None
        self.agent_notes: list[str] = []  # Of undos, for agents that have no hooks to hear of them.

    @property
    def panes(self) -> tuple[Pane, ...]:
        return self.tree, self.viewer, self.report

    @property
    def shows_report(self) -> bool:
        return self.pane is self.report

    @property
    def report_selector(self) -> str | None:
        """The command line's SEL, else the session at the cursor. None means the latest session."""
        node = self.tree.node
        session = session_of(self.tree.outline.groups[node.group].author) if node else None
        return self._selector or (f"s{session}" if session else None)

    @property
    def target(self) -> ActionTarget | None:
        """What a key would act on: the selection in the pane that has the keys, else its cursor's row."""
        tree, viewer, node = self.tree, self.viewer, self.tree.node
        if node is None or self.shows_report:
            return None
        if self.pane is tree:
            if selected := tree.selected_groups:
                return ActionTarget(Node(",".join(selected)), groups=selected)
            page = viewer.page
            return ActionTarget(
                node, page.sections[0].file if page.node == node and node.file and page.sections else None
            )
        if chosen := viewer.selection:
            return ActionTarget(
                Node(node.group, chosen.section.key), chosen.section.file, lines=chosen.by_hunk()
            )
        item, section = viewer.item, viewer.section
        if section is None:
            return ActionTarget(Node(node.group)) if node.file is None else None
        if item.hunk is None and item.line is not None and section.listing and section.listing.spans:
            return None
        hunk = item.hunk if section.listing and section.listing.divisible else None
        return ActionTarget(Node(node.group, section.key), section.file, hunk)

    @property
    def noun(self) -> str | None:
        """The target, for the footer."""
        if (target := self.target) is None:
            return None
        if target.lines:
            return counted(sum(map(len, target.lines.values())), "line")
        if target.node.file is not None:
            return "file" if target.hunk is None else "hunk"
        groups = [self.tree.outline.groups[name] for name in target.groups or [target.node.group]]
        kinds = {"turn" if group.turn else "change" if group.change else "author" for group in groups}
        kind = kinds.pop() if len(kinds) == 1 else "row"
        return counted(len(groups), kind) if target.groups else kind

    def activate(self, pane: Pane) -> None:
        self.pane = pane
        self.zoomed &= pane is not self.tree
        for each in self.panes:
            if each.active != (each is pane):
                each.active = each is pane
                each.redraw()
        self.host.draw()

    def redraw(self) -> None:
        self.tree.redraw()
        self.viewer.redraw()
        self.host.draw()

    def say(self, *painted: str) -> None:
        """Shows lines that are safe for a terminal, until the next key."""
        self.painted_message = list(painted)
        self.host.draw()

    def mention(self, painted: str) -> None:
        if not (self.painted_message or self.question):
            self.say(painted)

    def complain(self, error: TurndError) -> None:
        if not isinstance(self.question, KeyQuestion):
            self.say(*painted_error(error))

    def ask(self, question: TextQuestion | KeyQuestion, *painted: str) -> None:
        self.question = question
        self.say(*painted)

    def confirm(self, painted: str, on_yes: Step) -> None:
        answers = dict.fromkeys(("y", "Y", "enter"), on_yes)
        self.ask(KeyQuestion(answers, [("y", "go ahead"), ("n", "cancel")]), painted)
