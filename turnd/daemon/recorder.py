"""Everything that the daemon holds for one workspace, behind one lock.

All of it can be rebuilt from the store. It is rebuilt after any failure in the middle of a write, so that
memory never runs ahead of what is durable.
"""

import errno
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from turnd.config import MB, Config, load_config
from turnd.daemon.capturer import Capturer
from turnd.daemon.catch_up import catch_up, replay_spool
from turnd.daemon.sessions import LiveSessions
from turnd.daemon.spool import Spool
from turnd.daemon.whereabouts import Whereabouts
from turnd.errors import BadInput, StoreFault, TurndError
from turnd.git.process import GitFailed
from turnd.locations import Locations
from turnd.recording.baseline import Progress
from turnd.recording.observer import Observer, WorkspaceGone, unreachable
from turnd.relatives import relatives_of
from turnd.store.faults import explain
from turnd.store.from_disk import fingerprint_at
from turnd.store.label import continue_numbers
from turnd.store.meta import MetaKey
from turnd.store.space import keep_reserve
from turnd.store.store import Store
from turnd.workspace import Workspace, find_workspace
from turnd.writing.recovery import recover

log = logging.getLogger(__name__)


def _time_of(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


class Recording(NamedTuple):
    store: Store
    capturer: Capturer
    sessions: LiveSessions


class Recorder:
    def __init__(
        self,
        workspace: Workspace,
        locations: Locations,
        environment: Mapping[str, str],
        folder: Path | None = None,
    ) -> None:
        self.folder = folder or locations.store(workspace.root)  # The store's.
        self.whereabouts = Whereabouts(workspace, locations, environment, self.folder)
        self.from_first_checkout = False  # Take the baseline from git's first checkout, not from the disk.
        self.locations = locations
        self.environment = environment
        self.lock = threading.RLock()
        self.auditing = threading.Lock()  # Taken before `lock`.
        self.wake = threading.Event()  # There may be a chore to do.
        self.listeners: dict[str, Callable[[], None]] = {}  # By session key: wrappers to tell of changes.
        self.trouble: TurndError | None = None  # Why the last write failed.
        self.recording: Recording | None = None
        self.last_request = time.monotonic()
        self.config = Config()
        self._config_stamp: tuple[int | None] | None = None
        self._config_time: int | None = None
        self._depth = 0  # How deeply calls of `holding` are nested.
        self.spool = Spool(self.folder)
        self.watched = False  # Known even while the store cannot be opened.

    @property
    def workspace(self) -> Workspace:
        return self.whereabouts.workspace

    @property
    def is_gone(self) -> bool:
        """The last failure need not say so: a folder that is half removed fails in many ways."""
        return isinstance(self.trouble, WorkspaceGone) or not os.path.isdir(self.workspace.root)

    @contextmanager
    def holding(self, progress: Progress | None = None) -> Iterator[Recording]:
        """The lock and an open store, but no transaction: for checks, and for work in several commits.

        Outside `writing`, raise a TurndError only while memory still matches the store.
        """
        with self.lock:
            self._depth += 1
            try:
                recording = self._open(progress)
                if self._depth == 1 and (names := self.spool.waiting()):
                    with self._all_or_nothing(recording.store):
                        replay_spool(self.spool.read(names), recording.sessions, self._is_ours)
                    self.spool.remove(names)
                yield recording
            except sqlite3.DatabaseError as error:
                self.close()
                self.trouble = explain(error)
                raise self.trouble from None
            except (OSError, GitFailed) as error:
                if not os.path.isdir(self.workspace.root):
                    self.trouble = unreachable(self.workspace.root, os.strerror(errno.ENOENT))
                elif isinstance(error, OSError):
                    self.trouble = StoreFault(f"{error.strerror}: {error.filename}", "Run `turnctl doctor`.")
                else:
                    raise
                self.close()
                raise self.trouble from None
            finally:
                self._depth -= 1

    @contextmanager
    def writing(self, progress: Progress | None = None) -> Iterator[Recording]:
        """As `holding`, inside one transaction that is durable on leaving."""
        with self.holding(progress) as recording, self._all_or_nothing(recording.store):
            yield recording

    def reload_config(self) -> None:
        """Raises BadInput if the configuration is broken. Recording then goes on with the last good one."""
        with self.lock:
            stamp = (fingerprint_at(self.locations.config_file),)
            if stamp == self._config_stamp:
                return
            modified = _time_of(self.locations.config_file)
            config = load_config(self.locations, self.workspace.root)
            old, self.config, self._config_stamp, self._config_time = self.config, config, stamp, modified
            if self.recording:
                self._set_spool_policy()
                self.recording.sessions.configure(config)
                if (config.files, config.limits) != (old.files, old.limits):
                    self.close()

    def close(self) -> None:
        """Lets go of the store and the watches. The next use opens them again."""
        with self.lock:
            if self.recording:
                recording, self.recording = self.recording, None
                recording.capturer.observer.close()
                recording.store.close()

    @contextmanager
    def _all_or_nothing(self, store: Store) -> Iterator[None]:
        outermost = not store.db.in_transaction
        try:
            with store.transaction():
                yield
                in_turn = outermost and store.turns.any_open()
            if outermost:
                self.whereabouts.note_turn(in_turn)
        except BaseException as error:
            if outermost:
                self.close()
                self.trouble = error if isinstance(error, TurndError) else self.trouble
            raise

    def _open(self, progress: Progress | None) -> Recording:
        if self.recording and (self._depth > 1 or self.recording.store.db.in_transaction):
            return self.recording
        folder, moved = self.folder, self.whereabouts.follow(self._pids)
        if self.recording and Store.exists(folder):
            if moved:
                self._move(self.recording)
            return self.recording
        self.close()
        try:
            self.reload_config()
        except BadInput:
            if self._config_stamp is None:
                raise
        store, observer = self._load(folder) if Store.exists(folder) else self._begin(folder, progress)
        try:
            self.watched = bool(store.meta(MetaKey.WATCHED))
            capturer = Capturer(store, observer)
        except BaseException:
            observer.close()
            store.close()
            raise
        self.recording = recording = Recording(store, capturer, LiveSessions(store, capturer, self.config))
        capturer.gathers_bursts = lambda: self.watched and not recording.sessions
        capturer.on_changes = self._tell_listeners
        self._set_spool_policy()
        names = self.spool.waiting()
        with self._all_or_nothing(store):
            self._catch_up(recording, names)
        self.spool.remove(names)
        self.trouble = None
        return recording

    def _pids(self) -> list[int]:
        return [m.row.pid for m in (self.recording.sessions if self.recording else ()) if m.row.pid]

    def _move(self, recording: Recording) -> None:
        """Goes on in the folder's new place, with all that is known of who is at work."""
        log.info("a workspace has moved to %r", str(self.workspace.root))
        with self._all_or_nothing(recording.store):
            recording.store.set_meta(MetaKey.ROOT, bytes(self.workspace.root))
            recording.capturer.observer.close()
            recording.capturer.look_through(self._observer(recording.store))

    def _observer(self, store: Store) -> Observer:
        return Observer(self.workspace, store, self.config, self.locations, self.environment, self.wake.set)

    def _load(self, folder: Path) -> tuple[Store, Observer]:
        with ExitStack() as on_failure:
            store = on_failure.enter_context(closing(Store.open_for_writing(folder, self.workspace.root)))
            recover(store, self.workspace.root)
            observer = self._observer(store)
            on_failure.pop_all()
        return store, observer

    def _begin(self, folder: Path, progress: Progress | None) -> tuple[Store, Observer]:
        """A store exists only once its baseline is safe."""
        with ExitStack() as on_failure:
            store = Store.draft(folder, self.workspace.root)
            on_failure.callback(store.discard_draft)
            observer = on_failure.enter_context(closing(self._observer(store)))
            with store.transaction():
                continue_numbers(store)
                relatives = [one.store for one in relatives_of(self.workspace.root, self.locations, folder)]
                observer.save_baseline(
                    progress or (lambda done, total: None),
                    relatives if self.workspace.is_git else None,
                    self.from_first_checkout,
                )
            self.whereabouts.save()
            store.publish()
            on_failure.pop_all()
        keep_reserve(folder)
        log.info("saved the baseline of %r", str(self.workspace.root))
        return store, observer

    def _catch_up(self, recording: Recording, spooled: list[str]) -> None:
        store, capturer, sessions = recording
        store.set_meta(MetaKey.ROOT, bytes(self.workspace.root))
        store.set_meta(MetaKey.GIT_DIR, bytes(self.workspace.git_dir) if self.workspace.git_dir else None)
        store.ledger.line_limit = int(self.config.limits.lines_mb * MB)
        store.set_meta(MetaKey.LINE_LIMIT, store.ledger.line_limit)
        catch_up(capturer, sessions, self.spool.read(spooled), self.listeners.__contains__, self._is_ours)

    def _set_spool_policy(self) -> None:
        self.spool.set_policy(self.config.recording, self.locations.config_file, self._config_time)

    def _is_ours(self, folder: str) -> bool:
        try:
            return find_workspace(Path(folder), self.locations, {}).root == self.workspace.root
        except (BadInput, OSError, ValueError):
            return False

    def _tell_listeners(self) -> None:
        for listener in list(self.listeners.values()):
            listener()
