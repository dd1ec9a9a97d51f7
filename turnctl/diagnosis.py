"""What `turnctl doctor` looks at. Each examination stands alone, so one broken part hides no other."""

import json
import os
import shlex
import shutil
import sqlite3
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from turnctl.invocation import Invocation
from turnd import __version__
from turnd.agents.hooks.install import HookState, hook_statuses
from turnd.agents.profile import load_profile, profile_names
from turnd.config import MB, Config, load_config
from turnd.daemon.client import Message, connect_if_running
from turnd.errors import BadInput, TurndError
from turnd.locations import DATABASE
from turnd.model import Skip
from turnd.service.managers import service_status
from turnd.store.check import fault_of
from turnd.store.clock import DAY
from turnd.store.label import workspace_of
from turnd.store.meta import MetaKey
from turnd.store.operations import Operations
from turnd.store.retention import history_bytes
from turnd.store.salvage import kept_aside
from turnd.store.space import folder_bytes, free_bytes
from turnd.store.store import Store
from turnd.text import byte_size, counted, listed

_PING_SECONDS = 5
_LOW_DISK_BYTES = 100 * MB
_SKIP_REMEDIES = {
    Skip.TOO_LARGE: "Raise limits.file_mb, or add them to files.exclude.",
    Skip.UNREADABLE: "Make them readable, or add them to files.exclude.",
    Skip.SPECIAL: "Add them to .gitignore or to files.exclude.",
}


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # Worth knowing, though everything works.
    PROBLEM = "problem"


class Finding(NamedTuple):
    level: Level
    message: str
    remedy: str | None = None


Findings = Iterator[Finding]


def diagnose(invocation: Invocation) -> Iterator[tuple[str, Finding]]:
    """Each finding, with its topic. Nothing is written, and no daemon is started."""
    doctor = _Doctor(invocation)
    examinations: dict[str, Callable[[], Findings]] = {
        "daemon": doctor.daemon,
        "service": doctor.service,
        "configuration": doctor.configuration,
        "profiles": doctor.profiles,
        "hooks": doctor.hooks,
        "permissions": doctor.permissions,
        "workspace": doctor.workspace,
        "watches": doctor.watches,
        "files": doctor.files,
        "disk": doctor.disk,
        "retention": doctor.retention,
    }
    seen = set()
    for topic, examine in examinations.items():
        for finding in _surviving(examine()):
            if finding not in seen:
                seen.add(finding)
                yield topic, finding


def _surviving(findings: Findings) -> Findings:
    try:
        try:
            yield from findings
        except sqlite3.DatabaseError as error:
            raise fault_of(error) from None
    except TurndError as error:
        yield Finding(Level.PROBLEM, error.message, error.hint or "Run `turnd stop`, then try again.")
    except OSError as error:
        yield Finding(Level.PROBLEM, f"{error.strerror}: {error.filename}", "Check that path and its owner.")


