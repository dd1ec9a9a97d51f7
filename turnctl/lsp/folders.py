"""Which workspace a file belongs to, and the threads on which the workspaces are read."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

from turnctl.lsp.targets import Target
from turnd.api import Project, TurndError

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


def spelled_path(uri: str) -> Path | None:
    parts = urlsplit(uri)
    return Path(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else None


def real_path(uri: str) -> Path | None:
    path = spelled_path(uri)
    return path and Path(os.path.realpath(path))


class Lane:
    """A thread with projects of its own, so that a hover waits for no long view or commit hook."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._thread = ThreadPoolExecutor(1)
        self._projects: dict[Path, Project] = {}

    async def call(self, job: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(self._thread.submit(job))

    async def run(self, where: Path | Target, job: Callable[[Project], _Result]) -> _Result:
        def in_snapshot() -> _Result:
            project = (
                self.project(where)
                if isinstance(where, Path)
                else where.project(self.project(Path(where.root)))
            )
            with project.snapshot():
                return job(project)

        return await self.call(in_snapshot)

    def start(self, job: Callable[[], object]) -> None:
        """For a job that nobody waits for. Only the editor's log hears of its failure."""

        def logged() -> None:
            try:
                job()
            except TurndError as error:
                log.warning("%s", error.message)

        self._thread.submit(logged)

    def project(self, root: Path) -> Project:
        """Only for use on the lane's thread."""
        if root not in self._projects:
            self._projects[root] = Project.open(root, self._environment)
        return self._projects[root]


class Folders:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._spellings: dict[Path, Path] = {}
        self.opened: list[Path] = []  # The workspaces of the editor's folders.

    def open(self, uris: Iterable[str]) -> None:
        folders = list(filter(None, map(spelled_path, uris)))
        self._spellings = {Path(os.path.realpath(folder)): folder for folder in folders}
        roots = (root for folder in self._spellings for root in self.around(folder)[:1])
        self.opened = list(dict.fromkeys(roots))

    def around(self, folder: Path) -> list[Path]:
        """The workspaces that hold a folder, the nearest first. A parent may record a submodule."""
        roots = []
        with suppress(TurndError, OSError):  # The home folder and / are refused.
            while True:
                roots.append(Project.open(folder, self._environment).root)
                if not folder.is_relative_to(roots[-1]):  # GIT_WORK_TREE is set, and names another.
                    return roots[:-1]
                folder = roots[-1].parent
        return roots

    def uri(self, file: Path) -> str:
        """As the editor spells it, which may be through a symlink."""
        for real, spelled in self._spellings.items():
            if file.is_relative_to(real):
                return (spelled / file.relative_to(real)).as_uri()
        return file.as_uri()
