"""Running git for one repository, whatever repository the caller's environment points at."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from turnd.errors import TurndError
from turnd.workspace import Workspace

_REPOSITORY_VARIABLES = frozenset({
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
})  # fmt: skip


class GitFailed(TurndError):
    pass


class Git:
    def __init__(self, workspace: Workspace, environment: Mapping[str, str]) -> None:
        self.root: Path = workspace.root
        self.environment = {k: v for k, v in environment.items() if k not in _REPOSITORY_VARIABLES}
        # Reading must take no lock, and must fetch nothing for a partial clone.
        self.environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_FLUSH": "0"}
        if workspace.git_dir:
            self.environment |= {"GIT_DIR": str(workspace.git_dir), "GIT_WORK_TREE": str(workspace.root)}

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        accept: tuple[int, ...] = (0,),
        variables: Mapping[str, str] | None = None,
    ) -> bytes:
        """Git's output. Exit statuses outside `accept` raise."""
        try:
            done = subprocess.run(
                ["git", "-c", "core.fsmonitor=false", *arguments],
                cwd=self.root,
                env={**self.environment, **(variables or {})},
                input=stdin,
                capture_output=True,
            )
        except OSError as error:
            raise GitFailed(f"Cannot run git in {self.root}: {error.strerror}", "Is git installed?") from None
        if done.returncode not in accept:
            raise GitFailed(f"git {arguments[0]} failed in {self.root}: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def resolve(self, name: str) -> str | None:
        """The object that a ref names, if there is such a ref."""
        with suppress(GitFailed):
            return self.run("rev-parse", "--quiet", "--verify", name).decode().strip()
        return None

    def fields(self, *arguments: str, stdin: bytes = b"", accept: tuple[int, ...] = (0,)) -> list[str]:
        """The NUL-terminated fields of git's output."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, accept=accept)).split("\0")[:-1]
