"""The repositories of a workspace, and what they say of its paths."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeVar

from turnd.git.process import Git
from turnd.workspace import Workspace, has_repository

_Value = TypeVar("_Value")


class Repositories:
    """The workspace's repository and those nested in it, by their folders. The root's is ""."""

    def __init__(self, git: Git) -> None:
        self._outer = git
        is_git = "GIT_DIR" in git.environment or has_repository(git.root)
        self._nearest: dict[str, str | None] = {"": "" if is_git else None}

    def around(self, path: str) -> str | None:
        folder = path.rpartition("/")[0]
        if folder not in self._nearest:
            self._nearest[folder] = (
                folder if has_repository(self._outer.root / folder) else self.around(folder)
            )
        return self._nearest[folder]

    def git(self, folder: str) -> Git:
        return Git(Workspace(self._outer.root / folder), self._outer.environment) if folder else self._outer

    def shares(self, values: Mapping[str, _Value]) -> dict[str, dict[str, _Value]]:
        """For each repository's folder, those of `values` that are at its paths, as it knows them."""
        shares: dict[str, dict[str, _Value]] = {}
        for path, value in values.items():
            if (folder := self.around(path)) is not None:
                shares.setdefault(folder, {})[path[len(folder) :].lstrip("/")] = value
        return shares

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that `git add` would refuse: ignored, and not tracked."""
        found = set()
        for folder, inner in self.shares({path: path for path in paths}).items():
            asked = os.fsencode("".join(f"./{path}\0" for path in inner))
            # Git gives 128 for a path behind a symlink.
            answer = self.git(folder).fields("check-ignore", "--stdin", "-z", stdin=asked, accept=(0, 1, 128))
            found |= {inner[path[2:]] for path in answer}
        return found

    def hidden(self, paths: Iterable[str]) -> set[str]:
        """Those whose absence git overlooks, as outside a sparse checkout."""
        return {
            inner[entry[2:]]
            for folder, inner in self.shares({path: path for path in paths}).items()
            for entry in self.git(folder).fields("ls-files", "-t", "-z")
            if entry.startswith("S") and entry[2:] in inner
        }

    def dirty_paths(self, recorded: Iterable[str]) -> set[str]:
        """The paths that may differ from their last commit, given those that the ledger has changes to."""
        homes = {path: self.around(path) for path in recorded}
        dirty = {path for path, home in homes.items() if home is None}
        waiting = {home for home in (self._nearest[""], *homes.values()) if home is not None}
        asked = set()
        while waiting:
            asked.add(folder := waiting.pop())
            for entry in self.git(folder).fields("status", "--porcelain", "-z", "-uall", "--no-renames"):
                path = f"{folder}/{entry[3:]}".strip("/")
                if self.around(f"{path}/") != path:
                    dirty.add(path)
                elif path not in asked:
                    waiting.add(path)
        return dirty
