"""The keys that write. Each runs one of the commands' own actions, on exactly the work that was drawn."""

import asyncio
from collections.abc import Awaitable, Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from turnctl.actions import catch_up, reviewing, staging, undoing
from turnctl.invocation import Invocation
from turnctl.output import Output
from turnctl.render.plans import exception_lines, left_out_lines, taken_along_lines
from turnctl.render.styles import Painter, Style
from turnctl.review.content import Grouping, Node, Target
from turnctl.review.dialogs import MessageBox
from turnctl.review.pages import painted_error
from turnctl.review.reader import explained
from turnctl.review.viewer import Refusal
from turnd.errors import Conflict, OpenTurnInTheWay, TurndError
from turnd.history.clashes import HasDependencies, HasDependents
from turnd.history.selection import Selection, resolve, with_both_halves
from turnd.history.undoing import OnConflict
from turnd.history.work import described
from turnd.model import MANUAL_AGENT
from turnd.text import counted, headline, printable
from turnd.workspace.git import GitFailed

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp


class _Override(StrEnum):
    """What `!` does after a refusal, as an option of the command would."""

    DEPENDENTS = "take out the later work too"
    DEPENDENCIES = "take the earlier work along"
    FORCE = "write although a turn is open"


_Result = TypeVar("_Result")
_Flags = frozenset[_Override]
_Action = Callable[[_Flags], Awaitable[None]]

