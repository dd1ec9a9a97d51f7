"""The keys that write. Each does what its command does, to exactly the work that was drawn."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from turnctl.render.plans import exception_lines, left_out_lines, taken_along_lines
from turnctl.render.styles import Painter, Style
from turnctl.review.consent import Consent, HasGoneLines, way_past
from turnctl.review.content import ActionTarget, Node
from turnctl.review.dialogs import MessageBox
from turnctl.review.loader import Loader
from turnctl.review.moving import Moving
from turnctl.review.outside import await_enter
from turnctl.review.pages import painted_error
from turnctl.review.state import KeyQuestion, ReviewState, Step, TextQuestion
from turnctl.review.viewer import Refusal
from turnd.api import Project
from turnd.api.staging import Committed, GitFailed
from turnd.api.undoing import Written
from turnd.api.work import Work
from turnd.errors import Conflict, TurndError
from turnd.model import MANUAL_AGENT, OUTSIDE
from turnd.text import counted, listed, printable

_Result = TypeVar("_Result")
_Action = Callable[[Consent], Awaitable[None]]

_PAINT = Painter(True)
_MOST_CANDIDATES = 9  # Each is a digit's key.


class Acting:
    def __init__(self, state: ReviewState, loader: Loader, moving: Moving) -> None:
        self._state, self._loader, self._moving = state, loader, moving
        self._retry: tuple[str, Step] | None = None
        self._drafts: dict[Node, str] = {}  # Messages of commits that did not go through.

    @property
    def offer(self) -> str | None:
        return self._retry[0] if self._retry and self._state.viewer.refusal else None

    async def keep(self) -> None:
        def toggle(project: Project, work: Work) -> tuple[bool, str]:
            if project.keep(work).paths:
                return True, f"Kept {work.description}."
            if project.keep(work, kept=False).paths:
                return False, f"No longer kept: {work.description}."
            return False, f"Nothing to keep: {work.description} changes no file."

        if not (target := await self._aim()):
            return
        kept, words = await self._on(target, "Keeping", toggle)
        self._deselect(target)
        reading = self._state.pane is self._state.viewer and target.file and not target.lines
        if kept and reading and not await self._moving.to_pending():
            words += " Nothing else here is pending."
        self._state.say(words)

    async def undo(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(consent: Consent) -> None:
            written = await self._on(target, "Undoing", lambda p, work: p.apply(consent.undo(p, work)))
            self._deselect(target)
            self._tell(written, "Undid", "Press r to take it back.")

        state, start = self._state, partial(self._try, target, action)
        if target.file:
            await start()
            return
        groups = target.groups or [target.node.group]
        here = {entry.path for group in groups for entry in state.tree.files.get(group, {}).values()}
        files = counted(len(here) + sum(state.tree.files_elsewhere.get(group, 0) for group in groups), "file")
        what = {"author": "the uncommitted work of "}.get(
            state.noun or "", f"{state.noun}{':' * bool(target.groups)} "
        )
        state.confirm(_PAINT(f"Undo {what}{', '.join(groups)}, in {files}?", Style.BOLD), start)

    async def redo(self) -> None:
        async def action(consent: Consent) -> None:
            self._tell(
                await self._loader.perform("Redoing", lambda p: p.apply(consent.redo(p))), "Took back", ""
            )

        state = self._state
        await self._loader.catch_up()
        state.activate(state.tree if state.shows_report else state.pane)
        await self._try(state.target or ActionTarget(Node("")), action)

    def _tell(self, written: Written, done: str, afterword: str) -> None:
        plan, subject = written.plan, printable(written.plan.subject)
        if plan.files:
            first = f"{done} {subject}. {afterword}"
        else:
            why = "is already undone" if plan.already_undone else "makes no difference to the files"
            first = f"Nothing was written: {subject} {why}."
        notes = [f"{session} will hear of it with its next prompt." for session in written.told]
        notes += [f"{session} does not know: y copies a note for it." for session in written.to_paste]
        self._state.agent_notes += map(printable, written.to_paste.values())
        self._state.say(" ".join([first.rstrip(), *notes]), *exception_lines(plan))

    async def stage(self) -> None:
        if not (target := await self._aim()):
            return

        async def action(consent: Consent) -> None:
            plan = await self._on(target, "Staging", lambda p, work: p.apply(consent.stage(p, work)))
            self._deselect(target)
            nothing = f"Nothing to stage: {plan.subject} adds nothing to the index."
            first = f"Staged {plan.subject}." if plan.files else nothing
            self._state.say(first, *taken_along_lines(plan.taken_along), *left_out_lines(plan.left_out))

        await self._try(target, action)

    async def commit(self) -> None:
        if target := await self._aim():
            await self._try(target, partial(self._ask_for_message, target))

    async def _ask_for_message(self, target: ActionTarget, consent: Consent) -> None:
        def check(project: Project, work: Work) -> tuple[str, str, bool]:
            plan = consent.commit(project, work)
            if not plan.files:
                raise TurndError(f"Nothing to commit: {plan.subject} adds nothing to the last commit")
            plan.with_options(edit=True).check()
            return plan.subject, plan.message, plan.may_ask() and not self._state.host.is_headless

        async def closed(message: str | None) -> None:
            if message is not None:
                self._drafts[target.node] = message
                await self._try(target, partial(self._commit, target, message, asks), consent)

        subject, offered, asks = await self._on(target, "Checking", check)
        box = MessageBox(f"Commit {subject}", self._drafts.get(target.node, offered.rstrip("\n")))
        await self._state.host.open_box(box, closed)

    async def _commit(self, target: ActionTarget, message: str, asks: bool, consent: Consent) -> None:
        def job(project: Project, work: Work) -> Committed:
            return project.apply(consent.commit(project, work).with_options(message, interactive=asks))

        with self._state.host.stepping_aside(asks):
            try:
                made = await self._on(target, "Committing", job)
            except GitFailed:
                if asks:
                    await_enter()
                raise
        self._drafts.pop(target.node, None)
        self._deselect(target)
        lines = [f"Committed {made.plan.subject} as {made.name}.", *taken_along_lines(made.plan.taken_along)]
        if made.altered:
            lines.append(f"Warning: A hook made the commit differ from that, in {listed(made.altered)}.")
        self._state.say(*lines)

    async def assign(self) -> None:
        """Reassigns work. For an ambiguous change one key picks a candidate.

        Other work asks for an author's name.
        """
        state = self._state
        if not (target := await self._aim()):
            return
        if target.lines:
            raise TurndError("Only whole changes can be assigned, not single lines", "Press Esc, then A.")
        target = target._replace(hunk=None)
        changes = [state.tree.outline.groups[name].change for name in target.groups or [target.node.group]]
        candidates = sorted({name for change in changes if change for name in change.credit.candidates})
        if not (candidates and all(changes)):
            what = "file" if target.file else state.noun
            label = f"Assign {what} to (s2, s2.1, outside, or a turn's number):"
            state.ask(TextQuestion(label, partial(self._assign, target)))
            return
        authors = {str(n): name for n, name in enumerate(candidates[:_MOST_CANDIDATES], 1)} | {"0": OUTSIDE}
        labels = await state.reader.ask(
            lambda: list(map(state.reader.project.authors.label, authors.values()))
        )
        hints = [*zip(authors, [*labels[:-1], "you"], strict=True), ("esc", "cancel")]
        answers: dict[str, Step] = {key: partial(self._assign, target, name) for key, name in authors.items()}
        choices = "   ".join(f"{_PAINT(key, Style.BOLD)} {label}" for key, label in hints[:-1])
        paths = listed(change.path for change in changes if change)
        state.ask(KeyQuestion(answers, hints), f"Who changed {paths}?   {choices}")

    async def _assign(self, target: ActionTarget, author: str) -> None:
        if author.strip():
            made = await self._on(
                target, "Assigning", lambda project, work: project.assign(work, author.strip())
            )
            self._deselect(target)
            where = f", in turn {made.turn}" if made.turn else ""
            self._state.say(f"Assigned {made.subject} to {made.author}{where}.")

    async def manual_turn(self) -> None:
        await self._loader.catch_up()
        if turn := self._state.tree.outline.manual_turn:
            session = f"s{turn.session}"
            ended = await self._loader.perform("Ending the turn", lambda p: p.recording.end(session))
            self._state.say(f"Ended turn {ended.turn}, which changed {counted(ended.files or 0, 'file')}.")
        else:
            self._state.ask(TextQuestion("Start a turn. What is it for?", self._start_turn))

    async def _start_turn(self, prompt: str) -> None:
        # Where there are several sessions to choose from, the turn is the user's own.
        several = sum(session.wrapped for session in self._state.tree.outline.sessions) > 1
        text, session = prompt.strip() or None, MANUAL_AGENT if several else None
        started = await self._loader.perform("Starting a turn", lambda p: p.recording.start(text, session))
        self._state.say(f"Started turn {started.turn} in {started.session}. Press m to end it.")

    async def insist(self) -> None:
        if self._retry and self.offer:
            await self._retry[1]()

    async def _aim(self) -> ActionTarget | None:
        await self._loader.catch_up()
        if (target := self._state.target) is None or (target.node.file is not None and target.file is None):
            self._state.say("There is no change at the cursor. Press n for the next one.")
            return None
        for group in target.groups:
            await self._loader.load_files(group)
        return target

    def _deselect(self, target: ActionTarget) -> None:
        if target.lines:
            self._state.viewer.deselect()
        elif target.groups:
            self._state.tree.deselect()

    async def _try(self, target: ActionTarget, action: _Action, consent: Consent | None = None) -> None:
        """A refusal is explained on the page, at its target."""
        viewer, self._retry, consent = (
            self._state.viewer,
            None,
            consent or Consent(current=bool(target.groups)),
        )
        if viewer.refusal:
            viewer.explain(None)
        try:
            await action(consent)
        except HasGoneLines as gone:
            answers: dict[str, Step] = {
                key: partial(self._try, target, action, consent._replace(leave_out_gone=key == "y"))
                for key in "yn"
            }
            hints = [("y", "leave them out"), ("n", "include them"), ("esc", "cancel")]
            question = _PAINT("Some of these lines are no longer in your files. Leave them out?", Style.BOLD)
            self._state.ask(KeyQuestion(answers, hints), question, *gone.message.split("\n"))
        except (Conflict, GitFailed) as error:
            if offer := way_past(error, consent):
                self._retry = offer.words, partial(self._try, target, action, offer.consent)
                error.hint = f"Press ! to {offer.words}, or Esc to leave it."
            viewer.explain(Refusal(target, painted_error(error)))

    async def _on(self, target: ActionTarget, doing: str, job: Callable[[Project, Work], _Result]) -> _Result:
        file, paths, ids = target.file, self._state.invocation.paths, []
        if file and (target.lines or target.hunk is not None):
            ids = await self._state.reader.ask(lambda: file.hunk_ids)
        return await self._loader.perform(doing, lambda p: job(p, _work_of(target, ids, p, paths)))


def _work_of(target: ActionTarget, hunk_ids: Sequence[str], project: Project, paths: Sequence[str]) -> Work:
    """Exactly what was drawn: a file without later changes, and a hunk only while its lines are the same."""
    work = project.select(target.node.group, () if target.file else paths).for_writing()
    if target.file is None:
        return work
    work = work.in_file(target.file)
    if not hunk_ids:
        return work
    numbers = {name: n for file in work.diff().files for n, name in enumerate(file.hunk_ids, 1)}
    chosen: Mapping[int, Sequence[int] | None] = target.lines or {target.hunk or 0: None}
    # A number reads better in messages. An id that no hunk has any more makes the plan refuse.
    return work.lines({numbers.get(hunk_ids[n], hunk_ids[n]): lines for n, lines in chosen.items()})
