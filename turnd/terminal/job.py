"""The command as a job in a pty of its own.

The kernel discards Ctrl-Z for a program that leads its own session. So the process that pexpect spawns
stays behind as the session's leader and plays the shell's part: it starts the command in a process group of
its own, moves that between foreground and background, and reports when it stops or ends. The relay gives
it orders as signals, and reads its reports from a pipe.
"""

import fcntl
import os
import select
import signal
import struct
import sys
import termios
from contextlib import suppress
from typing import Any, NoReturn

import pexpect

from turnd.terminal.launch import Launch, open_descriptors
from turnd.terminal.outer import CC, CFLAG, LFLAG, Attributes, is_same_terminal, raw, without

_FOREGROUND, _BACKGROUND = signal.SIGUSR1, signal.SIGUSR2
_ORDERS = {_FOREGROUND, _BACKGROUND, signal.SIGHUP}
_REPORT = struct.Struct("i")


def for_pty(attributes: Attributes, platform: str = sys.platform) -> Attributes:
    """With CLOCAL, macOS would not hang up on the command when the relay is killed. Linux ignores it."""
    if platform == "linux":
        return attributes
    return [*attributes[:CFLAG], attributes[CFLAG] & ~termios.CLOCAL, *attributes[CFLAG + 1 :]]


class _Spawn(pexpect.spawn):  # type: ignore[type-arg]
    """pexpect's spawn, except that it leaves open the descriptors that the command should inherit."""

    ptyproc: Any  # Its type stubs leave this out.

    def __init__(self, launch: Launch, leader: "_Leader") -> None:
        self._kept = (*launch.descriptors, *leader.descriptors)
        super().__init__(launch.program, list(launch.command), preexec_fn=leader.lead)

    def _spawnpty(self, args: list[str], **options: Any) -> Any:
        return super()._spawnpty(args, pass_fds=self._kept, **options)  # type: ignore[misc]


class Job:
    def __init__(self, launch: Launch, attributes: Attributes) -> None:
        """Makes the pty. The command waits for `start`."""
        self.reports, report_to = os.pipe()
        leader = _Leader(launch, attributes, report_to)
        try:
            self._spawn = _Spawn(launch, leader)
        finally:
            for fd in leader.descriptors:
                os.close(fd)
        self._leader: int = self._spawn.ptyproc.pid
        self.pty: int = self._spawn.child_fd
        self.pid = 0
        os.set_blocking(self.pty, False)

    def start(self, typed_ahead: bytes, foreground: bool) -> bytes:
        """Returns what the pty had no room for."""
        with suppress(BlockingIOError):
            typed_ahead = typed_ahead[os.write(self.pty, typed_ahead) :]
        self.resume(foreground)
        if (pid := self._read_report()) is None:
            raise ChildProcessError("the pty could not be set up")
        self.pid = pid
        return typed_ahead

    def resume(self, foreground: bool) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._leader, _FOREGROUND if foreground else _BACKGROUND)

    def send_signal(self, number: int, whole_group: bool) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(-os.getpgid(self.pid) if whole_group else self.pid, number)

    def set_window(self, window: bytes) -> None:
        fcntl.ioctl(self.pty, termios.TIOCSWINSZ, window)

    def set_attributes(self, attributes: Attributes) -> None:
        with suppress(termios.error):
            termios.tcsetattr(self.pty, termios.TCSANOW, for_pty(attributes))

    @property
    def asks_for_password(self) -> bool:
        try:
            flags: int = termios.tcgetattr(self.pty)[LFLAG]
        except termios.error:
            return False
        return flags & (termios.ECHO | termios.ICANON) == termios.ICANON

    def read_status(self) -> int:
        """The command's next wait status. If its leader was killed, the kernel has hung up on it."""
        status = self._read_report()
        return signal.SIGHUP if status is None else status

    def read_unread_input(self) -> bytes:
        """What was typed and never read, once the command has ended."""
        return os.read(self.reports, 4096)

    def hang_up(self) -> None:
        # Not pexpect's `close`, which sleeps and then kills.
        self._spawn.ptyproc.fileobj.close()
        self._spawn.ptyproc.closed = True
        with suppress(ProcessLookupError):  # macOS sends none where the command has set CLOCAL.
            os.kill(self._leader, signal.SIGHUP)

    def close(self) -> None:
        self.hang_up()
        os.close(self.reports)
        os.waitpid(self._leader, 0)

    def _read_report(self) -> int | None:
        data = os.read(self.reports, _REPORT.size)
        return _REPORT.unpack(data)[0] if data else None