class _Doctor:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._locations = invocation.locations

    def daemon(self) -> Findings:
        if self._ping is None:
            yield Finding(Level.OK, "Not running; any command that needs it starts it")
            return
        ping, workspaces = self._ping, self._ping["workspaces"]
        yield Finding(Level.OK, f"Process {ping['pid']}, with {counted(len(workspaces), 'workspace')} open")
        if ping["version"] != __version__:
            message = f"It is turnd {ping['version']}, and this is {__version__}"
            yield Finding(Level.PROBLEM, message, "Run `turnd stop`; the next command starts this one.")
        for root, trouble in workspaces.items():
            if trouble:
                message, hint = trouble
                if not hint or "turnctl doctor" in hint:
                    hint = f"See the other findings, and {self._locations.log}"
                if not os.path.isdir(root):
                    hint += f" If it is gone for good, run `turnctl watch --off -C {shlex.quote(root)}`."
                yield Finding(Level.PROBLEM, f"It cannot record {root}: {message}", hint)

    def service(self) -> Findings:
        status = service_status(self._locations, self._invocation.environment)
        if status.problem:
            yield Finding(Level.PROBLEM, status.problem, status.remedy)
        elif status.installed and status.manager:
            yield Finding(Level.OK, f"{status.manager} runs the daemon")
        elif status.manager:
            yield Finding(Level.OK, "Not installed; only `turnctl watch` needs it, to go on after a reboot")
        else:
            yield Finding(Level.OK, "There is no service manager here; the daemon starts on demand")

    def configuration(self) -> Findings:
        path = self._locations.config_file
        load_config(self._locations, self._root)
        yield Finding(Level.OK, str(path) if path.exists() else f"The defaults; there is no {path}")

    def profiles(self) -> Findings:
        sound = []
        for name in profile_names(self._locations):
            try:
                load_profile(name, self._locations)
                sound.append(name)
            except TurndError as error:
                yield Finding(Level.PROBLEM, error.message, error.hint)
        yield Finding(Level.OK, ", ".join(sound) or "None can be used")
        for session in self._store.sessions.select("notice NOT NULL")[-3:] if self._store else ():
            remedy = "Record the run with `turnd run --record FILE`, and see `turnd replay --explain FILE`."
            yield Finding(Level.NOTE, f"{session.author} ({session.agent}): {session.notice}", remedy)

    def hooks(self) -> Findings:
        statuses = hook_statuses(self._locations, self._invocation.environment)
        lasting = ", ".join(each.agent for each in statuses if each.state is HookState.INSTALLED)
        yield Finding(Level.OK, f"Lasting hooks: {lasting or 'none'}")
        for each in statuses:
            if each.problem:
                yield Finding(Level.PROBLEM, f"{each.agent}: {each.problem}", each.remedy)

    def permissions(self) -> Findings:
        locations, folder = self._locations, self._folder
        paths = [locations.data, locations.run, locations.socket, locations.log, locations.stores]
        paths += [folder, folder / DATABASE, *folder.glob(f"{DATABASE}-*")] if folder else []
        findings = [finding for path in paths if (finding := _permission_problem(path))]
        # The data folder may be one that the user made. What turnd keeps inside it is private by itself.
        findings += filter(None, (_privacy_problem(path) for path in paths[1:]))
        yield from findings or [Finding(Level.OK, f"{locations.data} is private and writable")]

    def workspace(self) -> Findings:
        if shutil.which("git", path=self._invocation.environment.get("PATH")) is None:
            yield Finding(Level.PROBLEM, "git is not on PATH", "Install git; turnd asks it what is ignored.")
        if self._root is None:
            yield Finding(Level.OK, "This folder is not a workspace")
        elif self._folder is None:
            yield Finding(Level.OK, f"Nothing has been recorded in {self._root}")
        else:
            with closing(Store.open_for_reading(self._folder)) as store:
                yield from self._history(store)

    def watches(self) -> Findings:
        if self._store is None:
            return
        if trouble := self._store.meta(MetaKey.WATCH_TROUBLE):
            yield Finding(
                Level.PROBLEM,
                f"File events are missing ({trouble}), so turnd sweeps the tree: complete, but slower",
                "Raise fs.inotify.max_user_watches and max_user_instances with sysctl, then `turnd stop`.",
            )
        elif not self._store.meta(MetaKey.WATCHED):
            yield Finding(Level.OK, "File events work; the workspace is recorded while an agent runs")
        elif self._ping:
            yield Finding(Level.OK, "File events work; the workspace is watched all the time")
        else:
            remedy = "Run `turnctl watch` now, and `turnd service install` for the next reboot."
            yield Finding(Level.PROBLEM, "The workspace should be watched, but no daemon runs", remedy)

    def files(self) -> Findings:
        if self._store is None:
            return
        yield Finding(Level.OK, f"{counted(self._store.files.count(), 'file')} in the file set")
        skipped: dict[Skip | None, list[str]] = defaultdict(list)
        for path, version in self._store.files.skipped().items():
            skipped[version.reason].append(path)
        folders = json.loads(self._store.meta(MetaKey.UNREADABLE_FOLDERS, "[]"))
        for folder in folders:
            skipped[Skip.UNREADABLE].append(f"{folder}/")
        for reason, paths in skipped.items():
            remedy = _SKIP_REMEDIES.get(reason or Skip.LOST, "They are read again when turnd next records.")
            yield Finding(Level.NOTE, f"Not recorded ({reason}): {listed(sorted(paths))}", remedy)

    def disk(self) -> Findings:
        data = self._locations.data
        free = free_bytes(next(folder for folder in (data, *data.parents) if folder.exists()))
        stores = sorted(self._locations.stores.glob("*"))
        used = f"{counted(len(stores), 'history', 'histories')} in {byte_size(folder_bytes(data))}"
        if free >= _LOW_DISK_BYTES:
            yield Finding(Level.OK, f"{used}; {byte_size(free)} free")
        else:
            remedy = "Free some space, or forget history with `turnctl gc --size-mb N` or `turnctl reset`."
            yield Finding(Level.PROBLEM, f"The disk is nearly full: {byte_size(free)} free; {used}", remedy)
        for folder in stores:
            yield from _surviving(_left_over(folder))

    def retention(self) -> Findings:
        if self._store is None:
            return
        limits = self._config.retention
        past = f"{byte_size(history_bytes(self._store))} of {byte_size(limits.size_mb * MB)}"
        yield Finding(Level.OK, f"{past} beyond the current files, kept for {limits.days:g} days")
        if warning := self._store.meta(MetaKey.RETENTION_WARNING):
            yield Finding(Level.NOTE, warning, "`turnctl gc --dry-run` shows what would go next.")
        (latest,) = self._store.db.execute("SELECT max(time) FROM changes").fetchone()
        if latest and latest > time.time() + DAY:
            ahead = counted(round((latest - time.time()) / DAY), "day")
            yield Finding(
                Level.NOTE,
                f"The history has a change dated {ahead} ahead, so the clock has gone back",
                "Check the date. Order and undo do not depend on it.",
            )

    def _history(self, store: Store) -> Findings:
        (verdict,) = store.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise fault_of(sqlite3.DatabaseError(verdict))
        turns = counted(store.db.execute("SELECT count(*) FROM turns").fetchone()[0], "turn")
        yield Finding(Level.OK, f"{self._root} has {turns}, in {store.folder}")
        if operation := Operations(store).unfinished():
            remedy = "Run `turnctl changes`, which has the daemon finish it or roll it back."
            yield Finding(Level.PROBLEM, f"turnd has not finished {operation.title}", remedy)

    @cached_property
    def _ping(self) -> Message | None:
        connection = connect_if_running(self._locations)
        if connection is None:
            return None
        with connection:
            connection.channel.settimeout(_PING_SECONDS)
            return connection.request("ping")

    @cached_property
    def _root(self) -> Path | None:
        try:
            return self._invocation.workspace.root
        except BadInput:
            return None

    @cached_property
    def _folder(self) -> Path | None:
        folder = self._root and self._locations.store(self._root)
        return folder if folder and Store.exists(folder) else None

    @cached_property
    def _store(self) -> Store | None:
        """None also where it cannot be read, which `workspace` reports."""
        try:
            store = Store.open_for_reading(self._folder) if self._folder else None
            return store if store and store.meta(MetaKey.ROOT) else None
        except (TurndError, sqlite3.DatabaseError, OSError):
            return None

    @cached_property
    def _config(self) -> Config:
        try:
            return load_config(self._locations, self._root)
        except BadInput:
            return Config()


