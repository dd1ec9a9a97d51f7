"""When retention runs with nobody asking: for a workspace in use, and for the stores that are not."""

import logging
import math
import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from turnd.config import MB, Retention, load_config
from turnd.daemon.recorder import Recorder, Recording
from turnd.errors import TurndError
from turnd.identity import Identity
from turnd.locations import Locations
from turnd.relatives import is_present
from turnd.store.clock import CLOCK, DAY, Clock
from turnd.store.label import Label, workspace_of
from turnd.store.space import database_bytes, folder_bytes
from turnd.store.store import Store
from turnd.workspace import Workspace

if TYPE_CHECKING:
    from turnd.daemon.registry import Registry

log = logging.getLogger(__name__)

_FIRST_PASS_SECONDS = 2
_PASS_SECONDS = 6 * 3600
_UNFINISHED_SECONDS = 600  # While a warning stands, or space is still to be given back.
_LEAST_SECONDS = 1


def _interval(limits: Retention) -> float:
    return max(_LEAST_SECONDS, min(_PASS_SECONDS, limits.days * DAY / 4))


class RetentionSchedule:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._label: Label | None = None
        self._in_turn: bool | None = None
        self._working = False
        self._due = time.monotonic() + _FIRST_PASS_SECONDS
        # A pass is also due once any of these has moved.
        self._due_at_bytes = math.inf
        self._limits: Retention | None = None
        self._clock_offset = time.time() - time.monotonic()

    def tend(self, recording: Recording) -> float:
        """Starts a pass in a thread if one is due. Returns when to call again, on the monotonic clock."""
        store, now = recording.store, time.monotonic()
        if store.folder and (label := Label.of(store)) != self._label:
            label.save(store.folder)
            self._label = label
            self._in_turn = None
        if (in_turn := bool(store.turns.open())) != self._in_turn:
            self._recorder.whereabouts.save(in_turn=in_turn)
            self._in_turn = in_turn
        if self._working:
            return math.inf
        if not (
            now >= self._due
            or self._limits not in (None, self._recorder.config.retention)
            or abs(time.time() - now - self._clock_offset) > DAY
            or database_bytes(store) >= self._due_at_bytes
        ):
            return self._due
        self._working = True
        threading.Thread(target=self._pass, name="upkeep", daemon=True).start()
        return math.inf

    def _pass(self) -> None:
        from turnd.daemon.retention import Abandoned, maintaining

        recorder = self._recorder
        self._limits = limits = recorder.config.retention
        self._clock_offset = time.time() - time.monotonic()
        wait, self._due_at_bytes = min(_interval(limits), _UNFINISHED_SECONDS), math.inf
        try:
            with maintaining(recorder, lambda: recorder.recording is not None) as work:
                plan = work.apply_limits(limits, work.clock())[-1]
                self._due_at_bytes = _next_size(limits, plan.file_bytes, plan.history_bytes)
                wait = wait if plan.warning or work.space.blocked else _interval(limits)
        except Abandoned:
            wait = _FIRST_PASS_SECONDS
        except TurndError as error:
            log.warning("retention in %r: %s", str(recorder.workspace.root), error.message)
        except Exception:
            log.exception("retention failed in %r", str(recorder.workspace.root))
        self._due, self._working = time.monotonic() + wait, False
        recorder.wake.set()


def _next_size(limits: Retention, size: int, history: int | None) -> float:
    """The database's size at which to look again: as the limit nears, or as it doubles, for the reserve."""
    limit = limits.size_mb * MB
    room = limit - (size if history is None else history)
    return size + min(max(room / 2, limit / 100), max(size, MB))


class Vanished(NamedTuple):
    """The store of a workspace that is not there."""

    root: str
    size: int
    days_left: float  # None are left once it is removed.


def collect_stores(locations: Locations, registry: "Registry") -> None:
    """Removes the stores of long-gone workspaces and applies the limits to unused ones, now and daily."""
    again = threading.Timer(DAY, collect_stores, (locations, registry))
    again.daemon = True
    again.start()
    try:
        collect_vanished(locations, registry)
        for folder in sorted(locations.stores.glob("*")):
            try:
                _limit_unused(folder, locations, registry)
            except TurndError as error:
                log.warning("retention in %r: %s", folder.name, error.message)
    except Exception:
        log.exception("collecting stores failed")


def collect_vanished(locations: Locations, registry: "Registry", dry_run: bool = False) -> list[Vanished]:
    """A folder may be on a disk that is not mounted, so its store stays for the whole age limit."""
    found = []
    for folder in sorted(locations.stores.glob("*")):
        with suppress(TurndError, OSError):
            workspace = workspace_of(folder)
            if workspace is None:
                if not (dry_run or Store.exists(folder)) and time.time() - folder.stat().st_mtime > DAY:
                    shutil.rmtree(folder)  # Its making was cut short.
            elif _is_gone(folder, workspace.root, locations):
                left = _days_left(folder, load_config(locations, workspace.root).retention, dry_run)
                found.append(Vanished(str(workspace.root), folder_bytes(folder), left))
                if not (left or dry_run):
                    _remove(folder, workspace, registry)
    return found


def _is_gone(folder: Path, root: Path, locations: Locations) -> bool:
    if (identity := Identity.load(folder)) and identity.moved_to():
        return False
    try:
        os.stat(root)
    except (FileNotFoundError, NotADirectoryError):
        return True
    return locations.store(root) != folder


def _days_left(folder: Path, limits: Retention, dry_run: bool) -> float:
    clock = Clock.load(folder, time.time())
    if clock.missing_since is None:
        clock.missing_since = max(clock.now, time.time())
    clock.observe(time.time())
    if not dry_run:
        clock.save(folder)
    return max(0.0, limits.days - max(0.0, clock.now - clock.missing_since) / DAY)


def _remove(folder: Path, workspace: Workspace, registry: "Registry") -> None:
    with registry.using(workspace, folder) as recorder, recorder.lock:
        recorder.close()
        recorder.watched = False
        shutil.rmtree(folder)
    log.info("removed the history of %r, which is long gone", str(workspace.root))


def _limit_unused(folder: Path, locations: Locations, registry: "Registry") -> None:
    workspace = workspace_of(folder)
    if workspace is None or not is_present(folder, workspace.root, locations):
        return
    if Identity.load(folder) is None:  # An earlier release made it. From now on it can follow a move.
        with registry.using(workspace, folder) as recorder, recorder.lock:
            recorder.whereabouts.follow(list)
    limits = load_config(locations, workspace.root).retention
    with suppress(OSError):
        looked = abs(time.time() - (folder / CLOCK).stat().st_mtime) < _interval(limits)
        if looked and Clock.load(folder, 0).missing_since is None:
            return
    from turnd.daemon.retention import maintaining

    with registry.using(workspace, folder) as recorder:
        recorder.reload_config()
        with maintaining(recorder) as work:
            work.apply_limits(limits, work.clock())
