"""Examinations of turnd itself, and of the programs that it needs."""

import os
import shlex
import shutil
import sqlite3
import stat
from pathlib import Path

from turnd import __version__
from turnd.agents.hooks.install import HookState, hook_statuses
from turnd.agents.profile import load_profile, profile_names
from turnd.config import load_config
from turnd.doctor.diagnosis import Diagnoses, Diagnosis, Level
from turnd.doctor.setup import Setup
from turnd.errors import TurndError
from turnd.git.capabilities import OLDEST_GIT, git_version
from turnd.git.process import Git
from turnd.locations import DATABASE
from turnd.service.launchd import Launchd
from turnd.service.managers import service_status
from turnd.service.privacy import PRIVACY_DENIAL, PRIVACY_REMEDY, is_protected
from turnd.store import health
from turnd.text import counted
from turnd.workspace import Workspace


def daemon(setup: Setup) -> Diagnoses:
    if setup.ping is None:
        yield Diagnosis(Level.OK, "Not running; any command that needs it starts it")
        return
    ping, workspaces = setup.ping, setup.ping["workspaces"]
    yield Diagnosis(Level.OK, f"Process {ping['pid']}, with {counted(len(workspaces), 'workspace')} open")
    if ping["version"] != __version__:
        message = f"It is turnd {ping['version']}, and this is {__version__}"
        yield Diagnosis(Level.PROBLEM, message, "Run `turnd stop`; the next command starts this one.")
    for root, trouble in workspaces.items():
        if trouble:
            message, hint = trouble
            if PRIVACY_DENIAL in message:
                hint = PRIVACY_REMEDY
            elif not hint or "turnctl doctor" in hint:
                hint = f"See the other findings, and {setup.locations.log}"
            if not os.path.isdir(root):
                hint += f" If it is gone for good, run `turnctl watch --off -C {shlex.quote(root)}`."
            yield Diagnosis(Level.PROBLEM, f"It cannot record {root}: {message}", hint)


def service(setup: Setup) -> Diagnoses:
    status = service_status(setup.locations, setup.environment)
    if status.problem:
        yield Diagnosis(Level.PROBLEM, status.problem, status.remedy)
    elif status.installed and status.manager:
        yield Diagnosis(Level.OK, f"{status.manager} runs the daemon")
        if status.manager == Launchd.name and setup.root and is_protected(setup.root, setup.locations.home):
            yield Diagnosis(Level.NOTE, f"macOS may keep the service out of {setup.root}", PRIVACY_REMEDY)
    elif status.manager:
        yield Diagnosis(Level.OK, "Not installed; only `turnctl watch` needs it, to go on after a reboot")
    else:
        yield Diagnosis(Level.OK, "There is no service manager here; the daemon starts on demand")


def configuration(setup: Setup) -> Diagnoses:
    path = setup.locations.config_file
    load_config(setup.locations, setup.root)
    yield Diagnosis(Level.OK, str(path) if path.exists() else f"The defaults; there is no {path}")


def profiles(setup: Setup) -> Diagnoses:
    sound = []
    for name in profile_names(setup.locations):
        try:
            load_profile(name, setup.locations)
            sound.append(name)
        except TurndError as error:
            yield Diagnosis(Level.PROBLEM, error.message, error.hint)
    yield Diagnosis(Level.OK, ", ".join(sound) or "None can be used")
    for session in health.sessions_with_notices(setup.store)[-3:] if setup.store else ():
        remedy = "Record the run with `turnd run --record FILE`, and see `turnd replay --explain FILE`."
        yield Diagnosis(Level.NOTE, f"{session.author} ({session.agent}): {session.notice}", remedy)


def hooks(setup: Setup) -> Diagnoses:
    statuses = hook_statuses(setup.locations, setup.environment)
    installed = ", ".join(each.agent for each in statuses if each.state is HookState.INSTALLED)
    yield Diagnosis(Level.OK, f"Installed hooks: {installed or 'none'}")
    for each in statuses:
        if each.problem:
            level = Level.NOTE if each.state is HookState.INSTALLED else Level.PROBLEM
            yield Diagnosis(level, f"{each.agent}: {each.problem}", each.remedy)


def permissions(setup: Setup) -> Diagnoses:
    locations, folder = setup.locations, setup.folder
    paths = [locations.data, locations.run, locations.socket, locations.log, locations.stores]
    paths += [folder, folder / DATABASE, *folder.glob(f"{DATABASE}-*")] if folder else []
    findings = [finding for path in paths if (finding := _permission_problem(path))]
    # The data folder may be one that the user made. What turnd keeps inside it is private by itself.
    findings += filter(None, (_privacy_problem(path) for path in paths[1:]))
    yield from findings or [Diagnosis(Level.OK, f"{locations.data} is private and writable")]


def programs(setup: Setup) -> Diagnoses:
    if shutil.which("git", path=setup.environment.get("PATH")) is None:
        yield Diagnosis(Level.PROBLEM, "git is not on PATH", "Install git; turnd asks it what is ignored.")
    else:
        version = git_version(Git(Workspace(Path("/")), setup.environment))
        yield _new_enough("git", version, OLDEST_GIT, "Install a newer git, then run `turnd stop`.")
    remedy = "Install turnd with a newer Python, such as one from python.org or uv."
    yield _new_enough("SQLite", sqlite3.sqlite_version_info, health.OLDEST_SQLITE, remedy)
    if not health.sqlite_has_json():
        yield Diagnosis(Level.PROBLEM, "SQLite was built without its JSON functions", remedy)


def _new_enough(name: str, version: tuple[int, ...], oldest: tuple[int, ...], remedy: str) -> Diagnosis:
    found, needed = (".".join(map(str, numbers)) for numbers in (version, oldest))
    if version < oldest:
        return Diagnosis(Level.PROBLEM, f"{name} {found} is too old; turnd needs {needed}", remedy)
    return Diagnosis(Level.OK, f"{name} {found}")


def _permission_problem(path: Path) -> Diagnosis | None:
    if not path.exists():
        return None
    if path.stat().st_uid != os.geteuid():
        return Diagnosis(
            Level.PROBLEM, f"{path} belongs to another user", "Take it back with `sudo chown -R`."
        )
    if not os.access(path, os.R_OK | os.W_OK):
        remedy = "Give yourself write access with `chmod u+rwX`, or mount its disk read-write."
        return Diagnosis(Level.PROBLEM, f"{path} is read-only", remedy)
    return None


def _privacy_problem(path: Path) -> Diagnosis | None:
    if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
        return Diagnosis(Level.PROBLEM, f"{path} is open to other users", "Close it with `chmod go=`.")
    return None
