"""The loop between the user's terminal and the command's pty.

Bytes pass unchanged, neither direction waits for the other, and nothing waits for the listener. Signals,
stops and the window's size are carried across, so that the shell and the command each see what they would
see of the other. What the command leaves running loses its terminal when the command ends.
"""

import os
import select
import signal
import termios
from contextlib import suppress
from typing import Protocol

from turnd.terminal.job import Job
from turnd.terminal.launch import Launch
from turnd.terminal.mode_tracker import ModesLeftOn
from turnd.terminal.outer import CC, OuterTerminal, size_of, window_of
from turnd.terminal.stops import stop_like

_BATCH = 1 << 16
# A pty gives 4 KB at a time. Four of those cost far less together; with more, the terminal waits idle.
_OUTPUT_BATCH = 16_000
_MORE_THAN_A_PTY_HOLDS = 4 * _BATCH
_MOST_GIVEN_BACK = 1024  # More is the rest of a paste, which is not for the shell.
_FOREGROUND_POLL_SECONDS = 0.05  # `fg` sends no signal to a job that is running.

_TO_THE_GROUP = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP}
_FORWARDED = _TO_THE_GROUP | {signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM}
_CAUGHT = _FORWARDED | {signal.SIGWINCH, signal.SIGCONT}
_NEEDS_THE_TERMINAL = {signal.SIGTTIN, signal.SIGTTOU}


class Listener(Protocol):
    """Gets copies of what passes. No method may block."""

    def spawned(self, pid: int) -> None: ...
    def output(self, data: bytes) -> None: ...
    def input(self, data: bytes) -> None: ...
    def resize(self, columns: int, rows: int) -> None: ...
    def password_mode(self, on: bool) -> None: ...

    def suspended(self, on: bool) -> None:
        """With `on`, the command has stopped, and we will stop before the next `flush`.

        Otherwise both have resumed.
        """

    def flush(self) -> float | None:
        """Does pending work, and says in how many seconds to call again."""


