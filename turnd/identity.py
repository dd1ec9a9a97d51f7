"""Recognising a recorded folder, so that its history follows a move, and is not given to another folder at
the same path.

A folder is known by its inode and its time of birth, which a move keeps and a copy does not. Nothing is
written into the folder or its repository. The daemon saves an `Identity` beside each history's database.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from turnd.folder_marks import folder_mark, has_birth
from turnd.git_dirs import common_dir_of, git_dir_of, linked_at

IDENTITY = "identity.json"
_IN_TURN = "in-turn"  # An empty file, since replacing `IDENTITY` would slow each turn's start and end.

_LOGS = ("logs/HEAD", "reftable")
_MOST_NAMES = 100
_MOST_REMEMBERED = 8


class Marks(NamedTuple):
    """What identifies a workspace, and is cheap to read.

    While the marks stay the same, it is the same workspace.
    """

    folder: str | None  # None where there is no folder.
    git: str | None = None  # Its git directory, once that has logged a commit.
    linked: int | None = None  # When `git worktree add` made it. A backup keeps this time.

    @classmethod
    def of(cls, root: Path) -> Self:
        git_dir = git_dir_of(root)
        if git_dir is None:
            return cls(folder_mark(root))
        made = linked_at(git_dir)
        linked = None if made is None else int(made)
        has_commits = linked is not None or any(os.path.exists(f"{git_dir}/{log}") for log in _LOGS)
        return cls(folder_mark(root), folder_mark(git_dir) if has_commits else None, linked)


class Identity(NamedTuple):
    root: str  # Where the folder was last seen.
    marks: Marks
    bound: float = 0  # The Unix time at which the history came to be at `root`.
    former_roots: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()  # The marks of the common git directories that it has had.
    commits: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # Some of what lies at its top.
    in_turn: bool = False
    ignored: bool = False  # It is a folder that the repository around it ignores.

    @classmethod
    def load(cls, store: Path) -> Self | None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            fields = dict(json.loads((store / IDENTITY).read_bytes()))
            known = {name: fields[name] for name in cls._fields if name in fields}
            known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
            known |= {"marks": Marks(*fields["marks"]), "in_turn": (store / _IN_TURN).exists()}
            identity = cls(**known)
            return identity if os.path.isabs(identity.root) else None
        return None

    def save(self, store: Path) -> None:
        """Not synced: without it, a history is still found at the path where it began."""
        draft = store / f"{IDENTITY}.new"
        with suppress(OSError):
            try:
                draft.write_text(json.dumps({k: v for k, v in self._asdict().items() if k != "in_turn"}))
                os.replace(draft, store / IDENTITY)
            finally:
                draft.unlink(missing_ok=True)

    def with_turn(self, store: Path, in_turn: bool) -> Self:
        """The identity once a turn has opened, or the last has closed. That is saved at once."""
        with suppress(OSError):
            if in_turn:
                (store / _IN_TURN).touch()
            else:
                (store / _IN_TURN).unlink()
        return self._replace(in_turn=in_turn)

    def seen_at(self, root: Path, marks: Marks, commits: Iterable[str], now: float) -> Self:
        """The identity, updated to now. If the repository is gone, what was known of it is kept."""
        git_dir = git_dir_of(root)
        repository = folder_mark(common_dir_of(git_dir)) if git_dir else None
        moved = str(root) != self.root
        return self._replace(
            root=str(root),
            marks=marks if marks.git else self.marks._replace(folder=marks.folder),
            bound=now if moved or marks.folder != self.marks.folder else self.bound,
            former_roots=_with(self.former_roots, self.root if moved else None),
            repositories=_with(self.repositories, repository),
            commits=tuple(commits) or self.commits,
            names=tuple(_names_in(root)[:_MOST_NAMES]) or self.names,
        )

    def is_folder(self, root: Path, marks: Marks) -> bool:
        """Whether the folder at `root` is the very one that was recorded, there or elsewhere."""
        if marks.folder is None or marks.folder != self.marks.folder:
            return False
        # A snapshot of the disk, or a second mount of it, has the same mark while the original stays.
        return str(root) == self.root or (
            has_birth(marks.folder) and folder_mark(Path(self.root)) != marks.folder
        )

    def goes_on_in(self, root: Path, marks: Marks) -> bool:
        """Whether what is at `root` continues the history, given that the folder or the path is the same.

        A new clone and a restored backup do. So does an empty folder, into which the history can be restored.
        """
        same_folder, same_git = marks.folder == self.marks.folder, marks.git == self.marks.git
        if marks.git and (marks.linked or self.marks.linked):
            # Two worktrees may be made in the same second. But the same time in a different repository means
            # a restored backup.
            common = (git_dir := git_dir_of(root)) and folder_mark(common_dir_of(git_dir))
            return marks.linked == self.marks.linked and (same_git or common not in self.repositories)
        if (same_git and has_birth(marks.git)) if marks.git else same_folder:
            return True
        # A turn is open, so even replacing the folder is its work, which the user may want to undo.
        if self.in_turn:
            return True
        if marks.git and self.commits:
            asked = "".join(f"{commit}\n" for commit in self.commits)
            if "commit" in _ask_git(root, asked, "cat-file", "--batch-check=%(objecttype)"):
                return True
            log = _ask_git(root, "", "log", "--walk-reflogs", "--format=%gs") if same_folder else []
            if not same_folder or any(message.startswith("clone: ") for message in log):
                return False
        names = _names_in(root)
        fewest = min(len(names), len(self.names))
        return not fewest or 2 * len(set(names).intersection(self.names)) > fewest

    def moved_to(self, candidates: Iterable[Path] = ()) -> Path | None:
        """Where the folder has gone, if that is beside its old place or among `candidates`."""
        if not (self.marks.folder and has_birth(self.marks.folder)):
            return None
        beside: list[Path] = []
        with suppress(OSError), os.scandir(os.path.dirname(self.root)) as entries:
            beside = [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
        places = (place for place in (*candidates, *beside) if str(place) != self.root)
        return next((place for place in places if folder_mark(place) == self.marks.folder), None)


def _with(known: tuple[str, ...], new: str | None) -> tuple[str, ...]:
    return known if new is None or new in known else (*known, new)[-_MOST_REMEMBERED:]


def _names_in(root: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(root) if name != ".git")
    except OSError:
        return []


def _ask_git(root: Path, stdin: str, *arguments: str) -> list[str]:
    import shutil
    import subprocess

    command = [shutil.which("git") or "git", f"--git-dir={git_dir_of(root)}", *arguments]
    try:
        # With no protocol allowed, a partial clone cannot fetch what it lacks.
        variables = {"GIT_ALLOW_PROTOCOL": ""}
        done = subprocess.run(command, env=variables, input=stdin.encode(), capture_output=True)
    except OSError:
        return []
    return os.fsdecode(done.stdout).splitlines()
