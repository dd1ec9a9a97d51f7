"""Reading a database that may fail at any page. It is never written."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from turnd.locations import DATABASE
from turnd.store.label import Label

_MOST_MISSES = 10_000  # Consecutive ids. One damaged inner page hides about this many.

Row = tuple[Any, ...]


class DamagedDatabase:
    def __init__(self, folder: Path) -> None:
        self.whole = True  # No query has failed since this was last set.
        self._folder = folder
        self._db: sqlite3.Connection | None = None
        for mode in ("mode=ro", "immutable=1"):
            with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                self.close()
                self._db = sqlite3.connect(f"{(folder / DATABASE).as_uri()}?{mode}", uri=True)
                self._db.text_factory = lambda text: text.decode(errors="replace")
                # This makes SQLite accept a file that is shorter than its header says.
                self._db.execute("PRAGMA writable_schema = ON")
                self._db.execute("SELECT 1 FROM sqlite_master")
                return
        self.close()

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def numbers(self) -> dict[str, int]:
        """The highest number given out for each table, by the database or by its label."""
        label = Label.load(self._folder)
        numbers = dict(label.numbers) if label else {}
        for table, highest in self.rows("SELECT name, seq FROM sqlite_sequence"):
            if isinstance(highest, int):
                numbers[table] = max(highest, numbers.get(table, 0))
        return numbers

    def rows(self, query: str, *values: object) -> list[Row]:
        return list(self._stream(query, *values))

    def by_key(self, table: str, columns: list[str]) -> Iterator[Row]:
        """The rows before the first damage, and those after the last."""
        query = f"SELECT {_listed(columns)} FROM {table} NOT INDEXED ORDER BY 1"
        yield from self._stream(query)
        yield from () if self.whole else self._stream(f"{query} DESC")

    def by_rowid(self, table: str, columns: list[str]) -> Iterator[Row]:
        """Like `by_key`, but also the rows between damaged pages, each fetched by its own query."""
        query = f"SELECT rowid, {_listed(columns)} FROM {table} NOT INDEXED"
        low, high = 0, 1 << 62
        for row in self._stream(f"{query} ORDER BY rowid"):
            low = row[0]
            yield row[1:]
        if self.whole or not self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", table):
            return
        for row in self._stream(f"{query} WHERE rowid > ? ORDER BY rowid DESC", low):
            high = row[0]
            yield row[1:]
        misses = 0
        while (low := low + 1) < high and misses < _MOST_MISSES:
            found = self.rows(f"{query} WHERE rowid = ?", low)
            misses = 0 if found else misses + 1
            yield from (row[1:] for row in found)

    def _stream(self, query: str, *values: object) -> Iterator[Row]:
        try:
            self.whole &= self._db is not None
            yield from self._db.execute(query, values) if self._db else ()
        except (sqlite3.DatabaseError, MemoryError):
            self.whole = False


def _listed(columns: list[str]) -> str:
    return ", ".join(f"[{column}]" for column in columns)
