"""The stores that no workspace is using: removing those of vanished ones, and limiting the rest."""

import logging
import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from turnd.config import Retention, load_config
from turnd.daemon.registry import Registry
from turnd.daemon.retention_schedule import pass_interval
from turnd.errors import TurndError
from turnd.identity import Identity
from turnd.locations import Locations
from turnd.relatives import is_present
from turnd.store.clock import CLOCK, DAY, Clock
from turnd.store.label import workspace_of
from turnd.store.space import folder_bytes
from turnd.store.store import Store
from turnd.workspace import Workspace

log = logging.getLogger(__name__)


class Vanished(NamedTuple):
    """The store of a workspace that is not there."""

    root: str
    size: int
    days_left: float  # 0 once it is removed.


def collect_stores(locations: Locations, registry: Registry) -> None:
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


def collect_vanished(locations: Locations, registry: Registry, dry_run: bool = False) -> list[Vanished]:
    """A folder may be on a disk that is not mounted, so its store stays for the whole age limit."""
    found = []
    for folder in sorted(locations.stores.glob("*")):
        with suppress(TurndError, OSError):
            workspace = workspace_of(folder)
            if workspace is None:
                if not (dry_run or Store.exists(folder)) and time.time() - folder.stat().st_mtime > DAY:
                    shutil.rmtree(folder)  # Its creation was cut short.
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


def _remove(folder: Path, workspace: Workspace, registry: Registry) -> None:
    with registry.using(workspace, folder) as recorder, recorder.lock:
        recorder.close()
        recorder.watched = False
        shutil.rmtree(folder)
    log.info("removed the history of %r, which is long gone", str(workspace.root))


def _limit_unused(folder: Path, locations: Locations, registry: Registry) -> None:
    workspace = workspace_of(folder)
    if workspace is None or not is_present(folder, workspace.root, locations):
        return
    if Identity.load(folder) is None:  # An earlier release made it. From now on it can follow a move.
        with registry.using(workspace, folder) as recorder, recorder.lock:
            recorder.whereabouts.follow(list)
    limits = load_config(locations, workspace.root).retention
    with suppress(OSError):
        looked = abs(time.time() - (folder / CLOCK).stat().st_mtime) < pass_interval(limits)
        if looked and Clock.load(folder, 0).missing_since is None:
            return
    from turnd.daemon.retention import maintaining

    with registry.using(workspace, folder) as recorder:
        recorder.reload_config()
        with maintaining(recorder) as work:
            work.apply_limits(limits, work.clock())
