"""Forgetting work without leaving a gap in any path's chain of versions.

A forgotten change first loses its author. Then each run of such changes to a file is squashed into one, and a
run at the very start of a file's history is removed. A run is never squashed across the start or end of a
turn that remains, so the tree before and after that turn stays exactly what it was.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from turnd.model import Change, Credit, Evidence, NameSource, Skip, Turn, Version, not_captured
from turnd.store.marks import KeptMarks
from turnd.store.meta import MetaKey
from turnd.store.relinking import KeptIdentity
from turnd.store.space import Space, Steps
from turnd.store.store import Store
from turnd.store.weaves import link_now
from turnd.text import headline

FORGOTTEN = Credit(None, Evidence.FORGOTTEN)

_PARTLY = "Some of its changes were forgotten"
_Item = TypeVar("_Item")


def forget(space: Space, turns: Sequence[int], changes: Sequence[int] = ()) -> Steps:
    """Forgets closed `turns` with all their changes, and `changes` besides. `tidy` should follow."""
    store = space.store
    for numbers in _batches(turns, space.rows // 4):
        with space.step():
            for number in numbers:
                _forget_turn(store, number)
        yield
    for ids in _batches(changes, space.rows):
        with space.step():
            found = [change for change in map(store.ledger.get, ids) if change]
            _disown(store, found)
            warn_turns(store, filter(None, map(store.turns.find, _turns_of(found))), _PARTLY)
        yield


def drop_versions(
    store: Store, changes: Iterable[Change], chosen: Callable[[Version], bool], reason: Skip
) -> None:
    """Marks the `chosen` versions of `changes` as not captured. `changes` are whole chains, in order."""
    for change in changes:
        before, after = (
            not_captured(reason, version.size) if version.digest and chosen(version) else version
            for version in (change.before, change.after)
        )
        if (before, after) != (change.before, change.after):
            rewrite(store, change._replace(before=before, after=after))
            store.set_meta(MetaKey.TIDYING_OWED, True)


def drop_before(store: Store, change_id: int, reason: Skip) -> None:
    """Drops the version that a change starts at, and that the one before it ends at."""
    if later := store.ledger.get(change_id):
        dropped = not_captured(reason, later.before.size)
        previous = "id = (SELECT max(id) FROM changes WHERE path = ? AND id < ?)"
        for earlier in store.ledger.select(previous, [os.fsencode(later.path), later.id]):
            rewrite(store, earlier._replace(after=dropped))
        rewrite(store, later._replace(before=dropped))
        store.set_meta(MetaKey.TIDYING_OWED, True)


def rewrite(store: Store, change: Change) -> None:
    """Like `Ledger.rewrite`, but keeps a rename's two rows consistent.

    A review mark survives only if it covers the whole change.
    """
    marks = KeptMarks(store)
    in_part = [number for number, whole in marks.wholly_kept(change.halves).items() if not whole]
    store.ledger.rewrite(change)
    # A rename's line edits lie with its second half, and start from the version of its first.
    if change.partner and change.before.exists and (creation := store.ledger.get(change.id + 1)):
        store.ledger.rewrite(creation)
    marks.set(dict.fromkeys(in_part, frozenset()))


def tidy(space: Space) -> Steps:
    """Squashes what is forgotten, and gives its space back."""
    store = space.store
    marks = _boundaries(store)
    yield from _remove_oldest(space, marks[0] if marks else store.ledger.position())
    paths = store.db.execute("SELECT path, max(id) FROM changes WHERE author IS NULL GROUP BY path")
    for path, last in paths.fetchall():
        chain = store.ledger.select("path = ? AND id <= ?", [path, last])
        runs = [run for run in _runs(chain, marks) if len(run) > 1]
        identity = KeptIdentity(store)
        for run in (piece for whole in runs for piece in identity.unbroken(whole)):
            while len(run) > 1:
                with space.step():
                    run[: space.rows] = _squash(store, run[: space.rows], identity)
                yield
        yield
    with space.step():
        _remove_leftovers(store)
    yield from space.shrink()
    if not space.blocked:
        with store.transaction():
            store.set_meta(MetaKey.TIDYING_OWED, None)


def warn_turns(store: Store, turns: Iterable[Turn], warning: str) -> None:
    for turn in turns:
        if warning not in turn.warnings:
            store.turns.save(turn._replace(warnings=(*turn.warnings, warning)))


def _turns_of(changes: Iterable[Change]) -> set[int]:
    return {change.credit.turn for change in changes if change.credit.turn}


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _forget_turn(store: Store, number: int) -> None:
    turn = store.turns.find(number)
    if turn is None or turn.end is None:
        return  # The agent has reopened the turn since it was chosen.
    _disown(store, store.ledger.of_turn(number))
    store.turns.delete(number)
    store.db.execute("UPDATE subagents SET turn = NULL, task = NULL WHERE turn = ?", (number,))
    session = store.sessions.find(turn.session) if turn.session else None
    if session and session.name and session.name_source is NameSource.PROMPT:
        # The name stays only if a remaining prompt begins with it. That prompt may have grown since.
        prompts = store.db.execute("SELECT prompt FROM turns WHERE session = ?", (session.number,))
        if not any(headline(text or "", 200).startswith(session.name.rstrip("…")) for (text,) in prompts):
            store.db.execute("UPDATE sessions SET name = NULL WHERE number = ?", (session.number,))


def _disown(store: Store, changes: Sequence[Change]) -> None:
    ids = {half for change in changes for half in change.halves}
    # Forget an undo whole, and together with its redo. Otherwise `redo` would take back half of it, or take
    # it back twice.
    query = """SELECT id FROM operations
        WHERE ?1 IN (id, takes_back) OR id = (SELECT takes_back FROM operations WHERE id = ?1)"""
    for operation in {change.credit.operation for change in changes if change.credit.operation}:
        for (number,) in store.db.execute(query, (operation,)).fetchall():
            ids.update(change.id for change in store.ledger.select("operation = ?", [number]))
            store.db.execute("DELETE FROM operations WHERE id = ?", (number,))
    link_now(store, store.ledger.among(ids))
    store.ledger.recredit(ids, FORGOTTEN)
    KeptMarks(store).set(dict.fromkeys(ids, frozenset()))
    store.set_meta(MetaKey.TIDYING_OWED, True)


def _boundaries(store: Store) -> list[int]:
    """The positions at which the tree must stay as it was."""
    query = 'SELECT start FROM turns UNION SELECT "end" FROM turns WHERE "end" NOT NULL ORDER BY 1'
    return [position for (position,) in store.db.execute(query)]


def _remove_oldest(space: Space, position: int) -> Steps:
    """Removes the forgotten changes up to `position` that no other change to their file precedes."""
    db = space.store.db

    def leads(path: str, change_id: int) -> bool:
        query = "SELECT min(id) FROM changes WHERE path = ?"
        return bool(db.execute(query, (os.fsencode(path),)).fetchone()[0] == change_id)

    rows = db.execute("SELECT id FROM changes WHERE author IS NULL AND id <= ? ORDER BY id", (position,))
    for ids in _batches([change_id for (change_id,) in rows], space.rows):
        with space.step():
            identity = KeptIdentity(space.store)
            removed: set[int] = set()
            changes = space.store.ledger.among(ids)
            identity.note_beginnings(changes)
            for change in changes:
                halves = list(zip((change.path, change.partner or ""), change.halves, strict=False))
                is_oldest = max(change.halves) <= position and all(leads(*half) for half in halves)
                if is_oldest and not identity.is_last_connection(change, position):
                    _delete(space.store, change.halves)
                    removed.update(change.halves)
            identity.begin_after(removed)
        yield


def _runs(chain: Sequence[Change], marks: Sequence[int]) -> Iterator[list[Change]]:
    """The stretches of one path's forgotten changes that may each become one change."""
    run: list[Change] = []
    for change in chain:
        forgotten = change.credit.author is None
        if run and not (forgotten and _joins(run, change, marks)):
            yield run
            run = []
        run += [change] if forgotten else []
    yield run


