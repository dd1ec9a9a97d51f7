"""Paths as the history has them: from the workspace's root, with slashes. The root is the empty path."""

import posixpath
from collections.abc import Iterable, Sequence


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    """From the top down, without the root."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def folders_above_any(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := parent_of(path)) and path not in folders:
            folders.add(path)
    return folders


def is_under(path: str, folders: Sequence[str]) -> bool:
    """Whether `path` is at or below any of `folders`. No folders, or the empty path, means everywhere."""
    return not folders or any(not folder or f"{path}/".startswith(f"{folder}/") for folder in folders)


def path_from(folder: str, path: str) -> str:
    """Turns a path of another workspace into one relative to our root.

    `folder` is that workspace's root, relative to ours.
    """
    return posixpath.normpath(posixpath.join(folder, path)) + "/" * path.endswith("/")


def paths_inside(folder: str, paths: Iterable[str]) -> list[str]:
    """Our `paths` that lie in or above the workspace at `folder`, made relative to that workspace."""
    found = []
    for path in paths:
        if is_under(folder, [path]):
            found.append("")
        elif is_under(path, [folder]):
            found.append(path[len(folder) :].lstrip("/"))
    return found
