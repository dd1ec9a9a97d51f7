"""Keeps the panes filled: always the most urgent missing piece next, and only for what is in view.

What is on screen stays there until its successor has been read, so that nothing flickers.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from turnctl.render.styles import Painter, Style
from turnctl.render.turns import prompt_line
from turnctl.review.content import Grouping, Node, Outline, Page
from turnctl.review.marking import Marker
from turnctl.review.pages import painted_error
from turnctl.review.reader import explained
from turnctl.review.state import ReviewState
from turnd.api import Project
from turnd.api.selectors import HOW_TO_BEGIN
from turnd.api.status import other_worktrees
from turnd.errors import TurndError
from turnd.model import Outcome

_POLL_SECONDS = 0.2
_WORKTREE_SECONDS = 2
_BUSY_POLL_SECONDS = 1  # While there is still loading to do, which each change starts again.

_Result = TypeVar("_Result")
_Job = tuple[Hashable, Callable[[], Awaitable[None]]]


class Loader:
    def __init__(self, state: ReviewState) -> None:
        self._state = state
        self.marker = Marker(state)
        self._done: set[Hashable] = set()  # Since the history last changed.
        self._wanted = asyncio.Event()
        self._turn = asyncio.Lock()
        self._polled = self._worktrees_read = 0.0

    def wake(self) -> None:
        self._wanted.set()

    async def run(self) -> None:
        while True:
            self._wanted.clear()
            if time.monotonic() - self._polled > _BUSY_POLL_SECONDS:
                await self.poll()
            if not await self._step(urgent_only=False):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), _POLL_SECONDS)
                if not self._wanted.is_set():
                    await self.poll()

    async def poll(self) -> None:
        state = self._state
        async with self._turn:
            self._polled = time.monotonic()
            if self._polled - self._worktrees_read > _WORKTREE_SECONDS:
                self._done.discard("worktrees")
            try:
                changed = await state.reader.ask(state.reader.has_changed)
            except TurndError as error:
                state.complain(error)
                return
            if changed:
                await state.reader.ask(state.pages.go_stale)
                self.marker.go_stale()
                self._done.clear()

    async def catch_up(self, urgent_only: bool = True) -> None:
        """Returns once the page is that of the tree's cursor; or, if asked, once nothing is missing."""
        while await self._step(urgent_only):
            pass

    async def perform(self, doing: str, job: Callable[[Project], _Result]) -> _Result:
        """Runs `job` off the screen's thread, as one run of a command, and then reads everything again."""
        state = self._state

        def run() -> _Result:
            with explained(), state.invocation.open_again() as project, project.snapshot():
                return job(project)

        notice = asyncio.get_running_loop().call_later(0.2, state.say, f"{doing}…")
        try:
            return await asyncio.to_thread(run)
        finally:
            notice.cancel()
            await self.poll()
            await self.catch_up()
            state.say()

    async def load_comments(self) -> None:
        reader, viewer = self._state.reader, self._state.viewer
        if (comments := await reader.ask(reader.project.comments.load)) != viewer.comments:
            viewer.comments = comments
            viewer.lay_out()

    def reload_page(self) -> None:
        self._done.discard(("page", self._state.tree.node))

    async def load_files(self, group: str) -> None:
        async with self._turn:
            if ("files", group) not in self._done:
                await self._do(("files", group), partial(self._files, group))

    async def _step(self, urgent_only: bool) -> bool:
        if urgent_only and not self._missing(self._urgent()):
            return False  # Return without waiting for other reads.
        async with self._turn:
            job = self._missing(self._urgent()) or (
                None if urgent_only else self._missing(self._background())
            )
            if job:
                await self._do(*job)
            return job is not None

    def _missing(self, jobs: Iterator[_Job]) -> _Job | None:
        return next((job for job in jobs if job[0] not in self._done), None)

    async def _do(self, key: Hashable, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except TurndError as error:
            self._state.complain(error)
        self._done.add(key)
        self.marker.wake()
        self._state.host.draw()

    def _urgent(self) -> Iterator[_Job]:
        state = self._state
        yield ("outline", self._state.grouping), self._outline
        if state.shows_report:
            yield ("report", state.report_selector), self._report
            return
        if node := state.tree.node:
            yield ("files", node.group), partial(self._files, node.group)
        if state.viewer.page.node != node:
            self.reload_page()
        yield ("page", node), partial(self._page, node)

    def _background(self) -> Iterator[_Job]:
        state, tree = self._state, self._state.tree
        if state.shows_report:
            return
        yield "worktrees", self._worktrees
        yield "comments", self.load_comments
        groups = dict.fromkeys(tree.nodes[index].group for index in tree.in_view)
        yield from ((("files", group), partial(self._files, group)) for group in groups)

    async def _outline(self) -> None:
        state, tree, grouping = self._state, self._state.tree, self._state.grouping
        before = tree.outline
        outline = await state.reader.ask(lambda: state.outliner.outline(state.reader.project, grouping))
        self._done -= {("outline", other) for other in Grouping}
        tree.show(outline)
        if before.grouping is grouping and before.groups:
            self._announce(before, outline)
        elif outline.latest:
            await self._do(("files", outline.latest), partial(self._files, outline.latest))
            tree.set_open(outline.latest, True)
            tree.select(Node(outline.latest))

    def _announce(self, before: Outline, now: Outline) -> None:
        for name, group in islice(now.groups.items(), 20):
            turn, was = group.turn, before.groups.get(name)
            if (
                turn
                and turn.outcome is not Outcome.OPEN
                and (not was or (was.turn and was.turn.outcome is Outcome.OPEN))
            ):
                self._state.mention(f"Turn {turn.number} ended: {prompt_line(turn, 40)}")
                return

    async def _files(self, group: str) -> None:
        state = self._state
        pages = state.pages
        state.tree.set_files(
            group, *await state.reader.ask(lambda: (pages.entries(group), pages.files_elsewhere(group)))
        )

    async def _worktrees(self) -> None:
        """Other histories can change while ours does not, so they are polled on a timer."""
        state, project = self._state, self._state.reader.project
        self._worktrees_read = time.monotonic()
        state.other_worktrees = await state.reader.ask(lambda: other_worktrees(project.worktrees))

    async def _page(self, node: Node | None) -> None:
        state, outline = self._state, self._state.tree.outline
        if node is None:
            state.viewer.show(Page(None, "", _nothing_here(outline)))
            return
        job = partial(state.pages.page, node, outline.groups[node.group], state.look.palette)
        try:
            state.viewer.show(await state.reader.ask(job))
        except TurndError as error:
            state.viewer.show(Page(node, "", painted_error(error)))

    async def _report(self) -> None:
        state, selector, width = (
            self._state,
            self._state.report_selector,
            self._state.report.screen.size.width - 4,
        )
        self._done = {key for key in self._done if not (isinstance(key, tuple) and key[0] == "report")}
        try:
            state.report.show(await state.reader.ask(lambda: state.pages.report(selector, width)))
        except TurndError as error:
            state.report.show(Page(None, "Report", painted_error(error)))


def _nothing_here(outline: Outline) -> list[str]:
    paint = Painter(True)
    if outline.is_empty:
        how = "".join(
            paint(part, Style.CYAN) if odd % 2 else part for odd, part in enumerate(HOW_TO_BEGIN.split("`"))
        )
        return [
            "",
            paint("No turns are recorded here yet.", Style.BOLD),
            "",
            how,
            "",
            "Leave this open: each turn appears as it happens.",
        ]
    within = f" in {outline.scope}" if outline.scope else ""
    if outline.grouping is Grouping.AUTHOR:
        return ["", f"There is no uncommitted work{within}. Press a to see the turns."]
    return ["", f"There are no turns{within}. Press a to see uncommitted work by author."]