class Relay:
    def __init__(self, launch: Launch, listener: Listener) -> None:
        """Makes the pty. If that fails, the terminal is untouched and the command has not started."""
        self._listener = listener
        self._outer = OuterTerminal()
        self._modes = ModesLeftOn(0)
        self._to_command = b""
        self._to_terminal = b""
        self._last_typed = b""
        self._password_mode = False
        self._connected = True
        self._has_had_terminal = False
        self._signals = _catch_signals()
        self._job = Job(launch, self._outer.attributes)

    def run(self) -> int:
        """Returns the command's exit status, or minus the signal that killed it."""
        unread = b""
        try:
            self._start()
            while (status := self._step()) is None:
                pass
            unread = self._job.read_unread_input() + self._to_command
            self._drain()
            self._to_terminal += self._modes.undoing()
            self._deliver()
        finally:
            self._outer.give_back(unread if len(unread) <= _MOST_GIVEN_BACK else b"")
            self._job.close()
        return os.waitstatus_to_exitcode(status)

    @property
    def interrupt_was_typed(self) -> bool:
        return self._outer.attributes[CC][termios.VINTR] in self._last_typed

    def _start(self) -> None:
        self._resize()
        self._has_had_terminal = self._outer.in_foreground
        typed = self._outer.take() if self._has_had_terminal else b""
        self._to_command = self._job.start(typed, self._has_had_terminal)
        self._listener.spawned(self._job.pid)
        if typed:
            self._listener.input(typed)

    def _step(self) -> int | None:
        """Waits for one round of work. Returns the command's wait status once it has ended."""
        outer, job = self._outer, self._job
        readers, writers = [self._signals, job.reports], []
        timeout = self._listener.flush()
        if self._connected:
            if self._to_terminal:
                writers.append(outer.writer)
            else:
                readers.append(job.pty)
            if self._to_command:
                writers.append(job.pty)
            if not outer.taken:
                timeout = min(timeout or _FOREGROUND_POLL_SECONDS, _FOREGROUND_POLL_SECONDS)
            elif len(self._to_command) < _BATCH:
                readers.append(outer.reader)
        readable = select.select(readers, writers, [], timeout)[0]
        if self._signals in readable:
            self._handle_signals()
        if self._connected:
            self._carry(readable)
        if job.reports in readable:
            status = job.read_status()
            if not os.WIFSTOPPED(status):
                return status
            self._follow_stop(os.WSTOPSIG(status))
        elif self._connected and not outer.taken and outer.in_foreground:
            self._resume()
        return None

    def _carry(self, readable: list[int]) -> None:
        if self._outer.reader in readable and self._outer.taken:
            self._read_terminal()
        if self._to_command and self._connected:
            with suppress(OSError):
                self._to_command = self._to_command[os.write(self._job.pty, self._to_command) :]
        if self._job.pty in readable and self._connected:
            self._read_command()
        if self._to_terminal:
            self._write_terminal()

    def _read_terminal(self) -> None:
        try:
            data = os.read(self._outer.reader, _BATCH)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._accept_input(data)
        elif self._outer.is_gone:
            self._hang_up()
        elif not self._outer.in_foreground:
            self._resume()

    def _accept_input(self, data: bytes) -> None:
        self._note_password_mode()
        self._listener.input(data)
        self._to_command += data
        self._last_typed = data

    def _read_command(self) -> int:
        pieces, size = [], 0
        try:
            while size < _OUTPUT_BATCH and (piece := os.read(self._job.pty, _BATCH)):
                pieces.append(piece)
                size += len(piece)
        except OSError:
            pass
        if size:
            data = b"".join(pieces)
            self._to_terminal += data
            self._modes.watch(data)
            self._listener.output(data)
            self._note_password_mode()
        return size

    def _write_terminal(self) -> None:
        try:
            self._to_terminal = self._to_terminal[self._outer.write(self._to_terminal) :]
        except BlockingIOError:
            pass
        except OSError:
            self._hang_up()

    def _note_password_mode(self) -> None:
        if self._job.asks_for_password != self._password_mode:
            self._password_mode = not self._password_mode
            self._listener.password_mode(self._password_mode)

    def _drain(self) -> None:
        """Takes what the command wrote before it stopped or ended, though its children may write on."""
        taken = 0
        while self._connected and taken < _MORE_THAN_A_PTY_HOLDS and (size := self._read_command()):
            taken += size

    def _deliver(self) -> None:
        """Waits until the terminal has taken all output, unless we are told to end."""
        while self._to_terminal and self._connected:
            if select.select([self._signals], [self._outer.writer], [])[1]:
                self._write_terminal()
            elif self._handle_signals() & (_TO_THE_GROUP - {signal.SIGTSTP}):
                return

    def _handle_signals(self, resume: bool = True) -> set[int]:
        try:
            numbers = os.read(self._signals, 256)
        except BlockingIOError:
            return set()
        for number in numbers:
            if number == signal.SIGWINCH:
                self._resize()
            elif number == signal.SIGHUP and self._outer.is_gone:
                self._hang_up()
            elif number in _FORWARDED:
                self._job.send_signal(number, whole_group=number in _TO_THE_GROUP)
        if resume and signal.SIGCONT in numbers:
            self._resume()
        return set(numbers)

    def _follow_stop(self, number: int) -> None:
        if number in _NEEDS_THE_TERMINAL and not self._outer.taken and self._outer.in_foreground:
            self._resume()
            return
        self._drain()
        self._deliver()
        self._outer.give_back()
        stop_like(self._job.pid, number, self._listener.suspended)
        # `kill %1` sends its signal and then SIGCONT, and the command must get them in that order.
        was_stopped = signal.SIGCONT in self._handle_signals(resume=False)
        if not was_stopped and number in _NEEDS_THE_TERMINAL:
            self._hang_up()  # No shell is left to bring us to the foreground.
        self._resume()

    def _resume(self) -> None:
        foreground = self._connected and self._outer.in_foreground
        if foreground:
            typed = self._outer.take()
            if not self._has_had_terminal:  # Until now, the settings were those of the shell's line editor.
                self._job.set_attributes(self._outer.attributes)
                self._has_had_terminal = True
            if typed:
                self._accept_input(typed)
            self._resize()
        else:
            self._outer.taken = False  # The shell has it, and has set it up for itself.
        self._job.resume(foreground)

    def _resize(self) -> None:
        if self._connected:
            with suppress(OSError):
                window = window_of(self._outer.reader)
                columns, self._modes.rows = size_of(window)
                self._listener.resize(columns, self._modes.rows)
                self._job.set_window(window)

    def _hang_up(self) -> None:
        self._connected = False
        self._to_terminal = self._to_command = b""
        self._job.hang_up()


def _catch_signals() -> int:
    """Returns a descriptor from which each signal can be read as a byte."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (*_CAUGHT, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    for number in _NEEDS_THE_TERMINAL:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _CAUGHT)
    return reader
