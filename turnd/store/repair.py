"""Mending a store whose database can be read. What cannot be had again is marked as lost, never as absent."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from turnd.errors import DamagedStore
from turnd.model import Change, Outcome, Session, Skip, Turn, TurnKind, not_captured, session_of
from turnd.store import check
from turnd.store.blobs import digest_of
from turnd.store.check import Damage, Problem
from turnd.store.forgetting import FORGOTTEN, drop_versions, rewrite, warn_turns
from turnd.store.from_disk import read_path
from turnd.store.links import Links
from turnd.store.meta import MetaKey
from turnd.store.space import replace_content
from turnd.store.store import Store
from turnd.text import counted, printable

INCOMPLETE = "Some of its history may have been lost to damage in the store"


class Repair(NamedTuple):
    mended: list[str]
    lost: list[Problem]


def repair(store: Store) -> Repair:
    """The caller holds a transaction."""
    done = Repair([], [])
    if wrong := recount(store):
        done.mended.append(counted(wrong, "reference count"))
    store.db.execute("DELETE FROM contents WHERE id NOT IN (SELECT content FROM blobs)")
    _mend_turns(store, done)
    _unpair_half_renames(store)
    _mend_contents(store, done)
    for path in check.recorded_paths(store):
        _mend_chain(store, path, done)
    for changes in list(check.badly_linked(store)):
        Links(store.db).remove(change.id for change in changes)
        done.mended.append(f"the line ids of {printable(changes[-1].path)}")
    recount(store)
    store.set_meta(MetaKey.TIDYING_OWED, True)
    return done


def after_salvage(store: Store, incomplete: list[str]) -> Repair:
    """As `repair`, for a database that lacks rows of the `incomplete` tables."""
    done = repair(store)
    turns = store.turns.select()
    amounts = f"{counted(len(turns), 'turn')} and {counted(len(store.ledger.select()), 'change')}"
    done.mended.insert(0, f"the database, with {amounts}")
    if "changes" in incomplete:
        # Forgotten work leaves gaps in the ids too, so this may flag a turn that is complete.
        query = "SELECT count(*) FROM changes WHERE id > ? AND id <= ?"
        spans = [
            (turn, turn.start, store.ledger.position() if turn.end is None else turn.end) for turn in turns
        ]
        doubted = [t for t, *span in spans if store.db.execute(query, span).fetchone()[0] < span[1] - span[0]]
        warn_turns(store, doubted, INCOMPLETE)
        numbers = tuple(turn.number for turn in doubted)
        done.lost.append(Problem(Damage.DATABASE, "The changes that lay on damaged pages", turns=numbers))
    if "turns" in incomplete:
        done.lost.append(Problem(Damage.DATABASE, "The turns that lay on damaged pages"))
    return done


def recount(store: Store) -> int:
    """Corrects the reference counts, and returns how many were wrong."""
    counts = check.true_counts(store)
    stored = store.db.execute("SELECT digest, refs FROM blobs").fetchall()
    wrong = [(counts[digest], digest) for digest, refs in stored if refs != counts[digest]]
    store.db.executemany("UPDATE blobs SET refs = ? WHERE digest = ?", wrong)
    return len(wrong)


def _mend_contents(store: Store, done: Repair) -> None:
    bad = check.bad_contents(store)
    if not bad:
        return
    for digest, content in _found_again(store, bad):
        replace_content(store, digest, content)
    still_bad = check.bad_contents(store)  # A mended base mends the deltas against it.
    if mended := bad - still_bad:
        done.mended.append(f"{counted(len(mended), 'content')}, from the work tree and from line edits")
    done.lost.extend(problem for problem in check.lost_versions(store, still_bad) if problem.path)
    drop_versions(store, store.ledger.select(), lambda version: version.digest in still_bad, Skip.LOST)
    for path, version in store.files.tree().items():
        if version.digest in still_bad:
            store.files.put(path, not_captured(Skip.LOST, version.size))
    store.db.executemany("DELETE FROM blobs WHERE digest = ?", [(digest,) for digest in still_bad])


def _found_again(store: Store, bad: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The damaged contents that can be recovered: from a file on disk, or by applying a change's line edits
    to a good version."""
    wanted = set(bad)
    hit = [c for c in store.ledger.select() if c.before.digest in bad or c.after.digest in bad]
    paths = {path for path, version in store.files.tree().items() if version.digest in bad}
    for path in paths.union(change.path for change in hit):
        version, content, *_ = read_path(f"{store.root}/{path}", 1 << 30)
        if version.digest in wanted and content is not None:
            wanted.remove(version.digest)
            yield version.digest, content
    for change in hit:
        if change.after.digest in wanted and change.added is not None:
            with suppress(DamagedStore, *check.GARBLED):
                old = store.ledger.content(check.edited_from(store, change))
                content = check.apply_edits(old, store.ledger.line_edits(change) or ())
                if digest_of(content) == change.after.digest:
                    wanted.remove(change.after.digest)
                    yield change.after.digest, content


