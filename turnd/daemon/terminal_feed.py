"""What a wrapper saw on the terminal, applied to its session.

Hooks tell of the same turns, sooner or later than the terminal does. Each turn is made by whichever tells
first, and claimed by the other.
"""

import math
import time

from turnd.daemon.session import LiveSession, monotonic_of
from turnd.model import Outcome, Turn, TurnKind
from turnd.turns.events import EventKind, TerminalEvent

_CLOCK_SLACK = 0.3
# An end is decided within this time. One that is older was held up, as by a daemon that was down.
_DECIDED_WITHIN = 6
_WRITE_SLACK = 0.02  # A write may be dated a kernel tick late. No user is this quick.


class TerminalFeed:
    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._claimed = session.open_number
        self._question: str | None = None
        self.submitted = -math.inf  # Monotonic.

    def apply(self, event: TerminalEvent) -> None:
        session = self._session
        if event.kind in (EventKind.SUSPENDED, EventKind.CONTINUED):
            self._job_control(event)
            return
        if event.kind is EventKind.NOTICE:
            session.update(notice=event.text)
        elif event.kind is EventKind.SUBMITTED:
            self.submitted = time.monotonic()
            session.capturer.capture_boundary()
        elif event.kind is EventKind.DIALOG_OPENED:
            self._dialog_opened(event)
        elif event.kind is EventKind.DIALOG_ANSWERED:
            self._dialog_answered(event)
        elif session.detecting:
            self._boundary(event)
        session.show_state(event.state)

    def _job_control(self, event: TerminalEvent) -> None:
        session, moment = self._session, monotonic_of(event.time)
        # The timeline goes first: the capture may find writes from either side of the moment.
        if event.kind is EventKind.SUSPENDED:
            session.suspend(moment + _WRITE_SLACK)
        else:
            session.wake(moment)
        session.capturer.capture()

    def _boundary(self, event: TerminalEvent) -> None:
        session = self._session
        match event.kind:
            case EventKind.STARTED:
                self._started(event)
            case EventKind.ENDED:
                self._ended(event)
            case EventKind.RESUMED if not session.awaits_subagents:
                session.capturer.capture()
                session.resume(event.time)
            case EventKind.STEERED if not session.row.hooked:
                session.set_prompt(event.text, joins=True)

    def _started(self, event: TerminalEvent) -> None:
        session, latest = self._session, self._session.latest_turn
        if session.row.hooked and (told := self._told_by_hooks(event)):
            self._claimed = told.number
            return
        session.capturer.capture()
        # A prompt that was held back was submitted long before its turn could begin.
        started = max(event.time, latest.ended or 0) if latest else event.time
        self._claimed = session.begin(event.text, TurnKind.DETECTED, min(started, time.time()))

    def _told_by_hooks(self, event: TerminalEvent) -> Turn | None:
        """The turn that the event is about. The terminal may lag, so that need not be the latest."""
        values = [self._session.row.number, TurnKind.DETECTED, event.time - _CLOCK_SLACK]
        turns = self._session.store.turns.select("session = ? AND kind = ? AND started >= ?", values)
        alike = [turn for turn in turns if event.text and turn.prompt == event.text]
        unclaimed = [turn for turn in turns if turn.number > (self._claimed or 0)]
        return min(alike or unclaimed, key=lambda turn: abs(turn.started - event.time), default=None)

    def _ended(self, event: TerminalEvent) -> None:
        session, turn = self._session, self._session.latest_turn
        outcome = event.outcome or Outcome.COMPLETED
        if turn and self._claimed and turn.number != self._claimed and turn.started > event.time:
            turn = session.store.turns.find(self._claimed)
        if turn is None:
            return
        if turn.number != session.open_number:
            session.correct_outcome(turn, outcome)
        elif outcome is not Outcome.COMPLETED or not session.calls.is_running(session.row.author):
            session.capturer.capture_boundary()
            session.pause(monotonic_of(event.time) + _DECIDED_WITHIN)
            session.stop(outcome, event.time)

    def _dialog_opened(self, event: TerminalEvent) -> None:
        session = self._session
        session.dialog_opened(event.text or "", event.time)
        self._question = (event.text or "") if event.about_change else None
        if session.detecting:
            session.capturer.capture()
            session.pause()

    def _dialog_answered(self, event: TerminalEvent) -> None:
        session = self._session
        session.dialog_answered(event.approved, event.time)
        session.capturer.capture()
        session.calls.answer(None, event.approved, monotonic_of(event.time))
        session.proceed(event.time, self._question if event.approved else None)