def _permission_problem(path: Path) -> Finding | None:
    if not path.exists():
        return None
    if path.stat().st_uid != os.geteuid():
        return Finding(Level.PROBLEM, f"{path} belongs to another user", "Take it back with `sudo chown -R`.")
    if not os.access(path, os.R_OK | os.W_OK):
        remedy = "Give yourself write access with `chmod u+rwX`, or mount its disk read-write."
        return Finding(Level.PROBLEM, f"{path} is read-only", remedy)
    return None


def _privacy_problem(path: Path) -> Finding | None:
    if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
        return Finding(Level.PROBLEM, f"{path} is open to other users", "Close it with `chmod go=`.")
    return None


def _left_over(folder: Path) -> Findings:
    workspace = workspace_of(folder)
    if workspace and not os.path.lexists(workspace.root):
        yield Finding(
            Level.NOTE,
            f"{workspace.root} is gone, and its history takes {byte_size(folder_bytes(folder))}",
            f"It is removed after the age limit. To remove it now, delete {folder}",
        )
    for aside in kept_aside(folder):
        message = f"A damaged database of {byte_size(folder_bytes(aside))} was kept by `check --repair`"
        yield Finding(
            Level.NOTE, message, f"It is removed after the age limit. To remove it now, delete {aside}"
        )
