"""The entries of HEAD's reflog, as git tells them. How they are stored depends on the ref format."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from turnd.git.process import Git, GitFailed

_MOST_ENTRIES = 200
_BOOKMARK_ENTRIES = 10
_WRITTEN_WITH_THE_LOG = ("logs/HEAD", "reftable/tables.list")

Stamp = tuple[int, int, int] | None


class LogEntry(NamedTuple):
    commit: str
    time: int
    message: str


def stamp_of(path: Path) -> Stamp:
    """A value that changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class HeadLog:
    """It runs git only when the log has been written to."""

    def __init__(self, git: Git, git_dir: Path) -> None:
        self._git = git
        self._files = [git_dir / name for name in _WRITTEN_WITH_THE_LOG]
        self._stamps: list[Stamp] = []
        self._known: list[LogEntry] = []  # Oldest first.
        self.head: str | None = None  # Where the known entries leave HEAD.

    @property
    def bookmark(self) -> list[LogEntry]:
        """What `resume` needs to go on from here."""
        return self._known[-_BOOKMARK_ENTRIES:]

    @property
    def has_changed(self) -> bool:
        return list(map(stamp_of, self._files)) != self._stamps

    def resume(self, bookmark: Sequence[LogEntry]) -> None:
        self._known, self._stamps = list(bookmark), []
        self.head = bookmark[-1].commit if bookmark else None

    def resume_at_offset(self, offset: int) -> None:
        """Version 0.1 kept the number of bytes that it had read of the log's file."""
        try:
            unread = self._files[0].read_bytes()[offset:].count(b"\n")
        except OSError:
            unread = 0
        entries = self._read()
        self.resume(entries[: max(0, len(entries) - unread)])

    def new_entries(self) -> list[tuple[str | None, LogEntry]]:
        """Those since the last call, each with the commit that HEAD was at before it."""
        if not self.has_changed:
            return []
        self._stamps = list(map(stamp_of, self._files))
        entries = self._read()
        new = entries[_count_through(self._known, entries) :]
        self._known = entries or self._known
        commits = [self.head, *(entry.commit for entry in new)]
        self.head = commits[-1] or self._git.resolve("HEAD")
        return list(zip(commits, new, strict=False))

    def _read(self) -> list[LogEntry]:
        try:
            lines = self._git.run(
                "log", "--walk-reflogs", f"-n{_MOST_ENTRIES}", "--date=unix", "--format=%H %gd %gs",
                "--no-show-signature", "--encoding=UTF-8", "HEAD", "--",
            )  # fmt: skip
        except GitFailed:
            return []  # HEAD has no commit yet.
        fields = (line.decode(errors="replace").split(" ", 2) for line in reversed(lines.splitlines()))
        return [LogEntry(commit, int(at.partition("{")[2][:-1]), message) for commit, at, message in fields]


def _count_through(known: Sequence[LogEntry], entries: Sequence[LogEntry]) -> int:
    """How many of `entries` lie up to the last known one. Any may have expired, and two may be alike."""
    left, count = Counter(known), 0
    for number, entry in enumerate(entries, 1):
        if left[entry]:
            left[entry] -= 1
            count = number
    return count
