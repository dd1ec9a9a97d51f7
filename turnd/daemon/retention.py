"""Work that shrinks one workspace's store, done beside its recording.

It has a connection of its own, so it needs no open recorder, which a full disk would prevent. It takes the
recorder's lock for a few milliseconds at a time. It also has a lock of its own, taken first, so that only one
such job runs at a time.
"""

import errno
import fcntl
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from turnd.config import MB, Retention
from turnd.daemon.recorder import Recorder
from turnd.errors import NoHistory, StoreFault, TurndError
from turnd.git.process import Git
from turnd.model import Skip
from turnd.store import forgetting
from turnd.store.clock import DAY, Clock
from turnd.store.faults import explain
from turnd.store.meta import MetaKey
from turnd.store.operations import Operations
from turnd.store.packs import link_packs, packs_in, trim_packs
from turnd.store.retention import GRACE_DAYS, RetentionPlan, plan_retention
from turnd.store.salvage import DRAFT, kept_aside
from turnd.store.space import Space, Steps, database_bytes, free_bytes, has_slack, keep_reserve, spend_reserve
from turnd.store.store import Store

log = logging.getLogger(__name__)

_SLICE_SECONDS = 0.01
_MOST_ROUNDS = 20
_WRITING_SECONDS = 60  # A younger draft may be one that `turnctl` is about to put in place.
_READER_MILLISECONDS = 20
_SPARE_BYTES = 16 * MB
_PACK_WASTE = 0.25


class Abandoned(Exception):
    """The work is no longer wanted. Every step leaves the store whole, and the next pass goes on."""


@contextmanager
def alone_with(recorder: Recorder) -> Iterator[Path]:
    """Yields the store's folder, while no other maintenance runs.

    SQLite's errors are raised as `StoreFault`s.
    """
    folder = recorder.folder
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if not Store.exists(folder):
                raise NoHistory(f"Nothing has been recorded in {recorder.workspace.root}")
            yield folder
        finally:
            os.close(descriptor)
    except sqlite3.DatabaseError as error:
        raise explain(error) from None
    except OSError as error:
        raise StoreFault(f"{error.strerror}: {error.filename or folder}", "Run `turnctl doctor`.") from None


@contextmanager
def maintaining(recorder: Recorder, wanted: Callable[[], bool] = lambda: True) -> Iterator["RetentionRun"]:
    with alone_with(recorder) as folder:
        spend_reserve(folder)
        try:
            with closing(Store.open_for_writing(folder, recorder.workspace.root)) as store:
                yield RetentionRun(recorder, store, folder, wanted)
        finally:
            keep_reserve(folder)


