"""The changes of a workspace, in order.

Each change to a path starts at the version where the one before ended.
"""

import json
import os
import sqlite3
import struct
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from turnd.errors import DamagedStore
from turnd.model import GIT, Change, Credit, Kind, LineEdit, Skip, Version
from turnd.store.blobs import Blobs
from turnd.store.files import Files
from turnd.store.meta import MetaKey
from turnd.store.rows import (
    CREDIT_COLUMNS,
    credit_values,
    read_credit,
    read_version,
    under_paths,
    version_columns,
)
from turnd.textdiff.lines import diff_texts, is_text, split_lines

_DEFAULT_LINE_LIMIT = 8 << 20
# More added text than this is read from the version's blob instead of being stored twice.
_INLINE_TEXT = 2048
_EDIT = struct.Struct("<III")  # First old line, lines removed, lines added.
_BEFORE, _AFTER = version_columns("before_"), version_columns("after_")
_COLUMNS = f"id, path, time, {_BEFORE}, {_AFTER}, {CREDIT_COLUMNS}, added, removed, partner"
_INSERT = f"INSERT INTO changes ({_COLUMNS}, edits, added_text) VALUES ({', '.join('?' * 26)})"
_UPDATE = f"UPDATE changes SET ({_COLUMNS}, edits, added_text) = ({', '.join('?' * 26)}) WHERE id = ?"

_AMONG = "id IN (SELECT value FROM json_each(?))"
_END = 1 << 62

_LineColumns = tuple[int | None, int | None, bytes | None, bytes | None]
_NO_LINES: _LineColumns = (None, None, None, None)