_PAINT = Painter(True)
_WAYS_PAST = {
    HasDependents: _Override.DEPENDENTS,
    HasDependencies: _Override.DEPENDENCIES,
    OpenTurnInTheWay: _Override.FORCE,
}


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

    async def perform(self, doing: str, job: Callable[[Invocation], _Result]) -> _Result:
        """Runs `job` off the screen's thread, as one run of a command, and then reads everything again."""
        app, heard = self._app, _Heard()
        invocation = Invocation(app.invocation.folder, app.invocation.environment, heard, app.invocation.rest)
        notice = asyncio.get_running_loop().call_later(0.2, app.say, f"{doing}…")
        try:
            return await asyncio.to_thread(_run, job, invocation)
        finally:
            notice.cancel()
            await app.loader.poll()
            await app.loader.catch_up()
            app.say(*heard.said)

    async def keep(self) -> None:
        def toggle(invocation: Invocation, selection: Selection, hunks: list[int] | None) -> str:
            if reviewing.keep(invocation, selection, hunks):
                return f"Kept {described(selection, hunks)}."
            if reviewing.keep(invocation, selection, hunks, kept=False):
                return f"No longer kept: {described(selection, hunks)}."
            return f"Nothing to keep: {selection.description} changes no file."

        if target := await self._aim():
            self._app.say(await self._on(target, "Keeping", toggle, sweep=False))

    async def undo(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(flags: _Flags) -> None:
            job = partial(undoing.undo, on_conflict=_on_conflict(flags), force=_Override.FORCE in flags)
            self._tell(
                await self._on(target, "Undoing", job, sweep=False), "Undid", "Press r to take it back."
            )

        start = partial(self._try, target, action)
        if target.node.file is None:
            files = counted(len(self._app.work_tree.files.get(target.node.group, ())), "file")
            whose = "turn" if self.noun == "turn" else "the uncommitted work of"
            self._app.confirm(_PAINT(f"Undo {whose} {target.node.group}, in {files}?", Style.BOLD), start)
        else:
            await start()

    async def redo(self) -> None:
        async def action(flags: _Flags) -> None:
            job = partial(undoing.redo, on_conflict=_on_conflict(flags), force=_Override.FORCE in flags)
            self._tell(await self.perform("Redoing", job), "Took back", "")

        await self._app.loader.catch_up()
        self._app.activate(self._app.work_tree if self._app.shows_report else self._app.pane)
        await self._try(self.target or Target(Node("")), action)

    def _tell(self, written: undoing.Written, done: str, afterword: str) -> None:
        plan, subject = written.plan, printable(written.plan.subject)
        if plan.writes:
            first = f"{done} {subject}. {afterword}"
        else:
            why = "is already undone" if plan.already_undone else "changes no file"
            first = f"Nothing was written: {subject} {why}."
        notes = [f"s{session} will hear of it with its next prompt." for session in written.told]
        notes += [f"s{session} does not know: y copies a note for it." for session in written.to_paste]
        self._app.remarks.notes += map(printable, written.to_paste.values())
        self._app.say(" ".join([first.rstrip(), *notes]), *exception_lines(plan))

    async def stage(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(flags: _Flags) -> None:
            plan = await self._on(
                target, "Staging", partial(staging.stage, with_dependencies=_Override.DEPENDENCIES in flags)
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

        async def prepare(flags: _Flags) -> None:
            job = partial(staging.commit, with_dependencies=_Override.DEPENDENCIES in flags)

            def check(
                invocation: Invocation, selection: Selection, hunks: list[int] | None
            ) -> tuple[str, str, bool]:
                plan = job(invocation, selection, hunks, edit=True, dry_run=True).plan
                if not plan.files:
                    raise TurndError(f"Nothing to commit: {plan.subject} adds nothing to the last commit")
                signs = invocation.git.run("config", "--bool", "commit.gpgsign", accept=(0, 1)) == b"true\n"
                return plan.subject, staging.offered_message(invocation.store, selection), signs

            async def finish(message: str, _: _Flags) -> None:
                # Signing may ask for a passphrase, on the terminal.
                with self._app.stepping_aside(signs):
                    made = await self._on(
                        target, "Committing", partial(job, message=message, interactive=signs)
                    )
                self._drafts.pop(target.node, None)
                self._app.say(
                    f"Committed {subject} as {made.name}.", *taken_along_lines(made.plan.taken_along)
                )

            async def closed(message: str | None) -> None:
                if message is not None:
                    self._drafts[target.node] = message
                    await self._app.attempt(self._try(target, partial(finish, message)))

            subject, offered, signs = await self._on(target, "Checking", check)
            box = MessageBox(f"Commit {subject}", self._drafts.get(target.node, offered.rstrip("\n")))
            await self._app.push_screen(box, closed)

        await self._try(target, prepare)

    async def manual_turn(self) -> None:
        app = self._app
        await app.loader.catch_up()
        if turn := app.work_tree.outline.manual_turn:
            session = f"s{turn.session}"
            reply = await self.perform(
                "Ending the turn", lambda run: run.ask_daemon("end_turn", session=session)
            )
            app.say(f"Ended turn {reply['turn']}, which changed {counted(reply['files'], 'file')}.")
        else:
            app.ask_text("Start a turn. What is it for?", self._start_turn)

    async def _start_turn(self, prompt: str) -> None:
        # Where there are several sessions to choose from, the turn is the user's own.
        several = sum(session.wrapped for session in self._app.work_tree.outline.sessions) > 1
        fields = {"prompt": prompt.strip() or None, "session": MANUAL_AGENT if several else None}
        reply = await self.perform("Starting a turn", lambda run: run.ask_daemon("start_turn", **fields))
        self._app.say(f"Started turn {reply['turn']} in {reply['session']}. Press m to end it.")

    async def insist(self) -> None:
        if self._retry and self.offer:
            await self._retry[1]()

    async def _aim(self) -> Target | None:
        await self._app.loader.catch_up()
        if (target := self.target) is None or (target.node.file is not None and target.file is None):
            self._app.say("There is no change at the cursor. Press n for the next one.")
            return None
        return target

    async def _try(self, target: Target, action: _Action, flags: _Flags = frozenset()) -> None:
        """A refusal is explained on the page, at its target."""
        viewer, self._retry = self._app.viewer, None
        if viewer.refusal:
            viewer.explain(None)
        try:
            await action(flags)
        except (Conflict, GitFailed) as error:
            if (flag := _WAYS_PAST.get(type(error))) and flag not in flags:
                self._retry = flag, partial(self._try, target, action, flags | {flag})
                error.hint = f"Press ! to {flag}, or Esc to leave it."
            viewer.explain(Refusal(target, painted_error(error)))

    async def _on(
        self,
        target: Target,
        doing: str,
        job: Callable[[Invocation, Selection, list[int] | None], _Result],
        sweep: bool = True,
    ) -> _Result:
        def run(invocation: Invocation) -> _Result:
            if sweep:
                catch_up(invocation)
            return job(
                invocation,
                _selection_of(target, invocation),
                None if target.hunk is None else [target.hunk + 1],
            )

        return await self.perform(doing, run)


def _run(job: Callable[[Invocation], _Result], invocation: Invocation) -> _Result:
    try:
        with explained():
            return job(invocation)
    finally:
        if "store" in vars(invocation):
            invocation.store.close()


def _on_conflict(flags: _Flags) -> OnConflict:
    return OnConflict.TAKE_DEPENDENTS if _Override.DEPENDENTS in flags else OnConflict.REFUSE


def _selection_of(target: Target, invocation: Invocation) -> Selection:
    """A file's holds the changes that were drawn and no later ones, so that its hunks are those on screen."""
    store, file = invocation.store, target.file
    paths = () if file else invocation.paths
    selection = resolve(store, target.node.group, paths, lambda: invocation.git, for_writing=True)
    if file is None:
        return selection
    ids = {change.id for change in file.changes}
    changes = [change for change in selection.changes if change.id in ids]
    if len(changes) != len(ids):
        raise TurndError(f"The work in {file.path} is no longer as it was drawn", "Look at it again.")
    description = f"{selection.description} in {headline(file.path)}"
    return selection._replace(description=description, changes=with_both_halves(store, changes))
