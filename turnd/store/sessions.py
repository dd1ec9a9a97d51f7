"""The sessions of a workspace, their subagents, and the notes that wait for them."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from turnd.errors import TurndError
from turnd.model import NameSource, Session, State, Subagent
from turnd.text import storable


class Sessions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def select(self, condition: str = "1", values: Sequence[object] = ()) -> list[Session]:
        rows = self._db.execute(f"SELECT * FROM sessions WHERE {condition} ORDER BY number", values)
        return [_read(row) for row in rows]

    def find(self, number: int) -> Session | None:
        return next(iter(self.select("number = ?", [number])), None) if number < 1 << 63 else None

    def get(self, number: int) -> Session:
        if session := self.find(number):
            return session
        raise TurndError(f"There is no session s{number}", "List the sessions with `turnctl sessions`.")

    def unended(self) -> list[Session]:
        return self.select("ended IS NULL")

    def save(self, session: Session) -> Session:
        """Writes `session`. Number 0 makes a new one."""
        row = (session.number or None, *map(_safe, session[1:]))
        number = self._db.execute(
            f"REPLACE INTO sessions VALUES ({', '.join('?' * len(row))})", row
        ).lastrowid
        assert number
        return session._replace(number=number)

    def delete(self, number: int) -> None:
        """For a session that has no turns."""
        self._db.execute("DELETE FROM sessions WHERE number = ?", (number,))

    def move_subagents(self, old_turn: int, new_turn: int | None) -> None:
        self._db.execute("UPDATE subagents SET turn = ? WHERE turn = ?", (new_turn, old_turn))

    def subagents(self, session: int) -> list[Subagent]:
        rows = self._db.execute("SELECT * FROM subagents WHERE session = ? ORDER BY number", (session,))
        return [Subagent(*row) for row in rows]

    def save_subagent(self, subagent: Subagent) -> None:
        self._db.execute("REPLACE INTO subagents VALUES (?, ?, ?, ?, ?, ?)", tuple(map(_safe, subagent)))

    def leave_note(self, session: int, text: str) -> None:
        self._db.execute("INSERT INTO agent_notes (session, text) VALUES (?, ?)", (session, storable(text)))

    def take_notes(self, session: int) -> list[str]:
        rows = self._db.execute("SELECT text FROM agent_notes WHERE session = ? ORDER BY id", (session,))
        notes = [text for (text,) in rows]
        self._db.execute("DELETE FROM agent_notes WHERE session = ?", (session,))
        return notes


def _safe(value: object) -> object:
    return storable(value) if isinstance(value, str) else value


def _read(row: tuple[Any, ...]) -> Session:
    session = Session(*row)
    return session._replace(
        name_source=NameSource(session.name_source),
        state=State(session.state),
        wrapped=bool(session.wrapped),
        hooked=bool(session.hooked),
        profiled=bool(session.profiled),
        manual=bool(session.manual),
    )
