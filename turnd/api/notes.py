"""A commit's line authorship, as a git note in git-ai's format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from turnd.api.backend import Backend
from turnd.api.shapes import Shape
from turnd.audit.notes import NOTES_REF, add_note, authorship_of, find_commit, has_note, note_text
from turnd.errors import Conflict, TurndError

__all__ = ["NOTES_REF", "NotePlan", "NotedSession"]


class NotedSession(NamedTuple):
    session: str
    agent: str
    lines: int
    inferred: int  # Of those lines.
    files: int


@dataclass(frozen=True, eq=False)
class NotePlan:
    commit: str
    note: str | None  # None if no session is known to have written a line of it.
    sessions: Sequence[NotedSession]
    left_out: Sequence[str]  # Paths that the format cannot spell.
    _backend: Backend = field(repr=False)

    def to_json(self) -> Shape:
        sessions = [session._asdict() for session in self.sessions]
        return {"commit": self.commit, "note": self.note, "sessions": sessions, "left_out": self.left_out}

    def _apply(self) -> Self:
        if self.note:
            add_note(self._backend.git, self.commit, self.note)
        return self


def note_plan(backend: Backend, name: str) -> NotePlan:
    git = backend.git
    if not backend.workspace.is_git:
        raise TurndError(f"{git.root} is not a git repository, so it has no commit to put a note on")
    commit = find_commit(git, name)
    if has_note(git, commit):
        raise Conflict(
            f"Commit {commit[:12]} already has a note under {NOTES_REF}, which is left as it is",
            f"Read it with `git notes --ref=ai show {commit[:12]}`.",
        )
    authorship = authorship_of(backend.store, git, commit)
    sessions = [
        NotedSession(session.author, session.agent, share.accepted, share.inferred, len(share.lines))
        for session, share in authorship.shares.items()
    ]
    return NotePlan(
        commit, note_text(authorship) if sessions else None, sessions, authorship.unnamable, backend
    )
