"""A file's changes through its renames, deletions and re-creations, and the weaves that they make."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from turnd.history.weave import Step, Weave
from turnd.model import GIT, Change, Kind, LineEdit, Version
from turnd.store.operations import Operations
from turnd.store.store import Store
from turnd.textdiff.lines import is_text, split_lines

_END = 1 << 62


def weave_of(store: Store, path: str) -> Weave:
    """The weave of the file that is at `path`, or that last was. It may have moved on: see `Weave.path`."""
    if latest := store.ledger.latest_of(path):
        return weave_through(store, latest)
    version = store.files.version(path)
    return Weave(path, version, text_lines(store, version), ())


def weave_through(store: Store, change: Change, as_recorded: Collection[int] = ()) -> Weave:
    """The whole weave, up to now, of the file that `change` touched."""
    return weave_from(store, lineage(store, change), as_recorded)


def weave_from(store: Store, changes: Sequence[Change], as_recorded: Collection[int] = ()) -> Weave:
    """The weave of an unbroken stretch of a lineage. What is older than the stretch is its baseline."""
    steps = []
    # Only content that edits apply to, or that is there now, is worth reading for its lines.
    edited = {
        v.digest for change in changes if change.added is not None for v in (change.before, change.after)
    }
    for change in changes:
        if change.added is not None:
            steps.append(_exact_step(store, change) or Step(change, store.ledger.line_edits(change)))
        elif change.after.digest in edited and change.after.known and change.after.kind is not Kind.SYMLINK:
            steps.append(Step(change, None, split_lines(store.ledger.content(change.after))))
        else:
            now = change.after.digest == changes[-1].after.digest
            steps.append(Step(change, None, text_lines(store, change.after) if now else None))
    first = changes[0]
    start = (
        text_lines(store, first.before)
        if first.added is None
        else split_lines(store.ledger.content(first.before))
    )
    return Weave(path_before(first), first.before, start, steps, as_recorded)


def _exact_step(store: Store, change: Change) -> Step | None:
    exact = Operations(store).exact_edits(change) if change.credit.operation else None
    if exact is None:
        return None
    recorded = store.ledger.line_edits(change) or []
    if [[start, removed, len(added)] for start, removed, added in recorded] == exact.spans:
        return Step(change, recorded, removers=exact.removers)  # As a rule, and this reads no content.
    lines = split_lines(store.ledger.content(change.after))
    edits, shift = [], 0
    for start, removed, added in exact.spans:
        edits.append(LineEdit(start, removed, tuple(lines[start + shift : start + shift + added])))
        shift += added - removed
    return Step(change, edits, removers=exact.removers)


def text_lines(store: Store, version: Version) -> list[bytes] | None:
    """A version's lines; None if it is binary, very large, a symlink or not captured."""
    if version.kind not in (Kind.FILE, Kind.ABSENT) or version.size > store.ledger.line_limit:
        return None
    content = store.ledger.content(version)
    return split_lines(content) if is_text(content) else None


def lineage(store: Store, change: Change) -> list[Change]:
    """Every change to the file that `change` touched, oldest first, each rename as one (see `joined`)."""
    change = joined(store, change)
    later = onward(store, change)
    # A file that was moved and then deleted may live on under its old name, as after `git checkout .`.
    for name in (step.partner for step in later[1:] if step.partner and not later[-1].after.exists):
        if (latest := store.ledger.latest_of(name)) and latest.after.exists:
            steps = [*_earlier(store, latest := joined(store, latest)), latest]
            if change in steps:
                return steps
    return [*_earlier(store, change), *later]


def onward(store: Store, change: Change, until: int = _END) -> list[Change]:
    """A joined change and the later ones to its file, up to the position `until`."""
    found = [change]
    while found[-1].id < until:
        last = found[-1]
        values = [os.fsencode(last.path), last.id, until]
        for later in store.ledger.select("path = ? AND id > ? AND id <= ?", values):
            step = joined(store, later)
            if step.partner and step.path == last.path:  # Another file has moved into its place.
                back = _return_of(store, found[-1])
                if back is None or back.id > until:
                    return found
                found.append(back)
                break
            found.append(step)
            if step.partner:
                break
        else:
            break
    return found


