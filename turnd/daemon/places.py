"""Which workspace a path that an agent has named, or a folder that it works in, belongs to."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

from turnd.errors import BadInput
from turnd.git_dirs import common_dir_of, git_dir_of, linked_worktrees
from turnd.identity import Identity
from turnd.locations import Locations
from turnd.workspace import has_repository, refuse_if_too_wide

_WORD = re.compile(r"""[^\s'"`;&|<>()=]+""")
_LONGEST_COMMAND = 10_000
_MOST_WORDS = 200


class Place(NamedTuple):
    root: Path
    store: Path
    ignored: bool = False  # It is a folder that the home workspace ignores.


class Places:
    """Finds workspaces for one look by the follower. `home` also records the repositories at `nested`."""

    def __init__(
        self, home: Place, nested: Collection[str], locations: Locations, known: Collection[Place]
    ) -> None:
        self.home = home
        self._nested = {home.root / folder for folder in nested}
        self._locations = locations
        self._unrecorded: set[Path] = set()
        self._found: dict[Path, Place | None] = {place.root: place for place in (*known, home)}

    def of(self, path: Path) -> Place | None:
        """The workspace of a path. None if no history records it and none should: only a worktree gets a new
        one."""
        path = Path(os.path.realpath(path))
        at_home = path.is_relative_to(self.home.root)
        for folder in (path, *path.parents):
            if folder in self._found:
                return self._found[folder]
            if folder in self._nested:
                return self.home
            if has_repository(folder):
                self._found[folder] = place = self._recorded(folder, create=self.is_worktree(folder))
                return place or (self.home if at_home else None)
            if not at_home and folder not in self._unrecorded and folder.is_dir():
                if place := self._recorded(folder, create=False):
                    return place
                self._unrecorded.add(folder)
        return None

    def is_worktree(self, root: Path) -> bool:
        """Whether it is a work tree of a repository that the home workspace records."""
        git_dir = git_dir_of(root)
        return git_dir is not None and common_dir_of(git_dir).resolve() in self._repositories

    def worktrees(self) -> list[Path]:
        git_dirs = filter(None, map(git_dir_of, self._nested))
        return list({top: None for git_dir in git_dirs for top in linked_worktrees(git_dir)})

    def named_in(self, command: str, folder: Path) -> set[Place]:
        """The workspaces in which a command line, run in `folder`, names something."""
        words = _WORD.findall(command := command[:_LONGEST_COMMAND])
        with suppress(ValueError):
            words += shlex.split(command)
        places = set()
        paths = [word for word in dict.fromkeys(words) if "\0" not in word and not word.startswith("-")]
        for word in paths[:_MOST_WORDS]:
            path = self._locations.home / word[2:] if word.startswith("~/") else folder / word
            with suppress(OSError, ValueError):
                if ("/" in word or os.path.isdir(path)) and (place := self.of(path)):
                    places.add(place)
        return places

    @cached_property
    def _repositories(self) -> set[Path]:
        git_dirs = filter(None, map(git_dir_of, self._nested))
        return {common_dir_of(git_dir).resolve() for git_dir in git_dirs}

    @cached_property
    def _identities(self) -> dict[Path, Identity]:
        return self._locations.identities()

    def _recorded(self, root: Path, create: bool) -> Place | None:
        with suppress(BadInput):
            refuse_if_too_wide(root, self._locations)
            if create or self._locations.has_history(root, self._identities):
                return Place(root, self._locations.store(root, self._identities))
        return None


class Sighting(NamedTuple):
    pid: int
    folder: Path
    started: float  # Unix time.


def processes_under(pid: int, descend: bool = True) -> list[Sighting]:
    try:
        top = psutil.Process(pid)
        return list(_sightings([top, *(top.children(recursive=True) if descend else ())]))
    except psutil.Error:
        return []


def was_told_to_make_a_worktree(pid: int | None) -> bool:
    try:
        words = psutil.Process(pid).cmdline() if pid else []
    except psutil.Error:
        return False
    return any(word.partition("=")[0] == "--worktree" for word in words)


def is_used_by_others(root: Path, ours: Collection[int]) -> bool:
    """Whether a process that is none of `ours`, such as the user's shell, works in `root`."""
    seen = _sightings(psutil.process_iter())
    return any(one.folder.is_relative_to(root) and one.pid not in ours for one in seen)


def _sightings(processes: Iterable[psutil.Process]) -> Iterator[Sighting]:
    for process in processes:
        with suppress(psutil.Error):
            if folder := process.cwd():
                yield Sighting(process.pid, Path(folder), process.create_time())
