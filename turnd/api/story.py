"""What was said in a turn, and what became of its work."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from turnd import __version__
from turnd.api.backend import Backend, in_snapshot
from turnd.api.elsewhere import conversation_of
from turnd.api.shapes import Shape
from turnd.conversation import Conversation
from turnd.errors import TurndError
from turnd.git_dirs import git_dir_of
from turnd.model import Turn
from turnd.store.state_cache import StateCache

if TYPE_CHECKING:
    from turnd.views.turn_states import TurnStates

__all__ = ["Conversation", "Story", "TurnProgress", "TurnProgresses"]

_TURNS_AT_ONCE = 50
_GIT_FILES = ("HEAD", "index", "logs/HEAD", "packed-refs", "refs/heads", "reftable/tables.list")
_BASES = ("origin/HEAD", "main", "master")


class TurnProgress(NamedTuple):
    parts: Sequence[str] = ()  # Of `pending`, `kept`, `undone` and `committed`.
    commits: Sequence[str] = ()  # The commits' ids, oldest first.

    @property
    def state(self) -> str | None:
        """None if the turn changed nothing, nothing of it is left, or git could not be asked."""
        return "mixed" if len(self.parts) > 1 else next(iter(self.parts), None)

    def to_json(self) -> Shape:
        return {"state": self.state, "commits": self.commits}


class TurnProgresses:
    """Works out the states of some turns when they are first asked for, a batch at a time."""

    def __init__(self, backend: Backend, turns: Sequence[Turn]) -> None:
        self._backend = backend
        self._turns = turns
        self._known: dict[int, TurnProgress] = {}
        self._states: TurnStates | None = None

    @in_snapshot
    def of(self, number: int) -> TurnProgress:
        if number not in self._known:
            newest_first = [turn.number for turn in reversed(self._turns)]
            start = newest_first.index(number) // _TURNS_AT_ONCE * _TURNS_AT_ONCE
            batch = newest_first[start : start + _TURNS_AT_ONCE]
            cache = StateCache(self._backend.store, _git_stamp(self._backend))
            self._known |= {n: TurnProgress(*found) for n in batch if (found := cache.find(n))}
            if missing := [n for n in batch if n not in self._known]:
                self._work_out(missing, cache)
        known = self._known[number]
        if not self._backend.is_present:  # Nothing waits in a worktree that has been removed.
            return known._replace(parts=[part for part in known.parts if part != "pending"])
        return known

    def _work_out(self, numbers: Sequence[int], cache: StateCache) -> None:
        from turnd.views.turn_states import TurnStates

        backend = self._backend
        self._known |= dict.fromkeys(numbers, TurnProgress())
        with suppress(TurndError):  # The history can be read without git, and with a damaged file in it.
            since = min(turn.started for turn in self._turns)
            self._states = self._states or TurnStates(backend.store, backend.git, since)
            fates = self._states.of_turns(numbers)
            for number, fate in fates.items():
                self._known[number] = TurnProgress(sorted(fate.parts), [commit.id for commit in fate.commits])
            cache.save({number: self._known[number] for number, fate in fates.items() if not fate.is_nested})


def _git_stamp(backend: Backend) -> object:
    """A value that changes whenever HEAD or a branch moves."""
    # `backend.git` is slow to import.
    root = backend.workspace.root if backend.is_present else backend.git.root
    git_dir = backend.workspace.git_dir or git_dir_of(root)
    stamps = []
    for name in _GIT_FILES if git_dir else ():
        with suppress(OSError):
            status = os.stat(f"{git_dir}/{name}")
            stamps.append((name, status.st_ino, status.st_mtime_ns, status.st_size))
    return __version__, stamps


class Story:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @in_snapshot
    def conversation(self, turn: Turn) -> Conversation:
        return conversation_of(self._backend, turn.number)

    @in_snapshot
    def asking(self, turn: Turn) -> Turn:
        """The turn whose prompt asked for the work: `turn`, or an earlier one if its prompt is a mere
        "yes"."""
        from turnd.views.prompts import turn_agreed_to

        return turn_agreed_to(self._backend.store, turn) or turn

    def progress(self, turns: Sequence[Turn]) -> TurnProgresses:
        return TurnProgresses(self._backend, turns)

    @in_snapshot
    def default_selector(self) -> str:
        """The commits that this branch has and the main one lacks, or else the latest session."""
        from turnd.audit.report import latest_session
        from turnd.git.commits import named_commits

        for base in _BASES:
            if (commits := named_commits(self._backend.git, f"{base}..")) is not None:
                return f"git:{base}.." if commits else latest_session(self._backend.store)
        return latest_session(self._backend.store)
