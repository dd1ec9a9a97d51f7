"""The service, against scripts that stand for systemctl and launchctl. The real ones are never called."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import until
from turnd.daemon import client
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.service.launchd import Launchd
from turnd.service.managers import system_manager
from turnd.service.systemd import Systemd

AWKWARD = 'a b %h $HOME ${X} "q" it\'s \\n <&> é'
PROGRAM = """#!/bin/sh
echo "$*" >> "$HOME/calls"
if [ -n "$REFUSE" ]; then case "$*" in *"$REFUSE"*) echo "not today" >&2; exit 1;; esac; fi
case "$*" in
  "--user restart "*|"bootstrap "*) echo 41 > "$HOME/pid";;
  "--user disable "*|"bootout "*) rm -f "$HOME/pid";;
  *MainPID*) echo "MainPID=$(cat "$HOME/pid")"; echo "Result=${RESULT:-success}"; echo UnitFileState=enabled;;
  "print "*/turnd) [ -e "$HOME/pid" ] && printf '\\tpid = %s\\n' "$(cat "$HOME/pid")";;
esac
"""

both = pytest.mark.parametrize("kind", [Systemd, Launchd])


@pytest.fixture(autouse=True)
def _substitutes(home):
    folder = home.folder / "bin"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(PROGRAM)
        (folder / name).chmod(0o755)
    home.environment["PATH"] = f"{folder}{os.pathsep}{home.environment['PATH']}"


def manager(kind, home, python=sys.executable, **variables):
    return kind(home.locations, home.environment | variables, python)


def orders(home):
    calls = (home.folder / "calls").read_text().splitlines()
    return [call for call in calls if not call.startswith(("print", "--user show"))]


def python_in(folder):
    """Our environment under another name, as pipx and uv make them: its Python is a symlink."""
    folder.symlink_to(sys.prefix)
    return str(folder / Path(sys.executable).relative_to(sys.prefix))


def unit_words(unit, name):
    """A setting's words, by the rules of systemd.syntax(7)."""
    (line,) = re.findall(rf"(?m)^{name}=(.*)$", unit)
    assert "%" not in line.replace("%%", "")
    words = [word.replace("%%", "%") for word in shlex.split(line)]
    return [re.sub(r"\\x(..)", lambda code: chr(int(code[1], 16)), word) for word in words]


def what_it_runs(service):
    if isinstance(service, Launchd):
        agent = plistlib.loads(service.definition())
        assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
        return agent["ProgramArguments"], agent["EnvironmentVariables"]
    unit = service.definition().decode()
    assert unit_words(unit, "Restart") == ["on-failure"]
    command = unit_words(unit, "ExecStart")
    assert "$" not in "".join(command).replace("$$", "")
    variables = dict(word.split("=", 1) for word in unit_words(unit, "Environment"))
    return [word.replace("$$", "$") for word in command], variables


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("name", ["plain", "a b 100%h", AWKWARD, "new\nline"])
def test_the_unit_passes_systemds_own_check(home, name):
    home.environment["TURND_HOME"] = str(home.folder / f"{name} home")
    service = manager(Systemd, home, python_in(home.folder / name))
    service.install()
    runtime = {"XDG_RUNTIME_DIR": str(home.folder / "tmp")}
    checked = home.run("systemd-analyze", "--user", "verify", str(service.path), env=runtime)
    assert checked.status == 0, checked.stderr
    assert "turnd.service" not in checked.stderr


@both
def test_its_command_takes_over_from_a_daemon_on_demand_and_stops_cleanly(kind, home):
    home.environment["TURND_HOME"] = str(home.folder / f"{AWKWARD} home")
    command, variables = what_it_runs(manager(kind, home, python_in(home.folder / AWKWARD)))
    client.request(home.locations, home.environment, "ping")
    with subprocess.Popen(command, cwd="/", env={"HOME": str(home.folder), **variables}) as daemon:
        try:
            until(lambda: home.daemon_pid() == daemon.pid, "the service's daemon")
        finally:
            daemon.terminate()
    assert daemon.returncode == 0
    assert home.daemon_pid() is None


@both
def test_without_turnd_home_it_is_given_the_folders_in_use(kind, home):
    locations = Locations(home.folder / "data/turnd", home.folder / "config/turnd", home.folder)
    _, variables = what_it_runs(kind(locations, home.environment, sys.executable))
    assert shutil.which("git", path=variables.pop("PATH"))
    assert variables == {"XDG_DATA_HOME": f"{home.folder}/data", "XDG_CONFIG_HOME": f"{home.folder}/config"}


@both
def test_install_twice_then_uninstall(kind, home):
    service = manager(kind, home)
    assert service.status()[2:] == (False, False, None, None, None)
    service.install()
    service.install()
    assert service.status() == (kind.name, service.path, True, True, 41, None, None)
    assert service.path.is_relative_to(home.folder)
    service.uninstall()
    assert not service.path.exists()
    if kind is Systemd:
        unit_orders = [f"--user {verb} turnd.service" for verb in ("reset-failed", "enable", "restart")]
        start = ["--user daemon-reload", *unit_orders]
        assert orders(home) == [*start, *start, "--user disable --now turnd.service", "--user daemon-reload"]
    else:
        domain = f"gui/{os.getuid()}"
        cycle = [f"enable {domain}/turnd", f"bootstrap {domain} {service.path}", f"bootout {domain}/turnd"]
        assert orders(home) == cycle * 2


@pytest.mark.parametrize(("kind", "refused"), [(Systemd, "restart"), (Launchd, "bootstrap")])
def test_a_refusal_is_quoted_and_leaves_nothing(kind, refused, home):
    service = manager(kind, home, REFUSE=refused)
    with pytest.raises(TurndError, match="not today"):
        service.install()
    assert not service.path.exists()


@both
def test_status_notices_another_copy_of_turnd(kind, home):
    manager(kind, home, "/old/python").install()
    assert "another copy" in manager(kind, home).status().problem


def test_status_notices_a_failure(home):
    service = manager(Systemd, home, RESULT="exit-code")
    service.install()
    (home.folder / "pid").write_text("0")
    assert (service.status().pid, service.status().problem) == (None, "The service has failed")


def test_macos_gets_launchd(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    path = system_manager(home.locations, home.environment).path
    assert path == home.folder / "Library/LaunchAgents/turnd.plist"


def test_the_commands(home):
    def service(*arguments):
        return home.run("turnd", "service", *arguments)

    assert "serve" in service("install", "--dry-run").stdout
    assert not orders(home)
    assert service("install").status == 0
    assert json.loads(service("status", "--json").stdout)["pid"] == 41
    assert "Removed" in service("uninstall").stderr


def test_with_no_service_manager_it_says_that_turnd_works_on_demand(home):
    for name, expected in (("install", 1), ("status", 0)):
        done = home.run(
            sys.executable, "-m", "turnd", "service", name, env={"PATH": str(home.folder / "tmp")}
        )
        assert done.status == expected
        assert "no service manager" in done.stdout + done.stderr
        assert "any command that needs the daemon starts it" in done.stdout + done.stderr
    assert not (home.folder / ".config").exists()
