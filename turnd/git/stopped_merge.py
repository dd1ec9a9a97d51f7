"""A merge or a rebase that has stopped before its commit, most often at a conflict. No git process runs."""

import os
from pathlib import Path
from typing import NamedTuple

from turnd.recording.reading import fingerprint_at


class Stop(NamedTuple):
    operation: str
    other: str  # The commit that is being merged or picked.
    tree: str | None  # What git wrote, conflict markers included. Only its default strategy says.
    stamp: int | None


def find_stop(git_dir: Path) -> Stop | None:
    for operation in ("merge", "rebase"):
        marker = f"{git_dir}/{operation.upper()}_HEAD"
        # REBASE_HEAD may outlast its rebase.
        if (other := _name_in(marker)) and (operation == "merge" or _is_rebasing(git_dir)):
            return Stop(operation, other, _written_tree(git_dir, marker), fingerprint_at(marker))
    return None


def _is_rebasing(git_dir: Path) -> bool:
    return (git_dir / "rebase-merge").exists() or (git_dir / "rebase-apply").exists()


def _written_tree(git_dir: Path, marker: str) -> str | None:
    """A stash or a cherry-pick leaves an AUTO_MERGE too, so it must date from this very operation."""
    tree = f"{git_dir}/AUTO_MERGE"
    try:
        began, written, stopped = (
            os.stat(path).st_mtime_ns for path in (git_dir / "ORIG_HEAD", tree, marker)
        )
    except OSError:
        return None
    return _name_in(tree) if began <= written <= stopped else None


def _name_in(path: str) -> str | None:
    try:
        with open(path, errors="replace") as file:
            name = file.readline(100).strip()
    except OSError:
        return None
    return name if name.isalnum() else None
