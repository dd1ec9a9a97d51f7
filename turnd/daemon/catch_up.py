"""Taking in what happened while no daemon listened: the files that changed, and the hooks in the spool."""

import math
import time
from collections.abc import Callable, Iterable

from turnd.daemon.capturer import Capturer
from turnd.daemon.effects import monotonic_of
from turnd.daemon.sessions import LiveSessions, caller_of
from turnd.daemon.spool import HookMessage
from turnd.recording.timeline import Activity, ActivitySpan
from turnd.turns.session_events import CaughtUp, Unheard


def catch_up(
    capturer: Capturer,
    sessions: LiveSessions,
    spooled: Iterable[HookMessage],
    connected: Callable[[str], bool],
    is_ours: Callable[[str], bool],
) -> None:
    """`connected` says whether a session's wrapper is here, and `is_ours` whether a folder is ours."""
    timeline, began = capturer.change_writer.timeline, time.monotonic()
    sessions.restore()
    departed = sessions.departed(connected)
    for member in sessions:
        turn = member.session.now.latest
        member.session.apply(
            Unheard(member in departed), max(timeline.horizon, turn.started if turn else -math.inf)
        )
    with capturer.catching_up() as deleted:

        def advance(moment: float) -> None:
            capturer.moment = moment

        replay_spool(spooled, sessions, is_ours, advance)
        # A deletion has no time, so it is dated now, and any command that ran meanwhile could have made it.
        commands = [span for span in timeline.since(timeline.horizon) if span.activity is Activity.SHELL]
        for author in {span.author for span in commands} if deleted else ():
            timeline.put(
                (author, began), ActivitySpan(Activity.POSSIBLE, author, None, began, time.monotonic())
            )
    for member in sessions:
        member.session.apply(CaughtUp())
    for member in sessions.departed(connected):
        sessions.dismiss(member)


def replay_spool(
    messages: Iterable[HookMessage],
    sessions: LiveSessions,
    is_ours: Callable[[str], bool],
    advance: Callable[[float], None] = lambda moment: None,
) -> None:
    """Applies each spooled event at its own time. `advance` is called with that time first."""
    replayed = False
    for message in messages:
        caller = caller_of(message)
        # The hook's folder lies under this workspace, but perhaps in another repository.
        if caller and message.time and (sessions.of_hook(caller) or is_ours(caller.cwd)):
            advance(moment := monotonic_of(message.time))
            sessions.hear(caller._replace(spooled=True), message, moment)
            replayed = True
    if replayed:
        sessions.save_heard()
