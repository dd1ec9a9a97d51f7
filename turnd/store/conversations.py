"""Each turn's answer, commands, model and tokens. They are deleted with their turn."""

import json
import re
import sqlite3
from collections.abc import Iterable

from turnd.conversation import Conversation, ShellCommand, TokenCounts
from turnd.text import storable

LONGEST_ANSWER = 16_000
LONGEST_COMMAND = 2_000
MOST_COMMANDS = 500  # Of a turn's commands, the latest are kept.
_LONGEST_NAME = 200
_LONGEST_PATTERN = 10_000  # SQLite refuses much longer ones.


class Conversations:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_turn(self, turn: int) -> Conversation:
        query = "SELECT answer, model, agent, key, input, cached, output FROM conversations WHERE turn = ?"
        row = self._db.execute(query, (turn,)).fetchone()
        if row is None:
            return Conversation()
        answer, model, agent, key, *tokens = row
        ran = self._db.execute("SELECT command, status FROM commands WHERE turn = ? ORDER BY id", (turn,))
        commands = tuple(ShellCommand(*command) for command in ran)
        return Conversation(
            answer, commands, model, TokenCounts(*tokens) if any(tokens) else None, agent, key
        )

    def models_of(self, turns: Iterable[int]) -> dict[int, str | None]:
        query = "SELECT turn, model FROM conversations WHERE turn IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (json.dumps(list(turns)),)))

    def has(self, turn: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM conversations WHERE turn = ?", (turn,)).fetchone())

    def search(self, text: str) -> set[int]:
        """The turns whose prompt, answer or commands hold `text`, in any letter case."""
        if text.isascii() and len(text) < _LONGEST_PATTERN:
            test, wanted = "{} LIKE ?1 ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", text) + "%"
        else:  # SQLite ignores case only in ASCII.
            self._db.create_function("casefold", 1, lambda value: value and value.casefold())
            test, wanted = "instr(casefold({}), ?1)", storable(text).casefold()
        query = f"""SELECT number FROM turns WHERE {test.format("prompt")}
            UNION ALL SELECT turn FROM conversations WHERE {test.format("answer")}
            UNION ALL SELECT turn FROM commands WHERE {test.format("command")}"""
        return {turn for (turn,) in self._db.execute(query, (wanted,))}

    def begin(self, turn: int, agent: str, key: str) -> None:
        """Comes before anything else is added to a turn."""
        self._db.execute(
            "INSERT OR IGNORE INTO conversations (turn, agent, key) VALUES (?, ?, ?)",
            (turn, agent, _cut(key, _LONGEST_NAME)),
        )

    def set_answer(self, turn: int, answer: str) -> None:
        self._set(turn, "answer", _cut(answer, LONGEST_ANSWER))

    def set_model(self, turn: int, model: str) -> None:
        self._set(turn, "model", _cut(model, _LONGEST_NAME))

    def _set(self, turn: int, column: str, value: str) -> None:
        query = f"UPDATE conversations SET {column} = ?1 WHERE turn = ?2 AND {column} IS NOT ?1"
        self._db.execute(query, (value, turn))

    def add_tokens(self, turn: int, tokens: TokenCounts, time: float) -> None:
        self._db.execute(
            """UPDATE conversations SET input = input + ?, cached = cached + ?, output = output + ?,
            counted_until = max(counted_until, ?) WHERE turn = ?""",
            (*tokens, time, turn),
        )

    def counted_until(self, session: int) -> float:
        """The time of the session's latest response whose tokens have been added."""
        query = "SELECT max(counted_until) FROM conversations JOIN turns ON number = turn WHERE session = ?"
        return self._db.execute(query, (session,)).fetchone()[0] or 0.0

    def add_command(self, turn: int, call: str, command: str) -> None:
        self._db.execute(
            """DELETE FROM commands WHERE id IN
            (SELECT id FROM commands WHERE turn = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
            (turn, MOST_COMMANDS - 1),
        )
        row = (turn, _cut(call, _LONGEST_NAME), _cut(command, LONGEST_COMMAND))
        self._db.execute("INSERT INTO commands VALUES (NULL, ?, ?, ?, NULL)", row)

    def find_command(self, session: int, call: str) -> int | None:
        """A command may outlast its turn, so the session's latest few turns are searched."""
        query = """SELECT max(id) FROM commands WHERE call = ? AND turn IN
            (SELECT number FROM turns WHERE session = ? ORDER BY number DESC LIMIT 5)"""
        found: int | None = self._db.execute(query, (_cut(call, _LONGEST_NAME), session)).fetchone()[0]
        return found

    def set_status(self, command: int, status: int) -> None:
        self._db.execute("UPDATE commands SET status = ? WHERE id = ?", (status, command))

    def remove_command(self, command: int) -> None:
        self._db.execute("DELETE FROM commands WHERE id = ?", (command,))

    def merge(self, later: int, into: int) -> None:
        """Must come before the `later` turn is deleted."""
        self._db.execute("UPDATE commands SET turn = ? WHERE turn = ?", (into, later))
        self._db.execute(
            """INSERT INTO conversations
            SELECT ?, agent, key, model, input, cached, output, counted_until, answer
            FROM conversations WHERE turn = ? ON CONFLICT (turn) DO UPDATE SET
            key = excluded.key, model = ifnull(excluded.model, model),
            answer = ifnull(excluded.answer, answer), input = input + excluded.input,
            cached = cached + excluded.cached, output = output + excluded.output,
            counted_until = max(counted_until, excluded.counted_until)""",
            (into, later),
        )


def _cut(text: str, longest: int) -> str:
    return storable(text if len(text) <= longest else text[: longest - 1] + "…")
