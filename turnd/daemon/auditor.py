"""Flags the turns that destroyed another author's uncommitted work, once they have ended.

The audit runs git and builds weaves, so it happens after the turn is stored, and outside the workspace's
lock.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import closing

from turnd.daemon.recorder import Recorder
from turnd.errors import TurndError
from turnd.git.process import Git
from turnd.store.store import Store

log = logging.getLogger(__name__)

_SLICE_SECONDS = 0.25


def audit_ended_turns(recorder: Recorder) -> None:
    """Audits the latest turns first. A backlog is left for the next call, so that other chores can run."""
    with recorder.auditing:
        with recorder.holding() as (store, _, _):
            numbers, folder = store.turns.unaudited(), store.folder
        if not (numbers and folder):
            return
        found, deadline = {}, time.monotonic() + _SLICE_SECONDS
        with closing(Store.open_for_reading(folder)) as reader:
            for number in reversed(numbers):
                found[number] = _losses(reader, recorder, number)
                if time.monotonic() > deadline:
                    break
        with recorder.writing() as (store, _, _):
            for number, losses in found.items():
                store.turns.set_audited(number, *losses)


def _losses(store: Store, recorder: Recorder, number: int) -> tuple[Sequence[str], bool]:
    from turnd.audit.erasures import Erasures, destroyed_work

    try:
        return destroyed_work(store, Git(recorder.workspace, recorder.environment), store.turns.get(number))
    except TurndError as error:
        log.warning("cannot audit turn %d: %s", number, error.message)
    except Exception:
        log.exception("auditing turn %d failed", number)
    return Erasures()
