"""Forks `turnctl` commands and daemons from a process that has imported turnd already.

Imports are most of what such a process costs. A fork is still a process of its own, with its own environment,
folder and streams. Tests of how the programs start are marked `fresh_processes`, and `pytest
--fresh-processes` treats every test so. macOS always does, since it allows no fork without exec.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from turnd.daemon import client
from turnd.locations import make_private_folder

_ROOT = Path(__file__).parents[2]
_SITE = _ROOT / "tests/macos/site"
_PROGRAMS = {"turnctl": "turnctl.__main__", "turnd": "turnd.cli"}
_NOT_FORKED = {"run", "attach", "demo", "serve"}  # These look at their own process, or replace it.
_NOT_LOADED = ("__main__", "turnctl.review", "turnctl.lsp", "python_guard")
_start_afresh = client._start


class Forker:
    """The way to a preloaded process, which listens at `address`."""

    def __init__(self, address):
        self.address = address

    def can_run(self, command, environment):
        program, *words = map(str, command)
        known = program == "turnctl" or (program == "turnd" and not _NOT_FORKED & set(words))
        return known and _starts_alike(environment)

    def run(self, command, cwd, environment, stdin):
        """The exit status, stdout and stderr."""
        pipes = [os.pipe() for _ in range(3)]
        theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
        errors = []

        def feed():
            with suppress(BrokenPipeError), open(pipes[0][1], "wb") as pipe:
                pipe.write(stdin)

        helpers = [
            threading.Thread(target=work, daemon=True)
            for work in (feed, lambda: errors.append(_read_all(pipes[2][0])))
        ]
        with self._fork(command, cwd, environment, theirs) as channel:
            for helper in helpers:
                helper.start()
            output = _read_all(pipes[1][0])
            for helper in helpers:
                helper.join()
            return int(channel.recv(16)), output, errors[0]

    def start_daemon(self, locations, environment):
        """Stands in for the client's own way, to which it leaves any failure to explain."""
        if _starts_alike(environment):
            with suppress(OSError):
                make_private_folder(locations.run)
            complaints, stderr = os.pipe()
            streams = [os.open(os.devnull, os.O_RDONLY), os.open(os.devnull, os.O_WRONLY), stderr]
            command = ["turnd", "serve", "--on-demand", "--detached"]
            self._fork(command, "/", client._daemon_environment(locations, environment), streams).close()
            _read_all(complaints)
            if connection := client.connect_if_running(locations):
                return connection
        return _start_afresh(locations, environment)

    def _fork(self, command, cwd, environment, streams):
        with open("/proc/self/status") as status:
            umask = next(int(line.split()[1], 8) for line in status if line.startswith("Umask"))
        order = [list(map(os.fsdecode, command)), os.fsdecode(cwd), environment, umask]
        channel = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        channel.connect(self.address)
        socket.send_fds(channel, [json.dumps(order, default=os.fsdecode).encode()], streams)
        for stream in streams:
            os.close(stream)
        return channel


class Preloaded(Forker):
    """Starts the preloaded process, which ends with this one."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="turnd-forks-")
        super().__init__(os.path.join(self._folder.name, "socket"))
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(self.address)
            listener.listen(64)
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(listener.fileno())],
                cwd=_ROOT,
                env=_start_up_variables({**os.environ, "LANG": "C.UTF-8"}, ("LANG", "LD_"))
                | {"HOME": self._folder.name},
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
            )

    def close(self):
        self._process.communicate()
        self._folder.cleanup()


def _read_all(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def _start_up_variables(environment, prefixes=("LANG", "LC_", "LD_", "PYTHON")):
    return {name: value for name, value in environment.items() if name.startswith(prefixes)}


def _starts_alike(environment):
    """Whether a new interpreter would start as the preloaded one did."""
    usual = {"LANG": "C.UTF-8", "PYTHONPATH": str(_SITE), "LD_PRELOAD": os.environ.get("LD_PRELOAD")}
    return "LANG" in environment and _start_up_variables(environment).items() <= usual.items()


def _serve(listener):
    for program in _PROGRAMS:
        _load(import_module(program))
    client._start = Forker(listener.getsockname()).start_daemon
    gc.freeze()
    waiting = {}
    ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while 0 not in (ready := select.select([0, listener, ended], [], [])[0]):
        if listener in ready:
            channel, _ = listener.accept()
            order, streams, _, _ = socket.recv_fds(channel, 1 << 18, 3)
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _become(streams, *json.loads(order))
            waiting[pid] = channel
            for stream in streams:
                os.close(stream)
        if ended in ready:
            os.read(ended, 4096)
            while waiting and (child := os.waitpid(-1, os.WNOHANG))[0]:
                with waiting.pop(child[0]) as channel, suppress(OSError):
                    channel.send(b"%d" % os.waitstatus_to_exitcode(child[1]))


def _load(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if not found.name.endswith(_NOT_LOADED):
            module = import_module(found.name)
            if found.ispkg:
                _load(module)


def _become(streams, command, cwd, environment, umask):
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.closerange(3, 4096)
        text = {"encoding": "utf-8", "errors": "surrogateescape", "closefd": False}
        sys.stdin, sys.stdout = open(0, **text), open(1, "w", **text)  # noqa: SIM115
        sys.stderr = open(2, "w", buffering=1, **text | {"errors": "backslashreplace"})  # noqa: SIM115
        if "--detached" in command:
            os.setsid()
        os.chdir(cwd)
        os.umask(umask)
        os.environ.clear()
        os.environ.update(environment)
        time.tzset()
        tempfile.tempdir = None
        sys.argv, sys.orig_argv = [str(Path(sys.executable).with_name(command[0])), *command[1:]], command
        if "PYTHONPATH" in environment:
            runpy.run_path(str(_SITE / "sitecustomize.py"))
        import_module(_PROGRAMS[command[0]]).main()
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
