"""The undos, restores, discards and redos that turnd has written, and the one it may be writing."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from turnd.model import Change
from turnd.text import storable

if TYPE_CHECKING:
    from turnd.store.store import Store


class Action(StrEnum):
    """An operation's changes have this as their credit's `tool`."""

    UNDO = "undo"
    RESTORE = "restore"
    DISCARD = "discard"
    REDO = "redo"


class Operation(NamedTuple):
    id: int
    action: Action
    subject: str  # Follows the action's name: "turn 3", "the state before turn 5".
    time: float
    takes_back: int | None = None  # For a redo, the operation that it takes back.
    sessions: Sequence[int] = ()  # The sessions whose work it took out.
    folders: Sequence[str] = ()  # The folders that it created.
    journal: str | None = None  # Set until the disk is known to match its changes.

    @property
    def title(self) -> str:
        return f"the {self.action} of {self.subject}"


class Operations:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._db = store.db

    def unfinished(self) -> Operation | None:
        """One that is being written, or was cut short. The daemon settles it on any request."""
        return next(iter(self._select("journal IS NOT NULL")), None)

    def redoable(self) -> list[Operation]:
        """What `redo` can still take back, in the order in which it would."""
        return self._select(
            f"""kind != '{Action.REDO}' AND EXISTS (SELECT 1 FROM changes WHERE operation = operations.id)
            AND id NOT IN (SELECT takes_back FROM operations WHERE takes_back IS NOT NULL)"""
        )

    def changes(self, operation: Operation) -> list[Change]:
        return self._store.ledger.select("operation = ?", [operation.id])

    def save(self, operation: Operation) -> Operation:
        """Writes `operation`. Id 0 makes a new one."""
        number, action, subject, time, takes_back, sessions, folders, journal = operation
        row = (number or None, action, storable(subject), time, takes_back)
        saved = self._db.execute(
            "REPLACE INTO operations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, json.dumps(sessions), json.dumps(folders), journal),
        ).lastrowid
        assert saved
        return operation._replace(id=saved)

    def finish(self, operation: Operation) -> None:
        self.save(operation._replace(journal=None))
        self._db.execute("DELETE FROM agent_notes WHERE operation = ?", (operation.takes_back,))

    def erase(self, operation: Operation) -> None:
        """Removes one that never reached the disk. Its changes must be the ledger's last."""
        for change in reversed(self.changes(operation)):
            self._store.files.put(change.path, change.before)
        self._db.execute("DELETE FROM changes WHERE operation = ?", (operation.id,))
        self._db.execute("DELETE FROM agent_notes WHERE operation = ?", (operation.id,))
        self._db.execute("DELETE FROM operations WHERE id = ?", (operation.id,))

    def leave_note(self, operation: Operation, session: int, text: str) -> None:
        """As `Sessions.leave_note`, but withdrawn if the operation is taken back before it is read."""
        self._store.sessions.leave_note(session, text)
        self._db.execute(
            "UPDATE agent_notes SET operation = ? WHERE id = last_insert_rowid()", (operation.id,)
        )

    def yet_to_hear(self, operation_id: int | None) -> set[int]:
        """The sessions for which an operation's note still waits."""
        rows = self._db.execute("SELECT session FROM agent_notes WHERE operation = ?", (operation_id,))
        return {session for (session,) in rows}

    def _select(self, condition: str) -> list[Operation]:
        rows = self._db.execute(f"SELECT * FROM operations WHERE {condition} ORDER BY id DESC")
        return [
            Operation(number, Action(kind), subject, time, back, json.loads(who), json.loads(made), journal)
            for number, kind, subject, time, back, who, made, journal in rows
        ]
