"""Ending a session whose workspace has been removed, so that nothing can be captured for it any more."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from turnd.daemon.recorder import Recorder
from turnd.model import State
from turnd.store.store import Store


@contextmanager
def store_alone(recorder: Recorder) -> Iterator[Store]:
    """Opens only the store, in a transaction, without watching or capturing the workspace."""
    with recorder.lock:
        recorder.close()
        store = Store.open_for_writing(recorder.folder, recorder.workspace.root)
        with closing(store), store.transaction():
            yield store


def end_session(store: Store, key: str) -> None:
    for session in store.sessions.select("key = ? AND ended IS NULL", [key]):
        store.sessions.save(session._replace(ended=time.time(), state=State.IDLE))
        store.turns.cut_off(session.number, store.ledger.position())
