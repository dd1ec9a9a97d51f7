"""The sessions that are running now, as far as a reader can tell without the daemon."""

from turnd.model import Session
from turnd.short_status import is_alive
from turnd.store.store import Store


def live_sessions(store: Store) -> list[Session]:
    return [session for session in store.sessions.unended() if is_alive(session.pid)]
