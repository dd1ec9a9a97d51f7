"""The turns in their order, and what went on around them."""

import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend, in_snapshot
from turnd.api.elsewhere import NotRecorded, latest_turn_anywhere, not_recorded_in
from turnd.api.shapes import Shape, change_shape, file_shape, place_shape, turn_shape
from turnd.api.story import TurnProgress, TurnProgresses
from turnd.errors import TurndError
from turnd.model import Change, Outcome, Turn, author_of
from turnd.store.lineage import Lineage
from turnd.store.reach import Reach
from turnd.store.reading import paths_by_turn, turns_by_prefix
from turnd.store.store import Store
from turnd.views.diff import file_diffs
from turnd.views.file_diff import FileDiff
from turnd.views.log import (
    GitMove,
    TurnFilter,
    changes_meanwhile,
    find_turns,
    git_moves,
    overlapping_turns,
)
from turnd.views.selection import Selector, ambiguous_in

if TYPE_CHECKING:
    from turnd.api.work import Work

__all__ = ["GitMove", "TurnEntry", "TurnLog"]


@dataclass(frozen=True)
class TurnEntry:
    """A turn as `turnctl log` lists it. `record` has the rest of what was recorded about it."""

    record: Turn
    _backend: Backend = field(repr=False, compare=False)
    _authors: AuthorDirectory = field(repr=False, compare=False)
    _paths: Sequence[str] = field(repr=False, compare=False)
    _progress: TurnProgresses = field(repr=False, compare=False)

    @property
    def number(self) -> int:
        return self.record.number

    @property
    def session(self) -> str | None:
        return None if self.record.session is None else author_of(self.record.session)

    @property
    def agent(self) -> str | None:
        return self._authors.agent(self.session)

    @property
    def prompt(self) -> str | None:
        return self.record.prompt

    @property
    def outcome(self) -> Outcome:
        return self.record.outcome

    @property
    def started(self) -> float:
        return self.record.started

    @property
    def ended(self) -> float | None:
        return self.record.ended

    @property
    def progress(self) -> TurnProgress:
        """What has become of its work, in all files."""
        return self._progress.of(self.number)

    @cached_property
    @in_snapshot
    def files(self) -> Sequence[FileDiff]:
        store = self._backend.store
        return file_diffs(store, store.cached(Lineage).select_at("turn = ?", [self.number], self._paths))

    @cached_property
    @in_snapshot
    def ambiguous(self) -> Sequence[Change]:
        """The changes that may be this turn's, or those of another agent that was working at the same
        time."""
        selector = Selector(turns=(self.number, self.number))
        changes = ambiguous_in(self._backend.store, selector, [self.record], self._paths)
        return [change for change in changes if len(change.credit.candidates) > 1]

    @cached_property
    @in_snapshot
    def elsewhere(self) -> Sequence["Work"]:
        """What it did in other worktrees and repositories."""
        reaches_out = Reach(self._backend.store).counterparts(self.number)
        return _work_elsewhere(self._backend, self.number, self._paths) if reaches_out else []

    @cached_property
    @in_snapshot
    def not_recorded(self) -> Sequence[NotRecorded]:
        return [] if self._paths else not_recorded_in(self._backend, [self.number])

    @in_snapshot
    def to_json(self, with_elsewhere: bool = True) -> Shape:
        files = [file_shape(file) for file in self.files]
        for other in self.elsewhere if with_elsewhere else ():
            assert other._abroad
            files += [other._abroad.translated(self._backend, file_shape(x)) for x in other.diff().files]
        shape = turn_shape(self.record, self._authors) | place_shape(self._backend, self.record)
        unrecorded = [entry._asdict() for entry in self.not_recorded]
        shape |= {"ambiguous": [change_shape(change) for change in self.ambiguous]}
        return shape | self.progress.to_json() | {"files": files, "not_recorded": unrecorded}


