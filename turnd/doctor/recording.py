"""Examinations of a workspace, its history and the disk that holds it."""

import json
import os
import shlex
import shutil
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import psutil

from turnd.config import MB
from turnd.doctor.diagnosis import Diagnoses, Diagnosis, Level, surviving
from turnd.doctor.setup import Setup
from turnd.git.capabilities import refusal
from turnd.git.process import Git
from turnd.model import Skip
from turnd.store import health
from turnd.store.clock import DAY
from turnd.store.label import workspace_of
from turnd.store.meta import MetaKey
from turnd.store.operations import Operations
from turnd.store.retention import history_bytes
from turnd.store.salvage import kept_aside
from turnd.store.space import folder_bytes, free_bytes
from turnd.store.store import Store
from turnd.text import byte_size, counted, listed
from turnd.workspace import Workspace

_LOW_DISK_BYTES = 100 * MB
_SKIP_REMEDIES = {
    Skip.TOO_LARGE: "Raise limits.file_mb, or add them to files.exclude.",
    Skip.UNREADABLE: "Make them readable, or add them to files.exclude.",
    Skip.SPECIAL: "Add them to .gitignore or to files.exclude.",
}
_NETWORK_DISKS = frozenset({
    "9p", "afpfs", "afs", "ceph", "cifs", "fuse.glusterfs", "fuse.rclone", "fuse.sshfs", "gpfs", "lustre",
    "nfs", "nfs4", "smb3", "smbfs", "webdav",
})  # fmt: skip


def workspace(setup: Setup) -> Diagnoses:
    if setup.root is None:
        yield Diagnosis(Level.OK, "This folder is not a workspace")
    elif setup.folder is None:
        yield Diagnosis(Level.OK, f"Nothing has been recorded in {setup.root}")
    else:
        with closing(Store.open_for_reading(setup.folder)) as store:
            yield from _history(setup, store)


def repositories(setup: Setup) -> Diagnoses:
    """Where git refuses a repository, recording goes on as in a plain folder, and nothing else says so."""
    if setup.workspace is None or shutil.which("git", path=setup.environment.get("PATH")) is None:
        return
    root = setup.workspace.root
    nested = [Workspace(root / path) for path in setup.store.files.folders() if path] if setup.store else []
    for each in (setup.workspace, *nested):
        if each.is_git and (reason := refusal(Git(each, setup.environment))):
            trust = f"git config --global --add safe.directory {shlex.quote(str(each.root))}"
            yield Diagnosis(
                Level.PROBLEM,
                f"git refuses {each.root}, so its checkouts are not recognised: {reason.splitlines()[0]}",
                f"If you trust it, run `{trust}`, then `turnd stop`."
                if "safe.directory" in reason
                else "Run `git status` there, mend what it reports, then run `turnd stop`.",
            )


def watches(setup: Setup) -> Diagnoses:
    if setup.store is None:
        return
    if trouble := setup.store.meta(MetaKey.WATCH_TROUBLE):
        yield Diagnosis(
            Level.PROBLEM,
            f"File events are missing ({trouble}), so turnd sweeps the tree: complete, but slower",
            "Raise fs.inotify.max_user_watches and max_user_instances with sysctl, then `turnd stop`.",
        )
    elif not setup.store.meta(MetaKey.WATCHED):
        yield Diagnosis(Level.OK, "File events work; the workspace is recorded while an agent runs")
    elif setup.ping:
        yield Diagnosis(Level.OK, "File events work; the workspace is watched all the time")
    else:
        remedy = "Run `turnctl watch` now, and `turnd service install` for the next reboot."
        yield Diagnosis(Level.PROBLEM, "The workspace should be watched, but no daemon runs", remedy)


