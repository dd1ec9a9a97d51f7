"""A command in a real pty, driven as a user's terminal would drive it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from itertools import pairwise

import psutil

from tests.support.waiting import until


class Terminal:
    """Use it in a `with` block, which ends whatever is still running.

    The command leads the pty's session, as a login shell does. `typed_ahead` is waiting when it starts, and
    `prepare` is called with the pty's descriptor before that. Other options go to `subprocess.Popen`.
    """

    def __init__(self, command, cwd, env, size=(80, 24), typed_ahead=b"", prepare=None, **options):
        self.master, self.slave = os.openpty()
        self.output = b""
        self._position = 0
        self.resize(*size)
        if prepare:
            prepare(self.slave)
        self.initial_attributes = self.attributes
        if typed_ahead:
            os.write(self.master, typed_ahead)
            select.select([self.slave], [], [], 0)
        os.set_blocking(self.master, False)
        in_child = options.pop("preexec_fn", lambda: None)

        def take_the_terminal():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
                signal.signal(number, signal.SIG_DFL)  # The suite itself may run under `nohup` or `&`.
            in_child()

        streams = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave}
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=env,
            start_new_session=True,
            preexec_fn=take_the_terminal,
            **streams | options,
        )

    @classmethod
    def in_project(cls, project, *command, env=None, **options):
        if ("turnd", "run") in pairwise(command):
            project.home.fork_daemon(env)
        return cls(command, project.root, project.home.environment | (env or {}), **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def text(self):
        return self.output.decode(errors="replace")

    @property
    def attributes(self):
        return termios.tcgetattr(self.slave)

    @property
    def is_raw(self):
        return not self.attributes[3] & termios.ICANON

    def resize(self, columns, rows, width=0, height=0):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, width, height))

    def send(self, keys, seconds=60):
        """Types `keys`, reading meanwhile so that neither side blocks."""
        data = memoryview(keys.encode() if isinstance(keys, str) else keys)
        deadline = time.monotonic() + seconds
        while data:
            assert time.monotonic() < deadline, f"{len(data)} bytes were never taken"
            readable, writable, _ = select.select([self.master], [self.master], [], 1)
            if readable:
                self.read()
            if writable:
                with suppress(BlockingIOError):
                    data = data[os.write(self.master, data[:4096]) :]

    def read(self, seconds=0):
        """Adds what has arrived to `output`, and says whether there was any."""
        pieces = []
        if self.master is not None and select.select([self.master], [], [], seconds)[0]:
            with suppress(OSError):
                while len(pieces) < 256 and (piece := os.read(self.master, 1 << 16)):
                    pieces.append(piece)
        self.output += b"".join(pieces)
        return bool(pieces)

    def expect(self, pattern, seconds=30):
        """Waits for a regular expression in the output after the last match, and returns the match."""
        expression = re.compile(pattern.encode() if isinstance(pattern, str) else pattern)
        deadline = time.monotonic() + seconds
        while not (match := expression.search(self.output, self._position)):
            assert time.monotonic() < deadline, f"waited for {pattern!r} in {self.output[-2000:]!r}"
            self.read(0.05)
        self._position = match.end()
        return match

    def wait(self, seconds=60):
        """The exit status, or minus the signal that ended the command. All output has been read by then."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"it is still running, after {self.output[-2000:]!r}"
            if not self.read(0.01) and self.master is None:
                time.sleep(0.01)
        while self.read():
            pass
        return self.process.returncode

    def hang_up(self):
        """Closes the window."""
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def close(self):
        started = []
        if self.process.poll() is None:
            with suppress(psutil.Error):
                process = psutil.Process(self.process.pid)
                started = [process, *process.children(recursive=True)]
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        self.hang_up()
        self.process.wait()
        until(lambda: not any(map(is_alive, started)), "its processes to end")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
