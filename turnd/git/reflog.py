"""The checkouts, pulls, merges and rebases that a repository's HEAD has been through."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from turnd.git.process import Git, GitFailed
from turnd.git.stopped_merge import Stop, find_stop
from turnd.workspace import Workspace

# Commits and resets are not here: what an agent commits, or throws away, is its own doing.
_MOVING = re.compile(r"(checkout|pull|merge|rebase|branch: Reset)\b")  # The last is `checkout -B`.
_CONCLUDING = re.compile(r"commit \(merge\)|(rebase|pull)\b[^:]*\(continue\)")
_ABANDONING = re.compile(r"(reset|pull|merge|rebase)\b")
_PICKING = re.compile(r"(rebase|pull)\b[^:]*\(pick\)")
_FIRST_CHECKOUT = re.compile(r"$|clone|checkout|initial pull")  # A new worktree's line has no message.
_LINE = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t]* (\d+) [-+]\d+\t?(.*)")
_MOST_MOVES = 20
_TAIL_BYTES = 4096


class TreeEntry(NamedTuple):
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
        algorithm = _algorithm(self.object or "")
        return hashlib.new(algorithm, b"blob %d\0" % len(blob) + blob).hexdigest() == self.object


class Move(NamedTuple):
    note: str
    files: dict[str, tuple[TreeEntry, TreeEntry]]  # By path in the repository: before and after.
    certain: bool  # If not, it holds only for a file that is known to have been as before.


class Merge(NamedTuple):
    """A merge or a pick that someone had to finish, where git's own result is not on record."""

    note: str
    files: dict[
        str, tuple[TreeEntry, TreeEntry]
    ]  # What the other side had done, of which git applied what it could.
    outcome: dict[str, TreeEntry]  # The files as they were committed, if they were.


class _Line(NamedTuple):
    old: str
    new: str
    message: str
    time: int


class _Span(NamedTuple):
    old: str
    new: str
    note: str
    certain: bool = True


