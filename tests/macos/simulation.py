"""What of macOS can be had on Linux. `pytest --simulate NAME` applies one to every test."""

import functools
import os
import pty
import queue
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

NAMES = ("watcher", "sockets")
_VARIABLE = "TURND_TEST_SIMULATE"
_LATENCY = 0.03  # Three times what watchdog asks of FSEvents.


def extend_to(home, *names):
    """Has the daemons and wrappers of `home` simulate `names` too, and its programs load what we did."""
    if "LD_PRELOAD" in os.environ:
        home.environment["LD_PRELOAD"] = os.environ["LD_PRELOAD"]
    if names and sys.platform == "linux":
        known = home.environment.get(_VARIABLE, "").split()
        home.environment[_VARIABLE] = " ".join({*known, *names})
        home.environment["PYTHONPATH"] = str(Path(__file__).parent / "site")


@functools.cache
def disk_ignores_case():
    with tempfile.TemporaryDirectory(prefix="turnd-test-") as folder:
        Path(folder, "a").touch()
        return Path(folder, "A").exists()


def apply(name):
    if sys.platform == "linux":
        {"watcher": _watcher, "no-events": _no_events, "sockets": _sockets, "no-hangup": _no_hangup}[name]()


def _watcher():
    """The macOS watcher, on watchdog's recursive inotify watch, with every event held back for a moment."""
    from turnd.recording import observer
    from turnd.recording.fsevents import RecursiveWatcher

    observer.start_watcher = functools.partial(observer.start_watcher, platform="darwin")
    held, deliver = queue.SimpleQueue(), RecursiveWatcher.on_any_event

    def deliver_late():
        while True:
            due, watcher, event = held.get()
            time.sleep(max(0, due - time.monotonic()))
            deliver(watcher, event)

    threading.Thread(target=deliver_late, daemon=True).start()
    RecursiveWatcher.on_any_event = lambda watcher, event: held.put(
        (time.monotonic() + _LATENCY, watcher, event)
    )


def _no_events():
    """The macOS watcher when the system drops every event, which it may do without a word."""
    from turnd.recording.fsevents import RecursiveWatcher

    _watcher()
    RecursiveWatcher.dispatch = lambda watcher, event: None


def _sockets():
    """Buffers of 8 KB, and a `send` that waits for room whatever its flags say."""
    make, send = socket.socket.__init__, socket.socket.send

    def make_small(self, *arguments, **options):
        make(self, *arguments, **options)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)  # Linux doubles it.

    socket.socket.__init__ = make_small
    socket.socket.send = lambda self, data, flags=0: send(self, data, flags & ~socket.MSG_DONTWAIT)


def _no_hangup():
    """Closing a pty sends no SIGHUP, as under CLOCAL. Here the reason is a second descriptor."""
    fork = pty.fork

    def fork_and_keep():
        pid, master = fork()
        if pid:
            os.dup(master)
        return pid, master

    pty.fork = fork_and_keep
