"""What has changed on disk since the ledger last looked.

A write that finished before `look` is seen. One that overlaps it is seen now or next time.
"""

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from turnd.config import MB, Config
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.model import ABSENT, Kind, Skip, Version, not_captured
from turnd.recording.baseline import Progress, copy_files
from turnd.recording.change_times import ChangeTimes
from turnd.recording.first_checkout import FirstCheckout
from turnd.recording.not_recorded import IgnoredAction, IgnoredChange, IgnoredChanges
from turnd.recording.rules import Rules
from turnd.recording.tree import FileSetTree, Findings
from turnd.recording.watcher import Watcher
from turnd.service.privacy import PRIVACY_DENIAL
from turnd.store.from_disk import FINE_TICK, Reading, identity_of, read_path
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.workspace import Workspace

_HELD_BYTES = 32 * MB


class WorkspaceGone(TurndError):
    pass


def unreachable(root: str | os.PathLike[str], reason: str | None) -> WorkspaceGone:
    return WorkspaceGone(
        f"The workspace {root} cannot be reached: {reason}",
        "Its history is kept. Put the folder back, or make it again and use `turnctl restore`.",
    )


class ObservedFile(NamedTuple):
    """A path that is no longer what the ledger says."""

    path: str
    version: Version
    content: bytes | None  # Also None if the store already has the content.
    when: float  # Monotonic: the best guess of when it was written.
    entered: bool = False  # It was there before, outside the file set.


def start_watcher(
    root: Path, cookies: Path, on_hint: Callable[[], None], platform: str = sys.platform
) -> Watcher:
    """The best watcher to be had. `cookies` is a folder of our own."""
    try:
        if platform == "linux":
            from turnd.recording.inotify import InotifyWatcher

            return InotifyWatcher(root, cookies, on_hint)
        from turnd.recording.fsevents import RecursiveWatcher

        return RecursiveWatcher(root, on_hint)
    except OSError as error:
        blind = Watcher(root, on_hint)
        blind.trouble = error.strerror or str(error)
        return blind


def _ignored_changes(findings: Findings, times: ChangeTimes) -> Iterator[IgnoredChange]:
    offset = time.time() - time.monotonic()
    for path in findings.ignored_deleted:
        yield IgnoredChange(path, IgnoredAction.DELETED, times.of(path.rstrip("/"), None) + offset)
    for path, (status, is_new) in findings.ignored_written.items():
        yield IgnoredChange(
            path, IgnoredAction.CREATED if is_new else IgnoredAction.CHANGED, times.of(path, status) + offset
        )


