"""What each session did, and all that happened to one file."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.shapes import Shape, change_shape, detailed_file_shape
from turnd.api.transcripts import all_transcribed, claude_folder, transcript_of
from turnd.api.work import Work, work_of
from turnd.audit.report import Route, Tally, latest_session, route_of, summarise_sessions
from turnd.errors import TurndError
from turnd.model import Change, Session
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.views.dates import parse_range


class SessionEntry(NamedTuple):
    root: Path
    record: Session
    turns: int
    last_active: float
    total: Tally
    routes: Mapping[Route, int]  # How many of the session's changes came by each route.

    @property
    def session(self) -> str:
        return self.record.author

    @property
    def agent(self) -> str:
        return self.record.agent

    def to_json(self) -> Shape:
        record, total = self.record, self.total
        return {
            "workspace": str(self.root),
            "session": record.author,
            "agent": record.agent,
            "agent_id": record.agent_key,
            "name": record.name,
            "started": record.started,
            "ended": record.ended,
            "turns": self.turns,
            "files": len(total.paths),
            "changes": total.changes,
            "added": total.added,
            "removed": total.removed,
            "routes": self.routes,
        }


class FileChange(NamedTuple):
    """One change in a file's history."""

    change: Change
    work: Work

    def to_json(self) -> Shape:
        turns = self.work.turns
        details = next(
            (detailed_file_shape(file, numbers) for numbers, file in self.work.diff().numbered()), {}
        )
        return {
            **{key: value for key, value in details.items() if key not in ("changes", "built_on")},
            **change_shape(self.change),
            "prompt": turns[0].prompt if turns else None,
            "route": route_of(self.change),
            "approval": self.change.credit.approval,
        }


class Auditing:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def transcript_folder(self) -> Path:
        return claude_folder(self._backend)

    def unseen(self) -> list[str]:
        """Sentences that say what transcripts cannot show, if the project was read from transcripts."""
        history = transcript_of(self._backend)
        return list(history.unseen([])) if history else []

    @in_snapshot
    def latest_session(self) -> str:
        """The session that most recently began a turn."""
        return latest_session(self._backend.store_or_empty)

    @in_snapshot
    def sessions(self, since: str | None = None, until: str | None = None) -> list[SessionEntry]:
        period = parse_range(since, until, time.time())
        return _entries(self._backend.workspace.root, self._backend.store_or_empty, period)

    def sessions_everywhere(
        self, since: str | None = None, until: str | None = None, transcripts: bool = False
    ) -> tuple[list[SessionEntry], list[str]]:
        """The sessions of every workspace, oldest first; and a sentence for each history left out."""
        period = parse_range(since, until, time.time())
        entries: list[SessionEntry] = []
        left_out = []
        if transcripts:
            for backend in all_transcribed(self._backend):
                with closing(backend):
                    entries += _entries(backend.workspace.root, backend.store, period)
        else:
            for folder in filter(Store.exists, sorted(self._backend.locations.stores.glob("*"))):
                try:
                    with closing(Store.open_for_reading(folder)) as store:
                        entries += _entries(store.root, store, period)
                except (TurndError, sqlite3.DatabaseError) as error:
                    left_out.append(f"leaving out the history in {folder}: {error}")
        return sorted(entries, key=lambda entry: entry.record.started), left_out

    @in_snapshot
    def file_history(self, path: str) -> list[FileChange]:
        changes = _changes(self._backend.store, path)
        if transcript_of(self._backend):
            # In a transcript, a change with no author only shows lines that were already there.
            changes = [change for change in changes if change.credit.author]
        return [FileChange(c, work_of(self._backend, [c], f"change c{c.id}")) for c in changes]


def _entries(root: Path, store: Store, period: tuple[float, float]) -> list[SessionEntry]:
    return [
        SessionEntry(root, each.session, each.turns, each.last_active, each.total, each.routes)
        for each in summarise_sessions(store, *period)
    ]


def _changes(store: Store, path: str) -> Sequence[Change]:
    if latest := store.ledger.latest_of(path):
        lineage = store.cached(Lineage)
        return [change for change in lineage.changes(lineage.file_of(latest)) if not change.crosses_file_set]
    if store.files.version(path).exists:
        return []
    if store.files.tree([path]):
        raise TurndError(f"{path or '.'} is a folder", "Name one file in it.")
    raise TurndError(
        f"Nothing is recorded of {path}", "Check the name. `turnctl report` lists changed files."
    )
