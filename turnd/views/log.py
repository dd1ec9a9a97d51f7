"""Turns in their order, and what went on around them."""

import json
import sys
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from turnd.model import Change, Turn
from turnd.store.lineage import Lineage
from turnd.store.rows import under_paths
from turnd.store.store import Store

_SAME_MOVE_SECONDS = 5


class TurnFilter(NamedTuple):
    sessions: Sequence[int] | None = None
    subagent: str | None = None  # Only turns in which this subagent changed a file.
    words: str | None = None  # Text in the prompt, ignoring case.
    said: str | None = None  # Text in the prompt, the answer or a command, ignoring case.
    edited: str | None = None  # Text that the turn added or removed.
    since: float | None = None
    until: float | None = None
    paths: Sequence[str] = ()


class GitMove(NamedTuple):
    """A pull, checkout or the like, with all the files that it changed."""

    position: int  # Of its first change.
    time: float
    note: str | None
    files: int


def find_turns(store: Store, wanted: TurnFilter, last: int | None = None) -> list[Turn]:
    """The turns that pass every part of the filter, or the `last` of them, oldest first."""
    conditions = ["1"]
    values: list[object] = []
    said = None if wanted.said is None else json.dumps(list(store.conversations.search(wanted.said)))
    for condition, value in (
        (
            "session IN (SELECT value FROM json_each(?))",
            None if wanted.sessions is None else json.dumps(wanted.sessions),
        ),
        ("number IN (SELECT turn FROM changes WHERE author = ?)", wanted.subagent),
        ("number IN (SELECT value FROM json_each(?))", said),
        ("(ended IS NULL OR ended >= ?)", wanted.since),
        ("started <= ?", wanted.until),
    ):
        if value is not None:
            conditions.append(condition)
            values.append(value)
    if wanted.paths:
        inside, path_values = under_paths(wanted.paths)
        earlier = [change.credit.turn for change in store.cached(Lineage).under_earlier_names(wanted.paths)]
        turns_there = f"SELECT turn FROM changes WHERE {inside} UNION SELECT value FROM json_each(?)"
        conditions.append(f"number IN ({turns_there})")
        values += [*path_values, json.dumps(earlier)]
    turns = store.turns.select(
        " AND ".join(conditions), values, None if wanted.words or wanted.edited else last
    )
    if wanted.words:
        words = wanted.words.casefold()
        turns = [turn for turn in turns if words in (turn.prompt or "").casefold()]
    if wanted.edited:
        from turnd.views.pickaxe import Pickaxe

        pickaxe = Pickaxe(store, wanted.edited)
        found = (turn for turn in reversed(turns) if pickaxe.finds(turn.number, wanted.paths))
        return list(islice(found, last))[::-1]
    return turns if last is None else turns[max(0, len(turns) - last) :]


def git_moves(store: Store, after: int, wanted: TurnFilter) -> list[GitMove]:
    """What git did after a position, within the filter's times and paths, oldest first."""
    rows = store.ledger.git_notes(after, wanted.since or 0, wanted.until or sys.float_info.max, wanted.paths)
    moves: list[GitMove] = []
    for position, time, note in rows:
        if moves and moves[-1].note == note and time - moves[-1].time < _SAME_MOVE_SECONDS:
            moves[-1] = moves[-1]._replace(files=moves[-1].files + 1)
        else:
            moves.append(GitMove(position, time, note, 1))
    return moves


def changes_meanwhile(store: Store, turn: Turn, paths: Sequence[str] = ()) -> list[Change]:
    """What others changed while the turn was open."""
    end = store.ledger.position() if turn.end is None else turn.end
    found = store.ledger.select("id > ? AND id <= ? AND turn IS NOT ?", [turn.start, end, turn.number], paths)
    return [change for change in found if not change.crosses_file_set]


def overlapping_turns(store: Store, turn: Turn) -> list[Turn]:
    """The other sessions' turns that were open at some moment of this one."""
    ended = sys.float_info.max if turn.ended is None else turn.ended
    condition = "session IS NOT ? AND started < ? AND (ended IS NULL OR ended > ?)"
    return store.turns.select(condition, [turn.session, ended, turn.started])