def _unpair_half_renames(store: Store) -> None:
    for half in store.ledger.select("partner NOT NULL"):
        if not check.is_whole_rename(store, half):
            rewrite(store, half._replace(partner=None))


def _mend_chain(store: Store, path: str, done: Repair) -> None:
    chain = store.ledger.of_path(path)
    for change in chain:
        if check.has_wrong_edits(store, change):
            rewrite(store, change)
            done.mended.append(f"the line edits of c{change.id}")
    gaps = [(earlier, later) for earlier, later in pairwise(chain) if earlier.after != later.before]
    spans = [(earlier.id, later.id) for earlier, later in gaps]
    for earlier, later in gaps:
        _bridge(store, earlier, later)
    if (current := store.files.version(path)) != chain[-1].after:
        store.files.put(path, chain[-1].after)
        spans.append((chain[-1].id, store.ledger.append(path, current, None, FORGOTTEN, time.time()).id))
    for first, last in spans:
        warn_turns(
            store, store.turns.select('start < ? AND ("end" IS NULL OR "end" > ?)', [last, first]), INCOMPLETE
        )
        done.lost.append(Problem(Damage.CHAIN, f"who changed it after c{first}, and when", path))


def _bridge(store: Store, earlier: Change, later: Change) -> None:
    """Fills a gap between two changes with a change by no author, reusing the id of one that was lost."""
    free = next((n for n in range(earlier.id + 1, later.id) if store.ledger.get(n) is None), None)
    if free:
        rewrite(store, Change(free, later.path, earlier.time, earlier.after, later.before, FORGOTTEN))
        return
    lost = not_captured(Skip.LOST)
    rewrite(store, (store.ledger.get(earlier.id) or earlier)._replace(after=lost, partner=None))
    rewrite(store, later._replace(before=lost, partner=None))
    _unpair_half_renames(store)


def _mend_turns(store: Store, done: Repair) -> None:
    """Recreates the lost rows that changes and turns refer to, from what those changes and turns say."""
    db = store.db
    for (number,) in db.execute(check.MISSING_TURNS).fetchall():
        first, last = (changes := store.ledger.of_turn(number))[0], changes[-1]
        session = next(filter(None, (session_of(change.credit.author) for change in changes)), None)
        kind = TurnKind.DETECTED if session else TurnKind.BURST
        turn = Turn(number, session, kind, None, Outcome.EXITED, first.time, first.id - 1, last.time, last.id)
        warn_turns(store, [turn], INCOMPLETE)
        done.lost.append(Problem(Damage.TURN, f"The prompt and outcome of turn {number}", turns=(number,)))
    for (number,) in db.execute(check.MISSING_SESSIONS).fetchall():
        turns = store.turns.select("session = ?", [number])
        store.sessions.save(Session(number, f"lost-{number}", "unknown", turns[0].started, turns[-1].started))
        for turn in turns:
            if turn.outcome is Outcome.OPEN:
                ended = turn._replace(outcome=Outcome.EXITED, ended=time.time(), end=store.ledger.position())
                store.turns.save(ended)
        done.lost.append(Problem(Damage.TURN, f"The name and agent of session s{number}"))
