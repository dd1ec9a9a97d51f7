"""The sessions that are running now, as far as a reader can tell without the daemon."""

import os

from turnd.model import Session
from turnd.store.store import Store


def live_sessions(store: Store) -> list[Session]:
    # With no daemon to end it, a session whose process has gone is still open in the store.
    return [session for session in store.sessions.unended() if not session.pid or _exists(session.pid)]


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:  # Also a process of another user's, which has taken the number since.
        return False
    return True