class RetentionRun:
    def __init__(self, recorder: Recorder, store: Store, folder: Path, wanted: Callable[[], bool]) -> None:
        self.store = store
        self.folder = folder
        self.space = Space(store)
        self._recorder = recorder
        self._wanted = wanted
        self._rehearsing = False
        store.ledger.line_limit = int(recorder.config.limits.lines_mb * MB)
        # A lost step is done again, and the checkpoint that ends the work syncs it all.
        store.db.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = {_READER_MILLISECONDS}")

    @property
    def has_room_to_rehearse(self) -> bool:
        return free_bytes(self.folder) > 2 * database_bytes(self.store) + _SPARE_BYTES

    @contextmanager
    def rehearsal(self) -> Iterator["RetentionRun"]:
        """The same job on a copy of the store, for a dry run.

        Only running a round shows what it frees, and so what the next round removes.
        """
        folder, real = self.folder / DRAFT, self._recorder
        stand_in = Recorder(real.workspace, real.locations, real.environment, folder)
        stand_in.config = real.config
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with closing(Store.open_for_writing(folder, real.workspace.root)) as copy:
                with closing(Store.open_for_reading(self.folder)) as store:
                    store.db.backup(copy.db)
                link_packs(self.folder, folder)
                work = RetentionRun(stand_in, copy, folder, self._wanted)
                work._rehearsing = True
                yield work
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def run(self, steps: Steps) -> None:
        finished = False
        while not finished:
            with self._recorder.lock:
                if not self._wanted():
                    raise Abandoned
                if Operations(self.store).unfinished():
                    raise TurndError("An undo was cut short, and is not settled", "Run `turnctl doctor`.")
                until = time.monotonic() + _SLICE_SECONDS
                finished = not any(time.monotonic() > until for _ in steps)
                self._refresh_sessions()
            time.sleep(0 if finished else _SLICE_SECONDS)

    def forget(self, turns: Sequence[int], changes: Sequence[int]) -> None:
        with self._recorder.lock:
            if recording := self._recorder.recording:
                for number in turns:
                    recording.sessions.move_turn(number, None)
        self.run(forgetting.forget(self.space, turns, changes))

    def tidy(self, patience: float = 0) -> None:
        """`patience` is how many seconds to wait for those who are reading older history."""
        self.run(forgetting.tidy(self.space))
        deadline = time.monotonic() + patience
        while self.space.blocked and time.monotonic() < deadline:
            time.sleep(0.2)
            self.run(forgetting.tidy(self.space))
        self.trim_packs(_PACK_WASTE)

    def trim_packs(self, waste: float = 0, shared_too: bool = False) -> None:
        """Needs no lock, since only a baseline adds to what is packed."""
        if packs_in(self.folder) and not self._rehearsing and not self.space.blocked:
            try:
                trim_packs(self.folder, self.store.blobs.packed(), waste, shared_too)
            except OSError as error:
                # This only saves space, so it can wait until the disk has room.
                if not waste or error.errno != errno.ENOSPC:
                    raise

    def plan(self, limits: Retention, clock: Clock) -> RetentionPlan:
        with closing(Store.open_for_reading(self.folder)) as store:
            store.ledger.line_limit = self.store.ledger.line_limit
            return plan_retention(store, limits, clock, lambda: self._precious(store))

    def clock(self) -> Clock:
        clock = Clock.load(self.folder, time.time())
        clock.observe(time.time())
        return clock

    def apply_limits(self, limits: Retention, clock: Clock, patience: float = 0) -> list[RetentionPlan]:
        """Returns each plan that was carried out, and last the one that found no more to do."""
        self._remove_leftovers(clock.now - limits.days * DAY)
        if self.store.meta(MetaKey.TIDYING_OWED) or has_slack(self.store):
            self.tidy(patience)
        plans = [self.plan(limits, clock)]
        while (plan := plans[-1]) and len(plans) <= _MOST_ROUNDS:
            if plan.loss and not self._rehearsing:
                clock.loss, clock.loss_time = plan.loss, clock.now
                clock.save(self.folder)
                log.warning("%r: %s", str(self._recorder.workspace.root), plan.loss)
            self.forget(plan.turns, plan.changes)
            self.run(self._dropping(plan.versions))
            self.tidy(patience)
            plans.append(self.plan(limits, clock))
        clock.warned_since = (clock.warned_since or clock.now) if plan.overdue else None
        clock.missing_since = None
        clock.save(self.folder)
        with self._recorder.lock:
            self.store.set_meta(MetaKey.RETENTION_WARNING, self.warning(limits, clock, plan))
        return plans

    def warning(self, limits: Retention, clock: Clock, plan: RetentionPlan) -> str | None:
        warnings = [clock.loss if abs(clock.now - clock.loss_time) < GRACE_DAYS * DAY else None, plan.warning]
        held_back = "author NOT NULL AND time < ?"
        if clock.doubted and self.store.ledger.has(held_back, [time.time() - limits.days * DAY]):
            warnings.append(
                f"The date has leapt {(time.time() - clock.now) / DAY:.0f} days since this history was last "
                "looked at. In case the clock is wrong, the age limit waits for a day."
            )
        return " ".join(filter(None, warnings)) or None

    def _dropping(self, versions: Sequence[int]) -> Steps:
        for change_id in versions:
            with self.space.step():
                forgetting.drop_before(self.store, change_id, Skip.DROPPED)
            yield

    def _precious(self, store: Store) -> set[int]:
        from turnd.views.pending import pending_changes

        operations = Operations(store)
        changes = [change for undo in operations.redoable() for change in operations.changes(undo)]
        try:
            changes += pending_changes(store, Git(self._recorder.workspace, self._recorder.environment))
        except TurndError:  # If we cannot tell, any agent work may be pending.
            changes += store.ledger.select("author >= 's' AND author < 't'")
        return {change.id for change in changes}

    def _refresh_sessions(self) -> None:
        """Live sessions would otherwise save again a name that came from a forgotten prompt."""
        for member in self._recorder.recording.sessions if self._recorder.recording else ():
            member.session.row = self.store.sessions.find(member.row.number) or member.row

    def _remove_leftovers(self, before: float) -> None:
        old = [aside for aside in kept_aside(self.folder) if aside.stat().st_mtime < before]
        for folder in (self.folder / DRAFT, *old):
            shutil.rmtree(folder, ignore_errors=True)
        for draft in self.folder.glob(".turnd-*"):
            with suppress(FileNotFoundError):
                if abs(time.time() - draft.stat().st_mtime) > _WRITING_SECONDS:
                    draft.unlink()
