"""The turns of a workspace. A number is never used twice."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from turnd.errors import TurndError
from turnd.model import Dialog, Outcome, Turn, TurnKind
from turnd.store.meta import MetaKey
from turnd.text import storable

_kind, _outcome = cache(TurnKind), cache(Outcome)  # Calling an enum is slow.


class Turns:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def select(
        self, condition: str = "1", values: Sequence[object] = (), last: int | None = None
    ) -> list[Turn]:
        """The turns that meet an SQL condition, or the `last` of them, oldest first."""
        query = f"SELECT * FROM turns WHERE {condition} ORDER BY number DESC LIMIT ?"
        rows = self._db.execute(query, [*values, -1 if last is None else last]).fetchall()
        return [_read(row) for row in reversed(rows)]

    def among(self, numbers: Iterable[int]) -> list[Turn]:
        return self.select("number IN (SELECT value FROM json_each(?))", [json.dumps(list(numbers))])

    def find(self, number: int) -> Turn | None:
        return next(iter(self.select("number = ?", [number])), None) if number < 1 << 63 else None

    def get(self, number: int) -> Turn:
        if turn := self.find(number):
            return turn
        latest = self.latest()
        if latest is None:
            problem = "no turns are recorded"
        elif 0 < number < latest.number:
            problem = "it was cancelled, merged or forgotten"
        else:
            problem = f"the latest is {latest.number}"
        raise TurndError(f"There is no turn {number}; {problem}", "List the turns with `turnctl log`.")

    def latest(self, session: int | None = None) -> Turn | None:
        found = self.select(last=1) if session is None else self.select("session = ?", [session], last=1)
        return next(iter(found), None)

    def first_working(self, session: int) -> int | None:
        """The number of a session's first turn that changed a file."""
        query = """SELECT min(number) FROM turns
            WHERE session = ? AND EXISTS (SELECT 1 FROM changes WHERE turn = number)"""
        number: int | None = self._db.execute(query, (session,)).fetchone()[0]
        return number

    def open(self) -> list[Turn]:
        return self.select("outcome = 'open'")

    def any_open(self) -> bool:
        return self._db.execute("SELECT 1 FROM turns WHERE outcome = 'open'").fetchone() is not None

    def open_in(self, session: int) -> Turn | None:
        return next(iter(self.select("outcome = 'open' AND session = ?", [session], last=1)), None)

    def save(self, turn: Turn) -> Turn:
        """Writes `turn`. Number 0 makes a new one."""
        prompt = turn.prompt and storable(turn.prompt)
        row = (
            turn.number or None,
            *turn[1:3],
            prompt,
            *turn[4:9],
            json.dumps(turn.dialogs),
            json.dumps(turn.warnings),
        )
        number = self._db.execute(f"REPLACE INTO turns VALUES ({', '.join('?' * len(row))})", row).lastrowid
        assert number
        return turn._replace(number=number)

    def cut_off(self, session: int, position: int) -> None:
        """Ends the open turn of a session that went away without reporting the turn's end."""
        if turn := self.open_in(session):
            self.save(turn._replace(outcome=Outcome.EXITED, ended=time.time(), end=position))

    def unaudited(self) -> list[int]:
        """The ended turns that may have destroyed someone's work, and have yet to be checked."""
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", (MetaKey.UNAUDITED_TURNS,)).fetchone()
        return json.loads(row[0]) if row else []

    def ask_for_audit(self, number: int) -> None:
        erasing = "SELECT 1 FROM changes WHERE turn = ? AND removed IS NOT 0 LIMIT 1"
        if self._db.execute(erasing, (number,)).fetchone():
            self._set_unaudited({*self.unaudited(), number})

    def set_audited(self, number: int, warnings: Sequence[str], any_removed: bool) -> None:
        """`warnings` tell of others' uncommitted work that it erased. `any_removed` also covers a move."""
        self._db.execute("UPDATE turns SET warnings = ? WHERE number = ?", (json.dumps(warnings), number))
        self._db.execute(
            "DELETE FROM erasures WHERE change IN (SELECT id FROM changes WHERE turn = ?)", (number,)
        )
        if any_removed:
            removals = "SELECT id FROM changes WHERE turn = ? AND removed IS NOT 0"
            self._db.execute(f"INSERT INTO erasures {removals}", (number,))
        self._set_unaudited(set(self.unaudited()) - {number})

    def _set_unaudited(self, numbers: set[int]) -> None:
        self._db.execute(
            "REPLACE INTO meta VALUES (?, ?)", (MetaKey.UNAUDITED_TURNS, json.dumps(sorted(numbers)))
        )

    def delete(self, number: int) -> None:
        self._db.execute("DELETE FROM turns WHERE number = ?", (number,))


def _read(row: tuple[Any, ...]) -> Turn:
    number, session, kind, prompt, outcome, started, start, ended, end, dialogs, warnings = row
    return Turn(
        number, session, _kind(kind), prompt, _outcome(outcome), started, start, ended, end,
        () if dialogs == "[]" else tuple(Dialog(*dialog) for dialog in json.loads(dialogs)),
        () if warnings == "[]" else tuple(json.loads(warnings)),
    )  # fmt: skip