class Ledger:
    def __init__(self, db: sqlite3.Connection, blobs: Blobs, files: Files) -> None:
        self._db = db
        self._blobs = blobs
        self._files = files

    @cached_property
    def line_limit(self) -> int:
        """The size above which a file has no lines. It is stored, so that readers need no settings."""
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", (MetaKey.LINE_LIMIT,)).fetchone()
        return int(row[0]) if row else _DEFAULT_LINE_LIMIT

    def position(self) -> int:
        row = self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'changes'").fetchone()
        return int(row[0]) if row else 0

    def select(
        self, condition: str = "1", values: Sequence[object] = (), paths: Sequence[str] = ()
    ) -> list[Change]:
        """The changes that meet an SQL condition and lie at or below `paths`, oldest first."""
        inside, path_values = under_paths(paths)
        query = f"SELECT {_COLUMNS} FROM changes WHERE ({condition}) AND {inside} ORDER BY id"
        return [_read_change(row) for row in self._db.execute(query, [*values, *path_values])]

    def has(self, condition: str, values: Sequence[object] = ()) -> bool:
        """Whether any change meets an SQL condition."""
        return bool(self._db.execute(f"SELECT 1 FROM changes WHERE {condition}", values).fetchone())

    def get(self, change_id: int) -> Change | None:
        return next(iter(self.select("id = ?", [change_id])), None)

    def among(self, change_ids: Iterable[int]) -> list[Change]:
        return self.select(_AMONG, [json.dumps(list(change_ids))])

    def with_both_halves(self, changes: Sequence[Change]) -> list[Change]:
        """`changes`, and the other row of each rename among them."""
        found = {change.id: change for change in changes}
        others = {c.halves[1]: c.path for c in changes if c.partner and c.halves[1] not in found}
        found |= {half.id: half for half in self.among(others) if half.partner == others[half.id]}
        return sorted(found.values())

    def of_path(self, path: str, first: int = 0, last: int = _END) -> list[Change]:
        return self.select("path = ? AND id BETWEEN ? AND ?", [os.fsencode(path), first, last])

    def count_of_path(self, path: str, first: int, last: int) -> int:
        query = "SELECT count(*) FROM changes WHERE path = ? AND id BETWEEN ? AND ?"
        return int(self._db.execute(query, (os.fsencode(path), first, last)).fetchone()[0])

    def paths(self, condition: str = "1", under: Sequence[str] = ()) -> set[str]:
        """Those with a change that meets an SQL condition, at or below `under`."""
        inside, values = under_paths(under)
        rows = self._db.execute(f"SELECT DISTINCT path FROM changes WHERE ({condition}) AND {inside}", values)
        return {os.fsdecode(path) for (path,) in rows}

    def renamed_paths(self) -> set[str]:
        return self.paths("partner NOT NULL")

    def file_ids(self, change_ids: Iterable[int]) -> dict[int, int]:
        """The file of each of these changes that is linked."""
        query = "SELECT change, file FROM links WHERE change IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (json.dumps(list(change_ids)),)))

    def of_turn(self, number: int) -> list[Change]:
        return self.select("turn = ?", [number])

    def arrivals(self, paths: Sequence[str] = ()) -> list[Change]:
        """The second halves of the renames to `paths`."""
        return self.select("partner NOT NULL AND before_kind = 'absent'", (), paths)

    def latest_of(self, path: str) -> Change | None:
        newest = "id = (SELECT max(id) FROM changes WHERE path = ?)"
        return next(iter(self.select(newest, [os.fsencode(path)])), None)

    def latest_turn(self, paths: Sequence[str] = ()) -> int | None:
        """The latest turn in which a session changed a file at or below `paths`."""
        inside, values = under_paths(paths)
        query = f"""SELECT turn FROM changes JOIN turns ON number = turn
            WHERE turn IS NOT NULL AND session IS NOT NULL AND {inside}
            AND before_reason IS NOT ? AND after_reason IS NOT ? ORDER BY turn DESC LIMIT 1"""
        row = self._db.execute(query, [*values, Skip.IGNORED, Skip.IGNORED]).fetchone()
        return int(row[0]) if row else None

    def count_files(self, turn: int) -> int:
        query = """SELECT count(DISTINCT path) FROM changes
            WHERE turn = ? AND (partner IS NULL OR after_kind != 'absent')"""
        return int(self._db.execute(query, (turn,)).fetchone()[0])

    def before_capture_of(self, change: Change) -> int:
        """The position before the changes that were recorded together with this one."""
        query = "SELECT coalesce(max(id), 0) FROM changes WHERE id < ? AND time != ?"
        return int(self._db.execute(query, (change.id, change.time)).fetchone()[0])

    def git_notes(
        self, after: int, since: float, until: float, paths: Sequence[str]
    ) -> Iterable[tuple[int, float, str | None]]:
        """The id, time and note of each change that git made after a position, within those times."""
        inside, values = under_paths(paths)
        query = f"""SELECT id, time, note FROM changes WHERE author = ? AND id > ? AND time BETWEEN ? AND ?
            AND {inside} AND (partner IS NULL OR before_kind = 'absent') ORDER BY id"""
        return self._db.execute(query, [GIT, after, since, until, *values])

    def tree_at(self, position: int, paths: Sequence[str] = ()) -> dict[str, Version]:
        """Every path that existed at `position`, at or below `paths`."""
        tree = self._files.tree(paths)
        for change in reversed(self.select("id > ?", [position], paths)):
            tree[change.path] = change.before
        return {path: version for path, version in tree.items() if version.exists}

    def content(self, version: Version) -> bytes:
        """A version's bytes, which are empty if it is absent.

        A version that was not captured cannot be read.
        """
        if version.kind is Kind.ABSENT:
            return b""
        if version.digest is None:
            raise ValueError(f"no content: {version.reason}")
        return self._blobs.read(version.digest)

    def content_to_write(self, path: str, version: Version) -> bytes:
        try:
            return self.content(version)
        except DamagedStore as error:
            raise DamagedStore(f"{error.message}, and {path} needs it; nothing was written") from None

    def line_edits(self, change: Change) -> list[LineEdit] | None:
        """How the change's lines differ, in order; None if it is a whole-file change."""
        return self.line_edits_of([change]).get(change.id)

    def line_edits_of(self, changes: Iterable[Change]) -> dict[int, list[LineEdit]]:
        """As `line_edits`, by id, without the whole-file changes."""
        wanted = {change.id: change for change in changes if change.added is not None}
        query = f"SELECT id, edits, added_text FROM changes WHERE {_AMONG}"
        rows = self._db.execute(query, (json.dumps(list(wanted)),)).fetchall()
        return {number: self._unpack(wanted[number], packed, text) for number, packed, text in rows}

    def plain_run(self, path: str) -> tuple[int, int] | None:
        """The id of a path's first change, and how many it has.

        None if any of them is a rename or has no lines.
        """
        query = "SELECT min(id), count(*), max(partner NOTNULL OR added ISNULL) FROM changes WHERE path = ?"
        first, count, odd = self._db.execute(query, (os.fsencode(path),)).fetchone()
        return (first, count) if count and not odd else None

    def changed_once(self, path: str) -> bool:
        """Whether a path's whole history is one change of lines, which needs no weave to be understood."""
        return (self.plain_run(path) or (0, 0))[1] == 1

    def added_by_others(self, path: str, authors: Sequence[str]) -> list[bytes | None]:
        """The text that each change at `path` added, except changes by `authors` and their subagents.

        None stands for text that is not stored inline.
        """
        query = (
            "SELECT added_text FROM changes WHERE path = ? AND (author ISNULL OR "
            "substr(author, 1, instr(author || '.', '.') - 1) NOT IN (SELECT value FROM json_each(?)))"
        )
        return [text for (text,) in self._db.execute(query, (os.fsencode(path), json.dumps(authors)))]

    def _unpack(self, change: Change, packed: bytes, text: bytes | None) -> list[LineEdit]:
        inline = text is not None
        source = split_lines(self.content(change.after) if text is None else text)
        edits, taken, shift = [], 0, 0
        for start, removed, added in _EDIT.iter_unpack(packed):
            first = taken if inline else start + shift
            edits.append(LineEdit(start, removed, tuple(source[first : first + added])))
            taken += added
            shift += added - removed
        return edits

    def append(self, path: str, after: Version, content: bytes | None, credit: Credit, time: float) -> Change:
        """Takes `path` to `after`. `content` may be None if the store holds it already."""
        before = self._files.version(path)
        self._store(after, content, before)
        return self._insert(Change(0, path, time, before, after, credit), self._lines(before, after, content))

    def append_rename(
        self, old: str, new: str, after: Version, content: bytes | None, credit: Credit, time: float
    ) -> tuple[Change, Change]:
        """Moves `old` to `new`, which must be absent, and where it has the version `after`."""
        source, absent = self._files.version(old), self._files.version(new)
        self._store(after, content, source)
        lines = self._lines(source, after, content)
        nothing = _NO_LINES if lines == _NO_LINES else (0, 0, b"", b"")
        return (
            self._insert(Change(0, old, time, source, absent, credit, partner=new), nothing),
            self._insert(Change(0, new, time, absent, after, credit, partner=old), lines),
        )

    def rewrite(self, change: Change) -> None:
        """Replaces the change of that id, with fresh line edits. The caller keeps the chains whole.

        The change's lines will be linked again. If its rename partner has changed, so will the choice of its
        file.
        """
        before = change.before
        if change.partner and not before.exists and (deletion := self.get(change.id - 1)):
            before = deletion.before
        lines = self._lines(before, change.after, None)
        if change.partner and not change.after.exists and lines != _NO_LINES:
            lines = (0, 0, b"", b"")
        old, values = self.get(change.id), (change.id, *_values(change, lines))
        if old is None:
            self._db.execute(_INSERT, values)
            return
        self._db.execute(_UPDATE, (*values, change.id))
        self._db.execute("UPDATE links SET lines = NULL WHERE change = ?", (change.id,))
        if old.partner != change.partner:
            self._db.execute("DELETE FROM links WHERE change = ?", (change.id,))

    def move_turn(self, old: int, new: int) -> None:
        self._db.execute("UPDATE changes SET turn = ? WHERE turn = ?", (new, old))

    def recredit(self, change_ids: Iterable[int], credit: Credit) -> None:
        values = credit_values(credit)
        self._db.executemany(
            f"UPDATE changes SET ({CREDIT_COLUMNS}) = ({', '.join('?' * len(values))}) WHERE id = ?",
            [(*values, change_id) for change_id in change_ids],
        )

    def _store(self, version: Version, content: bytes | None, similar: Version) -> None:
        if version.digest is None:
            return
        if content is not None:
            self._blobs.add(version.digest, content, similar.digest)
        elif version.digest not in self._blobs:
            raise DamagedStore(f"The stored content {version.digest.hex()[:12]} is missing")

    def _insert(self, change: Change, lines: _LineColumns) -> Change:
        change_id = self._db.execute(_INSERT, (None, *_values(change, lines))).lastrowid
        assert change_id
        self._files.put(change.path, change.after)
        return change._replace(id=change_id, added=lines[0], removed=lines[1])

    def _lines(self, before: Version, after: Version, content: bytes | None) -> _LineColumns:
        if any(v.kind not in (Kind.FILE, Kind.ABSENT) or v.size > self.line_limit for v in (before, after)):
            return _NO_LINES
        try:
            old, new = self.content(before), self.content(after) if content is None else content
        except DamagedStore:
            return _NO_LINES  # Old damage must not stop the recording of new work.
        if not (is_text(old) and is_text(new)):
            return _NO_LINES
        edits = diff_texts(old, new)
        text = b"".join(line for edit in edits for line in edit.added)
        return (
            sum(len(edit.added) for edit in edits),
            sum(edit.removed for edit in edits),
            b"".join(_EDIT.pack(edit.start, edit.removed, len(edit.added)) for edit in edits),
            text if len(text) <= _INLINE_TEXT else None,
        )


def _values(change: Change, lines: _LineColumns) -> tuple[object, ...]:
    added, removed, edits, text = lines
    partner = None if change.partner is None else os.fsencode(change.partner)
    return (
        os.fsencode(change.path), change.time, *change.before, *change.after, *credit_values(change.credit),
        added, removed, partner, edits, text,
    )  # fmt: skip


def _read_change(row: tuple[Any, ...]) -> Change:
    return Change(
        row[0],
        os.fsdecode(row[1]),
        row[2],
        read_version(*row[3:8]),
        read_version(*row[8:13]),
        read_credit(*row[13:21]),
        row[21],
        row[22],
        None if row[23] is None else os.fsdecode(row[23]),
    )
