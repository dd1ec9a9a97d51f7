"""One client's connection to the daemon."""

import os
import select
import socket
import struct
import sys
import threading
import time
from contextlib import ExitStack, suppress

from turnd.daemon.client import Message, encode

_PROGRESS_AFTER = 0.3
_PROGRESS_EVERY = 0.1
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2  # macOS, from <sys/un.h>.


def identify(channel: socket.socket) -> tuple[int, int]:
    """The process id and the user id at the other end, as the kernel knows them.

    The process id is 0 if it has gone.
    """
    if sys.platform == "linux":
        pid, uid, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    else:
        _, uid = struct.unpack_from("II", channel.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
        try:
            pid = channel.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
        except OSError:  # What it sent before it left can still be read.
            pid = 0
    return pid, uid


class Peer:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.pid, self.uid = identify(channel)
        self.cleanups = ExitStack()  # Run when the connection ends.
        self.busy_since: float | None = None
        self._sending = threading.Lock()
        self._last_progress = 0.0

    @property
    def is_ours(self) -> bool:
        return self.uid == os.geteuid()

    def send(self, message: Message) -> None:
        with self._sending:
            self.channel.sendall(encode(message))

    def offer(self, message: Message) -> None:
        """Sends a short message that may be dropped, and never waits."""
        if self._sending.acquire(blocking=False):
            with suppress(OSError, ValueError):  # It may have been closed.
                if self._has_room():
                    self.channel.send(encode(message))
            self._sending.release()

    def _has_room(self) -> bool:
        """A writable socket takes a short message whole. MSG_DONTWAIT would not keep macOS from waiting."""
        poll = select.poll()
        poll.register(self.channel, select.POLLOUT)
        return any(events & select.POLLOUT for _, events in poll.poll(0))

    def progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now - (self.busy_since or now) > _PROGRESS_AFTER and now - self._last_progress > _PROGRESS_EVERY:
            self._last_progress = now
            self.offer({"progress": [done, total]})