def files(setup: Setup) -> Diagnoses:
    if setup.store is None:
        return
    yield Diagnosis(Level.OK, f"{counted(setup.store.files.count(), 'file')} in the file set")
    skipped: dict[Skip | None, list[str]] = defaultdict(list)
    for path, version in setup.store.files.skipped().items():
        skipped[version.reason].append(path)
    folders = json.loads(setup.store.meta(MetaKey.UNREADABLE_FOLDERS, "[]"))
    for folder in folders:
        skipped[Skip.UNREADABLE].append(f"{folder}/")
    for reason, paths in skipped.items():
        remedy = _SKIP_REMEDIES.get(reason or Skip.LOST, "They are read again when turnd next records.")
        yield Diagnosis(Level.NOTE, f"Not recorded ({reason}): {listed(sorted(paths))}", remedy)


def disk(setup: Setup) -> Diagnoses:
    data = setup.locations.data
    free = free_bytes(next(folder for folder in (data, *data.parents) if folder.exists()))
    stores = sorted(setup.locations.stores.glob("*"))
    used = f"{counted(len(stores), 'history', 'histories')} in {byte_size(folder_bytes(data))}"
    if free >= _LOW_DISK_BYTES:
        yield Diagnosis(Level.OK, f"{used}; {byte_size(free)} free")
    else:
        remedy = "Free some space, or forget history with `turnctl gc --size-mb N` or `turnctl reset`."
        yield Diagnosis(Level.PROBLEM, f"The disk is nearly full: {byte_size(free)} free; {used}", remedy)
    if (kind := _file_system_of(setup.locations.stores)) in _NETWORK_DISKS:
        yield Diagnosis(
            Level.PROBLEM,
            f"{data} is on a network disk ({kind}), where SQLite's locks cannot be relied on",
            "Set TURND_HOME to a folder on a local disk.",
        )
    for folder in stores:
        yield from surviving(_left_over(folder))


def retention(setup: Setup) -> Diagnoses:
    if setup.store is None:
        return
    limits = setup.config.retention
    past = f"{byte_size(history_bytes(setup.store))} of {byte_size(limits.size_mb * MB)}"
    yield Diagnosis(Level.OK, f"{past} beyond the current files, kept for {limits.days:g} days")
    if warning := setup.store.meta(MetaKey.RETENTION_WARNING):
        yield Diagnosis(Level.NOTE, warning, "`turnctl gc --dry-run` shows what would go next.")
    latest = health.latest_change_time(setup.store)
    if latest and latest > time.time() + DAY:
        ahead = counted(round((latest - time.time()) / DAY), "day")
        yield Diagnosis(
            Level.NOTE,
            f"The history has a change dated {ahead} ahead, so the clock has gone back",
            "Check the date. Order and undo do not depend on it.",
        )


def _history(setup: Setup, store: Store) -> Diagnoses:
    health.check_structure(store)
    turns = counted(health.turn_count(store), "turn")
    yield Diagnosis(Level.OK, f"{setup.root} has {turns}, in {store.folder}")
    if operation := Operations(store).unfinished():
        remedy = "Run `turnctl changes`, which has the daemon finish it or roll it back."
        yield Diagnosis(Level.PROBLEM, f"turnd has not finished {operation.title}", remedy)


def _file_system_of(path: Path) -> str | None:
    place = path.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if place.is_relative_to(mount.mountpoint)]
    # Of several mounts on one folder, the last hides the others.
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else None


def _left_over(folder: Path) -> Diagnoses:
    workspace = workspace_of(folder)
    if workspace and not os.path.lexists(workspace.root):
        yield Diagnosis(
            Level.NOTE,
            f"{workspace.root} is gone, and its history takes {byte_size(folder_bytes(folder))}",
            f"It is removed after the age limit. To remove it now, delete {folder}",
        )
    for aside in kept_aside(folder):
        message = f"A damaged database of {byte_size(folder_bytes(aside))} was kept by `check --repair`"
        yield Diagnosis(
            Level.NOTE, message, f"It is removed after the age limit. To remove it now, delete {aside}"
        )
