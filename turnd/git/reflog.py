"""The checkouts, pulls, merges and rebases that a repository's work tree has been through."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from turnd.git.head_log import HeadLog, LogEntry
from turnd.git.jujutsu import OperationLog
from turnd.git.process import Git, GitFailed
from turnd.git.stopped_merge import Stop, find_new_stop
from turnd.git.trees import Difference, TreeEntry, brought_by, difference, empty_tree, through_filters
from turnd.workspace import Workspace

# Commits and resets are not here: what an agent commits, or throws away, is its own doing.
_MOVING = re.compile(r"(checkout|pull|merge|rebase|branch: Reset)\b")  # The last is `checkout -B`.
_CONCLUDING = re.compile(r"commit \(merge\)|(rebase|pull)\b[^:]*\(continue\)")
_ABANDONING = re.compile(r"(reset|pull|merge|rebase)\b")
_PICKING = re.compile(r"(rebase|pull)\b[^:]*\(pick\)")
_FIRST_CHECKOUT = re.compile(r"$|clone|checkout|initial pull")  # A new worktree's entry has no message.
_MOST_MOVES = 20

Bookmark = dict[str, Any] | int  # As JSON. Version 0.1 kept an offset in the log's file.


class Move(NamedTuple):
    note: str
    files: Difference
    certain: bool  # If False, it applies only to files known to have been unedited.


class Merge(NamedTuple):
    """A merge or a pick that someone had to finish, where git's own result is not on record."""

    note: str
    files: Difference  # What the other side had done, of which git applied what it could.
    outcome: dict[str, TreeEntry]  # The files as they were committed, if they were.


class _ReflogSpan(NamedTuple):
    old: str
    new: str
    note: str
    certain: bool = True


