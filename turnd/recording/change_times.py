"""When a path changed. Its file event may come late or never, so the times on disk are used too."""

import os
import time
from collections.abc import Mapping

from turnd.store.from_disk import latest_write


class ChangeTimes:
    """Valid for one look at the disk.

    `arrived` has the folders that were made or moved in since the last look.
    """

    def __init__(self, root: str, hints: Mapping[str, float], arrived: Mapping[str, os.stat_result]) -> None:
        self._root = root
        self._hints = hints
        self._arrived = arrived
        self._folders: dict[str, float] = {}

    def of(self, path: str, status: os.stat_result | None) -> float:
        """The monotonic time by which `path` had changed. `status` is None for a path that is gone."""
        above = path.rpartition("/")[0]
        changed = latest_write(status) if status else self._folder_changed(above)
        while above and self._arrived:  # A file that moves with its folder keeps its own times.
            if above in self._arrived:
                changed = max(changed, latest_write(self._arrived[above]))
            above = above.rpartition("/")[0]
        return min(self.of_event(path), time.monotonic() - time.time() + changed)

    def of_event(self, path: str) -> float:
        return self._hints.get(path, time.monotonic())

    def _folder_changed(self, folder: str) -> float:
        """A deletion leaves its time on the nearest folder that is still there."""
        if folder not in self._folders:
            try:
                self._folders[folder] = latest_write(os.lstat(f"{self._root}/{folder}"))
            except OSError:
                self._folders[folder] = (
                    self._folder_changed(folder.rpartition("/")[0]) if folder else time.time()
                )
        return self._folders[folder]
