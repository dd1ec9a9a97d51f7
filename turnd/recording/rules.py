"""Which paths are in the file set. Git itself is asked, so its rules hold to the letter."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from turnd.config import FileSettings
from turnd.git.process import Git, GitFailed
from turnd.git_dirs import common_dir_of, git_dir_of
from turnd.store.from_disk import fingerprint_at
from turnd.workspace import Workspace

PLAIN_FOLDER_EXCLUDES = (
    ".DS_Store", "*.pyc", "*.swp", ".cache/", ".gradle/", ".hg/", ".jj/", ".mypy_cache/", ".next/",
    ".pytest_cache/", ".ruff_cache/", ".svn/", ".tox/", ".venv/", "__pycache__/", "node_modules/", "target/",
    "venv/",
)  # fmt: skip
_MANY = 2000


class Repository:
    """The rules of one repository. Where there is none, or git refuses it, an empty one stands in."""

    def __init__(self, workspace: Workspace, stand_in: Path, environment: Mapping[str, str]) -> None:
        self._workspace = workspace
        self._stand_in = stand_in
        self._environment = environment
        self._tracked: set[str] = set()  # Held for one walk.
        self._load()

    def _load(self) -> None:
        self._found = self.git_dir = self._find_git_dir()
        self.git = Git(self._workspace, self._environment)
        self._rule_files: list[Path] = []
        if self.git_dir:
            try:
                self._rule_files = self._find_rule_files()
                self._stamp = self._rule_stamp()
                self._list_forced()
                return
            except GitFailed:
                self.git_dir = None
        _make_stand_in(self._stand_in)
        self.git = Git(Workspace(self._workspace.root, self._stand_in), self._environment)
        self._stamp = self._rule_stamp()
        self._forced: set[str] = set()

    def refresh(self) -> bool:
        """Whether an ignore rule outside the `.gitignore` files has changed. Each walk starts with this."""
        self._tracked = set()
        if self._find_git_dir() != self._found or self._rule_stamp() != self._stamp:
            self._load()
            return True
        if self.git_dir and fingerprint_at(self.git_dir / "index") != self._index:
            before = self._forced
            self.reread()
            return self._forced != before
        return False

    def reread(self) -> None:
        """Call this when a `.gitignore` has changed."""
        try:
            if self.git_dir:
                self._list_forced()
        except GitFailed:
            self._load()

    def ignored(self, paths: Sequence[str]) -> set[str]:
        """Those of `paths`, relative to this repository, that are ignored and not tracked."""
        if len(paths) > _MANY and self.git_dir and not self._tracked:
            self._tracked = set(self.git.fields("ls-files", "-z"))  # Far cheaper than asking about each.
        doubtful = (path for path in paths if path not in self._tracked and path not in self._forced)
        # "./" keeps a leading colon from being read as pathspec magic.
        asked = os.fsencode("".join(f"./{path}\0" for path in doubtful))
        if not asked:
            return set()
        answer = self.git.fields("check-ignore", "--no-index", "--stdin", "-z", stdin=asked, accept=(0, 1))
        return {path[2:] for path in answer}

    def _find_git_dir(self) -> Path | None:
        return self._workspace.git_dir or git_dir_of(self._workspace.root)

    def _list_forced(self) -> None:
        """Tracked files are in the file set even if a pattern ignores them, and so are the folders above
        them."""
        assert self.git_dir
        self._index = fingerprint_at(self.git_dir / "index")
        self._forced = set()
        for path in self.git.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"):
            while path and path not in self._forced:
                self._forced.add(path)
                path = path.rpartition("/")[0]

    def _find_rule_files(self) -> list[Path]:
        root, variables = self._workspace.root, self.git.environment
        common = root / os.fsdecode(self.git.run("rev-parse", "--git-common-dir")).removesuffix("\n")
        chosen = self.git.fields("config", "-z", "--path", "core.excludesFile", accept=(0, 1))
        home = Path(variables.get("HOME", "/"))
        settings = Path(variables.get("XDG_CONFIG_HOME") or home / ".config", "git")
        personal = root / chosen[0] if chosen else settings / "ignore"
        return [
            common / "info/exclude",
            common / "config",
            home / ".gitconfig",
            settings / "config",
            personal,
        ]

    def _rule_stamp(self) -> list[int | None]:
        return [fingerprint_at(path) for path in self._rule_files]


def _make_stand_in(git_dir: Path) -> None:
    if (git_dir / "HEAD").exists():
        return
    for folder in ("objects", "refs", "info"):
        (git_dir / folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    (git_dir / "info/exclude").write_text("\n".join(PLAIN_FOLDER_EXCLUDES) + "\n")
    (git_dir / "HEAD").write_text("ref: refs/heads/none\n")


class Rules:
    """The rules of a whole workspace: its repositories' and the user's."""

    def __init__(
        self,
        workspace: Workspace,
        files: FileSettings,
        state: Path,
        stand_in: Path,
        environment: Mapping[str, str],
    ) -> None:
        self._root = workspace.root
        self._stand_in = stand_in
        self._environment = environment
        self._exclude = GitIgnoreSpec.from_lines(files.exclude) if files.exclude else None
        self._include = GitIgnoreSpec.from_lines(files.include) if files.include else None
        self._toward_included = {
            "/".join(parts[:length])
            for parts in (pattern.strip("/").split("/") for pattern in files.include)
            for length in range(1, len(parts))
        }
        self._state = os.path.relpath(state.resolve(), workspace.root)
        self.repositories = {"": Repository(workspace, stand_in, environment)}

    def enter(self, folder: str) -> None:
        """Call this when `folder` has a `.git`, or when a `.gitignore` of the repository there has
        changed."""
        if folder in self.repositories:
            self.repositories[folder].reread()
        else:
            nested = Workspace(self._root / folder)
            self.repositories[folder] = Repository(nested, self._stand_in, self._environment)

    def leave(self, folder: str) -> None:
        if folder:
            self.repositories.pop(folder, None)

    def changed_repositories(self) -> list[str]:
        return [folder for folder, repository in self.repositories.items() if repository.refresh()]

    def is_own_worktree(self, folder: str) -> bool:
        """Whether `folder` is a linked worktree of the workspace's repository, and so a workspace itself."""
        ours, its = self.repositories[""].git_dir, git_dir_of(self._root / folder)
        return bool(folder and ours and its and common_dir_of(its) == common_dir_of(ours).resolve())

    def may_record(self, folder: str) -> bool:
        """Whether an ignored folder may have a history of its own: the user has not excluded it."""
        is_state = f"{folder}/".startswith(f"{self._state}/") or ".git" in folder.split("/")
        return not (is_state or (self._exclude and self._exclude.match_file(f"{folder}/")))

    def left_out(self, repository: str, entries: Mapping[str, bool]) -> set[str]:
        """Those of `entries` (path: is it a folder?) that are not in the file set."""
        prefix = f"{repository}/" if repository else ""
        inner = self.repositories[repository].ignored([path[len(prefix) :] for path in entries])
        out = {prefix + path for path in inner}
        if self._include:
            out -= self._toward_included
            out = {path for path in out if not self._include.match_file(path + "/" * entries[path])}
        if self._exclude:
            out |= {path for path, folder in entries.items() if self._exclude.match_file(path + "/" * folder)}
        return out | ({self._state} & entries.keys())
