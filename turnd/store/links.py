"""The stored verdicts on identity: which file each change belongs to, and which of its lines came back.

A rename's link is under the id of its second row.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from turnd.errors import DamagedStore
from turnd.weave.atoms import Marks, packed, unpacked
from turnd.weave.order import NamedRun, Splice
from turnd.weave.replay import Link

_AMONG = "change IN (SELECT value FROM json_each(?))"


class StoredLink(NamedTuple):
    file: int
    links: Sequence[Link] | None  # None after its versions were changed, until it is linked again.
    start: Sequence[
        NamedRun
    ] = ()  # The ids of the lines that the change starts from, if earlier changes were removed.


class Links:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def find(self, changes: Iterable[int]) -> dict[int, StoredLink]:
        query = f"SELECT change, file, lines, start FROM links WHERE {_AMONG}"
        rows = self._db.execute(query, (json.dumps(list(changes)),))
        try:
            return {
                c: StoredLink(file, _read_links(c, lines), _read_runs(start))
                for c, file, lines, start in rows
            }
        except (ValueError, TypeError) as error:
            raise DamagedStore("The stored ids of some lines cannot be read") from error

    def save(self, links: Mapping[int, StoredLink]) -> None:
        self._db.executemany(
            "REPLACE INTO links VALUES (?, ?, ?, ?)",
            [
                (
                    change,
                    link.file,
                    _links_text(change, link.links),
                    _json(link.start) if link.start else None,
                )
                for change, link in links.items()
            ],
        )

    def add_missing(self, links: Mapping[int, StoredLink]) -> None:
        """Like `save`, but never replaces a link that was stored in the meantime."""
        judged = {change for change, stored in self.find(links).items() if stored.links}
        self.save({change: link for change, link in links.items() if change not in judged})

    def remove(self, changes: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM links WHERE {_AMONG}", (json.dumps(list(changes)),))

    def unlinked(self, after: int, most: int) -> list[int]:
        """The oldest changes after a position that have no link, and any that have lost theirs."""
        query = """SELECT change FROM links WHERE lines IS NULL UNION SELECT * FROM (
            SELECT id FROM changes WHERE id > ? AND (partner IS NULL OR before_kind = 'absent')
            AND NOT EXISTS (SELECT 1 FROM links WHERE change = id) ORDER BY id LIMIT ?)"""
        return [change for (change,) in self._db.execute(query, (after, most))]

    def settled_position(self, after: int, before: float) -> int:
        """The position up to which authors are final: each change is turnd's own, or is older than `before`
        and in no open turn."""
        query = """SELECT coalesce(
            (SELECT min(id) - 1 FROM changes WHERE id > ? AND operation IS NULL
                AND (time BETWEEN ? AND ? OR turn IN (SELECT number FROM turns WHERE outcome = 'open'))),
            (SELECT seq FROM sqlite_sequence WHERE name = 'changes'), 0)"""
        return int(self._db.execute(query, (after, before, time.time())).fetchone()[0])

    def taken_out(self, change: int) -> Marks | None:
        """The work that one of turnd's own changes took out. Format 1 records that only for a redo."""
        row = self._db.execute("SELECT atoms FROM taken_out WHERE change = ?", (change,)).fetchone()
        if row:
            return marks_from_json(json.loads(row[0]))
        query = """SELECT undo.id FROM changes redo JOIN operations ON operations.id = redo.operation
            JOIN changes undo ON undo.operation = takes_back
            WHERE redo.id = ? AND undo.path = coalesce(redo.partner, redo.path)"""
        return dict.fromkeys(number for (number,) in self._db.execute(query, (change,))) or None

    def save_taken_out(self, change: int, marks: Marks) -> None:
        self._db.execute("REPLACE INTO taken_out VALUES (?, ?)", (change, _json(marks_to_json(marks))))


def marks_to_json(marks: Marks) -> list[tuple[int, list[list[int] | str] | None]]:
    return [(change, packed(some)) for change, some in sorted(marks.items())]


def marks_from_json(items: Iterable[Sequence[Any]]) -> Marks:
    return {change: unpacked(some) for change, some in items}


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _links_text(change: int, links: Sequence[Link] | None) -> str | None:
    """Most changes bring nothing back, and their text is empty."""
    if links is None or list(links) == [Link(change)]:
        return None if links is None else ""
    return _json(
        [
            [*link[:4], None if link.taken_out is None else marks_to_json(link.taken_out), link.as_lines]
            for link in links
        ]
    )


def _read_links(change: int, text: str | None) -> list[Link] | None:
    if not text:
        return None if text is None else [Link(change)]
    return [
        Link(
            number,
            None if splices is None else [Splice(*splice) for splice in splices],
            [NamedRun(*run) for run in returning],
            reverses,
            None if taken is None else marks_from_json(taken),
            as_lines,
        )
        for number, splices, returning, reverses, taken, as_lines in json.loads(text)
    ]


def _read_runs(text: str | None) -> list[NamedRun]:
    return [NamedRun(*run) for run in json.loads(text)] if text else []
