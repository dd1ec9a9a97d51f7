"""One client's connection to the daemon."""

import os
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


def identify(channel: socket.socket, platform: str = sys.platform) -> tuple[int, int]:
    """The process id and the user id at the other end, as the kernel knows them."""
    if platform == "linux":
        pid, uid, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    else:
        _, uid = struct.unpack_from("II", channel.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
        pid = channel.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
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
            with suppress(OSError):
                self.channel.send(encode(message), socket.MSG_DONTWAIT)
            self._sending.release()

    def progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now - (self.busy_since or now) > _PROGRESS_AFTER and now - self._last_progress > _PROGRESS_EVERY:
            self._last_progress = now
            self.offer({"progress": [done, total]})
