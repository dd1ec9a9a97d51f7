"""Commits' line authorship, as git notes in git-ai's format, and the git hooks that keep them up to date."""

import fcntl
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from turnd.api.backend import Backend, in_snapshot
from turnd.api.shapes import Shape
from turnd.errors import Conflict, TurndError
from turnd.git.commits import Commit, list_commits, named_commits
from turnd.git.process import Git
from turnd.git.repositories import Repositories
from turnd.model import author_of, session_of
from turnd.notes.authorship import Authorship, authorship_of, carried_from
from turnd.notes.format import NOTES_REF, note_text
from turnd.notes.git_hooks import GitHooks
from turnd.notes.git_notes import noted_commits, read_notes, remove_note, write_note
from turnd.text import headline
from turnd.views.commits import CommitContents

__all__ = ["NOTES_REF", "AutoNotesPlan", "NotePlan", "NotedSession", "Notes"]


class NotedSession(NamedTuple):
    session: str
    agent: str
    lines: int
    inferred: int  # How many of those lines have an inferred author.
    files: int


@dataclass(frozen=True, eq=False)
class NotePlan:
    commit: str
    # None if the commit has a note already, or no session is known to have written any of it.
    note: str | None
    sessions: Sequence[NotedSession]
    left_out: Sequence[str]  # Paths that the format cannot spell.
    has_note: bool
    _git: Git = field(repr=False)

    def to_json(self) -> Shape:
        sessions = [session._asdict() for session in self.sessions]
        shape = {"commit": self.commit, "note": self.note, "sessions": sessions}
        return shape | {"left_out": self.left_out, "had_note": self.has_note}

    def _apply(self) -> Self:
        if self.note:
            write_note(self._git, self.commit, self.note, replace=False)
        return self


@dataclass(frozen=True, eq=False)
class AutoNotesPlan:
    on: bool
    _hooks: GitHooks
    _backend: Backend = field(repr=False)

    @property
    def hooks(self) -> list[str]:
        return list(map(str, self._hooks.paths))

    @property
    def hooks_are_shared(self) -> bool:
        return self._hooks.are_shared

    def to_json(self) -> Shape:
        return {"auto": self.on, "hooks": self.hooks}

    def _apply(self) -> Self:
        if self.on:
            self._hooks.install(self._backend.locations)
        else:
            self._hooks.remove()
        return self


class Notes:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def _git(self) -> Git:
        return Repositories(self._backend.git).git(self._folder)

    @cached_property
    def _folder(self) -> str:
        """The git repository around the current folder.

        It may be nested inside a workspace that is no repository.
        """
        backend = self._backend
        if backend.workspace.is_git:
            return ""
        here = backend.path(backend.folder.resolve())
        if (folder := Repositories(backend.git).around(f"{here}/")) is None:
            root = backend.workspace.root
            raise TurndError(f"{root} is not a git repository, so it has no commit to put a note on")
        return folder

    @in_snapshot
    def plan(self, revision: str = "HEAD") -> list[NotePlan]:
        """One for each commit, oldest first. Raises `Conflict` if one commit is named, and has a note."""
        git = self._git
        commits = named_commits(git, revision.removeprefix("git:"))
        if commits is None:
            raise TurndError(
                f"There is no commit {headline(revision)}", "List the commits with `git log --oneline`."
            )
        noted = noted_commits(git)
        if ".." not in revision and len(commits) == 1 and commits[0].id in noted:
            short = commits[0].id[:12]
            raise Conflict(
                f"Commit {short} already has a note under {NOTES_REF}, which is left as it is",
                f"Read it with `git notes --ref=ai show {short}`.",
            )
        store = self._backend.store
        contents = CommitContents(store, self._backend.git, commits, self._folder)
        return [
            NotePlan(commit.id, None, (), (), True, git)
            if commit.id in noted
            else self._plan(commit, authorship_of(store, contents, commit))
            for commit in commits
        ]

    def _plan(self, commit: Commit, authorship: Authorship) -> NotePlan:
        lines, inferred, paths = Counter[int](), Counter[int](), defaultdict(set)
        for (path, _), change in authorship.changes.items():
            if path in authorship.files and (number := session_of(change.credit.author)):
                lines[number] += 1
                inferred[number] += change.credit.evidence.inferred
                paths[number].add(path)
        agents = {number: self._backend.store.sessions.get(number).agent for number in sorted(lines)}
        sessions = [
            NotedSession(author_of(n), a, lines[n], inferred[n], len(paths[n])) for n, a in agents.items()
        ]
        note = note_text(commit.id, authorship.files) if authorship.files else None
        return NotePlan(commit.id, note, sessions, authorship.unnamable, False, self._git)

    def plan_auto(self, on: bool = True) -> AutoNotesPlan:
        """Git hooks that note every new commit, or their removal."""
        return AutoNotesPlan(on, GitHooks.of(self._git), self._backend)

    def follow_git(self, rows: Iterable[str]) -> None:
        """What the git hooks run. Each row names a new commit, or a rewritten commit and its replacement."""
        git, sources = self._git, defaultdict[str, list[str]](list)
        for names in filter(None, map(str.split, rows)):
            sources[names[:2][-1]] += names[:1] * (len(names) > 1)
        with GitHooks.of(git).script.open("rb") as lock:  # An amend runs both hooks.
            fcntl.flock(lock, fcntl.LOCK_EX)
            with suppress(TurndError), self._backend.snapshot():
                self._backend.sync()
            for new, olds in sources.items():
                self._renew(new, olds)

    @in_snapshot
    def _renew(self, name: str, olds: Sequence[str]) -> None:
        git, store = self._git, self._backend.store_or_empty
        noted = noted_commits(git)
        notes = read_notes(git, [name, *olds], noted)
        # Git may have copied an old commit's note, whose line numbers no longer hold.
        if name in olds or (name in notes and (not olds or notes[name].is_git_ais)):
            return
        rewritten = [(c, notes[old]) for old in olds if old in notes for c in list_commits(git, "-1", old)]
        for commit in named_commits(git, name) or ():
            contents = CommitContents(store, self._backend.git, [commit], self._folder)
            files = authorship_of(store, contents, commit, carried_from(store, git, rewritten)).files
            if files:
                write_note(git, commit.id, note_text(commit.id, files), replace=True)
            elif name in notes:
                remove_note(git, commit.id)
