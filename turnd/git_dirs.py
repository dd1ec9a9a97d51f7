"""What a repository's own files tell about it, read without running git."""

import os
from pathlib import Path


def git_dir_of(folder: Path) -> Path | None:
    """The git directory of a work tree whose top is `folder`."""
    marker = folder / ".git"
    if os.path.exists(f"{marker}/HEAD"):
        return marker
    try:
        if not marker.is_file():
            return None
        marker = folder / _first_line(marker).removeprefix("gitdir: ")
        return marker if (marker / "HEAD").exists() else None
    except (OSError, ValueError):
        return None


def common_dir_of(git_dir: Path) -> Path:
    """The git directory that all of a repository's worktrees share."""
    try:
        return (git_dir / _first_line(git_dir / "commondir")).resolve()
    except (OSError, ValueError):
        return git_dir


def linked_worktrees(git_dir: Path) -> list[Path]:
    """The tops of the repository's linked worktrees, as git last knew them."""
    tops, folder = [], common_dir_of(git_dir) / "worktrees"
    for note in sorted(folder.glob("*/gitdir")) if os.path.isdir(folder) else ():
        try:
            tops.append((note.parent / _first_line(note)).resolve().parent)
        except (OSError, ValueError):
            continue
    return tops


def all_worktrees(git_dir: Path) -> list[Path]:
    """The main one first, unless the repository is bare."""
    common = common_dir_of(git_dir)
    return [*([common.parent] if common.name == ".git" else []), *linked_worktrees(git_dir)]


def made_at(root: Path) -> float | None:
    """The Unix time at which `git worktree add` made `root`. None for anything but a linked worktree."""
    return linked_at(git_dir) if (git_dir := git_dir_of(root)) else None


def linked_at(git_dir: Path) -> float | None:
    """As `made_at`, given the work tree's git directory."""
    try:
        return os.stat(f"{git_dir}/commondir").st_mtime
    except OSError:
        return None


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096).rstrip(b"\r\n"))
