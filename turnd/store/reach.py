"""Where a turn worked: on which branch, in which other workspaces, and on which unrecorded files."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnd.model import Session
from turnd.store.store import Store

_VISITOR = "visit:"
MOST_NOT_RECORDED = 1000  # Paths for one turn.


class NotRecorded(NamedTuple):
    path: str  # From the root, and perhaps outside it.
    reason: str


class Counterpart(NamedTuple):
    """The same turn as another workspace recorded it, under a different number."""

    store: str  # The name of that history's folder.
    turn: int


class Joint(NamedTuple):
    """Ties together the operations that one command wrote in several workspaces, or in another workspace."""

    origin: str  # The name of the store in whose workspace the command was run.
    token: str


def visitor_key(home_store: str, session: int) -> str:
    """The key under which other workspaces record a visit by a session that was started in `home_store`."""
    return f"{_VISITOR}{home_store}:{session}"


def home_of(session: Session) -> tuple[str, int] | None:
    """For a session that is visiting, its home store's name and its number there.

    None if it was started here.
    """
    store, _, number = session.key.removeprefix(_VISITOR).rpartition(":")
    return (store, int(number)) if session.key.startswith(_VISITOR) and number.isdecimal() else None


class Reach:
    def __init__(self, store: Store) -> None:
        self._db = store.db

    def branch(self, turn: int) -> str | None:
        row = self._db.execute("SELECT branch FROM branches WHERE turn = ?", (turn,)).fetchone()
        return os.fsdecode(row[0]) if row else None

    def set_branch(self, turn: int, branch: str) -> None:
        self._db.execute("REPLACE INTO branches VALUES (?, ?)", (turn, os.fsencode(branch)))

    def counterparts(self, turn: int) -> list[Counterpart]:
        query = "SELECT store, there FROM counterparts WHERE turn = ? ORDER BY store, there"
        return [Counterpart(*row) for row in self._db.execute(query, (turn,))]

    def counterparts_of(self, turns: Sequence[int]) -> list[tuple[int, Counterpart]]:
        query = "SELECT * FROM counterparts WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY 1, 2, 3"
        return [(turn, Counterpart(*rest)) for turn, *rest in self._db.execute(query, (json.dumps(turns),))]

    def reaching_out(self) -> set[int]:
        """The turns that have counterparts."""
        return {turn for (turn,) in self._db.execute("SELECT turn FROM counterparts")}

    def latest_with_unrecorded(self) -> int:
        return int(self._db.execute("SELECT ifnull(max(turn), 0) FROM not_recorded").fetchone()[0])

    def joint(self, operation: int) -> Joint | None:
        row = self._db.execute(
            "SELECT origin, token FROM joints WHERE operation = ?", (operation,)
        ).fetchone()
        return Joint(*row) if row else None

    def set_joint(self, operation: int, joint: Joint) -> None:
        self._db.execute("REPLACE INTO joints VALUES (?, ?, ?)", (operation, *joint))

    def turn_behind(self, counterpart: Counterpart) -> int | None:
        query = "SELECT max(turn) FROM counterparts WHERE store = ? AND there = ?"
        turn: int | None = self._db.execute(query, counterpart).fetchone()[0]
        return turn

    def visited(self) -> list[str]:
        """The names of the stores in which any turn has a counterpart."""
        return [store for (store,) in self._db.execute("SELECT DISTINCT store FROM counterparts")]

    def add_counterpart(self, turn: int, counterpart: Counterpart) -> None:
        self._db.execute(f"REPLACE INTO counterparts SELECT ?1, ?2, ?3 {_IF_TURN}", (turn, *counterpart))

    def remove_counterpart(self, counterpart: Counterpart) -> None:
        self._db.execute("DELETE FROM counterparts WHERE store = ? AND there = ?", counterpart)

    def not_recorded(self, turn: int) -> list[NotRecorded]:
        rows = self._db.execute("SELECT path, reason FROM not_recorded WHERE turn = ? ORDER BY path", (turn,))
        return [NotRecorded(os.fsdecode(path), reason) for path, reason in rows]

    def add_not_recorded(self, turn: int, reasons: Mapping[str, str]) -> None:
        (known,) = self._db.execute("SELECT count(*) FROM not_recorded WHERE turn = ?", (turn,)).fetchone()
        # Where there are too many, those nearest the top matter most.
        paths = sorted(reasons, key=lambda path: path.count("/"))[: max(0, MOST_NOT_RECORDED - known)]
        rows = [(turn, os.fsencode(path), reasons[path]) for path in paths]
        self._db.executemany(f"REPLACE INTO not_recorded SELECT ?1, ?2, ?3 {_IF_TURN}", rows)

    def remove_not_recorded(self, turn: int, path: str) -> None:
        self._db.execute("DELETE FROM not_recorded WHERE turn = ? AND path = ?", (turn, os.fsencode(path)))

    def merge(self, old: int, new: int) -> None:
        """For a merge, before the old turn is deleted."""
        for table in ("branches", "counterparts", "not_recorded"):
            self._db.execute(f"UPDATE OR REPLACE {table} SET turn = ? WHERE turn = ?", (new, old))


_IF_TURN = "FROM turns WHERE number = ?1"
