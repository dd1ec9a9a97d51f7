"""The keys that write. Each runs one of the commands' own actions, on exactly the work that was drawn."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from turnctl.invocation import Invocation
from turnctl.output import Output
from turnctl.render.plans import exception_lines, left_out_lines, taken_along_lines
from turnctl.render.styles import Painter, Style
from turnctl.review.consent import Consent, way_past
from turnctl.review.content import Grouping, Node, Target
from turnctl.review.dialogs import MessageBox
from turnctl.review.outside import await_enter
from turnctl.review.pages import painted_error
from turnctl.review.reader import explained
from turnctl.review.viewer import Refusal
from turnd.api import Project
from turnd.api.staging import Committed, GitFailed
from turnd.api.undoing import Written
from turnd.api.work import Work
from turnd.errors import Conflict, TurndError
from turnd.model import MANUAL_AGENT
from turnd.text import counted, listed, printable

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp


_Result = TypeVar("_Result")
_Action = Callable[[Consent], Awaitable[None]]

_PAINT = Painter(True)
_SLOW_SECONDS = 1  # Up to this, keys typed meanwhile are only typed ahead.


class _Heard(Output):
    """Holds what a command would say, since the terminal is the screen's."""

    def __init__(self) -> None:
        super().__init__({})
        self.said: list[str] = []

    def say(self, line: str) -> None:
        self.said.append(line)


