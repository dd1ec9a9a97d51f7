"""The server's commands. Each plans through the API, asks if it must, and applies the plan that it showed."""

import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lsprotocol import types

from turnctl.lsp.buffers import Buffer
from turnctl.lsp.dialogs import Dialogs
from turnctl.lsp.folders import Lane
from turnctl.lsp.targets import STAGED, Target
from turnd.api import Project, TurndError
from turnd.api.plans import Entangled, LeftOut, describe
from turnd.api.staging import GitPlan
from turnd.api.undoing import TreePlan, Written
from turnd.errors import OpenTurnInTheWay
from turnd.text import counted, listed, printable

_Result = TypeVar("_Result")
_GitPlan = TypeVar("_GitPlan", bound=GitPlan)
_DONE = {"Undo": "Undid", "Redo": "Took back", "Restore": "Restored", "Discard": "Discarded"}


class Cancelled(Exception):
    """The user said no."""


class Actions:
    def __init__(self, lane: Lane, dialogs: Dialogs, buffers: Callable[[], Iterable[Buffer]]) -> None:
        self._lane = lane
        self._dialogs = dialogs
        self._buffers = buffers
        self._written: dict[str, list[str | None]] = defaultdict(list)
        self.by_name: dict[str, Callable[[Target], Awaitable[object]]] = {
            "keep": self.keep,
            "undo": self.undo,
            "redo": self.redo,
            "restore": self.restore,
            "discard": self.discard,
            "stage": self.stage,
            "commit": self.commit,
            "comment": self.comment,
            "comments": self.comments,
            "clearComments": self.clear_comments,
            "startTurn": self.start_turn,
            "endTurn": self.end_turn,
            "switchMode": self.switch_mode,
            "watch": self.watch,
            "unwatch": self.unwatch,
            "reset": self.reset,
        }

    async def perform(self, name: str, target: Target) -> object:
        try:
            return await self.by_name[name](target)
        except TurndError as error:
            self._dialogs.complain(error)
        except Cancelled:
            pass
        return None

    async def keep(self, target: Target) -> None:
        await self._run(target, lambda project: project.keep(target.work(project)))

    async def undo(self, target: Target) -> None:
        await self._write(target, "Undo", lambda p, along: p.plan_undo(target.work(p), with_dependents=along))

    async def redo(self, target: Target) -> None:
        """Each worktree has undos of its own, so it goes to the one in which this editor last wrote."""
        places = self._written[target.root]
        target = target.but(worktree=places[-1]) if places else target
        await self._write(target, "Redo", lambda project, along: project.plan_redo(with_dependents=along))
        del places[-1:]

    async def restore(self, target: Target) -> None:
        turn = int(target.selection or 0)
        await self._write(target, "Restore", lambda project, _: project.plan_restore(turn))

    async def discard(self, target: Target) -> None:
        """One author's work is taken out line by line. Everyone's goes back to git's index."""
        if target.selection:
            await self.undo(target)
        else:
            await self._write(target, "Discard", lambda project, _: project.plan_discard(target.paths))

    async def stage(self, target: Target) -> None:
        if not target.selection:
            await self._run(target, lambda project: project.index.add(target.paths))
            return
        plan = await self._git_plan(
            target,
            "Stage",
            lambda p, along: p.plan_stage(target.work(p), with_dependencies=along, leave_out_gone=True),
        )
        await self._run(target, lambda project: project.apply(plan))
        if not (plan.files and self._dialogs.extension):  # Source Control shows it.
            self._dialogs.tell(f"Staged {plan.subject}." if plan.files else "There is nothing more to stage.")

    async def commit(self, target: Target) -> str | None:
        """Returns the commit's name. With no author or turn, it commits what is staged."""
        message = (target.text or "").strip()
        if target.selection in (None, STAGED):
            name: str | None = await self._run(target, lambda project: project.index.commit(message))
            self._dialogs.tell(f"Committed what was staged as {name}.")
            return name
        plan = await self._git_plan(
            target,
            "Commit",
            lambda p, along: p.plan_commit(
                target.work(p), message or None, with_dependencies=along, leave_out_gone=True
            ),
        )
        if plan.files and not message and self._dialogs.extension:
            subject, newline, body = plan.message.partition("\n")
            plan = plan.with_options(
                await self._input(f"The message for {plan.subject}", subject) + newline + body
            )
        done = await self._run(target, lambda project: project.apply(plan))
        self._dialogs.tell(
            f"Committed {plan.subject} as {done.name}." if done.name else "There is nothing to commit."
        )
        if done.altered:
            self._warn([f"A hook changed what was committed in {listed(done.altered)}."])
        return done.name

    async def comment(self, target: Target) -> None:
        place = target.place
        if place is None:
            raise TurndError("A comment needs a line", "Use the code action on a pending hunk.")
        fetch = (
            "Run “turnd: Copy the Comments”" if self._dialogs.extension else "Run `turnctl review --comments`"
        )

        async def put(text: str) -> None:
            await self._run(target, lambda project: project.comments.put(place, text))
            self._dialogs.tell(f"Saved. {fetch} for a prompt." if text.strip() else "The comment is removed.")

        old = await self._run(target, lambda project: project.comments.load().get(place, ""))
        if self._dialogs.extension:
            await put(await self._input(f"A comment on {printable(place.path)}", old))
        else:
            self._dialogs.compose("comment-for-the-agent.txt", old, put)

    async def comments(self, target: Target) -> str:
        if not await self._run(target, lambda project: project.comments.load()):
            raise TurndError("There are no comments", "Add one with the code action on a pending hunk.")
        return await self._run(target, lambda project: project.comments.prompt())

    async def clear_comments(self, target: Target) -> None:
        await self._run(target, lambda project: project.comments.remove(project.comments.load()))

    async def start_turn(self, target: Target) -> None:
        session = target.selection or await self._session(target, working=False)
        prompt = await self._input("What is the turn for?") if self._dialogs.extension else target.text
        await self._run(target, lambda project: project.recording.start(prompt or None, session))

    async def end_turn(self, target: Target) -> None:
        session = target.selection or await self._session(target, working=True)
        await self._run(target, lambda project: project.recording.end(session))

    async def switch_mode(self, target: Target) -> None:
        session = target.selection or await self._session(target, working=False)
        live = await self._run(target, Project.live_sessions)
        manual = not any(each.session.manual for each in live if session in (None, each.session.author))
        await self._run(target, lambda project: project.recording.set_manual(manual, session))

    async def watch(self, target: Target) -> None:
        await self._run(target, lambda project: project.recording.watch())

    async def unwatch(self, target: Target) -> None:
        await self._run(target, lambda project: project.recording.watch(False))

    async def reset(self, target: Target) -> None:
        question = f"Forget the whole history of {printable(target.root)}?"
        await self._ask(f"{question}\nNo file changes. It cannot be taken back.", "Forget")
        await self._run(target, lambda project: project.storage.reset())

    async def _run(self, target: Target, job: Callable[[Project], _Result]) -> _Result:
        return await self._lane.run(target, job)

    async def _ask(self, question: str, *choices: str) -> str:
        if choice := await self._dialogs.ask(question, *choices):
            return choice
        raise Cancelled

    async def _input(self, prompt: str, value: str = "") -> str:
        if (text := await self._dialogs.input(prompt, value)) is None:
            raise Cancelled
        return text

    async def _session(self, target: Target, working: bool) -> str | None:
        live = await self._run(target, Project.live_sessions)
        names = [each.session.author for each in live if each.turn or not working]
        return await self._ask("Which session?", *names) if len(names) > 1 else None

    async def _planned(
        self, target: Target, make: Callable[[Project, bool], _Result]
    ) -> tuple[_Result, Entangled | None]:
        """After a conflict, the plan takes along the work that the conflict names, and nothing newer."""

        def plan(project: Project) -> tuple[_Result, Entangled | None]:
            try:
                return make(project, False), None
            except Entangled as conflict:
                return make(project, True), conflict

        return await self._run(target, plan)

    async def _git_plan(
        self, target: Target, verb: str, make: Callable[[Project, bool], _GitPlan]
    ) -> _GitPlan:
        plan, conflict = await self._planned(target, make)
        if conflict:
            question = f"Git lacks work that {plan.subject} builds on."
            await self._ask("\n".join([question, *describe(conflict.clashes)]), f"{verb} That Too")
        self._warn_of(plan.left_out)
        if gone := listed(clash.path for clash in plan.gone_left_out):
            self._warn([f"Left out the lines that have since been removed from {gone}."])
        return plan

    async def _write(self, target: Target, verb: str, make: Callable[[Project, bool], TreePlan]) -> None:
        plan, conflict = await self._planned(target, make)
        paths = [path for file in plan.files for path in (file.old_path, file.path)]
        if unsaved := await self._settle_unsaved(target, paths):
            if not await self._dialogs.save(unsaved):
                raise Cancelled
            plan, conflict = await self._planned(target, make)
            paths = [path for file in plan.files for path in (file.old_path, file.path)]
        if conflict:
            question = f"Later work depends on {plan.subject}."
            await self._ask("\n".join([question, *describe(conflict.clashes)]), "Undo That Too")
        elif plan.files and self._dialogs.extension and len(target.hunks) != 1 and verb != "Redo":
            # A small icon is easy to hit by mistake. A code action has said what it does.
            await self._ask(
                f"{verb} {plan.subject}?\nThis changes {listed(paths)}. Redo takes it back.", verb
            )
        try:
            written = await self._run(target, lambda project: project.apply(plan))
        except OpenTurnInTheWay as error:
            await self._ask(f"An agent is still at work there.\n{error.message}.", "Write Anyway")
            written = await self._run(target, lambda project: project.apply(replace(plan, force=True)))
        if plan.files and verb != "Redo":
            self._written[target.root].append(target.worktree)
        self._report(target, verb, written)

    def _report(self, target: Target, verb: str, written: Written) -> None:
        plan = written.plan
        if not plan.files:
            self._dialogs.tell(f"There is nothing to {verb.lower()}.")
        elif not (self._dialogs.extension and target.hunks):
            self._dialogs.tell(f"{_DONE[verb]} {plan.subject}, in {counted(len(plan.files), 'file')}.")
        for session, line in written.to_paste.items():
            self._dialogs.tell(f"{session} has no hooks to hear of this. You can tell it: {line}")
        self._warn_of(plan.left_out)
        self._warn(plan.warnings)

    async def _settle_unsaved(self, target: Target, paths: Sequence[str]) -> list[str]:
        """Asks before a write under unsaved edits. Returns the buffers to save first."""
        root = await self._run(target, lambda project: project.root)
        files = {Path(os.path.normpath(root / path)) for path in paths}
        unsaved = [buffer for buffer in self._buffers() if buffer.file in files and buffer.unsaved]
        if not unsaved:
            return []
        question = (
            f"There are unsaved edits in {listed(buffer.file.name for buffer in unsaved)}.\n"
            "turnd writes to the file on disk, so save them first, or a later save will overwrite its change."
        )
        choices = ["Save and Go On"] * self._dialogs.extension + ["Write Anyway"]
        return [] if await self._ask(question, *choices) == "Write Anyway" else [each.uri for each in unsaved]

    def _warn_of(self, left_out: Sequence[LeftOut]) -> None:
        self._warn([f"Left out {printable(path)}: {reason}." for path, reason in left_out])

    def _warn(self, warnings: Sequence[str]) -> None:
        if warnings:
            self._dialogs.tell(" ".join(warnings[:5]), types.MessageType.Warning)
