"""A merge or a rebase that has stopped before its commit, most often at a conflict."""

from pathlib import Path
from typing import NamedTuple

from turnd.git.head_log import Stamp, stamp_of
from turnd.git.process import Git
from turnd.git.trees import brought_by, difference

# These are files in every ref format. Each names the commit that is being merged or picked.
_MARKERS = {
    "MERGE_HEAD": "merge",
    "rebase-merge/stopped-sha": "rebase",
    "rebase-apply/original-commit": "rebase",
}


class Stop(NamedTuple):
    operation: str
    other: str  # The commit that is being merged or picked.
    tree: str | None  # What git wrote, conflict markers included. Only its default strategy says.
    stamp: Stamp


def find_new_stop(git: Git, git_dir: Path, last: Stop | None) -> Stop | None:
    """No git process runs unless there is one."""
    for marker, operation in _MARKERS.items():
        stamp = stamp_of(git_dir / marker)
        if stamp and stamp != (last and last.stamp) and (other := _name_in(git_dir / marker)):
            tree = None if marker.startswith("rebase-apply") else git.resolve("AUTO_MERGE")
            ours = tree and _is_its_outcome(git, tree, operation, other)
            return Stop(operation, other, tree if ours else None, stamp)
    return None


def _is_its_outcome(git: Git, tree: str, operation: str, other: str) -> bool:
    """Whether `tree` is this operation's result, since a stash leaves an AUTO_MERGE too.

    The right one has every change that only the other side made.
    """
    if operation == "merge":
        theirs, ours = brought_by(git, "HEAD", other), brought_by(git, other, "HEAD")
    else:
        theirs, ours = difference(git, f"{other}^", other), difference(git, f"{other}^", "HEAD")
    written = difference(git, "HEAD", tree).keys()
    return theirs.keys() - ours.keys() <= written <= theirs.keys() | ours.keys()


def _name_in(path: Path) -> str | None:
    try:
        with open(path, errors="replace") as file:
            name = file.readline(100).strip()
    except OSError:
        return None
    return name if name.isalnum() else None
