"""One workspace and its history. Each method hands over to the module of its job, imported on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from turnd.api.backend import Backend, Progress, in_snapshot
from turnd.errors import BadInput

if TYPE_CHECKING:
    import threading

    from turnd.api.assigning import Assignment
    from turnd.api.audit import Auditing, FileChange, SessionEntry
    from turnd.api.authors import AuthorDirectory
    from turnd.api.bisecting import Bisection, Export
    from turnd.api.blame import LineOrigin
    from turnd.api.changes import AuthorChanges
    from turnd.api.comments import Comments
    from turnd.api.editing import Editing
    from turnd.api.events import ProjectEvent
    from turnd.api.git_index import GitIndex
    from turnd.api.log import TurnEntry, TurnLog
    from turnd.api.notes import Notes
    from turnd.api.recording import RecordingControl
    from turnd.api.reviewing import Kept, Reviewing
    from turnd.api.setup import Installation
    from turnd.api.staging import CommitPlan, IndexPlan
    from turnd.api.status import ProjectStatus, RunningSession
    from turnd.api.storage import ForgetPlan, PurgePlan, Storage
    from turnd.api.story import Story
    from turnd.api.undoing import TreePlan
    from turnd.api.why import LineStory
    from turnd.api.work import Work
    from turnd.api.worktrees import Worktree, Worktrees
    from turnd.git.process import Git
    from turnd.model import Turn

_Result = TypeVar("_Result")
_Applied = TypeVar("_Applied", covariant=True)
AnyPath = str | os.PathLike[str]  # Relative to the workspace's root, or absolute.


class Applicable(Protocol[_Applied]):
    """What every `plan_…` method returns."""

    def _apply(self) -> _Applied: ...


class Project:
    """A workspace and its history. Use it from one thread at a time.

    Each call sees the history as it is at that moment. Only `sync`, the `plan_…` methods and the methods that
    write need the daemon.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @classmethod
    def open(cls, path: AnyPath, environment: Mapping[str, str]) -> Self:
        folder = Path(path).absolute()
        if not folder.is_dir():
            raise BadInput(f"There is no folder {folder}", "Open a project's folder, or one inside it.")
        return cls.at(folder, environment)

    @classmethod
    def at(cls, folder: Path, environment: Mapping[str, str], progress: Progress | None = None) -> Self:
        """As `open`, but the absolute `folder` is not looked at until something needs a workspace."""
        return cls(Backend(folder, environment, progress))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._backend.close()

    # The workspace's location, and keeping up to date.

    @property
    def root(self) -> Path:
        return self._backend.workspace.root

    @property
    def git(self) -> Git:
        """Runs git in this workspace, whatever repository the environment points at."""
        return self._backend.git

    @property
    def has_history(self) -> bool:
        return self._backend.has_history

    @in_snapshot
    def begin_history(self) -> None:
        """Saves the first snapshot, unless there is a history already."""
        if not self.has_history:
            self._backend.ask("sync")

    def require_history(self) -> None:
        self._backend.require_history()

    def path(self, typed: AnyPath) -> str:
        """Turns a path relative to the opened folder into one relative to the root, which is the empty
        path."""
        return self._backend.path(typed, self._backend.folder.resolve())

    def in_place(self, place: Worktree | Work | TurnEntry) -> Project:
        """The project of another worktree, or of the place in which some work was done."""
        return self if place._backend is self._backend else Project(place._backend)

    def again(self) -> Project:
        """A second `Project` of the same workspace, for use in another thread."""
        return Project(self._backend.again())

    def snapshot(self) -> AbstractContextManager[None]:
        """All calls in the block see one state of the history. Only a sync or a write moves that state on."""
        return self._backend.snapshot()

    @in_snapshot
    def sync(self, sweep: bool = False) -> None:
        """Records what is on disk now, starting the daemon if need be.

        `sweep` checks every file instead of trusting file events.
        """
        self._backend.sync(sweep)

    @in_snapshot
    def synced(self, think: Callable[[], _Result]) -> _Result:
        """Like `sync(sweep=True)` and then `think()`, but runs both at once.

        `think` is called again if the sync recorded a change, so it must only read.
        """
        return self._backend.synced(think)

    @in_snapshot
    def revision(self) -> Hashable:
        """A cheap value that changes whenever the history, git's index, HEAD or the comments change."""
        from turnd.api.events import revision

        return revision(self._backend)

    def events(
        self, timeout: float | None = None, stop: threading.Event | None = None
    ) -> Iterator[ProjectEvent]:
        """What happens from now on. It ends after `timeout` seconds without an event, or at `stop`."""
        from turnd.api.events import follow

        return follow(self._backend, timeout, stop)

    # Reading.

    @in_snapshot
    def status(self) -> ProjectStatus:
        from turnd.api.status import status

        return status(self._backend)

    @in_snapshot
    def live_sessions(self) -> list[RunningSession]:
        from turnd.api.status import live

        return live(self._backend.store_or_empty)

    @in_snapshot
    def turn(self, number: int | None = None) -> Turn | None:
        """One turn's record, by default the latest's. None if there is no such turn."""
        turns = self._backend.store_or_empty.turns
        return turns.latest() if number is None else turns.find(number)

    def turns(
        self,
        last: int | None = None,
        *,
        session: str | None = None,
        agent: str | None = None,
        grep: str | None = None,
        search: str | None = None,
        edited: str | None = None,
        since: str | None = None,
        until: str | None = None,
        paths: Iterable[AnyPath] = (),
    ) -> list[TurnEntry]:
        """The turns that pass every filter of `turnctl log`, or the `last` of them, oldest first.

        `edited` is the text of `turnctl log -S`.
        """
        return self.timeline.turns(
            last, session, agent, grep, since, until, self._paths(paths), search, edited
        )

    @in_snapshot
    def sessions(self, since: str | None = None, until: str | None = None) -> list[SessionEntry]:
        return self.audit.sessions(since, until)

    @in_snapshot
    def blame(
        self,
        path: AnyPath,
        through_layout: bool = False,
        with_notes: bool = False,
        across_worktrees: bool = False,
    ) -> list[LineOrigin]:
        """Who wrote each line, as last recorded. `through_layout` sees through reformatting.

        `with_notes` asks git's notes about the lines that were not written here, and needs no history.
        `across_worktrees` follows the lines that git has brought from another worktree.
        """
        from turnd.api.blame import blame

        return blame(self._backend, self._backend.path(path), through_layout, with_notes, across_worktrees)

    @in_snapshot
    def why(self, path: AnyPath, first: int, last: int | None = None) -> list[LineStory]:
        """The story of one line, or of the lines from `first` to `last`."""
        from turnd.api.why import why

        return why(self._backend, self._backend.path(path), first, first if last is None else last)

    @in_snapshot
    def changes(self, paths: Iterable[AnyPath] = ()) -> list[AuthorChanges]:
        """The uncommitted work, by author."""
        from turnd.api.changes import changes

        return changes(self._backend, self._paths(paths))

    @in_snapshot
    def file_history(self, path: AnyPath) -> list[FileChange]:
        """Every change to one file, oldest first, through renames."""
        return self.audit.file_history(self._backend.path(path))

    @in_snapshot
    def select(self, selector: str | int = "@", paths: Iterable[AnyPath] = ()) -> Work:
        """The work that a SEL names, at or below `paths`, as it is recorded now."""
        from turnd.api.work import select

        return select(self._backend, str(selector), self._paths(paths))

    @in_snapshot
    def transcripts(self) -> Project:
        """This project as Claude Code's own transcripts show it, for reading only."""
        from turnd.api.transcripts import transcribed

        return Project(transcribed(self._backend))

    @in_snapshot
    def compare(self, old: str, new: str, paths: Iterable[AnyPath] = ()) -> Work:
        """The difference between two whole trees.

        Each is a worktree, `.`, or a turn such as `3` or `try-b/3`.
        """
        from turnd.api.comparing import compare

        return compare(self._backend, old, new, self._paths(paths))

    # Planning. No plan has an effect until it is applied.

    @in_snapshot
    def plan_undo(
        self, work: Work, *, with_dependents: bool = False, skip_conflicts: bool = False, force: bool = False
    ) -> TreePlan:
        """Raises `Conflict` if later work is in the way. `force` writes files that an open turn changed."""
        from turnd.api.joint_plans import undo_plan
        from turnd.api.undoing import conflict_policy

        return undo_plan(work, conflict_policy(with_dependents, skip_conflicts), force)

    @in_snapshot
    def plan_redo(
        self, *, with_dependents: bool = False, skip_conflicts: bool = False, force: bool = False
    ) -> TreePlan:
        """Takes back the latest undo, restore or discard."""
        from turnd.api.joint_plans import redo_plan
        from turnd.api.undoing import conflict_policy

        return redo_plan(self._backend, conflict_policy(with_dependents, skip_conflicts), force)

    @in_snapshot
    def plan_restore(
        self, turn: int, paths: Iterable[AnyPath] = (), *, after: bool = False, force: bool = False
    ) -> TreePlan:
        """Returns whole files to how they were before a turn, or after it."""
        from turnd.api.undoing import restore_plan

        return restore_plan(self._backend, turn, after, self._paths(paths), force)

    @in_snapshot
    def plan_discard(self, paths: Iterable[AnyPath] = (), *, force: bool = False) -> TreePlan:
        """Returns whole files to what git's index has."""
        from turnd.api.undoing import discard_plan

        return discard_plan(self._backend, self._paths(paths), force)

    @in_snapshot
    def plan_stage(
        self,
        work: Work,
        *,
        with_dependencies: bool = False,
        leave_out_gone: bool = False,
        current: bool = False,
    ) -> IndexPlan:
        """Raises `Conflict` if the work builds on other work that the index lacks.

        A turn is staged as it was recorded. `leave_out_gone` drops the lines that the user has since removed.
        `current` takes the work as it stands now, with the later fixes and layout of its lines.
        """
        from turnd.api.staging import stage_plan

        return self._backend.synced(
            lambda: stage_plan(work._backend, work, with_dependencies, leave_out_gone, current)
        )

    @in_snapshot
    def plan_commit(
        self,
        work: Work,
        message: str | None = None,
        *,
        with_dependencies: bool = False,
        leave_out_gone: bool = False,
        current: bool = False,
    ) -> CommitPlan:
        """A commit of this work alone. The message defaults to its prompts."""
        from turnd.api.staging import commit_plan

        return self._backend.synced(
            lambda: commit_plan(work._backend, work, message, with_dependencies, leave_out_gone, current)
        )

    @in_snapshot
    def plan_forget(self, work: Work) -> ForgetPlan:
        from turnd.api.storage import forget_plan

        return forget_plan(work._backend, work)

    @in_snapshot
    def plan_purge(self, path: AnyPath) -> PurgePlan:
        """Wipes every past version of a file, or of all files in a folder."""
        from turnd.api.storage import purge_plan

        return purge_plan(self._backend, self._backend.path(path))

    @in_snapshot
    def plan_assign(self, work: Work, to: str) -> Assignment:
        """Gives the work to another author: `s2`, `s2.1`, `outside`, `git`, or a turn's number."""
        from turnd.api.assigning import assign_plan

        return assign_plan(work._backend, work, to)

    @in_snapshot
    def plan_export(self, turn: int, folder: AnyPath, *, before: bool = False) -> Export:
        """Writes the whole tree as it was after a turn, or before it, into a new or empty folder."""
        from turnd.api.bisecting import export_plan

        return export_plan(self._backend, turn, self._backend.folder / folder, before)

    # Writing.

    @in_snapshot
    def apply(self, plan: Applicable[_Result]) -> _Result:
        """Carries out the whole plan, or raises and does none of it. An outdated plan raises `StalePlan`."""
        return plan._apply()

    @in_snapshot
    def keep(self, work: Work, *, kept: bool = True, dry_run: bool = False) -> Kept:
        """Marks work as reviewed, or with `kept=False` as pending again. No file is touched."""
        from turnd.api.reviewing import keep

        return keep(work._backend, work, kept, dry_run)

    def assign(self, work: Work, to: str) -> Assignment:
        return self.apply(self.plan_assign(work, to))

    @in_snapshot
    def bisection(
        self,
        command: Sequence[str],
        good: int | None = None,
        bad: int | None = None,
        pinned: Iterable[AnyPath] = (),
    ) -> Bisection:
        """A search for the first turn after which `command` fails. `pinned` paths stay as they are now."""
        from turnd.api.bisecting import Bisection

        return Bisection(self._backend, command, good, bad, self._paths(pinned))

    # The rest, by subject.

    @property
    def authors(self) -> AuthorDirectory:
        from turnd.api.authors import AuthorDirectory

        return AuthorDirectory(self._backend)

    @property
    def worktrees(self) -> Worktrees:
        from turnd.api.worktrees import Worktrees

        return Worktrees(self._backend)

    @property
    def timeline(self) -> TurnLog:
        from turnd.api.log import TurnLog

        return TurnLog(self._backend)

    @property
    def audit(self) -> Auditing:
        from turnd.api.audit import Auditing

        return Auditing(self._backend)

    @property
    def story(self) -> Story:
        from turnd.api.story import Story

        return Story(self._backend)

    @property
    def notes(self) -> Notes:
        from turnd.api.notes import Notes

        return Notes(self._backend)

    @property
    def review(self) -> Reviewing:
        from turnd.api.reviewing import Reviewing

        return Reviewing(self._backend)

    @cached_property
    def editing(self) -> Editing:
        from turnd.api.editing import Editing

        return Editing(self._backend)

    @property
    def index(self) -> GitIndex:
        from turnd.api.git_index import GitIndex

        return GitIndex(self._backend)

    @property
    def comments(self) -> Comments:
        from turnd.api.comments import Comments

        return Comments(self._backend)

    @property
    def recording(self) -> RecordingControl:
        from turnd.api.recording import RecordingControl

        return RecordingControl(self._backend)

    @property
    def storage(self) -> Storage:
        from turnd.api.storage import Storage

        return Storage(self._backend)

    @property
    def installation(self) -> Installation:
        from turnd.api.setup import Installation

        return Installation(self._backend)

    def _paths(self, paths: Iterable[AnyPath]) -> tuple[str, ...]:
        return tuple(map(self._backend.path, [paths] if isinstance(paths, str | os.PathLike) else paths))
