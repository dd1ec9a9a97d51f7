"""The user's own terminal, which the relay borrows and gives back as it found it."""

import fcntl
import os
import select
import struct
import termios
from contextlib import suppress
from typing import Any

Attributes = list[Any]
IFLAG, OFLAG, CFLAG, LFLAG, CC = 0, 1, 2, 3, 6

_WINDOW = struct.Struct("HHHH")
_MOST_LINES_AHEAD = 4096
_ADDS_RETURNS = termios.OPOST | termios.ONLCR
_FLOOD = 2000  # Bytes in one write. The kernel's translation is slow, as it goes a line at a time.


def on_a_terminal() -> bool:
    """Whether one terminal is both stdin and stdout. In a pipeline, others may be reading its keys."""
    return os.isatty(0) and is_same_terminal(1)


def is_same_terminal(fd: int) -> bool:
    return os.isatty(fd) and (os.fstat(fd).st_rdev == os.fstat(0).st_rdev or (_controls(fd) and _controls(0)))


def _controls(fd: int) -> bool:
    try:
        return os.tcgetpgrp(fd) > 0
    except OSError:
        return False


def window_of(fd: int) -> bytes:
    """Rows, columns and the size in pixels, as the kernel keeps them."""
    return fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(_WINDOW.size))


def size_of(window: bytes) -> tuple[int, int]:
    """Columns and rows. Programs take a terminal that reports no size for 80 by 24."""
    rows, columns, _, _ = _WINDOW.unpack(window)
    return columns or 80, rows or 24


def without(attributes: Attributes, local_flags: int) -> Attributes:
    changed: Attributes = [*attributes[:CC], list(attributes[CC])]
    changed[LFLAG] &= ~local_flags
    return changed


def raw(attributes: Attributes) -> Attributes:
    changed = without(
        attributes, termios.ECHO | termios.ECHONL | termios.ICANON | termios.ISIG | termios.IEXTEN
    )
    changed[IFLAG] &= ~(
        termios.BRKINT | termios.PARMRK | termios.ISTRIP | termios.IXON
        | termios.INLCR | termios.IGNCR | termios.ICRNL
    )  # fmt: skip
    changed[OFLAG] &= ~termios.OPOST
    changed[CC][termios.VMIN], changed[CC][termios.VTIME] = 1, 0
    return changed


class OuterTerminal:
    def __init__(self) -> None:
        self.reader, self.writer = _reopen()
        self.attributes: Attributes = termios.tcgetattr(self.reader)
        self.taken = False
        self._raw = self._shared = raw(self.attributes)

    @property
    def in_foreground(self) -> bool:
        try:
            return os.tcgetpgrp(self.reader) == os.getpgrp()
        except OSError:
            return True  # It is not our controlling terminal, so job control does not apply.

    @property
    def is_gone(self) -> bool:
        try:
            termios.tcgetattr(self.reader)
        except termios.error:
            return True
        return False

    def take(self) -> bytes:
        """Goes into raw mode, and returns what was typed ahead, which the terminal has echoed already.

        The kernel goes on turning newlines into CR LF, for those who write to the terminal around the pty.
        """
        typed = b""
        with suppress(OSError, termios.error):
            if not self.taken:
                self.attributes = termios.tcgetattr(self.reader)
                typed = self._read_finished_lines()
            self._raw = self._shared = raw(self.attributes)
            if self.attributes[OFLAG] & _ADDS_RETURNS == _ADDS_RETURNS:
                self._shared = [self._raw[IFLAG], _ADDS_RETURNS, *self._raw[OFLAG + 1 :]]
            termios.tcsetattr(self.reader, termios.TCSANOW, self._shared)
            self.taken = True
            typed += self._read_waiting() or b""
        return typed

    def write(self, data: bytes) -> int:
        """As `os.write`. The terminal gets exactly `data`, although the kernel adds carriage returns."""
        if not self.taken or self._shared is self._raw or b"\n" not in data:
            return os.write(self.writer, data)
        if len(data) < _FLOOD and data.count(b"\n") == data.count(b"\r\n"):
            short = data.replace(b"\r\n", b"\n")
            written = os.write(self.writer, short)
            return written + short.count(b"\n", 0, written)
        # A bare newline must stay bare, so turn translation off for this write. The kernel translates as it
        # takes a write.
        self._set(self._raw)
        try:
            return os.write(self.writer, data)
        finally:
            self._set(self._shared)

    def give_back(self, unread: bytes = b"") -> None:
        """Restores the settings. `unread` is typing for the shell, kept where the system allows that."""
        if not self.taken:
            return
        self.taken = False
        if unread:
            with suppress(OSError, termios.error):
                unread += self._read_waiting() or b""
                termios.tcsetattr(self.reader, termios.TCSANOW, without(self.attributes, termios.ECHO))
                for byte in unread:
                    fcntl.ioctl(self.reader, termios.TIOCSTI, bytes([byte]))
        self._set(self.attributes)

    def _set(self, attributes: Attributes) -> None:
        with suppress(termios.error):
            termios.tcsetattr(self.reader, termios.TCSANOW, attributes)

    def _read_finished_lines(self) -> bytes:
        """Leaving canonical mode would turn each waiting Ctrl-D into a NUL."""
        typed = b""
        for _ in range(_MOST_LINES_AHEAD if self.attributes[LFLAG] & termios.ICANON else 0):
            if (line := self._read_waiting()) is None:
                break
            typed += line if line.endswith(b"\n") else line + self.attributes[CC][termios.VEOF]
        return typed

    def _read_waiting(self) -> bytes | None:
        return os.read(self.reader, 4096) if select.select([self.reader], [], [], 0)[0] else None


def _reopen() -> tuple[int, int]:
    """Descriptors of our own: making stdin non-blocking would do the same to the shell's."""
    with suppress(OSError):
        fd = os.open("/dev/tty" if _controls(0) else os.ttyname(0), os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        return fd, fd
    return 0, 1
