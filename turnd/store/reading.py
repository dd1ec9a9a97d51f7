"""The small queries that only the API makes."""

import json
import os
from collections.abc import Collection, Sequence

from turnd.model import Change, Outcome, Session, Turn
from turnd.store.store import Store


def data_version(store: Store) -> int:
    """A number that changes whenever another connection has written."""
    return int(store.db.execute("PRAGMA data_version").fetchone()[0])


def paths_by_turn(store: Store) -> list[tuple[int, str]]:
    rows = store.db.execute("SELECT DISTINCT turn, path FROM changes WHERE turn IS NOT NULL")
    return [(turn, os.fsdecode(path)) for turn, path in rows]


def changes_between(store: Store, after: int, last: int, paths: Sequence[str] = ()) -> list[Change]:
    return store.ledger.select("id > ? AND id <= ?", [after, last], paths)


def turns_from(store: Store, first: int) -> list[Turn]:
    return store.turns.select("number >= ?", [first])


def prompt_starts(store: Store, turns: Collection[int]) -> dict[int, str]:
    query = """SELECT number, substr(prompt, 1, 500) FROM turns
        WHERE prompt IS NOT NULL AND number IN (SELECT value FROM json_each(?))"""
    return dict(store.db.execute(query, (json.dumps(list(turns)),)))


def ended_turns(store: Store, session: int) -> list[Turn]:
    return store.turns.select("session = ? AND outcome != ?", [session, Outcome.OPEN])


def turns_by_prefix(store: Store, digits: str, first: int, session: int | None, most: int) -> list[Turn]:
    condition = "number LIKE ? AND number >= ? AND (? IS NULL OR session = ?)"
    return store.turns.select(condition, [f"{digits}%", first, session, session], most)


def sessions_by_prefix(store: Store, prefix: str) -> list[Session]:
    return store.sessions.select("'s' || number LIKE ?", [f"{prefix}%"])
