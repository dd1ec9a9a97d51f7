"""The uncommitted work, by author."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.api.authors import UNKNOWN, AuthorDirectory
from turnd.api.backend import Backend
from turnd.api.shapes import Shape
from turnd.model import session_of
from turnd.views.file_diff import Status
from turnd.views.uncommitted import AuthorStats, UncommittedFile, uncommitted_files


class AuthorFile(NamedTuple):
    """One author's uncommitted work in one file."""

    path: str
    old_path: str
    status: Status
    stats: AuthorStats
    shared_with: Sequence[str | None]

    def to_json(self) -> Shape:
        stats = self.stats
        credits = [change.credit for change in stats.changes.values()]
        return {
            "path": self.path,
            "old_path": self.old_path,
            "status": self.status,
            "added": stats.added,
            "removed": stats.removed,
            "staged": "all" if stats.all_staged else "part" if stats.any_staged else "none",
            "staged_added": stats.staged_added,
            "staged_removed": stats.staged_removed,
            "turns": sorted({credit.turn for credit in credits if credit.turn}),
            "changes": sorted(stats.changes),
            "inferred": any(credit.evidence.inferred for credit in credits),
            "shared_with": self.shared_with,
        }


class AuthorChanges(NamedTuple):
    author: str | None
    agent: str | None
    description: str
    files: Sequence[AuthorFile]

    def to_json(self) -> Shape:
        return self._asdict() | {"files": [file.to_json() for file in self.files]}


def changes(backend: Backend, paths: Sequence[str]) -> list[AuthorChanges]:
    """Sessions in their order, each before its subagents; then the others."""
    files, authors = uncommitted_files(backend.store, backend.git, paths), AuthorDirectory(backend)
    return [
        AuthorChanges(
            author,
            authors.agent(author),
            authors.description(author),
            [_of_author(file, author) for file in files if author in file.shares],
        )
        for author in sorted({author for file in files for author in file.shares}, key=_rank)
    ]


def _rank(author: str | None) -> tuple[bool, int, int, str]:
    session, name = session_of(author), author or UNKNOWN
    return session is None, session or 0, len(name) if session else 0, name


def _of_author(file: UncommittedFile, author: str | None) -> AuthorFile:
    others = sorted((other for other in file.shares if other != author), key=lambda other: other or UNKNOWN)
    return AuthorFile(file.path, file.old_path, file.status, file.shares[author], others)
