"""Settling an operation that a crash cut short, without overwriting anything written since.

The operation is completed if the files that it had not yet written are unchanged; otherwise it is rolled
back. A file that someone has written since is left as it is either way, and the next capture records that.
"""

import logging
from pathlib import Path

from turnd.errors import TurndError
from turnd.store.operations import Operations
from turnd.store.store import Store
from turnd.writing.journal import PathStep, Writer

log = logging.getLogger(__name__)


def recover(store: Store, root: Path) -> None:
    """Call it before the first capture, outside any transaction."""
    operation = Operations(store).unfinished()
    if operation is None or not root.is_dir():
        return
    writer = Writer(store, root, operation)
    done = [step for step in writer.steps if writer.journal.replacing and _was_taken(writer, step)]
    remaining = sorted(set(writer.steps).difference(done))
    if done and all(_can_be_taken(writer, step) for step in remaining):
        try:
            writer.go_forward(remaining, done)
        except TurndError as error:
            log.warning("could not finish %s: %s", operation.title, error.message)
        else:
            log.warning("finished %s, which had been cut short", operation.title)
            return
    stuck = writer.go_back(done)
    log.warning("rolled back %s, which had been cut short; failed at %r", operation.title, stuck)


def _was_taken(writer: Writer, step: PathStep) -> bool:
    if not step.after.exists:
        return _holds(writer, step, before=False)
    return not _has_draft(writer, step) and not _holds(writer, step, before=True)


def _can_be_taken(writer: Writer, step: PathStep) -> bool:
    rolling_back = writer.tree.status(writer.draft(step.path, back=True))
    return (
        not rolling_back
        and _holds(writer, step, True)
        and (not step.after.exists or _has_draft(writer, step))
    )


def _has_draft(writer: Writer, step: PathStep) -> bool:
    return writer.tree.status(writer.draft(step.path)) is not None


def _holds(writer: Writer, step: PathStep, before: bool) -> bool:
    try:
        return writer.tree.holds(step.path, step.before if before else step.after)
    except PermissionError:
        return False
