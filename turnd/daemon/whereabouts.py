"""Keeps track of the folder whose history a recorder writes: it may be moved, removed or replaced."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from turnd.git.head_log import HeadLog
from turnd.git.process import Git
from turnd.git_dirs import git_dir_of
from turnd.identity import Identity, Marks
from turnd.locations import Locations
from turnd.recording.observer import WorkspaceGone
from turnd.workspace import Workspace


class Whereabouts:
    def __init__(
        self, workspace: Workspace, locations: Locations, environment: Mapping[str, str], folder: Path
    ) -> None:
        self.workspace = workspace
        self._locations = locations
        self._environment = environment
        self._log: HeadLog | None = None
        self._commits: list[str] = []
        self._folder = folder  # The store's.
        self._identity = Identity.load(folder)
        self._accepted: Marks | None = None
        self._asked_at = workspace.root

    def is_at(self, root: Path) -> bool:
        return root == self.workspace.root and self._accepted == Marks.of(root)

    def asked_at(self, root: Path) -> None:
        """A request for this history has come from `root`, to which the folder may have moved."""
        self._asked_at = root

    def follow(self, pids: Callable[[], Iterable[int]]) -> bool:
        """Whether the folder has moved since the last call. `pids` are processes that work inside it."""
        root, identity = self.workspace.root, self._identity
        marks = Marks.of(root)
        if marks == self._accepted:
            return False
        is_away = identity and not identity.is_folder(root, marks)
        if identity and is_away and (moved := identity.moved_to([self._asked_at, *_folders_around(pids())])):
            self.workspace = self.workspace._replace(root=moved)
            marks = Marks.of(moved)
        if identity and marks.folder and not identity.goes_on_in(self.workspace.root, marks):
            raise WorkspaceGone(
                f"{root} is no longer the folder that this history was recorded in",
                "Start the agent again, and the new folder gets a history of its own.",
            )
        if marks.folder:
            self._accepted, self._log = marks, None
            if self._folder.exists():
                self.save()
        return self.workspace.root != root

    def note_turn(self, in_turn: bool) -> None:
        if self._identity and self._identity.in_turn != in_turn:
            self._identity = self._identity.with_turn(self._folder, in_turn)

    def save(self, ignored: bool = False) -> None:
        """Saves the folder's present `Identity`. `ignored` marks it as a folder that git ignores."""
        root, marks = self.workspace.root, self._accepted
        if marks and marks == Marks.of(root):
            known = self._identity or Identity(str(root), marks, time.time())
            identity = known.seen_at(root, marks, self._logged_commits(), time.time())
            identity = identity._replace(ignored=ignored or known.ignored)
            if identity != Identity.load(self._folder):
                self._locations.bind(self._folder, identity)
            self._identity = identity

    def _logged_commits(self) -> list[str]:
        """The earliest, which a new clone is the likeliest to have, and the latest."""
        if self._log is None and (git_dir := git_dir_of(self.workspace.root)):
            self._log, self._commits = HeadLog(Git(self.workspace, self._environment), git_dir), []
        commits = self._commits + [
            entry.commit for _, entry in (self._log.new_entries() if self._log else ())
        ]
        self._commits = commits[:1] + commits[1:][-1:]
        return self._commits


def _folders_around(pids: Iterable[int]) -> list[Path]:
    folders: list[Path] = []
    for pid in pids:
        with suppress(psutil.Error):
            folder = Path(psutil.Process(pid).cwd())
            folders += [folder, *folder.parents]
    return folders
