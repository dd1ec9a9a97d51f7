"""A home folder of a test's own, with its own daemon, and projects inside it."""

import json
import os
import stat
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.waiting import until
from turnd.daemon import client
from turnd.errors import DaemonUnavailable
from turnd.locations import Locations
from turnd.store.store import Store
from turnd.workspace import Workspace

BIN = Path(sys.executable).parent


class Result(NamedTuple):
    status: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode(errors="surrogateescape")


class Home:
    def __init__(self, folder, forker=None, ref_format=None):
        self.folder = folder
        self.forker = forker
        (folder / "tmp").mkdir()
        self.environment = {
            "HOME": str(folder),
            "TURND_HOME": str(folder / "turnd"),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (folder / ".gitconfig").write_text(
            "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"
            '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n'
            + f"[init]\ndefaultRefFormat = {ref_format}\n"
            * bool(ref_format)
        )

    @property
    def locations(self):
        return Locations.from_environment(self.environment)

    def configure(self, text):
        self.locations.config.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.locations.config_file.write_text(text)

    def project(self, name, files, git=True):
        project = Project(self, self.folder / name)
        project.root.mkdir(parents=True)
        project.write_all(files)
        if git:
            project.git("init", "-q")
            project.commit("start")
        return project

    def run(self, *command, cwd=None, stdin=b"", env=None):
        cwd, env = cwd or self.folder, self.environment | (env or {})
        if self.forker and self.forker.can_run(command, env):
            status, stdout, stderr = self.forker.run(command, cwd, env, stdin)
        else:
            done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True)
            status, stdout, stderr = done.returncode, done.stdout, done.stderr
        return Result(status, stdout, stderr.decode(errors="replace"))

    def fork_daemon(self, env=None):
        """Spares a wrapper that is about to run the start of a fresh one."""
        if self.forker:
            with suppress(DaemonUnavailable):
                client.connect(self.locations, self.environment | (env or {})).close()

    def daemon_pid(self):
        connection = client.connect_if_running(self.locations)
        if connection:
            with connection, suppress(DaemonUnavailable):
                return connection.request("ping")["pid"]
        return None

    def kill_daemon(self):
        """Ends this home's daemon as a crash would."""
        if pid := self.daemon_pid():
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                process.kill()
                until(
                    lambda: process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1, "its end"
                )

    def close(self):
        self.kill_daemon()


class Project:
    def __init__(self, home, root):
        self.home = home
        self.root = root

    def write(self, path, content):
        """None deletes the file."""
        target = self.root / path
        if content is None:
            target.unlink()
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)

    def write_all(self, files):
        for path, content in files.items():
            self.write(path, content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def tree(self):
        return read_tree(self.root)

    def run(self, *command, check=False, **options):
        result = self.home.run(*command, **{"cwd": self.root, **options})
        assert not check or result.status == 0, f"{command} failed: {result}"
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def git(self, *arguments, **options):
        return self.run("git", *arguments, check=True, **options).stdout

    def commit(self, message="work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def turnctl(self, *arguments, check=True, **options):
        return self.run("turnctl", *map(str, arguments), check=check, **options)

    def json(self, command, *arguments):
        return json.loads(self.turnctl(command, "--json", *arguments).stdout)

    def ask(self, op, **fields):
        """A request to the real daemon, without the cost of starting `turnctl`."""
        workspace = Workspace(self.root).to_wire()
        return client.request(self.home.locations, self.home.environment, op, workspace=workspace, **fields)

    def sync(self):
        """Records what has changed so far."""
        self.ask("sync", sweep=False)

    @contextmanager
    def open_turn(self, prompt="work"):
        yield self.ask("start_turn", prompt=prompt)["turn"]
        self.ask("end_turn")

    def turn(self, files, prompt="work"):
        """Writes `files` in a manual turn, and returns its number."""
        with self.open_turn(prompt) as number:
            self.write_all(files)
        return number

    @property
    def store_folder(self):
        return self.home.locations.store(self.root)

    @contextmanager
    def store(self):
        store = Store.open_for_reading(self.store_folder)
        try:
            yield store
        finally:
            store.close()

    def changes(self):
        with self.store() as store:
            return store.ledger.select()


def read_tree(root):
    """Each file's bytes and permissions, or a symlink's target, leaving `.git` out."""
    tree = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + files if name != ".git"):
            if path.is_symlink():
                tree[str(path.relative_to(root))] = ("link", os.readlink(path))
            elif path.is_file():
                tree[str(path.relative_to(root))] = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return tree