class Reflog:
    def __init__(
        self, git: Git, git_dir: Path, bookmark: Bookmark | None, appeared: float | None = None
    ) -> None:
        """It is read from `bookmark`, or from its end. `appeared` is a Unix time before it was there."""
        self.git = git
        self.git_dir = git_dir
        self.appeared = appeared  # Until its files have been checked out.
        self._log = HeadLog(git, git_dir)
        if isinstance(bookmark, int):
            self._log.resume_at_offset(bookmark)
        elif bookmark:
            self._log.resume([LogEntry(*entry) for entry in bookmark["git"]])
        elif appeared is None:
            self._log.new_entries()
        self._jj = OperationLog(git, bookmark["jj"] if isinstance(bookmark, dict) else None)
        self._main = _main_git_dir(git_dir)
        self._has_looked = False
        self._last_stop: Stop | None = None
        self._stop: Stop | None = None  # The stopped merge, until HEAD's log tells how it ended.

    @property
    def bookmark(self) -> Bookmark:
        return {"git": self._log.bookmark, "jj": self._jj.operation}

    @property
    def busy(self) -> bool:
        """Whether git or jj may be in the middle of writing files."""
        return os.path.exists(f"{self.git_dir}/index.lock") or self._jj.busy

    def new_moves(self) -> list[Move | Merge]:
        """The moves since the last call. Those that follow each other count as one."""
        if self.appeared is not None and not os.path.exists(f"{self.git_dir}/index"):
            return []  # A clone is logged long before its files are written. The index comes after them.
        entries = self._log.new_entries() if self.appeared is None else self._entries_since(self.appeared)
        steps = [step for old, entry in entries for step in self._steps_of(old, entry)]
        start = entries[0][0] if entries else None
        moves = [
            run._replace(files=through_filters(self.git, run.files, ()))
            if isinstance(run, Merge)
            else self._move(run, start)
            for run in _joined([*steps, *self._steps_of_new_stop()])
        ]
        self._has_looked = True
        return moves + [
            Move(note, difference(self.git, old, new), True) for old, new, note in self._jj.new_checkouts()
        ]

    def removal(self) -> Move | None:
        """What git took away, if this was a linked worktree and has been removed."""
        head = self._log.head
        if not (self._main and head) or (self._main / "worktrees" / self.git_dir.name).exists():
            return None
        self.git = Git(Workspace(self._main, self._main), self.git.environment)
        return Move("worktree: removed", difference(self.git, head, empty_tree(head)), True)

    def _move(self, span: _ReflogSpan, start: str | None) -> Move:
        """`start` is where HEAD was when the files were last looked at."""
        files = difference(self.git, span.old, span.new)
        committed = difference(self.git, start or span.old, span.old) if files else {}
        as_before = files.keys() - committed.keys() if span.certain else ()
        return Move(span.note, through_filters(self.git, files, as_before), span.certain)

    def _steps_of(self, old: str | None, entry: LogEntry) -> Iterator[_ReflogSpan | Merge | None]:
        """None stands for what is not git's work."""
        new, _, message = entry
        if old is None:
            note = message or "checkout: new work tree"
            yield (
                _ReflogSpan(empty_tree(new), new, note, certain=False)
                if _FIRST_CHECKOUT.match(message)
                else None
            )
            return
        stop, self._stop = self._stop, None
        # The apply backend logs a resolved commit as it does any other.
        if _CONCLUDING.match(message) or (stop and not stop.tree and _PICKING.match(message)):
            if not (stop and stop.tree) and (other := stop.other if stop else self._other_side(entry)):
                yield self._merge(message, old, other, new)
            yield None
            return
        if stop and _ABANDONING.match(message):
            note = f"{stop.operation}: given up"
            if stop.tree:
                yield _ReflogSpan(stop.tree, old, note)
            else:
                brought = brought_by(self.git, old, stop.other)
                yield Merge(note, {path: (after, before) for path, (before, after) in brought.items()}, {})
        yield _ReflogSpan(old, new, message) if _MOVING.match(message) else None

    def _steps_of_new_stop(self) -> Iterator[_ReflogSpan | Merge]:
        stop = find_new_stop(self.git, self.git_dir, self._last_stop)
        # If the log has grown meanwhile, its entries may come before this stop.
        if stop is None or self._log.has_changed:
            return
        skipped, self._stop, self._last_stop = self._stop, stop, stop
        note = f"{stop.operation}: in progress"
        if stop.tree:
            # A stop that we find at our first look may be in the ledger already, and half resolved.
            yield _ReflogSpan((skipped and skipped.tree) or "HEAD", stop.tree, note, self._has_looked)
        else:
            yield Merge(note, brought_by(self.git, "HEAD", stop.other), {})

    def _other_side(self, conclusion: LogEntry) -> str | None:
        """What was merged, or the branch from which a commit was picked."""
        if conclusion.message.startswith("commit"):
            return f"{conclusion.commit}^2"
        try:
            self.git.run("merge-base", "--is-ancestor", conclusion.commit, "ORIG_HEAD", accept=(1,))
        except GitFailed:
            return None  # A later command has set ORIG_HEAD, to something that has the resolution in it.
        return "ORIG_HEAD"

    def _merge(self, note: str, ours: str, other: str, commit: str) -> Merge:
        outcome = {path: after for path, (_, after) in difference(self.git, ours, commit).items()}
        brought = brought_by(self.git, ours, other)
        return Merge(note, {path: brought[path] for path in brought.keys() & outcome.keys()}, outcome)

    def _entries_since(self, appeared: float) -> list[tuple[str | None, LogEntry]]:
        """A repository that was moved or copied here has no recent entries, and so no first checkout."""
        self.appeared = None
        entries = [(old, entry) for old, entry in self._log.new_entries() if entry.time >= int(appeared)]
        start = entries[0][0] if entries else self._log.head
        # A submodule that comes back keeps its old log, and may add nothing to it.
        if start and self.git_dir != self.git.root / ".git":
            entries.insert(0, (None, LogEntry(start, 0, "")))
        return entries


def _joined(steps: Sequence[_ReflogSpan | Merge | None]) -> list[_ReflogSpan | Merge]:
    runs: list[_ReflogSpan | Merge | None] = []
    for step in steps:
        last = runs[-1] if runs else None
        if isinstance(step, _ReflogSpan) and isinstance(last, _ReflogSpan) and step.certain:
            runs[-1] = last._replace(new=step.new, note=step.note)
        else:
            runs.append(step)
    return [run for run in runs if run][-_MOST_MOVES:]


def _main_git_dir(git_dir: Path) -> Path | None:
    """Where a linked worktree's objects are."""
    try:
        return (git_dir / os.fsdecode((git_dir / "commondir").read_bytes().rstrip(b"\n"))).resolve()
    except OSError:
        return None
