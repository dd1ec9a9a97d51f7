"""The live sessions, and anything that needs attention."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from turnd.api.backend import Backend
from turnd.api.shapes import Shape
from turnd.api.worktrees import Worktree, Worktrees
from turnd.errors import BadInput, DaemonUnavailable, TurndError
from turnd.model import Session, Skip, Turn
from turnd.store.meta import MetaKey
from turnd.store.reach import Reach, home_of
from turnd.store.store import Store
from turnd.text import byte_size
from turnd.views.live import live_sessions

_RECENT_TURNS = 20
_FILES_COUNTED = 50  # Counting a file means building its weave, which is slow.
_PING_SECONDS = 2


class RunningSession(NamedTuple):
    session: Session
    turn: Turn | None  # The open one.

    @property
    def is_visitor(self) -> bool:
        """Whether the session was started in another workspace."""
        return home_of(self.session) is not None

    def to_json(self) -> Shape:
        session, turn = self
        return {
            "session": session.author,
            "agent": session.agent,
            "name": session.name,
            "state": session.state,
            "turn": turn and turn.number,
            "mode": "manual" if session.manual else "auto",
            "wrapped": session.wrapped,
            "hooks": session.hooked,
            "started": session.started,
            "notice": session.notice,
        }


class PendingCounts(NamedTuple):
    """What waits for review."""

    turns: int
    files: int
    exact: bool  # False if the counts are only lower bounds.


class WorktreeStatus(NamedTuple):
    worktree: Worktree
    sessions: Sequence[RunningSession]  # Those that were started there.

    def to_json(self) -> Shape:
        return self.worktree.to_json() | {"sessions": [session.to_json() for session in self.sessions]}


class ProjectStatus(NamedTuple):
    root: Path | None
    refusal: str | None  # Why the folder cannot be a workspace, if it cannot.
    daemon_pid: int | None
    files: int | None  # None if nothing is recorded.
    watched: bool
    sessions: Sequence[RunningSession]
    latest_turn: Turn | None
    flagged_turns: Sequence[Turn]  # The recent ones that have warnings.
    skipped: Mapping[str, str]  # Why each path is not captured.
    warnings: Sequence[str]
    worktrees: Sequence[WorktreeStatus] = ()  # The repository's other worktrees.
    pending: PendingCounts | None = None  # None if it cannot be told.

    def to_json(self) -> Shape:
        return {
            "daemon": {"pid": self.daemon_pid} if self.daemon_pid else None,
            "sessions": [session.to_json() for session in self.sessions],
            "workspace": self.root and str(self.root),
            "watched": self.watched,
            "latest_turn": self.latest_turn and self.latest_turn.number,
            "flagged_turns": [{"number": t.number, "warnings": t.warnings} for t in self.flagged_turns],
            "skipped": [{"path": path, "reason": reason} for path, reason in self.skipped.items()],
            "warnings": self.warnings,
            "worktrees": [worktree.to_json() for worktree in self.worktrees],
            "pending": self.pending and self.pending._asdict(),
        }


def live(store: Store) -> list[RunningSession]:
    return [RunningSession(session, store.turns.open_in(session.number)) for session in live_sessions(store)]


def other_worktrees(worktrees: Worktrees) -> list[WorktreeStatus]:
    """The other worktrees' status. A session that also works in this worktree is not listed again."""
    found = []
    here = (one for at in worktrees.recorded if at.is_current for one in live(at._backend.store))
    visiting = {home_of(one.session) for one in here}
    for worktree in (one for one in worktrees.recorded if one.is_of_repository and not one.is_current):
        with worktrees.reading(worktree):
            sessions = live(worktree._backend.store) if worktree.present else []
            name = worktree._backend.store_folder.name
            own = [x for x in sessions if not (x.is_visitor or (name, x.session.number) in visiting)]
            found.append(WorktreeStatus(worktree, own))
    return found


