"""Linux's file events, with one watch for each folder of the file set and none on ignored trees.

watchdog's recursive watch cannot leave trees out, holds events back to pair renames, and loses folders that
are renamed and made again. Its layer of single watches does none of that.
"""

import errno
import itertools
import os
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog.observers.inotify_c import CallbackId, InotifyEvent, InotifyFD, Mask, WatchDescriptor
from watchdog.observers.inotify_c import InotifyConstants as In

from turnd.recording.watcher import Watcher

_CHANGES = Mask(
    In.IN_MODIFY | In.IN_ATTRIB | In.IN_CLOSE_WRITE | In.IN_MOVE | In.IN_CREATE | In.IN_DELETE
    | In.IN_MOVE_SELF | In.IN_ONLYDIR | In.IN_DONT_FOLLOW | In.IN_EXCL_UNLINK
)  # fmt: skip
_COOKIE_SECONDS = 2

# A folder may vanish just as we stop watching it.
warnings.filterwarnings("ignore", "Trying to remove callback|Callback with id", RuntimeWarning)


class _Inotify(InotifyFD):
    """watchdog waits a moment for more after each burst of events. A `flush` should not have to."""

    is_awaited = False

    def _read_event_buffer(self, event_buffer_size: int, timeout_ms: int | None = None) -> bytes:
        return super()._read_event_buffer(
            event_buffer_size, 0 if timeout_ms and self.is_awaited else timeout_ms
        )


class InotifyWatcher(Watcher):
    def __init__(self, root: Path, cookies: Path, on_hint: Callable[[], None]) -> None:
        super().__init__(root, on_hint)
        self._ids = itertools.count()
        self._watches: dict[str, tuple[WatchDescriptor, CallbackId]] = {}
        self._folders: dict[WatchDescriptor, str] = {}
        self._lost = False
        self._cookies = cookies
        self._awaited = b""
        self._arrived = threading.Event()
        cookies.mkdir(mode=0o700, exist_ok=True)
        for leftover in cookies.iterdir():
            leftover.unlink()
        self._cookie = cookies / "cookie"
        self._cookie.touch()
        self._inotify = _Inotify()
        self._inotify.start()
        try:
            self._cookie_watch = self._add(os.fsencode(cookies), In.IN_MOVED_TO)[0]
        except OSError:
            self.close()
            raise

    def watch(self, folder: str, afresh: bool) -> None:
        old = self._watches.get(folder)
        if old and not afresh and self._folders.get(old[0]) == folder:
            return
        try:
            new = self._add(os.fsencode(f"{self._root}/{folder}".rstrip("/")), _CHANGES)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                self.trouble = error.strerror
            return
        self._watches[folder] = new
        self._folders[new[0]] = folder
        if old:
            self._remove(folder, old, still_watched=old[0] == new[0])

    def unwatch(self, folder: str) -> None:
        if watch := self._watches.pop(folder, None):
            self._remove(folder, watch, still_watched=False)

    def flush(self) -> bool:
        # One inotify queue keeps its order, so the cookie's event comes after all earlier ones.
        # Renaming the cookie needs no free space.
        cookie = self._cookies / str(next(self._ids))
        self._awaited = cookie.name.encode()
        self._arrived.clear()
        self._inotify.is_awaited = True
        try:
            os.rename(self._cookie, cookie)
            self._cookie = cookie
            arrived = self._arrived.wait(_COOKIE_SECONDS)
        except OSError:
            return False
        finally:
            self._inotify.is_awaited = False
        lost, self._lost = self._lost, False
        return arrived and not lost and not self.trouble

    def close(self) -> None:
        self._inotify.stop()
        self._inotify.join()
        with suppress(OSError):
            self._cookie.unlink()

    def on_event(self, event: InotifyEvent) -> None:
        if event.wd == self._cookie_watch:
            if event.name == self._awaited:
                self._arrived.set()
        elif event.mask & In.IN_UNMOUNT:
            self._lost = True
        elif event.mask & In.IN_MOVE_SELF:
            if self._folders.get(event.wd) == "":  # The root. Any other folder's parent reports the move.
                self.hint("")
        elif event.name and (folder := self._folders.get(event.wd)) is not None:
            name = os.fsdecode(event.name)
            self.hint(f"{folder}/{name}" if folder else name)

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        if self._folders.pop(wd, None) == "":
            self._lost = True

    def on_queue_overflow(self) -> None:
        self._lost = True
        self._arrived.set()

    def on_events_lost(self) -> None:
        self.hint("")

    def _add(self, path: bytes, mask: Mask) -> tuple[WatchDescriptor, CallbackId]:
        callback = CallbackId(next(self._ids))
        return self._inotify.add_callback(path, mask, self, callback), callback

    def _remove(self, folder: str, watch: tuple[WatchDescriptor, CallbackId], still_watched: bool) -> None:
        # A folder that was moved keeps its descriptor, which by now may serve the new name.
        if not still_watched and self._folders.get(watch[0]) == folder:
            self._folders.pop(watch[0], None)
        self._inotify.remove_callbacks([watch])
