"""Versions and credits as database columns."""

import os
import sqlite3
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from turnd.model import ABSENT, Approval, Credit, Evidence, Kind, Skip, Version
from turnd.text import storable

CREDIT_COLUMNS = "author, evidence, turn, candidates, approval, tool, operation, note"

_KINDS = {kind.value: kind for kind in Kind}
_evidence, _approval = cache(Evidence), cache(Approval)  # Calling an enum is slow.


def version_columns(prefix: str = "") -> str:
    return ", ".join(prefix + field for field in Version._fields)


def read_version(kind: str, digest: bytes | None, mode: int, size: int, reason: str | None) -> Version:
    if kind == "absent":
        return ABSENT
    return Version(_KINDS[kind], digest, mode, size, Skip(reason) if reason else None)


@lru_cache(maxsize=256)
def read_credit(*columns: Any) -> Credit:
    author, evidence, turn, candidates, approval, *rest = columns
    return Credit(author, _evidence(evidence), turn, tuple(candidates.split()), _approval(approval), *rest)


def credit_values(credit: Credit) -> tuple[object, ...]:
    author, evidence, turn, candidates, approval, tool, operation, note = credit
    return (
        author, evidence, turn, " ".join(candidates), approval,
        tool and storable(tool), operation, note and storable(note),
    )  # fmt: skip


def under_paths(paths: Sequence[str]) -> tuple[str, list[object]]:
    """An SQL condition for rows at or below any of `paths`. No paths, or the empty one, means all."""
    if not paths or "" in paths:
        return "1", []
    values: list[object] = []
    for path in map(os.fsencode, paths):
        values += [path, path + b"/", path + b"0"]  # "0" follows "/".
    terms = ["path = ? OR (path > ? AND path < ?)"] * len(paths)
    while len(terms) > 1:  # A balanced tree, since SQLite limits an expression's depth.
        terms = [f"({' OR '.join(terms[i : i + 2])})" for i in range(0, len(terms), 2)]
    return f"({terms[0]})", values


def insert_rows(db: sqlite3.Connection, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Inserts a few hundred rows with one statement, since `executemany` retakes the GIL after each row."""
    if rows:
        row = f"({', '.join('?' * len(rows[0]))})"
        db.execute(f"INSERT INTO {table} VALUES {', '.join([row] * len(rows))}", list(chain(*rows)))
