"""File events, as hints of where to look. The disk is the truth."""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path


class Watcher:
    """Gathers hints. This base class gets none, and so never vouches for them."""

    def __init__(self, root: Path, on_hint: Callable[[], None]) -> None:
        self.trouble: str | None = None  # Why events are missing for good.
        self._root = root
        self._on_hint = on_hint
        self._lock = threading.Lock()
        self._hints: dict[str, float] = {}

    def watch(self, folder: str, afresh: bool) -> None:
        """Covers one folder. `afresh` says that it may be another folder than was last there."""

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


class RecursiveWatcher(Watcher):
    """One stream for the whole tree, as macOS offers. Its events may come late or not at all."""

    def __init__(self, root: Path, on_hint: Callable[[], None]) -> None:
        from watchdog import events
        from watchdog.observers import Observer

        super().__init__(root, on_hint)
        self._folders: set[str] = set()
        note = self._note

        class Handler(events.FileSystemEventHandler):
            def on_any_event(self, event: events.FileSystemEvent) -> None:
                touched_folder = event.is_directory and event.event_type == "modified"
                if not touched_folder and event.event_type not in ("opened", "closed_no_write"):
                    note(event.src_path)
                    note(event.dest_path)

        self._observer = Observer()
        self._observer.schedule(Handler(), str(root), recursive=True)
        self._observer.start()

    def watch(self, folder: str, afresh: bool) -> None:
        self._folders.add(folder)

    def unwatch(self, folder: str) -> None:
        self._folders.discard(folder)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _note(self, place: str | bytes) -> None:
        path = os.fsdecode(place).removeprefix(f"{self._root}/")
        if path and path.rpartition("/")[0] in self._folders:
            self.hint(path)


def start_watcher(
    root: Path, cookies: Path, on_hint: Callable[[], None], platform: str = sys.platform
) -> Watcher:
    """The best watcher to be had. `cookies` is a folder of our own."""
    try:
        if platform != "linux":
            return RecursiveWatcher(root, on_hint)
        from turnd.recording.inotify import InotifyWatcher

        return InotifyWatcher(root, cookies, on_hint)
    except OSError as error:
        blind = Watcher(root, on_hint)
        blind.trouble = error.strerror or str(error)
        return blind
