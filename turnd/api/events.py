"""Noticing that the history has changed. It looks at the store, so it needs no daemon and starts none."""

import threading
import time
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from turnd.api.backend import Backend
from turnd.api.comments import COMMENTS_FILE
from turnd.api.shapes import Shape
from turnd.git_dirs import git_dir_of
from turnd.model import Outcome
from turnd.store.reading import changes_between, data_version, turns_from
from turnd.views.live import live_sessions

_GIT_FILES = ("index", "HEAD", "logs/HEAD", "reftable/tables.list")
_POLL_SECONDS = 0.1


class ProjectEvent(NamedTuple):
    """`updated` follows every batch of events.

    It also comes alone, for a change that has no kind of its own: a keep, a commit, a session's new state.
    """

    kind: Literal["turn_started", "file_changed", "turn_ended", "updated"]
    turn: int | None = None
    path: str | None = None

    def to_json(self) -> Shape:
        return self._asdict()


def revision(backend: Backend) -> Hashable:
    store = backend.store_or_empty
    comments = _stamp(backend.store_folder / COMMENTS_FILE)
    return backend.database_inode(), data_version(store), git_stamp(backend), comments, *live_sessions(store)


def git_stamp(backend: Backend) -> Hashable:
    """A value that changes whenever git's index or the last commit does."""
    git_dir = backend.workspace.git_dir or git_dir_of(backend.workspace.root)
    return tuple(_stamp(git_dir / name) for name in _GIT_FILES) if git_dir else ()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns


def follow(backend: Backend, timeout: float | None, stop: threading.Event | None) -> Iterator[ProjectEvent]:
    """Returns a generator and is not one, so that events count from the call and not from the first
    `next`."""
    with backend.snapshot():
        return _EventReader(backend).events(timeout, stop or threading.Event())


class _EventReader:
    def __init__(self, backend: Backend) -> None:
        store = backend.store_or_empty
        self._backend = backend
        self._revision = revision(backend)
        self._position = store.ledger.position()
        self._latest = latest.number if (latest := store.turns.latest()) else 0
        self._open = {turn.number for turn in store.turns.open()}

    def events(self, timeout: float | None, stop: threading.Event) -> Iterator[ProjectEvent]:
        quiet_since = time.monotonic()
        while not stop.is_set():
            with self._backend.snapshot():
                found = self._news()
            if found:
                yield from found
                quiet_since = time.monotonic()
            elif timeout is not None and time.monotonic() - quiet_since >= timeout:
                return
            else:
                stop.wait(_POLL_SECONDS)

    def _news(self) -> list[ProjectEvent]:
        before, self._revision = self._revision, revision(self._backend)
        if before == self._revision:
            return []
        store = self._backend.store_or_empty
        started = [turn.number for turn in turns_from(store, self._latest + 1)]
        turns = {number: store.turns.find(number) for number in sorted({*self._open, *started})}
        self._latest = max([self._latest, *started])
        self._open = {number for number, turn in turns.items() if turn and turn.outcome is Outcome.OPEN}
        position, self._position = self._position, store.ledger.position()
        changes = [c for c in changes_between(store, position, self._position) if not c.crosses_file_set]
        return [
            *(ProjectEvent("turn_started", number) for number in started),
            *(ProjectEvent("file_changed", change.credit.turn, change.path) for change in changes),
            *(ProjectEvent("turn_ended", number) for number in turns if number not in self._open),
            ProjectEvent("updated"),
        ]