class Observer:
    def __init__(
        self,
        workspace: Workspace,
        store: Store,
        config: Config,
        locations: Locations,
        environment: Mapping[str, str],
        on_hint: Callable[[], None],
    ) -> None:
        assert store.folder
        self._root = str(workspace.root)
        self._store = store
        self._size_limit = int(config.limits.file_mb * MB)
        self._root_identity: tuple[int, int] | None = None
        self._looked = 0.0
        self._ignored_changes = IgnoredChanges(store)
        self._identify_root()
        self.rules = Rules(workspace, config.files, locations.data, store.folder / "plain.git", environment)
        self.watcher = start_watcher(workspace.root, store.folder / "cookies", on_hint)
        self.tree = FileSetTree(workspace.root, self.rules, self.watcher, config.limits.files)

    @property
    def has_looked(self) -> bool:
        return self._root_identity is not None

    def close(self) -> None:
        self.watcher.close()

    def save_baseline(
        self, progress: Progress, relatives: list[Path] | None = None, from_first_checkout: bool = False
    ) -> None:
        """Stores the whole file set as the tree at position 0. For `relatives`, see `copy_files`.

        With `from_first_checkout` it stores a new worktree as git made it, and the next look finds the rest.
        """
        self._root_identity, self._looked = self._identify_root(), time.time()
        findings = self.tree.scan((), sweep=True)
        repository = self.rules.repositories[""]
        if from_first_checkout and repository.git_dir:
            first = FirstCheckout(repository.git, repository.git_dir, self._size_limit)
            paths = first.paths(findings.suspects)
            copy_files(self._store, paths, lambda p: first.as_it_was(p, self._read(p)), progress, relatives)
            self._store.set_meta(
                MetaKey.REFLOG_OFFSETS, json.dumps({"": {"git": first.bookmark, "jj": None}})
            )
            for path in first.differing:
                self.tree.remember(path, None)
                self.watcher.hint(path)
        else:
            copy_files(self._store, findings.suspects, self._read, progress, relatives)
        self._save_surroundings(findings)

    def look(
        self, hints: Mapping[str, float], sweep: bool, afresh: bool
    ) -> tuple[list[ObservedFile], list[tuple[str, int | None]]]:
        """The changes at `hints`, or with `sweep` anywhere, and the fingerprints to save with them."""
        first = not self.has_looked
        if first:
            self.tree.load(self._store.files.fingerprints(), self._store.files.ignored())
        identity = self._identify_root()
        replaced, self._root_identity = identity != self._root_identity, identity
        findings = self.tree.scan(hints, sweep or replaced, afresh or replaced)
        if not first:
            self._store.files.note_new_folders(findings.new_folders, self._store.ledger.position())
        self._save_surroundings(findings)
        now = time.monotonic()
        times = ChangeTimes(self._root, hints, findings.arrived)
        self._ignored_changes.note(_ignored_changes(findings, times))
        observed_files = [
            ObservedFile(path, ABSENT, None, times.of(path, None))
            for path in findings.gone
            if self._store.files.version(path).exists
        ]
        observed_files += [
            ObservedFile(path, not_captured(Skip.IGNORED), None, now) for path in findings.left
        ]
        fingerprints: list[tuple[str, int | None]] = []
        observed_files += self._read_suspects(findings, times, fingerprints)
        self._looked = time.time()
        return observed_files, fingerprints

    def _read_suspects(
        self, findings: Findings, times: ChangeTimes, fingerprints: list[tuple[str, int | None]]
    ) -> Iterator[ObservedFile]:
        files, held = self._store.files, 0
        deleted = (
            {files.version(path).digest for path in findings.gone} if findings.ignored_vanished else set()
        )
        for path in findings.suspects:
            known = files.version(path)
            reading = self._read(path, known)
            fingerprints.append((path, reading.fingerprint))
            version, content, _, status = reading
            if version == known:
                continue
            held += len(content or b"")
            if held > _HELD_BYTES and version.digest and content is not None:
                self._store.blobs.add(version.digest, content, known.digest)
                content = None
            when = times.of_event(path) if version.exists and not status else times.of(path, status)
            is_new = not known.exists and version.digest not in deleted
            moved_in = is_new and self._was_ignored(status, findings)
            yield ObservedFile(path, version, content, when, moved_in or path in findings.entered)

    def _was_ignored(self, status: os.stat_result | None, findings: Findings) -> bool:
        """Whether a new path is an ignored file that was moved in, and is older than any open turn."""
        if not findings.ignored_vanished or status is None:
            return bool(findings.ignored_vanished)
        since = min([self._looked, *(turn.started for turn in self._store.turns.open())]) - FINE_TICK
        came_in_a_folder = status.st_ctime < since
        came_alone = not findings.ignored_vanished.isdisjoint([identity_of(status), None])
        return came_in_a_folder or (came_alone and status.st_mtime < since)

    def _read(self, path: str, known: Version = ABSENT) -> Reading:
        reading = read_path(f"{self._root}/{path}", self._size_limit)
        emptied = known.size and reading.version.kind is Kind.FILE and not reading.version.size
        if emptied and reading.status and abs(time.time() - reading.status.st_ctime) < FINE_TICK:
            time.sleep(FINE_TICK)  # Most likely a save, caught between truncating and writing.
            reading = read_path(f"{self._root}/{path}", self._size_limit)
        if reading.version.exists:
            self.tree.remember(path, reading.fingerprint)
        else:
            self.tree.forget(path)
        return reading

    def _save_surroundings(self, findings: Findings) -> None:
        changed = findings.ignored
        self._store.files.update_ignored(
            added=[path for path in changed if changed[path]],
            removed=[path for path in changed if not changed[path]],
        )
        self._store.files.set_folder_modes(findings.folder_modes)
        self._store.set_meta(MetaKey.UNREADABLE_FOLDERS, json.dumps(sorted(self.tree.unreadable)))
        self._store.set_meta(MetaKey.WATCH_TROUBLE, self.watcher.trouble)

    def _identify_root(self) -> tuple[int, int]:
        try:
            root = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            if error.errno == errno.EPERM:  # File modes give EACCES.
                raise PermissionError(error.errno, PRIVACY_DENIAL, self._root) from None
            # Not "every file was deleted": it may be unmounted, or moved and about to come back.
            raise unreachable(self._root, error.strerror) from None
        status = os.fstat(root)
        os.close(root)
        return status.st_dev, status.st_ino
