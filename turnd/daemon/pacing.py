"""When work that nobody waits for should be done. Times are monotonic."""

from collections.abc import Iterable, Mapping

from turnd.config import MB
from turnd.model import Change

QUIET = 0.1
_PATIENCE = 1  # Seconds for which one busy file may hold up the others.
_RESTLESS = 10  # Seconds between reads of a file that never stops changing.
_LONGEST_REST = 60
_LULL = 0.3
_LONGEST_DELAY = 5


class Lull:
    """Makes a chore wait for a pause in the requests, but not for ever."""

    def __init__(self) -> None:
        self._began: float | None = None

    def ends(self, last_request: float, now: float) -> float | None:
        """When the wait ends, or None if it is over. The next call then begins a new wait."""
        self._began = self._began or now
        due = min(last_request + _LULL, self._began + _LONGEST_DELAY)
        if now < due:
            return due
        self._began = None
        return None


class Unsettled:
    """The paths that have had events since they were last read, and when each has settled enough."""

    def __init__(self) -> None:
        self._events: dict[str, tuple[float, float]] = {}  # The first and the last.
        self._resting: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._events)

    def add(self, hints: Mapping[str, float]) -> None:
        for path, last in hints.items():
            self._events[path] = (self._events.get(path, (last,))[0], last)

    def take_all(self) -> dict[str, float]:
        events, self._events = self._events, {}
        return {path: last for path, (_, last) in events.items()}

    def take_settled(self, now: float, git_is_busy: bool) -> dict[str, float]:
        """Waits for the whole tree if it can, so that a rename or a checkout is seen in one piece."""
        times = [times for path, times in self._events.items() if self._resting.get(path, 0) <= now]
        if not times:
            return {}
        waited, quiet = now - min(first for first, _ in times), now - max(last for _, last in times)
        if waited < (_RESTLESS if git_is_busy else _PATIENCE) and (quiet < QUIET or git_is_busy):
            return {}
        settled = {
            path: last
            for path, (first, last) in self._events.items()
            if (now - last >= QUIET or now - first >= _RESTLESS) and self._resting.get(path, 0) <= now
        }
        for path in settled:
            del self._events[path]
        return settled

    def rest(self, changes: Iterable[Change], now: float) -> None:
        """Leaves each large file unread for one second per megabyte, so that a busy database costs little."""
        self._resting = {path: until for path, until in self._resting.items() if until > now}
        for change in changes:
            if change.after.size > MB:
                self._resting[change.path] = now + min(change.after.size / MB, _LONGEST_REST)
