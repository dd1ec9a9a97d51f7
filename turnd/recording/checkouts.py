"""Separating what a checkout, pull, merge or rebase did to a file from what anyone else did."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from turnd.git.process import Git, GitFailed
from turnd.git.reflog import Bookmark, Merge, Move, Reflog
from turnd.git.trees import TreeEntry
from turnd.model import GIT, OUTSIDE, Credit, Evidence
from turnd.recording.rules import Repository
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.textdiff.lines import diff_texts, is_text, split_lines


class FileMove(NamedTuple):
    old: TreeEntry
    new: TreeEntry
    credit: Credit
    git: Git
    certain: bool = True
    merged: bool = False  # From `old` to `new` is the other side's change, which git merged where it could.
    outcome: TreeEntry | None = None  # How that merge was committed.


class Checkouts:
    """Follows the reflogs of a workspace's repositories, also across a time when no daemon ran."""

    def __init__(self, store: Store, at_baseline: bool) -> None:
        self._store = store
        # Unix time of the last look. At the baseline, earlier checkouts must not be recorded.
        self._looked = None if at_baseline else 0.0
        self._bookmarks: dict[str, Bookmark] = json.loads(store.meta(MetaKey.REFLOG_OFFSETS, "{}"))
        self._reflogs: dict[str, Reflog] = {}

    @property
    def busy(self) -> bool:
        return any(reflog.busy for reflog in list(self._reflogs.values()))

    def new_moves(self, repositories: Mapping[str, Repository]) -> dict[str, list[FileMove]]:
        """What git has done to each path since the last call."""
        known, looked, self._looked = self._reflogs, self._looked, time.time()
        self._reflogs = {
            folder: self._reflog(folder, repository.git, repository.git_dir, known, looked)
            for folder, repository in repositories.items()
            if repository.git_dir
        }
        found = [(folder, log, move) for folder, log in self._reflogs.items() for move in log.new_moves()]
        for folder in known.keys() - self._reflogs.keys():
            if removal := known[folder].removal():
                found.append((folder, known[folder], removal))
        bookmarks = {folder: log.bookmark for folder, log in self._reflogs.items() if log.appeared is None}
        if bookmarks != self._bookmarks:
            self._bookmarks = bookmarks
            self._store.set_meta(MetaKey.REFLOG_OFFSETS, json.dumps(bookmarks))
        moves = defaultdict(list)
        for folder, reflog, move in found:
            for path, one in _file_moves(move, reflog.git):
                moves[f"{folder}/{path}" if folder else path].append(one)
        return moves

    def _reflog(
        self, folder: str, git: Git, git_dir: Path, known: Mapping[str, Reflog], looked: float | None
    ) -> Reflog:
        if folder in known and known[folder].git_dir == git_dir:
            return known[folder]
        if folder in self._bookmarks and folder not in known:
            return Reflog(git, git_dir, self._bookmarks[folder])
        moved = any(reflog.git_dir.resolve() == git_dir.resolve() for reflog in known.values())
        return Reflog(git, git_dir, None, appeared=None if moved else looked)


def _file_moves(move: Move | Merge, git: Git) -> Iterator[tuple[str, FileMove]]:
    credit = Credit(GIT, Evidence.REFLOG, note=move.note)
    for path, (old, new) in move.files.items():
        if isinstance(move, Merge):
            yield path, FileMove(old, new, credit, git, merged=True, outcome=move.outcome.get(path))
        else:
            yield path, FileMove(old, new, credit, git, move.certain)


def split_at_moves(
    before: bytes | None, after: bytes | None, moves: Sequence[FileMove], by_time: Credit
) -> list[tuple[bytes | None, Credit | None]]:
    """The contents that a file went through, up to git's last move of it. Git's steps are credited to git.

    Work that a forced checkout threw away, an edit made just before a pull, or the resolution of a conflict
    is a step by someone else. If git filters the file, those steps cannot be told from git's, and the author
    of `by_time` becomes a candidate.
    """
    steps: list[tuple[bytes | None, Credit | None]] = []
    content = before
    for move in moves:
        at_old, at_new = move.old.holds(content), move.new.holds(after)
        if at_old and at_new:
            return [*steps, (after, move.credit)]
        if not (move.certain or at_old) or move.new.holds(content):
            continue
        if move.new.filtered:
            candidates = tuple(sorted({GIT, *(by_time.candidates or [by_time.author or OUTSIDE])}))
            return [
                *steps,
                (after, Credit(OUTSIDE, Evidence.AMBIGUOUS, None, candidates, note=move.credit.note)),
            ]
        try:
            if move.merged:
                old, new = content, _merged(move, content, after)
            else:
                old = content if at_old else _checked_out(move.git, move.old, before or after)
                new = after if at_new else _checked_out(move.git, move.new, before or after)
        except (GitFailed, ValueError):
            continue
        if old != content:
            steps.append((old, None))
        if new != old:
            steps.append((new, move.credit))
        content = new
    return steps


def _merged(move: FileMove, content: bytes | None, after: bytes | None) -> bytes | None:
    """`content` with those of the other side's edits that the merge's outcome has, just as they were made."""
    like = content or after
    base, theirs = (_checked_out(move.git, entry, like) for entry in (move.old, move.new))
    outcome = _checked_out(move.git, move.outcome, like) if move.outcome else after
    if content == base and (outcome == theirs or (content is None and outcome is not None)):
        return theirs
    if content is None or base is None or theirs is None or outcome is None:
        return content
    lines, base_lines = split_lines(content), split_lines(base)
    brought = {(tuple(base_lines[at : at + count]), added) for at, count, added in diff_texts(base, theirs)}
    for at, count, added in reversed(diff_texts(content, outcome)):
        if (tuple(lines[at : at + count]), added) in brought:
            lines[at : at + count] = added
    return b"".join(lines)


def _checked_out(git: Git, entry: TreeEntry, like: bytes | None) -> bytes | None:
    """The entry as it would be on disk. No filter may run, so only plain text can be had."""
    if entry.object is None:
        return None
    content = git.run("cat-file", "blob", entry.object)
    plain = is_text(content) and is_text(like or b"") and not content.startswith(b"version https://git-lfs")
    if not (plain and entry.mode.startswith("100")):
        raise ValueError("not plain text")
    return content.replace(b"\n", b"\r\n") if like and b"\r\n" in like and b"\r" not in content else content
