import os
import time

import pytest

from tests.support.stand_in import recorded_sessions
from turnd.model import State
from turnd.turns.events import EventKind, TerminalEvent
from turnd.workspace import Workspace
from turnd.wrapper.link import DaemonLink


@pytest.mark.slow
def test_more_events_than_the_socket_holds_are_all_applied_after_a_restart(project):
    home = project.home
    link = DaemonLink(home.locations, home.environment, Workspace(project.root), "aider", None, os.getpid())
    link.open()
    home.kill_daemon()
    for _ in range(1500):
        link.report(TerminalEvent(EventKind.STATE, time.monotonic(), State.WORKING))

    link.close()

    assert recorded_sessions(project)[0].last_event == 1500