def status(backend: Backend) -> ProjectStatus:
    try:
        root = backend.workspace.root
    except BadInput as refusal:  # Without a workspace, we can still report on the daemon.
        pid, trouble = _ping(backend, None)
        return ProjectStatus(
            None, refusal.message, pid, None, False, [], None, [], {}, [trouble] if trouble else []
        )
    backend.await_audit()
    pid, trouble = _ping(backend, root)
    store, worktrees = backend.store_or_empty, Worktrees(backend)
    others = other_worktrees(worktrees)
    return ProjectStatus(
        root=root,
        refusal=None,
        daemon_pid=pid,
        files=store.files.count() if backend.has_history else None,
        watched=bool(store.meta(MetaKey.WATCHED)),
        sessions=live(store),
        latest_turn=store.turns.latest(),
        flagged_turns=[turn for turn in store.turns.select(last=_RECENT_TURNS) if turn.warnings],
        skipped=_skipped(store),
        warnings=[*_warnings(store, pid, trouble), *worktrees.unreadable],
        worktrees=others,
        pending=_pending(backend),
    )


def _pending(backend: Backend) -> PendingCounts | None:
    from turnd.views.pending import count_pending

    try:
        own = PendingCounts(*count_pending(backend.store_or_empty, backend.git, _FILES_COUNTED))
        return _with_work_elsewhere(backend, own) if Reach(backend.store_or_empty).visited() else own
    except TurndError:
        return None


def _with_work_elsewhere(backend: Backend, own: PendingCounts) -> PendingCounts:
    from turnd.api.elsewhere import places_of
    from turnd.api.work import select
    from turnd.views.pending import count_pending

    places = (one.backend for one in places_of(backend, sorted(Reach(backend.store).reaching_out())))
    try:
        is_small = all(count_pending(x.store, x.git, _FILES_COUNTED)[2] for x in places if x.is_present)
    except (TurndError, sqlite3.DatabaseError):
        is_small = False
    if not (own.exact and is_small):
        return own._replace(exact=False)
    work = select(backend, "pending", ())
    turns, files = {turn.number for turn in work.turns}, own.files
    for other in work.elsewhere():
        turns |= {other._abroad.turns[turn.number] for turn in other.turns if other._abroad}
        files += len(other.diff().files)
    return PendingCounts(len(turns), files, True)


def _ping(backend: Backend, root: Path | None) -> tuple[int | None, str | None]:
    """The daemon's process id, and what keeps it from recording here."""
    from turnd.daemon.client import ping

    try:
        reply = ping(backend.locations, backend.environment, _PING_SECONDS)
    except DaemonUnavailable as error:
        return None, f"{error.message}. {error.hint}"
    if reply is None:
        return None, None
    message, hint = reply["workspaces"].get(str(root)) or (None, None)
    return reply["pid"], message and f"Not recording: {message}. {hint or ''}".rstrip()


def _skipped(store: Store) -> dict[str, str]:
    skipped = {
        f"{folder}/": str(Skip.UNREADABLE)
        for folder in json.loads(store.meta(MetaKey.UNREADABLE_FOLDERS, "[]"))
    }
    for path, version in store.files.skipped().items():
        skipped[path] = f"{version.reason}" + (f": {byte_size(version.size)}" if version.size else "")
    return skipped


def _warnings(store: Store, pid: int | None, trouble: str | None) -> list[str]:
    warnings = [trouble, store.meta(MetaKey.RETENTION_WARNING)]
    if missing := store.meta(MetaKey.WATCH_TROUBLE):
        warnings.append(
            f"File events are missing ({missing}), so turnd sweeps instead. See `turnctl doctor`."
        )
    if pid is None and not trouble and store.meta(MetaKey.WATCHED):
        warnings.append("This workspace is watched, but no daemon runs. Run `turnctl watch` to start one.")
    return [warning for warning in warnings if warning]
