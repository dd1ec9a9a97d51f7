"""File events, as hints of where to look. The disk is the truth."""

import threading
import time
from collections.abc import Callable
from pathlib import Path


class Watcher:
    """Gathers hints. This base class gets no events, so its `flush` always says that some may be missing."""

    lags = False  # Whether the events of finished writes may still be on their way after `flush`.

    def __init__(self, root: Path, on_hint: Callable[[], None]) -> None:
        self.trouble: str | None = None  # Why events are permanently missing, if they are.
        self._root = root
        self._on_hint = on_hint
        self._lock = threading.Lock()
        self._hints: dict[str, float] = {}

    def watch(self, folder: str, afresh: bool) -> None:
        """Watches one folder. `afresh` means that the folder at this path may have been replaced."""

    def unwatch(self, folder: str) -> None:
        pass

    def flush(self) -> bool:
        """Waits for the events of all finished writes. False if some may be missing since the last call."""
        return False

    def close(self) -> None:
        pass

    def hint(self, path: str) -> None:
        with self._lock:
            first = not self._hints
            self._hints[path] = time.monotonic()
        if first:
            self._on_hint()

    def take(self) -> dict[str, float]:
        """The paths hinted at since the last call, each with the monotonic time of its last event."""
        with self._lock:
            hints, self._hints = self._hints, {}
        return hints