def _joins(run: Sequence[Change], change: Change, marks: Sequence[int]) -> bool:
    """Whether `change` can be squashed into `run`.

    A rename can absorb the edits beside it, but must stay a rename, so that the file's lines keep their
    owners.
    """
    first, last = run[0], run[-1]
    if bisect_left(marks, last.id) != bisect_left(marks, change.id):
        return False
    if change.partner:
        return change.before.exists and not first.partner and first.before.kind is change.before.kind
    if first.partner:
        return first.after.exists and change.after.kind is first.after.kind
    return not last.partner


def _squash(store: Store, run: Sequence[Change], identity: KeptIdentity) -> list[Change]:
    kept = run[0] if run[0].partner else run[-1]
    whole = kept._replace(before=run[0].before, after=run[-1].after)
    link = identity.squashed(run)
    _delete(store, [change.id for change in run if change is not kept])
    if whole.before == whole.after and whole.before.known:
        _delete(store, [kept.id])
        identity.pass_on(kept, link)
        return []
    rewrite(store, whole)
    identity.save(whole, link)
    return [whole]


def _delete(store: Store, change_ids: Iterable[int]) -> None:
    store.db.executemany("DELETE FROM changes WHERE id = ?", [(change_id,) for change_id in change_ids])


def _remove_leftovers(store: Store) -> None:
    db = store.db
    db.execute(
        """DELETE FROM sessions WHERE ended NOT NULL
        AND NOT EXISTS (SELECT 1 FROM turns WHERE session = sessions.number)
        AND NOT EXISTS (
            SELECT 1 FROM changes WHERE author >= 's' || number AND author < 's' || number || '/')"""
    )
    for table in ("subagents", "agent_notes"):
        db.execute(f"DELETE FROM {table} WHERE session NOT IN (SELECT number FROM sessions)")
    oldest = db.execute("SELECT min(id) FROM changes").fetchone()[0] or store.ledger.position() + 1
    db.execute("DELETE FROM new_folders WHERE position < ?", (min([oldest - 1, *_boundaries(store)[:1]]),))
