"""Git's own index and last commit, whoever's work they hold. Only the workspace's top repository is meant."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.api.backend import Backend
from turnd.errors import BadUsage, TurndError
from turnd.git.blobs import read_blobs
from turnd.git.repositories import Repositories
from turnd.views.file_diff import Status
from turnd.writing.commit import commit_index

_STATUSES = {"A": Status.ADDED, "D": Status.DELETED}


class IndexChange(NamedTuple):
    path: str
    status: Status


class GitIndex:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._git = backend.git
        self._exists = Repositories(self._git).around("") is not None

    def staged(self) -> list[IndexChange]:
        """What the index has beyond the last commit."""
        asked = ("diff", "--cached", "--name-status", "--no-renames", "--diff-filter=u", "-z")
        fields = self._git.fields(*asked) if self._exists else []
        return [
            IndexChange(path, _STATUSES.get(letter, Status.MODIFIED))
            for letter, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def content(self, path: str) -> bytes:
        """A file as it is staged. It is empty if there is none."""
        return next((blob.content for blob in read_blobs(self._git, [path], None)), b"")

    def committed(self, path: str) -> bytes:
        """A file as the last commit has it. In a plain folder, the start of the history stands for that."""
        repositories, ledger = Repositories(self._git), self._backend.store.ledger
        if (folder := repositories.around(path)) is None:
            version = ledger.tree_at(0, [path]).get(path)
            return ledger.content(version) if version and version.known else b""
        blobs = read_blobs(repositories.git(folder), [path[len(folder) :].lstrip("/")], "HEAD")
        return next((blob.content for blob in blobs), b"")

    def add(self, paths: Sequence[str] = ()) -> None:
        """Stages whole files, by default all of them."""
        self._git.run("add", "--all", "--", *paths, variables={"GIT_LITERAL_PATHSPECS": "1"})

    def commit(self, message: str) -> str:
        """Commits what is staged. Returns the commit's short name."""
        if not self.staged():
            raise TurndError("Nothing is staged", "Stage some work first, or commit one author's alone.")
        if not message.strip():
            raise BadUsage("The commit has no message", "Write one first.")
        return commit_index(self._git, message)
