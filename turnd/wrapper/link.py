"""A session's connection to the daemon. The session survives a restart of the daemon.

Events are numbered and kept until they are acknowledged. When the daemon goes away it is started again, after
a pause that grows, and is sent the events that it has not applied.
"""

import os
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from turnd.daemon import client
from turnd.daemon.client import Connection, Message, OnProgress
from turnd.errors import DamagedStore, StoreFault, TurndError
from turnd.locations import Locations
from turnd.text import storable
from turnd.turns.events import TerminalEvent
from turnd.workspace import Workspace

_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 10.0
_STEADY_SECONDS = 0.5  # A connection that lasted this long was no failed attempt.
_MOST_IN_FLIGHT = 16
_MOST_UNACKNOWLEDGED = 10_000


class DaemonLink:
    def __init__(
        self,
        locations: Locations,
        environment: Mapping[str, str],
        workspace: Workspace,
        agent: str,
        name: str | None,
        pid: int,
        host: str | None = None,
    ) -> None:
        self.key = os.urandom(16).hex()
        self.connection: Connection | None = None
        self.retry_at: float | None = None  # On the monotonic clock, while there is no connection.
        self._locations = locations
        self._environment = environment
        self._identity = {
            "workspace": workspace.to_wire(),
            "key": self.key,
            "agent": storable(agent),
            "name": name and storable(name),
            "pid": pid,
            "host": host,
        }
        self._sequence = 0
        self._unacknowledged: deque[tuple[int, Message]] = deque()
        self._pause = _FIRST_PAUSE_SECONDS
        self._opened = 0.0

    def open(self, on_progress: OnProgress | None = None) -> Message:
        """Opens or resumes the session. Returns the daemon's answer once the baseline is safe."""
        self.connection, answer = client.open_with(
            self._locations, self._environment, "open_session", on_progress, **self._identity
        )
        self.retry_at = None
        self._opened = time.monotonic()
        self._unacknowledged = deque(one for one in self._unacknowledged if one[0] > answer["last_event"])
        backlog = list(self._unacknowledged)
        for sent, (sequence, event) in enumerate(backlog, start=1):
            self._send(sequence, event)
            # Unread answers would fill the socket, and then each side would wait for the other.
            self.wait_until_applied(on_progress, but=len(backlog) - sent + _MOST_IN_FLIGHT)
        return answer

    def reopen(self, on_progress: OnProgress | None = None) -> None:
        try:
            self.open(on_progress)
        except (TurndError, OSError):
            self._lose()

    def report(self, event: TerminalEvent) -> None:
        """`event.time` is on the monotonic clock."""
        if self.connection is None and len(self._unacknowledged) >= _MOST_UNACKNOWLEDGED:
            self._unacknowledged.popleft()
        texts = {"text": event.text and storable(event.text), "reply": event.reply and storable(event.reply)}
        moment = event.time + time.time() - time.monotonic()
        wire: Message = {"event": event._asdict() | texts | {"time": moment}, "decided": time.time()}
        self._sequence += 1
        self._unacknowledged.append((self._sequence, wire))
        self._send(self._sequence, wire)

    def receive(self, on_progress: OnProgress | None = None) -> bool:
        """Takes at least one message from the daemon, and says whether files have changed."""
        files_changed = False
        while self.connection:
            try:
                message = self.connection.receive()
            except TurndError:
                self._lose()
                break
            if "notice" in message:
                files_changed |= message["notice"] == "files"
            elif "progress" in message:
                if on_progress:
                    on_progress(*message["progress"])
            elif message.get("error", {}).get("code") in (StoreFault.code, DamagedStore.code):
                self._lose()  # The events are sent again once the store can take them.
                break
            elif self._unacknowledged:
                self._unacknowledged.popleft()  # An event that was refused would be refused again.
            if not self.connection.has_message:
                break
        return files_changed

    def wait_until_applied(self, on_progress: OnProgress | None = None, but: int = 0) -> None:
        """Waits for all events `but` that many."""
        backlog = len(self._unacknowledged)
        while self.connection and len(self._unacknowledged) > but:
            self.receive(on_progress)
            # Keep the wrapper waiting: if it left now, its session would end before these events.
            if on_progress:
                on_progress(backlog - len(self._unacknowledged), backlog)

    def close(self, on_progress: OnProgress | None = None) -> Message:
        """Ends the session. Returns its summary, if any, once its last changes are durable or cannot be."""
        summary: Message = {}
        for _ in range(2):
            if self.connection is None:
                self.reopen(on_progress)
            self.wait_until_applied(on_progress)
            if self.connection:
                with suppress(TurndError):
                    summary = self.connection.request("close_session", on_progress)
                    break
                self._lose()
        self.let_go()
        return summary

    def let_go(self) -> None:
        """Closes this process's hold on the connection."""
        if self.connection:
            self.connection.close()
            self.connection = None

    def _send(self, sequence: int, event: Message) -> None:
        if self.connection:
            try:
                self.connection.send("terminal", sequence=sequence, **event)
            except TurndError:
                self._lose()

    def _lose(self) -> None:
        now = time.monotonic()
        if self.connection and now - self._opened > _STEADY_SECONDS:
            self._pause = _FIRST_PAUSE_SECONDS
        self.let_go()
        self.retry_at = now + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
