"""Checks before an agent is observed: that nobody records it yet, and that its profile is valid."""

import os
import sqlite3
from pathlib import Path

from turnd.agents.profile_files import BUILT_IN, GENERIC, files_of
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.model import Session


def live_wrapped_sessions(locations: Locations, root: Path) -> list[Session]:
    """The sessions of a workspace whose wrapper still runs."""
    from turnd.store.store import Store

    folder = locations.store(root)
    if not Store.exists(folder):
        return []
    try:
        store = Store.open_for_reading(folder)
        try:
            sessions = store.sessions.unended()
        finally:
            store.close()
    except (TurndError, sqlite3.Error):
        return []  # The daemon will say what is wrong with the store.
    return [session for session in sessions if session.wrapped and session.pid and is_running(session.pid)]


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def check_profile(name: str, locations: Locations) -> None:
    """Raises BadInput if a user's profile is broken. Built-in profiles are not checked, to save time."""
    if any(path.parent != BUILT_IN for used in (name, GENERIC) for path in files_of(used, locations)):
        from turnd.agents.profile import load_profile

        load_profile(name, locations)
