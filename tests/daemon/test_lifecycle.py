"""Starting, stopping and replacing the daemon, and what survives it."""

import json
import os
import shutil
import socket
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.agents import Hooked, Wrapper, owners, turns
from tests.support.recorder import recorder_of
from tests.support.waiting import until
from turnd.daemon import client, peer, server
from turnd.daemon.capturer import WHILE_DOWN
from turnd.daemon.lock import DaemonLock
from turnd.errors import StoreFault, TurndError
from turnd.git.process import Git
from turnd.recording.observer import WorkspaceGone
from turnd.workspace import Workspace

pytestmark = pytest.mark.fresh_processes


def ping(home):
    return client.request(home.locations, home.environment, "ping")


def has_exited(home):
    with closing(DaemonLock(home.locations)) as lock:
        return lock.take()


def test_clients_that_start_it_at_once_get_one_daemon_however_long_the_path(home):
    home.environment["TURND_HOME"] = str(home.folder / ("long " * 40) / "home")
    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(lambda _: ping(home)["pid"], range(5)))) == 1

    assert home.run("turnd", "stop").stderr == "Stopped the daemon.\n"
    assert has_exited(home)
    assert home.run("turnd", "stop")[::2] == (0, "No daemon is running.\n")


def test_a_daemon_started_in_an_ascii_locale_serves_any_name(home):
    project = home.project("café", {"é": "1"})
    project.turnctl("start", env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"})
    project.write("é", "2")
    project.turnctl("end")

    assert owners(project) == [("é", "s1", "timing", 1)]


def test_the_daemon_goes_to_the_background_without_a_bare_fork(home):
    (home.folder / "sitecustomize.py").write_text("import os\ndel os.fork\n")

    assert home.run("turnd", "serve", "--on-demand", env={"PYTHONPATH": str(home.folder)})[::2] == (0, "")

    daemon = psutil.Process(home.daemon_pid())
    assert os.getsid(daemon.pid) not in (os.getsid(0), daemon.pid)  # So it can never gain a terminal.


def test_a_lasting_daemon_takes_over_from_one_started_on_demand(home):
    ping(home)
    with subprocess.Popen(["turnd", "serve"], env=home.environment, stderr=subprocess.DEVNULL) as lasting:
        try:
            until(lambda: home.daemon_pid() == lasting.pid)
            assert "running already" in home.run("turnd", "serve").stderr
        finally:
            lasting.terminate()
    assert lasting.returncode == 0


def test_a_newer_client_replaces_an_older_daemon(home, monkeypatch):
    old = ping(home)["pid"]
    versions = iter(["99.0.0", "0.0.1", "0.0.1"])  # Only the first daemon is older than this client.
    send = client.Connection.send
    monkeypatch.setattr(client.Connection, "send", lambda self, op: send(self, op, version=next(versions)))

    assert ping(home)["pid"] != old
    monkeypatch.undo()


def test_a_newer_store_is_refused_clearly(home, project):
    project.turn({"a": ""})
    home.kill_daemon()
    with closing(sqlite3.connect(project.store_folder / "history.db")) as db:
        db.execute("PRAGMA user_version = 99")

    for command in ("log", "start"):
        result = project.turnctl(command, check=False)
        assert (result.status, "format 99, from a newer turnd" in result.stderr) == (1, True)


def test_an_unused_workspace_is_let_go_and_then_an_idle_daemon_exits(home, project):
    home.configure("[daemon]\nidle_seconds = 0.3\n")
    busy = home.project("busy", {})
    with busy.open_turn():
        project.sync()
        until(lambda: list(ping(home)["workspaces"]) == [str(busy.root)])

    until(lambda: has_exited(home))


def test_state_is_private_whatever_the_umask(home, project):
    project.run("sh", "-c", "umask 0; turnctl start", check=True)

    modes = {
        stat.S_IMODE(path.lstat().st_mode) for path in [home.locations.data, *home.locations.data.rglob("*")]
    }
    assert modes == {0o700, 0o600}


def test_another_users_connection_is_refused(home, monkeypatch):
    monkeypatch.setattr(peer, "identify", lambda channel: (1, os.geteuid() + 1))
    home.locations.run.mkdir(parents=True)
    daemon = server.Server(home.locations, home.environment, on_demand=False)
    daemon.listen()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(daemon.serve)
        try:
            with pytest.raises(TurndError, match="went away"):
                ping(home)
        finally:
            daemon.stop()


def test_malformed_and_oversized_messages_cost_only_their_own_connection(home, project):
    wrapper, pid = Wrapper(project), home.daemon_pid()
    lines = [b"\xff\0", b"[1]", b"[" * 100_000, b'{"op": []}', b'{"op": "sync"}', b'{"op": "terminal"}']
    for line in [*lines, b"x" * server.MAX_MESSAGE]:
        with client.connect_if_running(home.locations) as connection:
            connection.channel.sendall(line + b"\n")
            assert connection.receive()["error"]["code"] == "usage"
    with client.connect_if_running(home.locations) as silent:
        silent.channel.shutdown(socket.SHUT_RD)
        silent.channel.sendall(json.dumps({"op": "ping"}).encode())
        wrapper.start("Still here")

    assert (home.daemon_pid(), turns(project)) == (pid, [("Still here", "open")])


def test_broken_configuration_is_named_and_running_sessions_go_on(home, project):
    wrapper = Wrapper(project)
    home.configure("[limits]\nfile_size = 3\n")

    result = project.turnctl("start", check=False)

    assert (result.status, "config.toml: `limits.file_size` is not a known setting" in result.stderr) == (
        1,
        True,
    )
    wrapper.start("Work")
    project.write("a", "")
    wrapper.end()
    assert [change.credit.turn for change in project.changes()] == [1]


def test_a_manual_turn_survives_the_daemon_and_what_it_missed_is_marked(home, project):
    with project.open_turn():
        home.kill_daemon()
        project.write("a", "")

    assert owners(project) == [("a", "s1", "timing", 1)]
    assert project.changes()[0].credit.note == WHILE_DOWN


@pytest.mark.parametrize("hooked", [False, True])
def test_a_wrapped_turn_goes_on_after_a_crash(home, project, hooked):
    wrapper = Wrapper(project, "claude")
    wrapper.start("Work")
    if hooked:
        Hooked(project, wrapper).prompt("Work")
    home.kill_daemon()
    project.write("a", "")

    assert wrapper.connect()["last_event"] == 2
    wrapper.end()

    assert turns(project) == [("Work", "completed")]
    assert owners(project) == [("a", "outside", "ambiguous", None) if hooked else ("a", "s1", "timing", 1)]


def test_a_session_whose_wrapper_died_unseen_claims_nothing(home, project):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        wrapper = Wrapper(project, pid=process.pid)
        wrapper.start("Work")
        home.kill_daemon()
    assert not psutil.pid_exists(process.pid)
    project.write("a", "")

    assert project.json("status")["sessions"] == []
    assert owners(project) == [("a", "outside", "ambiguous", None)]
    assert turns(project) == [("Work", "exited")]


def test_a_deleted_workspace_keeps_its_history_and_harms_no_other(home, project):
    other = home.project("other", {"a": "1"})
    other.turn({"a": "2"})
    with project.open_turn():
        shutil.move(other.root, home.folder / "tmp/moved")
        with pytest.raises(TurndError, match="cannot be reached"):
            other.sync()
        project.write("b", "")

    assert owners(project) == [("b", "s1", "timing", 1)]
    shutil.move(home.folder / "tmp/moved", other.root)
    assert owners(other) == [("a", "s1", "timing", 1)]


@pytest.mark.parametrize(
    "step", [os.listdir, lambda root: Git(Workspace(root), {"PATH": os.defpath}).run("version")]
)
def test_a_folder_that_is_removed_in_the_midst_of_a_write_is_said_to_be_gone(project, step):
    def write(recorder):
        with recorder.writing():
            shutil.rmtree(project.root)
            step(project.root)

    with recorder_of(project) as recorder, pytest.raises(WorkspaceGone):
        write(recorder)


def test_a_folder_is_gone_whatever_failed_while_it_was_half_removed(project):
    with recorder_of(project) as recorder:
        with pytest.raises(StoreFault), recorder.writing():
            os.listdir(project.root / "removed-first")
        assert not recorder.is_gone
        shutil.rmtree(project.root)
        assert recorder.is_gone


def test_a_watched_workspace_makes_turns_of_bursts_across_restarts_but_not_beside_a_session(home, project):
    home.configure("[recording]\nburst_quiet_seconds = 0.2\n")
    project.turnctl("watch")
    project.write("a", "")
    until(lambda: turns(project) == [(None, "completed")])
    home.kill_daemon()
    ping(home)
    project.write("b", "")
    until(lambda: turns(project) == [(None, "completed")] * 2)
    wrapper = Wrapper(project)
    project.write("c", "")
    project.sync()
    wrapper.close()
    project.turnctl("watch", "--off")
    project.write("d", "")

    assert [(entry[1], entry[3]) for entry in owners(project)] == [("outside", n) for n in (1, 2, None, None)]
    assert project.turnctl("show", "@", check=False).status == 1