class _Leader:
    def __init__(self, launch: Launch, attributes: Attributes, report_to: int) -> None:
        self._launch = launch
        self._attributes = for_pty(attributes)
        self._report_to = report_to
        self._stderr = None if is_same_terminal(2) else os.dup(2)
        self.descriptors = [report_to] if self._stderr is None else [report_to, self._stderr]
        self._hung_up = False

    def lead(self) -> NoReturn:
        """Runs in the forked child, with the pty as its stdin, stdout and stderr."""
        try:
            signal.set_wakeup_fd(-1)
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            # What was typed ahead is on the screen already, so it goes in unechoed.
            _set(without(self._attributes, termios.ECHO))
            # pexpect returns once its own pipe, which it expects an exec to close, is closed.
            self._close_all_but(*self.descriptors, *self._launch.descriptors)
            if (order := signal.sigwait(_ORDERS)) != signal.SIGHUP:
                self._supervise(self._start(order == _FOREGROUND))
        finally:
            os._exit(0)

    def _start(self, foreground: bool) -> int:
        select.select([0], [], [], 0)  # Makes the kernel take in the waiting input under the old settings.
        _set(self._attributes)
        ready, exec_closes = os.pipe()
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            if foreground:
                os.tcsetpgrp(0, os.getpid())
            if self._stderr is not None:
                os.dup2(self._stderr, 2)
            self._launch.become()
        os.close(exec_closes)
        os.read(ready, 1)
        self._close_all_but(self._report_to)
        self._report(child)
        return child

    def _supervise(self, child: int) -> None:
        while True:
            order = signal.sigwait({*_ORDERS, signal.SIGCHLD})
            if order == signal.SIGHUP and self._hung_up:
                continue  # Both the kernel and the relay tell of it.
            if order != signal.SIGCHLD:
                self._obey(order, child)
                continue
            pid, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
            if pid and os.WIFSTOPPED(status):
                self._report(status)
            elif pid:
                break
        # When we exit, the kernel sends SIGHUP to the foreground group. What the command left running must
        # not get it.
        with suppress(OSError):
            os.tcsetpgrp(0, os.getpid())
        self._report(status, self._unread_input())
        os.close(self._report_to)
        if not self._hung_up:
            signal.sigwait({signal.SIGHUP})  # Some systems drop unread output when the leader goes.

    def _obey(self, order: int, child: int) -> None:
        with suppress(OSError):
            group = os.getpgid(child)
            if order == signal.SIGHUP:
                self._hung_up = True
                os.killpg(group, signal.SIGHUP)
            elif not self._hung_up:
                os.tcsetpgrp(0, group if order == _FOREGROUND else os.getpid())
            os.killpg(group, signal.SIGCONT)

    def _unread_input(self) -> bytes:
        try:
            polling = raw(termios.tcgetattr(0))
            polling[CC][termios.VMIN] = 0
            _set(polling)
            return os.read(0, 4000).replace(b"\0", b"")
        except (OSError, termios.error):
            return b""

    def _report(self, number: int, more: bytes = b"") -> None:
        with suppress(BrokenPipeError):
            os.write(self._report_to, _REPORT.pack(number) + more)

    @staticmethod
    def _close_all_but(*kept: int) -> None:
        for fd in open_descriptors():
            if fd > 2 and fd not in kept:
                os.close(fd)


def _set(attributes: Attributes) -> None:
    with suppress(termios.error):  # A pty refuses some settings of a serial line, and takes the rest.
        termios.tcsetattr(0, termios.TCSANOW, attributes)
