"""macOS's file events: one stream for the whole tree. They may come late or not at all."""

import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from turnd.recording.watcher import Watcher


class RecursiveWatcher(Watcher, events.FileSystemEventHandler):
    lags = True

    def __init__(self, root: Path, on_hint: Callable[[], None]) -> None:
        super().__init__(root, on_hint)
        self._folders: set[str] = set()
        self._root_moved = False
        self._stream = self._open_stream()

    def watch(self, folder: str, afresh: bool) -> None:
        self._folders.add(folder)
        if not folder and self._has_ended():
            self.close()
            self._root_moved = False
            try:
                self._stream, self.trouble = self._open_stream(), None
            except OSError as error:
                self.trouble = error.strerror or str(error)

    def unwatch(self, folder: str) -> None:
        self._folders.discard(folder)

    def flush(self) -> bool:
        return not self._has_ended()

    def close(self) -> None:
        self._stream.stop()
        self._stream.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if event.event_type == "deleted" and os.fsdecode(event.src_path) == str(self._root):
            self._root_moved = True
            self.hint("")
        elif event.event_type not in ("opened", "closed_no_write") and not (
            event.is_directory and event.event_type == "modified"
        ):
            for place in (event.src_path, event.dest_path):
                path = os.fsdecode(place).removeprefix(f"{self._root}/")
                if path and path.rpartition("/")[0] in self._folders:
                    self.hint(path)

    def _has_ended(self) -> bool:
        """watchdog ends the stream for good when the root, or a folder above it, is moved."""
        emitters = self._stream.emitters
        return self._root_moved or not emitters or not all(emitter.is_alive() for emitter in emitters)

    def _open_stream(self) -> BaseObserver:
        stream = Observer()
        stream.schedule(self, str(self._root), recursive=True)
        stream.start()
        return stream
