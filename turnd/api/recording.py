"""Steering the recording by hand: turns, detection, and watching. A `dry_run` only checks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from turnd.api.backend import Backend
from turnd.errors import TurndError
from turnd.locations import SESSION_VARIABLE
from turnd.workspace import Workspace


class MarkedTurn(NamedTuple):
    turn: int | None  # None where a dry run cannot know it yet.
    session: str | None
    files: int | None = None  # How many files the turn changed, once it has ended.

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


class Watching(NamedTuple):
    root: Path
    watched: bool
    files: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {"workspace": str(self.root), "watched": self.watched, "files": self.files}


class RecordingControl:
    """`session` is a live session's number or name, or `manual`. The default is the caller's own session."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def start(
        self, prompt: str | None = None, session: str | None = None, dry_run: bool = False
    ) -> MarkedTurn:
        if dry_run and not self._backend.has_history:
            return MarkedTurn(1, None)
        return self._mark("start_turn", prompt=prompt, session=session, dry_run=dry_run)

    def end(self, session: str | None = None, dry_run: bool = False) -> MarkedTurn:
        return self._mark("end_turn", session=session, dry_run=dry_run)

    def cancel(self, session: str | None = None, dry_run: bool = False) -> MarkedTurn:
        """Drops the open turn. Its edits stay on disk and in the history, where they belong to no turn."""
        return self._mark("cancel_turn", session=session, dry_run=dry_run)

    def set_manual(self, manual: bool, session: str | None = None, dry_run: bool = False) -> str | None:
        """Switches the detection of turns off or on. Returns the session."""
        return self._mark("set_mode", manual=manual, session=session, dry_run=dry_run).session

    def merge(
        self, first: int, last: int, session: int | None = None, dry_run: bool = False
    ) -> Sequence[int]:
        """Joins neighbouring turns of one session into the first. Returns their numbers."""
        self._backend.require_history()
        reply = self._backend.ask("merge_turns", first=first, last=last, session=session, dry_run=dry_run)
        return list(reply["turns"])

    def watch(self, on: bool = True, dry_run: bool = False) -> Watching:
        """Records the workspace all the time, with no wrapper, or stops that."""
        backend = self._backend
        if not on and backend.folder_is_gone and backend.folder.is_absolute():
            from turnd.store.store import Store

            # Match the deleted folder exactly: a workspace above it is a different one.
            gone = backend.folder.resolve()
            if Store.exists(backend.locations.store(gone)):
                backend.workspace = Workspace(gone)
        if dry_run or not (on or backend.has_history):
            return Watching(backend.workspace.root, on)
        return Watching(backend.workspace.root, on, backend.ask("watch", on=on).get("files"))

    def _mark(self, op: str, **fields: Any) -> MarkedTurn:
        backend = self._backend
        if op != "start_turn" and not backend.has_history:
            raise TurndError(
                "No turn is open, and nothing is recorded here", "Start one with `turnctl start`."
            )
        reply = backend.ask(op, token=backend.environment.get(SESSION_VARIABLE), **fields)
        return MarkedTurn(reply.get("turn"), reply.get("session"), reply.get("files"))
