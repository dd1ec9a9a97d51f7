"""The workspaces that the daemon has open. One that nobody uses or watches is let go."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from turnd.daemon.follower import Follower
from turnd.daemon.recorder import Recorder
from turnd.daemon.scheduler import Scheduler
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.store.label import workspace_in
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass
class _OpenWorkspace:
    recorder: Recorder
    scheduler: Scheduler
    follower: Follower
    users: int = 0


class Registry:
    def __init__(
        self, locations: Locations, environment: Mapping[str, str], on_empty: Callable[[], None]
    ) -> None:
        self._locations = locations
        self._environment = environment
        self._on_empty = on_empty
        self._lock = threading.Lock()
        self._entries: dict[Path, _OpenWorkspace] = {}  # By the folder of each store.

    def recorders(self) -> list[Recorder]:
        with self._lock:
            return [entry.recorder for entry in self._entries.values()]

    def follow(self, recorder: Recorder) -> None:
        """Brings up to date the other workspaces in which its agents work. No recorder may be locked."""
        if entry := self._entries.get(recorder.folder):
            entry.follower.follow()

    @contextmanager
    def using(self, workspace: Workspace, folder: Path | None = None) -> Iterator[Recorder]:
        """The workspace's recorder, which stays open during the block. `folder` names its store directly."""
        with self._keeping(workspace, folder or self._store_of(workspace.root)) as recorder:
            yield recorder
            self.follow(recorder)

    @contextmanager
    def _keeping(self, workspace: Workspace, folder: Path) -> Iterator[Recorder]:
        with self._lock:
            entry = self._entries.get(folder)
            if entry is None:
                recorder = Recorder(workspace, self._locations, self._environment, folder)
                follower = Follower(recorder, self._keeping)
                scheduler = Scheduler(recorder, lambda: self._release(folder), follower.follow)
                entry = _OpenWorkspace(recorder, scheduler, follower)
                self._entries[folder] = entry
                entry.scheduler.start()
            entry.recorder.whereabouts.asked_at(workspace.root)
            entry.users += 1
        try:
            entry.recorder.last_request = time.monotonic()
            yield entry.recorder
        finally:
            entry.recorder.last_request = time.monotonic()
            with self._lock:
                entry.users -= 1
            entry.recorder.wake.set()

    def resume_watching(self) -> None:
        for folder in self._locations.stores.glob("*"):
            try:
                with closing(Store.open_for_reading(folder)) as store:
                    if store.meta(MetaKey.WATCHED):
                        with self.using(workspace_in(store), folder) as recorder:
                            recorder.watched = True
            except (TurndError, sqlite3.DatabaseError, OSError) as error:
                log.warning("cannot read the store %r: %s", folder.name, error)

    def close(self) -> None:
        with self._lock:
            entries, self._entries = list(self._entries.values()), {}
        for entry in entries:
            entry.scheduler.stop()
            entry.recorder.lock.acquire()  # Never released: nothing may reopen the store while we exit.
            entry.recorder.close()

    def _store_of(self, root: Path) -> Path:
        there = (recorder.folder for recorder in self.recorders() if recorder.whereabouts.is_at(root))
        return next(there, None) or self._locations.store(root)

    def _release(self, folder: Path) -> bool:
        with self._lock:
            entry = self._entries.get(folder)
            if entry and entry.users:
                return False
            if entry:
                entry.recorder.close()
                del self._entries[folder]
        self._on_empty()
        return True