def under_earlier_names(store: Store, paths: Sequence[str]) -> list[Change]:
    """The changes to the files that were moved to `paths`, from before they came there."""
    arrivals = store.ledger.arrivals(paths) if paths else []
    return [change for arrival in arrivals for change in _earlier(store, joined(store, arrival))]


def select_at(store: Store, condition: str, values: Sequence[object], paths: Sequence[str]) -> list[Change]:
    """As `Ledger.select`, where a path means its file under that file's earlier names too."""
    found = store.ledger.select(condition, values, paths)
    if earlier := [change.id for change in under_earlier_names(store, paths)]:
        among = f"({condition}) AND id IN (SELECT value FROM json_each(?))"
        found = sorted({*found, *store.ledger.select(among, [*values, json.dumps(earlier)])})
    return found


def _earlier(store: Store, change: Change) -> list[Change]:
    found: list[Change] = []
    while True:
        path, limit = path_before(change), change.id - bool(change.partner)
        chain = store.ledger.select("path = ? AND id < ?", [os.fsencode(path), limit])
        for earlier in reversed(chain):
            following, change = change, joined(store, earlier)
            if change.path != path:
                if deletion := _deletion_before(store, following):
                    found.append(change := deletion)
                    break
                held = {other.before.digest for other in chain if other.id <= earlier.id}
                if following.after.digest not in held and following.credit.author != GIT:
                    return found[::-1]  # That was another file, which moved away.
                # It is back under its old name, as on another branch: for this name, it was deleted.
                change = earlier._replace(partner=None, added=None, removed=None)
            found.append(change)
            if change.partner:
                break
        else:
            return found[::-1]


def _return_of(store: Store, deletion: Change) -> Change | None:
    """The change by which turnd brought a deleted file back, after another had come to its path and left."""
    chain = store.ledger.select("path = ? AND id > ?", [os.fsencode(deletion.path), deletion.id])
    if deletion.after.exists or deletion.partner or not chain or not chain[0].partner:
        return None
    for leaving, change in pairwise(chain):
        made_anew = leaving.partner and not leaving.after.exists and not change.partner
        if made_anew and change.credit.operation and change.after == deletion.before:
            return change
    return None


def _deletion_before(store: Store, change: Change) -> Change | None:
    """The deletion of which `change` is the `_return_of`."""
    if not change.credit.operation:
        return None
    values = [os.fsencode(change.path), change.id, change.after.digest]
    deletions = store.ledger.select(
        "path = ? AND id < ? AND before_digest = ? AND after_kind = 'absent'", values
    )
    return next((deletion for deletion in deletions[::-1] if _return_of(store, deletion) == change), None)


def joined(store: Store, change: Change) -> Change:
    """Either half of a rename as one change: the creation, with the `before` of the old path `partner`."""
    if change.partner is None or (change.before.exists and change.after.exists):
        return change
    other = store.ledger.get(change.id + (-1 if change.after.exists else 1))
    if other is None or (other.path, other.partner) != (change.partner, change.path):
        # The other half was forgotten, and the line edits were made against it.
        return change._replace(partner=None, added=None, removed=None)
    deletion, creation = (other, change) if change.after.exists else (change, other)
    return creation._replace(before=deletion.before)


def path_before(change: Change) -> str:
    """Where the file was before a joined change."""
    return change.partner or change.path


def by_file(store: Store, changes: Iterable[Change]) -> list[list[Change]]:
    """Changes, joined, in one list for each file, whoever renamed it between them."""
    chosen = {step.id: step for step in (joined(store, change) for change in changes)}
    if len(chosen) < 2:
        return [[change] for change in chosen.values()]
    moves = store.ledger.select(
        "id BETWEEN ? AND ? AND partner IS NOT NULL AND before_kind = 'absent'", [min(chosen), max(chosen)]
    )
    steps = {move.id: joined(store, move) for move in moves if move.id not in chosen} | chosen
    files: list[list[Change]] = []
    at_path: dict[str, list[Change]] = {}
    for _, step in sorted(steps.items()):
        group = at_path[step.path] = at_path.pop(path_before(step), [])
        if step.id in chosen:
            if not group:
                files.append(group)
            group.append(step)
    return files
