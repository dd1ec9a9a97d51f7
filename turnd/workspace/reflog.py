"""The checkouts, pulls, merges and rebases that a repository's HEAD has been through."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from turnd.workspace.git import Git, GitFailed
from turnd.workspace.reading import fingerprint_at

# Commits and resets are not here: what an agent commits, or throws away, is its own doing.
_MOVING = re.compile(r"(checkout|pull|merge|rebase)\b")
_ENTRY = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t]*\t?(.*)")
_MOST_MOVES = 20


class Entry(NamedTuple):
    """A file as git has it. No `object` means that it is absent."""

    object: str | None
    mode: str

    def holds(self, content: bytes | None) -> bool:
        """Whether a file with `content` on disk is this entry, also through autocrlf or LFS."""
        if content is None or self.object is None:
            return content is None and self.object is None
        if self._names(content) or self._names(content.replace(b"\r\n", b"\n")):
            return True
        digest = hashlib.sha256(content).hexdigest()
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
        return self._names(pointer.encode())

    def _names(self, blob: bytes) -> bool:
        algorithm = "sha1" if len(self.object or "") == 40 else "sha256"
        return hashlib.new(algorithm, b"blob %d\0" % len(blob) + blob).hexdigest() == self.object


class Move(NamedTuple):
    note: str
    files: dict[str, tuple[Entry, Entry]]  # By path in the repository: before and after.
    finished: bool  # A merge that stopped has taken over only some of the other side's files.


class Reflog:
    def __init__(self, git: Git, git_dir: Path, offset: int | None) -> None:
        self.git = git
        self.git_dir = git_dir
        self._log = f"{git_dir}/logs/HEAD"
        self._merge_head = f"{git_dir}/MERGE_HEAD"
        self._merging = fingerprint_at(self._merge_head)
        self.offset = self._size() if offset is None else offset

    @property
    def busy(self) -> bool:
        """Whether git may be in the middle of writing files."""
        return os.path.exists(f"{self.git_dir}/index.lock")

    def new_moves(self) -> list[Move]:
        """The moves since the last call. Those that follow each other count as one."""
        spans = [(*run, True) for run in self._new_runs()[-_MOST_MOVES:]]
        before, self._merging = self._merging, fingerprint_at(self._merge_head)
        if self._merging not in (None, before):
            spans.append(("HEAD", "MERGE_HEAD", "merge: in progress", False))
        return [Move(note, self._difference(old, new), finished) for old, new, note, finished in spans]

    def _size(self) -> int:
        try:
            return os.stat(self._log).st_size
        except OSError:
            return 0

    def _new_runs(self) -> list[tuple[str, str, str]]:
        size = self._size()
        if size <= self.offset:
            self.offset = size  # It shrinks when it expires.
            return []
        try:
            with open(self._log, "rb") as log:
                log.seek(self.offset)
                text = log.read(size - self.offset)
        except OSError:
            return []
        self.offset += text.rfind(b"\n") + 1
        runs: list[tuple[str, str, str]] = []
        running = False
        for line in text.decode(errors="replace").split("\n")[:-1]:
            entry = _ENTRY.fullmatch(line)
            if entry and _MOVING.match(entry[3]):
                runs.append((runs.pop()[0] if running else entry[1], entry[2], entry[3]))
                running = True
            else:
                running = False
        return [run for run in runs if run[0] != run[1]]

    def _difference(self, old: str, new: str) -> dict[str, tuple[Entry, Entry]]:
        try:
            fields = self.git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new, "--")
        except GitFailed:
            return {}  # Pruned since, or the first checkout of an unborn branch.
        files = {}
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_object, new_object, _ = summary[1:].split()
            files[path] = (_entry(old_object, old_mode), _entry(new_object, new_mode))
        return files


def _entry(name: str, mode: str) -> Entry:
    return Entry(name if name.strip("0") and mode != "160000" else None, mode)
