"""Timestamped copies of a terminal's streams, on their way from the relay to the observer.

The sender never blocks, and its memory is bounded. Under a flood it drops the oldest output and says so,
which keeps the part that decides what the screen shows. Input is never dropped, unless the observer has
stopped reading altogether. Times are those of `time.monotonic`.
"""

import select
import socket
import struct
import time
from collections import deque
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

_HEADER = struct.Struct("=BdI")
_NUMBERS = struct.Struct("=ii")

_MOST_OUTPUT = 1 << 20
_FLOOD_TAIL = 1 << 15
_FLOOD_PAUSE_SECONDS = 0.25  # Reading the screen at full speed would take a core from the flood itself.
_ECHO_SECONDS = 0.002  # If woken at once, the observer would take the core that the key's echo needs.
_MOST_HELD = 12 << 20
_COST_OF_A_FRAME = 128
_RETRY_SECONDS = 0.005
_SLOWEST_RETRY_SECONDS = 1.0


class FrameKind(IntEnum):
    OUTPUT = 0
    INPUT = 1
    GAP = 2
    RESIZE = 3
    PASSWORD_MODE = 4
    SPAWNED = 5
    EXIT = 6
    SUSPENDED = 7


class Frame(NamedTuple):
    kind: FrameKind
    time: float
    data: bytes = b""

    @property
    def numbers(self) -> tuple[int, int]:
        first, second = _NUMBERS.unpack(self.data)
        return first, second


class Feed:
    """The relay's end."""

    def __init__(self, channel: socket.socket) -> None:
        channel.setblocking(False)
        self._channel = channel
        self._frames: deque[Frame] = deque()
        self._unsent = b""  # The rest of a frame that has begun to go out.
        self._output_held = 0
        self._others_held = 0
        self._paused_until = 0.0
        self._flooded = False  # Output has been dropped since the last flush.
        self._last_sent = time.monotonic()
        self._open = True

    def spawned(self, pid: int) -> None:
        self._add(FrameKind.SPAWNED, _NUMBERS.pack(pid, 0))

    def output(self, data: bytes) -> None:
        self._add(FrameKind.OUTPUT, data)

    def input(self, data: bytes) -> None:
        now = time.monotonic()
        if now - self._last_sent > _ECHO_SECONDS and not self._frames:
            self._paused_until = now + _ECHO_SECONDS
        else:
            self._paused_until = min(self._paused_until, now + _ECHO_SECONDS)
        self._add(FrameKind.INPUT, data)

    def resize(self, columns: int, rows: int) -> None:
        self._add(FrameKind.RESIZE, _NUMBERS.pack(columns, rows))

    def password_mode(self, on: bool) -> None:
        self._add(FrameKind.PASSWORD_MODE, _NUMBERS.pack(on, 0))

    def suspended(self, on: bool) -> None:
        """Sent at once, since the sender is about to stop too."""
        self._add(FrameKind.SUSPENDED, _NUMBERS.pack(on, 0))
        self._paused_until = 0
        self.flush()

    def flush(self) -> float | None:
        """Sends what the observer has room for, and says in how many seconds to try again."""
        if not (self._frames or self._unsent):
            return None
        now = time.monotonic()
        if now < self._paused_until:
            return self._paused_until - now
        if self._flooded:
            self._paused_until, self._flooded = now + _FLOOD_PAUSE_SECONDS, False
        try:
            while self._unsent or self._frames:
                self._unsent = self._unsent or self._next_encoded()
                self._unsent = self._unsent[self._channel.send(self._unsent) :]
                self._last_sent = now
        except BlockingIOError:
            return min(max(_RETRY_SECONDS, (now - self._last_sent) / 4), _SLOWEST_RETRY_SECONDS)
        except OSError:
            self.abandon()
        return None

    def finish(self, status: int, patience: float) -> str:
        """Reports the exit, and waits until the observer ends or is silent for `patience` seconds.

        Returns the observer's line for the user, if it has one.
        """
        self._add(FrameKind.EXIT, _NUMBERS.pack(status, 0))
        heard = b""
        while self._open:
            self._paused_until = 0
            writers = [] if self.flush() is None else [self._channel]
            if not self._open:
                break
            readable, writable, _ = select.select([self._channel], writers, [], patience)
            try:
                heard += (more := self._channel.recv(4096) if readable else b"")
                if not (readable or writable) or (readable and not more):
                    self.abandon()
            except OSError:
                self.abandon()
        return heard.decode().strip()

    def _add(self, kind: FrameKind, data: bytes) -> None:
        if not self._open:
            return
        frame = Frame(kind, time.monotonic(), data)
        self._frames.append(frame)
        self._count(frame, 1)
        if self._output_held > (2 * _FLOOD_TAIL if frame.time < self._paused_until else _MOST_OUTPUT):
            self._shed_output()
            self._flooded = True
        if self._others_held > _MOST_HELD:
            self.abandon()

    def _count(self, frame: Frame, sign: int) -> None:
        if frame.kind is FrameKind.OUTPUT:
            self._output_held += sign * (len(frame.data) + _COST_OF_A_FRAME)
        else:
            self._others_held += sign * (len(frame.data) + _COST_OF_A_FRAME)

    def _shed_output(self) -> None:
        """Keeps the newest output and every other frame, with one gap where the kept output begins."""
        kept: deque[Frame] = deque()
        room = _FLOOD_TAIL
        for frame in reversed(self._frames):
            if frame.kind is FrameKind.OUTPUT and room > 0:
                kept.appendleft(frame._replace(data=frame.data[-room:]))
                room -= len(frame.data) + _COST_OF_A_FRAME
                if room <= 0:
                    kept.appendleft(Frame(FrameKind.GAP, frame.time))
            elif frame.kind not in (FrameKind.OUTPUT, FrameKind.GAP):
                kept.appendleft(frame)
        self._frames = kept
        self._output_held = self._others_held = 0
        for frame in kept:
            self._count(frame, 1)

    def _next_encoded(self) -> bytes:
        frame = self._frames.popleft()
        self._count(frame, -1)
        return _HEADER.pack(frame.kind, frame.time, len(frame.data)) + frame.data

    def abandon(self) -> None:
        """The observer, if it lives, ends the session as it would if we were killed."""
        self._open = False
        self._frames.clear()
        self._unsent = b""
        self._channel.close()


class FeedReader:
    """The observer's end."""

    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self._unread = b""

    def read(self) -> list[Frame] | None:
        """The frames that one read completes, or None once the relay has gone."""
        try:
            received = self.channel.recv(1 << 17)
        except OSError:
            return None
        if not received:
            return None
        data, frames, start = self._unread + received, [], 0
        while start + _HEADER.size <= len(data):
            kind, moment, length = _HEADER.unpack_from(data, start)
            end = start + _HEADER.size + length
            if end > len(data):
                break
            frames.append(Frame(FrameKind(kind), moment, data[end - length : end]))
            start = end
        self._unread = data[start:]
        return frames

    def show_life(self) -> None:
        """Tells a finished relay that we are still working, so that it keeps waiting."""
        self.tell(" ")

    def tell(self, line: str) -> None:
        with suppress(OSError):
            self.channel.send(line.encode(), socket.MSG_DONTWAIT)
