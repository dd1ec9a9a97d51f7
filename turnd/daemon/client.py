"""Talking to the daemon, and starting it when it is needed.

Each message is one line of JSON. A request names its `op`, and is answered by `{"ok": …}` or
`{"error": …}`. Lines of `{"progress": …}` may come first, and a wrapper's connection may get a
`{"notice": …}` at any time. Nothing heavy is imported here: the daemon does the validating.
"""

import json
import os
import socket
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from turnd import __version__
from turnd.daemon.address import short_address
from turnd.errors import DaemonUnavailable, OutdatedDaemon, rebuild
from turnd.locations import SESSION_VARIABLE, Locations, make_private_folder

Message = dict[str, Any]
OnProgress = Callable[[int, int], None]

_START_SECONDS = 20
_SILENCE_SECONDS = 10  # A daemon that is only busy says so every few seconds.
# Starts its arguments as a program and exits, so that the daemon is nobody's child. The daemon must not
# detach by forking: macOS aborts a process that uses CoreFoundation, as file events do, after a bare fork.
_DETACH = "import posix, sys; posix.posix_spawn(sys.argv[1], sys.argv[1:], posix.environ)"


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


class Connection:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self._unread = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    def send(self, op: str, **fields: Any) -> None:
        try:
            self.channel.sendall(encode({"op": op, "version": __version__, **fields}))
        except OSError as error:
            raise _lost(error) from None

    @property
    def has_message(self) -> bool:
        """Whether `receive` has a message at hand, which `select` would not show."""
        return b"\n" in self._unread

    def receive(self) -> Message:
        while not self.has_message:
            try:
                data = self.channel.recv(1 << 18)
            except OSError as error:
                raise _lost(error) from None
            if not data:
                raise _lost(None)
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        message: Message = json.loads(line)
        return message

    def request(self, op: str, on_progress: OnProgress | None = None, **fields: Any) -> Message:
        self.send(op, **fields)
        return self.reply(on_progress)

    def reply(self, on_progress: OnProgress | None = None) -> Message:
        """Waits for the answer to what was sent, and raises it if it is an error."""
        while True:
            message = self.receive()
            if "ok" in message:
                result: Message = message["ok"]
                return result
            if "error" in message:
                raise rebuild(**message["error"])
            if "progress" in message and on_progress:
                on_progress(*message["progress"])


def _lost(error: OSError | None) -> DaemonUnavailable:
    if isinstance(error, TimeoutError):
        return DaemonUnavailable("The daemon does not answer", "Run `turnd stop`, then try again.")
    return DaemonUnavailable("The daemon went away", "Try again; `turnctl doctor` looks for the cause.")


def connect_if_running(locations: Locations) -> Connection | None:
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    channel.settimeout(_SILENCE_SECONDS)
    try:
        with short_address(locations.socket) as address:
            channel.connect(address)
    except OSError:
        channel.close()
        return None
    return Connection(channel)


def connect(locations: Locations, environment: Mapping[str, str]) -> Connection:
    """A connection to the daemon, which is started with `environment` if none runs."""
    return connect_if_running(locations) or _start(locations, environment)


def request(
    locations: Locations,
    environment: Mapping[str, str],
    op: str,
    on_progress: OnProgress | None = None,
    **fields: Any,
) -> Message:
    connection, result = open_with(locations, environment, op, on_progress, **fields)
    connection.close()
    return result


def open_with(
    locations: Locations,
    environment: Mapping[str, str],
    op: str,
    on_progress: OnProgress | None = None,
    **fields: Any,
) -> tuple[Connection, Message]:
    """Connects and makes a first request. A daemon that is outdated, or leaving, is replaced."""
    retries = 3
    while True:
        connection = connect(locations, environment)
        try:
            return connection, connection.request(op, on_progress, **fields)
        except BaseException as error:
            connection.close()
            retries -= 1
            if not (isinstance(error, OutdatedDaemon) and retries):
                raise


def ping(locations: Locations, environment: Mapping[str, str], seconds: float) -> Message | None:
    """None if no daemon runs. A daemon of an older release stops when it is pinged, so a new one is
    started."""
    connection = connect_if_running(locations)
    if connection is None:
        return None
    with connection:
        connection.channel.settimeout(seconds)
        try:
            return connection.request("ping")
        except OutdatedDaemon:
            return request(locations, environment, "ping")


def _start(locations: Locations, environment: Mapping[str, str]) -> Connection:
    """Several clients may do this at once: the daemons' lock lets one serve, and the others leave."""
    import signal
    import subprocess

    serve = [sys.executable, "-P", "-m", "turnd", "serve", "--on-demand", "--detached"]
    try:
        make_private_folder(locations.run)
        daemon = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _DETACH, *serve],
            cwd="/",
            env=_daemon_environment(locations, environment),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        # The daemon's stderr closes once some daemon is listening. Otherwise it says why none is.
        complaint = daemon.communicate(timeout=_START_SECONDS)[1].decode(errors="replace").strip()
    except OSError as error:
        complaint = f"{error.strerror}: {error.filename}"
    except subprocess.TimeoutExpired:
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
        complaint = f"it was not ready after {_START_SECONDS} s"
    for pause in (0.05, 0.2, 0):
        if connection := connect_if_running(locations):
            return connection
        time.sleep(0 if complaint else pause)
    reasons = [line for line in complaint.splitlines() if not line.startswith("Hint: ")] or ["it exited"]
    raise DaemonUnavailable(
        f"The daemon could not start: {reasons[-1].removeprefix('Error: ')}",
        "Run `turnd serve` to see why, or `turnctl doctor`.",
    )


def _daemon_environment(locations: Locations, environment: Mapping[str, str]) -> dict[str, str]:
    variables = {name: value for name, value in environment.items() if name != SESSION_VARIABLE}
    if variables.get("TURND_HOME"):
        variables["TURND_HOME"] = os.fspath(locations.data)  # It may be relative to our folder.
    return variables