class Acting:
    def __init__(self, app: "ReviewApp") -> None:
        self._app = app
        self._retry: tuple[str, Callable[[], Awaitable[None]]] | None = None
        self._drafts: dict[Node, str] = {}  # Messages of commits that did not go through.
        self._waits: deque[tuple[float, float]] = deque(maxlen=8)  # The latest slow writes' starts and ends.

    @property
    def target(self) -> Target | None:
        """None on a line that is in no hunk."""
        app, page, node = self._app, self._app.viewer.page, self._app.work_tree.node
        if node is None or app.shows_report:
            return None
        if app.pane is app.work_tree:
            drawn = page.sections[0].file if page.node == node and node.file and page.sections else None
            return Target(node, drawn)
        item, section = app.viewer.item, app.viewer.section
        if section is None:
            return Target(Node(node.group)) if node.file is None else None
        if item.hunk is None and item.line is not None and section.listing and section.listing.spans:
            return None
        hunk = item.hunk if section.listing and section.listing.divisible else None
        return Target(Node(node.group, section.key), section.file, hunk)

    @property
    def noun(self) -> str | None:
        if (target := self.target) is None:
            return None
        if target.node.file is not None:
            return "file" if target.hunk is None else "hunk"
        return "turn" if self._app.work_tree.outline.grouping is Grouping.TURN else "author"

    @property
    def offer(self) -> str | None:
        return self._retry[0] if self._retry and self._app.viewer.refusal else None

    def was_busy(self, moment: float) -> bool:
        return any(start < moment < end for start, end in self._waits)

    async def perform(self, doing: str, job: Callable[[Invocation], _Result]) -> _Result:
        """Runs `job` off the screen's thread, as one run of a command, and then reads everything again."""
        app, heard = self._app, _Heard()
        invocation = Invocation(app.invocation.folder, app.invocation.environment, heard, app.invocation.rest)
        notice = asyncio.get_running_loop().call_later(0.2, app.say, f"{doing}…")
        start = time.monotonic()
        try:
            return await asyncio.to_thread(_run, job, invocation)
        finally:
            notice.cancel()
            await app.loader.poll()
            await app.loader.catch_up()
            if time.monotonic() - start > _SLOW_SECONDS:
                self._waits.append((start, time.monotonic()))
            app.say(*heard.said)

    async def keep(self) -> None:
        def toggle(project: Project, work: Work) -> str:
            if project.keep(work).paths:
                return f"Kept {work.description}."
            if project.keep(work, kept=False).paths:
                return f"No longer kept: {work.description}."
            return f"Nothing to keep: {work.description} changes no file."

        if target := await self._aim():
            self._app.say(await self._on(target, "Keeping", toggle))

    async def undo(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(consent: Consent) -> None:
            self._tell(
                await self._on(
                    target, "Undoing", lambda project, work: project.apply(consent.undo(project, work))
                ),
                "Undid",
                "Press r to take it back.",
            )

        start = partial(self._try, target, action)
        if target.node.file is None:
            files = counted(len(self._app.work_tree.files.get(target.node.group, ())), "file")
            whose = "turn" if self.noun == "turn" else "the uncommitted work of"
            self._app.confirm(_PAINT(f"Undo {whose} {target.node.group}, in {files}?", Style.BOLD), start)
        else:
            await start()

    async def redo(self) -> None:
        async def action(consent: Consent) -> None:
            self._tell(
                await self.perform("Redoing", lambda run: run.project.apply(consent.redo(run.project))),
                "Took back",
                "",
            )

        await self._app.loader.catch_up()
        self._app.activate(self._app.work_tree if self._app.shows_report else self._app.pane)
        await self._try(self.target or Target(Node("")), action)

    def _tell(self, written: Written, done: str, afterword: str) -> None:
        plan, subject = written.plan, printable(written.plan.subject)
        if plan.files:
            first = f"{done} {subject}. {afterword}"
        else:
            why = "is already undone" if plan.already_undone else "makes no difference to the files"
            first = f"Nothing was written: {subject} {why}."
        notes = [f"{session} will hear of it with its next prompt." for session in written.told]
        notes += [f"{session} does not know: y copies a note for it." for session in written.to_paste]
        self._app.remarks.notes += map(printable, written.to_paste.values())
        self._app.say(" ".join([first.rstrip(), *notes]), *exception_lines(plan))

    async def stage(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(consent: Consent) -> None:
            plan = await self._on(
                target, "Staging", lambda project, work: project.apply(consent.stage(project, work))
            )
            first = (
                f"Staged {plan.subject}."
                if plan.files
                else f"Nothing to stage: {plan.subject} adds nothing to the index."
            )
            self._app.say(first, *taken_along_lines(plan.taken_along), *left_out_lines(plan.left_out))

        await self._try(target, action)

    async def commit(self) -> None:
        if not (target := await self._aim()):
            return

        async def prepare(consent: Consent) -> None:
            def check(project: Project, work: Work) -> tuple[str, str, bool]:
                plan = consent.commit(project, work)
                if not plan.files:
                    raise TurndError(f"Nothing to commit: {plan.subject} adds nothing to the last commit")
                plan.with_options(edit=True).check()
                return plan.subject, plan.message, plan.may_ask() and not self._app.is_headless

            async def finish(message: str, consent: Consent) -> None:
                def job(project: Project, work: Work) -> Committed:
                    return project.apply(
                        consent.commit(project, work).with_options(message, interactive=asks)
                    )

                with self._app.stepping_aside(asks):
                    try:
                        made = await self._on(target, "Committing", job)
                    except GitFailed:
                        if asks:
                            await_enter()
                        raise
                self._drafts.pop(target.node, None)
                lines = [f"Committed {subject} as {made.name}.", *taken_along_lines(made.plan.taken_along)]
                if made.altered:
                    lines.append(
                        f"Warning: A hook made the commit differ from that, in {listed(made.altered)}."
                    )
                self._app.say(*lines)

            async def closed(message: str | None) -> None:
                if message is not None:
                    self._drafts[target.node] = message
                    await self._app.attempt(self._try(target, partial(finish, message), consent))

            subject, offered, asks = await self._on(target, "Checking", check)
            box = MessageBox(f"Commit {subject}", self._drafts.get(target.node, offered.rstrip("\n")))
            await self._app.push_screen(box, closed)

        await self._try(target, prepare)

    async def manual_turn(self) -> None:
        app = self._app
        await app.loader.catch_up()
        if turn := app.work_tree.outline.manual_turn:
            session = f"s{turn.session}"
            reply = await self.perform("Ending the turn", lambda run: run.project.recording.end(session))
            app.say(f"Ended turn {reply.turn}, which changed {counted(reply.files or 0, 'file')}.")
        else:
            app.ask_text("Start a turn. What is it for?", self._start_turn)

    async def _start_turn(self, prompt: str) -> None:
        # Where there are several sessions to choose from, the turn is the user's own.
        several = sum(session.wrapped for session in self._app.work_tree.outline.sessions) > 1
        session = MANUAL_AGENT if several else None
        reply = await self.perform(
            "Starting a turn", lambda run: run.project.recording.start(prompt.strip() or None, session)
        )
        self._app.say(f"Started turn {reply.turn} in {reply.session}. Press m to end it.")

    async def insist(self) -> None:
        if self._retry and self.offer:
            await self._retry[1]()

    async def _aim(self) -> Target | None:
        await self._app.loader.catch_up()
        if (target := self.target) is None or (target.node.file is not None and target.file is None):
            self._app.say("There is no change at the cursor. Press n for the next one.")
            return None
        return target

    async def _try(self, target: Target, action: _Action, consent: Consent | None = None) -> None:
        """A refusal is explained on the page, at its target."""
        viewer, self._retry, consent = self._app.viewer, None, consent or Consent()
        if viewer.refusal:
            viewer.explain(None)
        try:
            await action(consent)
        except (Conflict, GitFailed) as error:
            if offer := way_past(error, consent):
                self._retry = offer.words, partial(self._try, target, action, offer.consent)
                error.hint = f"Press ! to {offer.words}, or Esc to leave it."
            viewer.explain(Refusal(target, painted_error(error)))

    async def _on(
        self,
        target: Target,
        doing: str,
        job: Callable[[Project, Work], _Result],
    ) -> _Result:
        def run(invocation: Invocation) -> _Result:
            return job(invocation.project, _work_of(target, invocation))

        return await self.perform(doing, run)


def _run(job: Callable[[Invocation], _Result], invocation: Invocation) -> _Result:
    with explained(), invocation.project as project, project.snapshot():
        return job(invocation)


def _work_of(target: Target, invocation: Invocation) -> Work:
    """A file's holds the changes that were drawn and no later ones, so that its hunks are those on screen."""
    work = invocation.project.select(target.node.group, () if target.file else invocation.paths).for_writing()
    if target.file is None:
        return work
    work = work.in_file(target.file)
    return work if target.hunk is None else work.hunks(target.hunk + 1)
