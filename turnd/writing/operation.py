"""From a plan to the disk: the checks, the ledger's entries and the notes for agents.

The caller holds the workspace's lock, and has just brought the ledger up to the disk.
"""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from turnd.errors import BadUsage, OpenTurnInTheWay
from turnd.model import ABSENT, TURNCTL, Credit, Evidence, Version
from turnd.plans.plan import Plan, Write
from turnd.store.links import Links
from turnd.store.operations import Operation, Operations
from turnd.store.store import Store
from turnd.text import listed
from turnd.writing.journal import Journal, PathStep, Writer, net_steps, survey
from turnd.writing.work_tree import ChangedMeanwhile, is_writable_path


def check(store: Store, root: Path, plan: Plan, force: bool = False) -> tuple[Journal, list[str]]:
    """Raises if `plan` cannot be written as things are. Returns its journal, and the folders to make."""
    steps = _steps(store, plan.writes)
    if not all(map(is_writable_path, [*(step.path for step in steps), *plan.folders])):
        raise BadUsage("turnd writes nothing outside the workspace, or inside a `.git`")
    if not force:
        _refuse_open_turns(store, {step.path for step in steps})
    store.blobs.drop_cache()
    for write in plan.writes:
        # Raises if it is lost, as the write could then never be undone.
        store.ledger.content_to_write(write.old_path, write.before)
        if write.content is None:
            store.ledger.content_to_write(write.path, write.after)
    return survey(root, steps, plan.folders)


def perform(store: Store, root: Path, plan: Plan, notes: Mapping[int, str], force: bool = False) -> None:
    """Writes all of `plan` or none of it. `notes` are left for their sessions' next prompts."""
    journal, folders = check(store, root, plan, force)
    operations = Operations(store)
    with store.transaction():
        operation = operations.save(
            Operation(
                0, plan.action, plan.subject, time.time(), plan.takes_back,
                sorted(plan.sessions), folders, json.dumps(journal),
            )
        )  # fmt: skip
        _record(store, operation, plan.writes)
        for session, text in notes.items():
            operations.leave_note(operation, session, text)
    Writer(store, root, operation).write()


def _steps(store: Store, writes: Sequence[Write]) -> list[PathStep]:
    sources = [write for write in writes if write.before.exists]
    vacated = {write.old_path for write in sources}
    moves: list[tuple[str, Version, Version]] = [(w.old_path, w.before, ABSENT) for w in sources]
    moves += [(write.path, ABSENT, write.after) for write in writes if write.after.exists]
    for path, before, _ in moves:
        if (before.exists or path not in vacated) and store.files.version(path) != before:
            raise ChangedMeanwhile(path)
    return net_steps(moves)


def _refuse_open_turns(store: Store, paths: set[str]) -> None:
    for turn in store.turns.open():
        if shared := sorted(paths.intersection(change.path for change in store.ledger.of_turn(turn.number))):
            raise OpenTurnInTheWay(
                f"Turn {turn.number} is still open, and has changed {listed(shared)}; nothing was written",
                "Wait for it to end, or add `--force`.",
            )


def _record(store: Store, operation: Operation, writes: Sequence[Write]) -> None:
    credit = Credit(
        TURNCTL, Evidence.OPERATION, tool=operation.action, operation=operation.id, note=operation.title
    )
    ledger, now = store.ledger, operation.time
    for old_path, path, _, after, content, _, taken_out in _in_ledger_order(store, writes):
        if old_path != path:
            _, change = ledger.append_rename(old_path, path, after, content, credit, now)
        elif store.files.version(path) != after:
            change = ledger.append(path, after, content, credit, now)
        else:
            continue
        if taken_out is not None:
            Links(store.db).save_taken_out(change.id, taken_out)


def _in_ledger_order(store: Store, writes: Sequence[Write]) -> Iterator[Write]:
    """Deletions, then each rename once its new name is free, then the rest. Each is recorded as it comes."""
    yield from (write for write in writes if not write.after.exists)
    renames = [write for write in writes if write.old_path != write.path]
    while free := [write for write in renames if not store.files.version(write.path).exists]:
        yield from free
        moved = {write.path for write in free}
        renames = [write for write in renames if write.path not in moved]
    # What remains is files that swap names, which the ledger can only show as edits.
    yield from (write._replace(old_path=write.path, taken_out=None) for write in renames)
    yield from (write for write in writes if write.old_path == write.path and write.after.exists)
