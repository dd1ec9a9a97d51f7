"""Finding damage in a store. Nothing is written, and stored counts and digests are verified, not trusted."""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from turnd.errors import DamagedStore, StoreFault
from turnd.model import Change, LineEdit, Version
from turnd.store.faults import explain
from turnd.store.label import has_lost_its_database, missing_database
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.text import counted
from turnd.textdiff.lines import split_lines

Progress = Callable[[int, int], None]

# Every column that holds a reference to a blob.
REFERENCES = (
    ("files", "digest"),
    ("changes", "before_digest"),
    ("changes", "after_digest"),
    ("blobs", "base"),
)
MISSING_TURNS = "SELECT turn FROM changes WHERE turn NOT NULL EXCEPT SELECT number FROM turns"
MISSING_SESSIONS = "SELECT session FROM turns WHERE session NOT NULL EXCEPT SELECT number FROM sessions"
# What a row with scrambled values raises when it is read.
GARBLED = (KeyError, ValueError, TypeError, AttributeError, IndexError)


class Damage(StrEnum):
    DATABASE = "database"
    CONTENT = "content"
    COUNT = "count"
    CHAIN = "chain"
    LINES = "lines"
    LINKS = "links"
    TURN = "turn"


class Problem(NamedTuple):
    kind: Damage
    message: str
    path: str | None = None
    turns: tuple[int, ...] = ()


class CheckReport(NamedTuple):
    problems: list[Problem]
    contents: int = 0
    changes: int = 0
    turns: int = 0

    @property
    def unreadable(self) -> bool:
        """The database itself is damaged, so that the rest could not be checked."""
        return any(problem.kind is Damage.DATABASE for problem in self.problems)


def check_folder(folder: Path, progress: Progress = lambda done, total: None) -> CheckReport:
    """Damage goes in the report. This raises only if the store may be sound: it is locked, forbidden, or from
    a newer turnd."""
    if has_lost_its_database(folder):
        return CheckReport([Problem(Damage.DATABASE, missing_database(folder).message)])
    try:
        with closing(Store.open_for_reading(folder)) as store:
            return check(store, progress)
    except (sqlite3.DatabaseError, DamagedStore, *GARBLED) as error:
        fault = error if isinstance(error, DamagedStore) else fault_of(error)
        if not isinstance(fault, DamagedStore):
            raise fault from None
        return CheckReport([Problem(Damage.DATABASE, fault.message)])


def fault_of(error: BaseException) -> StoreFault:
    """Like `explain`, but counts a missing table or a nonsensical row as damage, and not as a bug."""
    with suppress(sqlite3.DatabaseError):
        if isinstance(error, sqlite3.DatabaseError):
            return explain(error)
    return DamagedStore("The database of this workspace's history is damaged")


def check(store: Store, progress: Progress = lambda done, total: None) -> CheckReport:
    (verdict,) = store.db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        return CheckReport(
            [Problem(Damage.DATABASE, f"The database is damaged ({verdict.splitlines()[-1]})")]
        )
    store.sessions.select()
    turns = store.turns.select()
    problems = [*lost_versions(store, bad_contents(store, progress)), *_wrong_counts(store)]
    for path in recorded_paths(store):
        problems += _chain_problems(store, store.ledger.of_path(path))
    problems += _missing_turns(store)
    if not problems:
        problems += (
            Problem(Damage.LINKS, "its stored line ids do not fit", c[-1].path) for c in badly_linked(store)
        )
    return CheckReport(problems, _count(store, "blobs"), _count(store, "changes"), len(turns))


def recorded_paths(store: Store) -> list[str]:
    return sorted(store.ledger.paths())


def badly_linked(store: Store) -> Iterator[Sequence[Change]]:
    """The changes of each file whose links cannot be read, or do not lead to its content."""
    lineage = Lineage(store)
    weaves = Weaves(store, lineage)
    for file in sorted({file for path in recorded_paths(store) for file in lineage.files_at(path)}):
        try:
            weaves.of_file(file)
        except DamagedStore:
            yield lineage.changes(file)


def true_counts(store: Store) -> Counter[bytes]:
    counts: Counter[bytes] = Counter()
    for table, column in REFERENCES:
        counts.update(d for (d,) in store.db.execute(f"SELECT {column} FROM {table} WHERE {column} NOT NULL"))
    return counts