class TurnLog:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @in_snapshot
    def turns(
        self,
        last: int | None,
        session: str | None,
        agent: str | None,
        grep: str | None,
        since: str | None,
        until: str | None,
        paths: Sequence[str],
        search: str | None = None,
        edited: str | None = None,
    ) -> list[TurnEntry]:
        backend, wanted = self._backend, _during(since, until)
        if backend.store_or_empty.turns.latest() is None:
            return []
        backend.await_audit()
        subagent = session if re.fullmatch(r"s\d+\.\d+", session or "") else None
        sessions = _sessions(backend.store, session, agent)
        wanted = wanted._replace(sessions=sessions, subagent=subagent, words=grep, paths=paths)
        wanted = wanted._replace(said=search, edited=edited)
        turns = find_turns(backend.store, wanted, last and min(last, sys.maxsize))
        if paths and (reaching := Reach(backend.store).reaching_out()):
            others = (
                turn
                for turn in find_turns(backend.store, wanted._replace(paths=()))
                if turn.number in reaching
            )
            turns = sorted({*turns, *(x for x in others if _work_elsewhere(backend, x.number, paths))})
            turns = turns if last is None else turns[max(0, len(turns) - last) :]
        authors, progress = AuthorDirectory(backend), TurnProgresses(backend, turns)
        return [TurnEntry(turn, backend, authors, paths, progress) for turn in turns]

    @in_snapshot
    def git_moves(
        self, after: int = 0, since: str | None = None, until: str | None = None, paths: Sequence[str] = ()
    ) -> list[GitMove]:
        """The pulls, checkouts and the like after a position, oldest first."""
        return git_moves(self._backend.store, after, _during(since, until)._replace(paths=paths))

    @in_snapshot
    def overlapping(self, turn: Turn) -> list[Turn]:
        """The other sessions' turns that were open at some moment of this one."""
        return overlapping_turns(self._backend.store, turn)

    @in_snapshot
    def meanwhile(self, turn: Turn) -> list[Change]:
        """What others changed while the turn was open."""
        return changes_meanwhile(self._backend.store, turn)

    @in_snapshot
    def open_turns(self) -> list[Turn]:
        return self._backend.store_or_empty.turns.open()

    @in_snapshot
    def latest_change(self) -> int:
        """The id of the latest change, or 0."""
        return self._backend.store_or_empty.ledger.position()

    @in_snapshot
    def latest_working_turn(self, paths: Sequence[str] = ()) -> int | None:
        """The turn that `@` names."""
        with suppress(TurndError):
            return latest_turn_anywhere(self._backend, paths)
        return None

    @in_snapshot
    def turns_with_path(self, pattern: re.Pattern[str]) -> set[int]:
        return {turn for turn, path in paths_by_turn(self._backend.store_or_empty) if pattern.search(path)}

    @in_snapshot
    def turns_starting(self, digits: str, first: int, session: int | None, most: int) -> list[Turn]:
        """For completion: the latest turns from `first` on whose numbers start with `digits`."""
        return turns_by_prefix(self._backend.store, digits, first, session, most)


def _work_elsewhere(backend: Backend, turn: int, paths: Sequence[str]) -> list["Work"]:
    from turnd.api.work import select

    return select(backend, str(turn), paths).elsewhere()


def _during(since: str | None, until: str | None) -> TurnFilter:
    if since is None and until is None:
        return TurnFilter()
    from turnd.views.dates import parse_range

    start, end = parse_range(since, until, time.time())
    return TurnFilter(since=start, until=end)


def _sessions(store: Store, typed: str | None, agent: str | None) -> list[int] | None:
    if typed is None and agent is None:
        return None
    sessions = store.sessions.select()
    if typed is not None:
        number = typed.partition(".")[0].removeprefix("s")
        sessions = [s for s in sessions if str(s.number) == number] or [
            s for s in sessions if s.name == typed
        ]
        if not sessions:
            raise TurndError(f"There is no session {typed}", "List the sessions with `turnctl sessions`.")
    return [s.number for s in sessions if agent is None or s.agent.casefold() == agent.casefold()]
