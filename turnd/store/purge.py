"""Taking every past version of a file out of the store, under each name that it has had.

Who changed it, and when, stays. So does content that a current file, or another file's history, still has.
"""

import os
import time
from typing import NamedTuple

from turnd.model import Change, Skip, not_captured
from turnd.store.forgetting import FORGOTTEN, drop_versions
from turnd.store.lineage import Lineage
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.store.weaves import link_now


class Purge(NamedTuple):
    changes: list[Change]
    names: list[str]
    versions: int  # Those that leave the store.
    current: list[str]  # The names under which the file still exists.
    copies: list[str]  # Other files that have, or had, the same content as a purged version.


def plan_purge(store: Store, path: str) -> Purge:
    """For the file at `path`, or every file below it."""
    changes: dict[int, Change] = {}
    lineage = Lineage(store)
    for change in store.ledger.select(paths=[path]):
        if change.id not in changes:
            steps = store.ledger.among(step.id for step in lineage.changes(lineage.file_of(change)))
            changes |= {half.id: half for half in store.ledger.with_both_halves(steps)}
    names = {change.path for change in changes.values()}
    # If another file has since taken one of its names, that file's current version does not count.
    current = store.files.tree([path]) | {
        name: last.after for name in names if (last := store.ledger.latest_of(name)) and last.id in changes
    }
    current = {name: version for name, version in current.items() if version.digest}
    versions = [*current.values(), *(v for change in changes.values() for v in (change.before, change.after))]
    digests = {version.digest for version in versions if version.digest and version.size}
    kept, copies = {version.digest for version in current.values()}, set()
    query = """SELECT NULL, path, digest, NULL FROM files
        UNION ALL SELECT id, path, before_digest, after_digest FROM changes"""
    for change_id, other, *held in store.db.execute(query):
        own = change_id in changes if change_id else os.fsdecode(other) in current
        if not own and not digests.isdisjoint(held):
            kept.update(held)
            copies.add(os.fsdecode(other))
    names.update(current)
    return Purge(
        sorted(changes.values()), sorted(names), len(digests - kept), sorted(current), sorted(copies)
    )


def purge(store: Store, plan: Purge) -> None:
    """Drops the references. `forgetting.tidy` and `Space.rewrite_whole` then take the bytes off the disk."""
    link_now(store, plan.changes)
    drop_versions(store, plan.changes, lambda version: True, Skip.PURGED)
    changed = {change.path for change in plan.changes}
    for name in changed.intersection(plan.current):
        # Record the current content again with no author. Otherwise its last writer would seem to have
        # written all of it.
        version = store.files.version(name)
        store.files.put(name, not_captured(Skip.PURGED, version.size))
        store.ledger.append(name, version, None, FORGOTTEN, time.time())
    store.set_meta(MetaKey.TIDYING_OWED, True)