def bad_contents(store: Store, progress: Progress = lambda done, total: None) -> set[bytes]:
    """The digests that are stored or referred to, and whose bytes cannot be had."""
    store.blobs.drop_cache()
    stored = [digest for (digest,) in store.db.execute("SELECT digest FROM blobs ORDER BY content")]
    bad = set(true_counts(store)).difference(stored)
    for done, digest in enumerate(stored):
        progress(done, len(stored))
        try:
            store.blobs.read(digest)
        except DamagedStore:
            bad.add(digest)
    return bad


def lost_versions(store: Store, bad: set[bytes]) -> list[Problem]:
    """One problem for each path that has any of `bad` among its versions."""
    if not bad:
        return []
    digests: dict[str, set[bytes]] = {}
    turns: dict[str, set[int]] = {}
    query = """SELECT path, digest, NULL, NULL FROM files
        UNION ALL SELECT path, before_digest, after_digest, turn FROM changes"""
    for path, one, other, turn in store.db.execute(query):
        if hit := bad.intersection((one, other)):
            digests.setdefault(os.fsdecode(path), set()).update(hit)
            turns.setdefault(os.fsdecode(path), set()).update([turn] if turn else [])
    problems = [
        Problem(
            Damage.CONTENT, f"{counted(len(hit), 'version')} cannot be read", path, (*sorted(turns[path]),)
        )
        for path, hit in sorted(digests.items())
    ]
    if spare := bad.difference(*digests.values()):
        problems.append(Problem(Damage.CONTENT, f"{counted(len(spare), 'other content')} cannot be read"))
    return problems


def is_whole_rename(store: Store, half: Change) -> bool:
    other = store.ledger.get(half.halves[1])
    return bool(other and (other.path, other.partner, other.halves[-1]) == (half.partner, half.path, half.id))


def edited_from(store: Store, change: Change) -> Version:
    """The version that a change's line edits apply to."""
    moved_here = change.partner and change.after.exists
    deletion = store.ledger.get(change.id - 1) if moved_here else None
    return deletion.before if deletion else change.before


def apply_edits(old: bytes, edits: Sequence[LineEdit]) -> bytes:
    lines = split_lines(old)
    for start, removed, added in reversed(edits):
        lines[start : start + removed] = added
    return b"".join(lines)


def has_wrong_edits(store: Store, change: Change) -> bool:
    """Whether its stored line edits fail to lead from the one version to the other."""
    if change.added is None or (change.partner and not change.after.exists):
        return False
    try:
        old, new = store.ledger.content(edited_from(store, change)), store.ledger.content(change.after)
        return apply_edits(old, store.ledger.line_edits(change) or ()) != new
    except DamagedStore:
        return False  # That is reported as a bad content.
    except Exception:  # Scrambled bytes can fail in any way.
        return True


def _count(store: Store, table: str) -> int:
    return int(store.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _wrong_counts(store: Store) -> Iterator[Problem]:
    counts = true_counts(store)
    if wrong := sum(
        refs != counts[digest] for digest, refs in store.db.execute("SELECT digest, refs FROM blobs")
    ):
        yield Problem(Damage.COUNT, f"The reference count is wrong for {counted(wrong, 'content')}")
    if stray := _count(store, "contents WHERE id NOT IN (SELECT content FROM blobs)"):
        yield Problem(Damage.COUNT, f"No digest leads to {counted(stray, 'stored content')}")


def _chain_problems(store: Store, chain: list[Change]) -> Iterator[Problem]:
    def problem(kind: Damage, message: str, change: Change) -> Problem:
        return Problem(kind, message, change.path, (change.credit.turn,) if change.credit.turn else ())

    for earlier, later in pairwise(chain):
        if earlier.after != later.before:
            yield problem(Damage.CHAIN, f"c{later.id} does not start where c{earlier.id} ended", later)
    if chain[-1].after != store.files.version(chain[-1].path):
        yield problem(Damage.CHAIN, f"the last change, c{chain[-1].id}, does not lead to the file", chain[-1])
    for change in chain:
        if change.partner and not is_whole_rename(store, change):
            yield problem(Damage.CHAIN, f"c{change.id} is half of a rename", change)
        elif has_wrong_edits(store, change):
            yield problem(Damage.LINES, f"the line edits of c{change.id} do not fit its versions", change)


def _missing_turns(store: Store) -> Iterator[Problem]:
    for (turn,) in store.db.execute(MISSING_TURNS):
        yield Problem(Damage.TURN, f"Turn {turn} has changes, but is missing", turns=(turn,))
    for (session,) in store.db.execute(MISSING_SESSIONS):
        yield Problem(Damage.TURN, f"Session s{session} has turns, but is missing")