class Reflog:
    def __init__(self, git: Git, git_dir: Path, offset: int | None, appeared: float | None = None) -> None:
        """It is read from `offset`, or from its end. `appeared` is a Unix time when it was not there yet."""
        self.git = git
        self.git_dir = git_dir
        self._log = f"{git_dir}/logs/HEAD"
        self.appeared = appeared  # Until its files have been checked out.
        self.offset = self._size() if offset is None else offset
        self._inode, self._read_at = self._inode_now(), int(time.time())
        # The lines of the second in which it was last read.
        self._latest = self._read(max(0, self.offset - _TAIL_BYTES), self.offset)[0]
        self._main = _main_git_dir(git_dir)
        lines = self._read(0, self._size())[0] if self._main else []
        self._head = lines[-1].new if lines else None
        self._has_looked = False
        self._last_stop: Stop | None = None
        self._stop: Stop | None = None  # The same, until HEAD's log tells how it ended.

    @property
    def busy(self) -> bool:
        """Whether git may be in the middle of writing files."""
        return os.path.exists(f"{self.git_dir}/index.lock")

    def new_moves(self) -> list[Move | Merge]:
        """The moves since the last call. Those that follow each other count as one."""
        if self.appeared is not None and not os.path.exists(f"{self.git_dir}/index"):
            return []  # A clone is logged long before its files are written. The index comes after them.
        lines = self._new_lines() if self.appeared is None else self._lines_since(self.appeared)
        steps = [step for line in lines for step in self._steps_of(line)]
        runs: list[_Span | Merge | None] = []
        for step in [*steps, *self._steps_of_new_stop()]:
            last = runs[-1] if runs else None
            if isinstance(step, _Span) and isinstance(last, _Span) and step.certain:
                runs[-1] = last._replace(new=step.new, note=step.note)
            else:
                runs.append(step)
        self._has_looked = True
        return [
            run if isinstance(run, Merge) else Move(run.note, self._difference(run.old, run.new), run.certain)
            for run in [run for run in runs if run][-_MOST_MOVES:]
        ]

    def removal(self) -> Move | None:
        """What git took away, if this was a linked worktree and has been removed."""
        if not (self._main and self._head) or (self._main / "worktrees" / self.git_dir.name).exists():
            return None
        self.git = Git(Workspace(self._main, self._main), self.git.environment)
        return Move("worktree: removed", self._difference(self._head, _empty_tree(self._head)), True)

    def _steps_of(self, line: _Line) -> Iterator[_Span | Merge | None]:
        """None stands for what is not git's work."""
        old, new, message, _ = line
        if not old.strip("0") and _FIRST_CHECKOUT.match(message):
            yield _Span(_empty_tree(new), new, message or "checkout: new work tree", certain=False)
            return
        stop, self._stop = self._stop, None
        # The apply backend logs a resolved commit as it does any other.
        if _CONCLUDING.match(message) or (stop and not stop.tree and _PICKING.match(message)):
            if not (stop and stop.tree) and (other := stop.other if stop else self._other_side(line)):
                yield self._merge(message, old, other, new)
            yield None
            return
        if stop and _ABANDONING.match(message):
            note = f"{stop.operation}: given up"
            if stop.tree:
                yield _Span(stop.tree, old, note)
            else:
                brought = self._brought(old, stop.other)
                yield Merge(note, {path: (after, before) for path, (before, after) in brought.items()}, {})
        yield _Span(old, new, message) if _MOVING.match(message) else None

    def _steps_of_new_stop(self) -> Iterator[_Span | Merge]:
        stop = find_stop(self.git_dir)
        # If the log has grown meanwhile, its lines may come before this stop.
        if stop is None or self._size() != self.offset:
            return
        if self._last_stop and stop.stamp == self._last_stop.stamp:
            return
        skipped, self._stop, self._last_stop = self._stop, stop, stop
        note = f"{stop.operation}: in progress"
        if stop.tree:
            # One that is found at the first look may be in the ledger already, and half resolved.
            yield _Span((skipped and skipped.tree) or "HEAD", stop.tree, note, self._has_looked)
        else:
            yield Merge(note, self._brought("HEAD", stop.other), {})

    def _other_side(self, conclusion: _Line) -> str | None:
        """What was merged, or the branch from which a commit was picked."""
        if conclusion.message.startswith("commit"):
            return f"{conclusion.new}^2"
        try:
            self.git.run("merge-base", "--is-ancestor", conclusion.new, "ORIG_HEAD", accept=(1,))
        except GitFailed:
            return None  # A later command has set ORIG_HEAD, to something that has the resolution in it.
        return "ORIG_HEAD"

    def _merge(self, note: str, ours: str, other: str, commit: str) -> Merge:
        outcome = {path: after for path, (_, after) in self._difference(ours, commit).items()}
        brought = self._brought(ours, other)
        return Merge(note, {path: brought[path] for path in brought.keys() & outcome.keys()}, outcome)

    def _size(self) -> int:
        try:
            return os.stat(self._log).st_size
        except OSError:
            return 0

    def _lines_since(self, appeared: float) -> list[_Line]:
        """A repository that was moved or copied here has no recent lines, and so no first checkout."""
        self.offset, self.appeared, self._inode = 0, None, None
        lines = [line for line in self._new_lines() if line.time >= int(appeared)]
        start = lines[0].old if lines else self._head
        # A submodule that comes back keeps its old log, and may add nothing to it.
        if start and start.strip("0") and self.git_dir != self.git.root / ".git":
            lines.insert(0, _Line("0", start, "", 0))
        return lines

    def _new_lines(self) -> list[_Line]:
        since, self._read_at = self._read_at, int(time.time())
        known, self._inode = self._inode, self._inode_now()
        size = self._size()
        if size < self.offset or known not in (None, self._inode):  # Its old lines have expired.
            lines, self.offset = self._read(0, size)
            lines = [line for line in lines if line.time >= since and line not in self._latest]
        elif size > self.offset:
            lines, self.offset = self._read(self.offset, size)
        else:
            return []
        self._latest = [line for line in (*self._latest, *lines) if line.time >= self._read_at]
        self._head = lines[-1].new if lines else self._head
        return lines

    def _inode_now(self) -> int | None:
        try:
            return os.stat(self._log).st_ino
        except OSError:
            return None

    def _read(self, start: int, end: int) -> tuple[list[_Line], int]:
        """The whole lines between two offsets, and where the last of them ends."""
        try:
            with open(self._log, "rb") as log:
                log.seek(start)
                text = log.read(end - start)
        except OSError:
            return [], start
        matches = map(_LINE.fullmatch, text.decode(errors="replace").split("\n")[:-1])
        return [_Line(m[1], m[2], m[4], int(m[3])) for m in matches if m], start + text.rfind(b"\n") + 1

    def _brought(self, ours: str, other: str) -> dict[str, tuple[TreeEntry, TreeEntry]]:
        try:
            base = self.git.run("merge-base", ours, other).decode().strip()
        except GitFailed:
            return {}
        return self._difference(base, other)

    def _difference(self, old: str, new: str) -> dict[str, tuple[TreeEntry, TreeEntry]]:
        if old == new:
            return {}
        try:
            fields = self.git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new, "--")
        except GitFailed:
            return {}  # Pruned since.
        files = {}
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_object, new_object, _ = summary[1:].split()
            files[path] = (_entry(old_object, old_mode), _entry(new_object, new_mode))
        return files


def _main_git_dir(git_dir: Path) -> Path | None:
    """Where a linked worktree's objects are."""
    try:
        return (git_dir / os.fsdecode((git_dir / "commondir").read_bytes().rstrip(b"\n"))).resolve()
    except OSError:
        return None


def _empty_tree(like: str) -> str:
    return hashlib.new(_algorithm(like), b"tree 0\0").hexdigest()


def _algorithm(name: str) -> str:
    return "sha1" if len(name) == 40 else "sha256"


def _entry(name: str, mode: str) -> TreeEntry:
    return TreeEntry(name if name.strip("0") and mode != "160000" else None, mode)
