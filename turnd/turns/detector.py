"""Finds an agent's turns in its terminal's streams.

Time comes in as an argument and nothing is read or written, so a replay runs exactly what runs live. Signals
(titles, modes, OSC 7501) are heard in the order of the stream. The screen is looked at a moment after it
changes, and never inside a synchronised frame, so how a stream is split into reads does not matter.
"""

from turnd.agents.profile import Profile
from turnd.terminal.escapes import ModeSwitch
from turnd.terminal.keys import KeyPress, KeyReader
from turnd.terminal.screen import Screen
from turnd.turns.clock import DetectorClock
from turnd.turns.events import TerminalEvent
from turnd.turns.evidence import TerminalEvidence
from turnd.turns.tracker import TurnTracker
from turnd.turns.view import ScreenView

_LOOK_SECONDS = 0.05
_FRAME_SECONDS = 0.5  # A frame that is not finished by then never will be.
_ESCAPE_SECONDS = 0.03
_SYNCHRONISED_OUTPUT = 2026


class Detector:
    """Each method takes the time first, and returns the events that have happened by then."""

    def __init__(
        self,
        profile: Profile,
        columns: int,
        rows: int,
        started: float,
        command_line: str = "",
        first_prompt: str | None = None,
    ) -> None:
        self._screen = Screen(columns, rows)
        self._keys = KeyReader()
        self._clock = DetectorClock(started)
        self._evidence = TerminalEvidence(profile, self._clock, self._screen.private_modes)
        self._tracker = TurnTracker(profile, self._clock, self._evidence)
        self._tracker.launch(command_line, first_prompt)
        self._drawn: float | None = None  # When the first output came that has not been looked at.
        self._look_due: float | None = None
        self._flush_due: float | None = None
        self._exited = False

    @property
    def deadline(self) -> float | None:
        """When `tick` is next due."""
        if self._exited:
            return None
        first = self._clock.now if self._tracker.events else None
        times = (first, self._look_due, self._flush_due, self._clock.alarm)
        return min((t for t in times if t is not None), default=None)

    @property
    def wants_children(self) -> bool:
        return self._tracker.wants_children

    def output(self, t: float, data: bytes) -> list[TerminalEvent]:
        self._advance(t)
        if self._flush_due is not None and self._flush_due < self._clock.now + _ESCAPE_SECONDS:
            self._flush()  # The agent may be reacting to it already.
        self._evidence.activity.output = self._clock.now
        self._plan_look(_LOOK_SECONDS)
        for signal in self._screen.feed(data):
            if not isinstance(signal, ModeSwitch):
                self._tracker.hear(signal)
            elif signal.number in self._evidence.modes_of_note or self._ends_late_frame(signal):
                self._look()
                self._plan_look(_LOOK_SECONDS)
        return self._events()

    def input(self, t: float, data: bytes) -> list[TerminalEvent]:
        self._advance(t)
        for key in self._keys.feed(data):
            self._press(key)
        self._flush_due = self._clock.now + _ESCAPE_SECONDS if self._keys.undecided else None
        return self._events()

    def resize(self, t: float, columns: int, rows: int) -> list[TerminalEvent]:
        self._advance(t)
        self._screen.resize(rows, columns)
        self._evidence.activity.resize(self._clock.now)
        self._plan_look(_FRAME_SECONDS)
        return self._events()

    def tick(self, t: float) -> list[TerminalEvent]:
        self._advance(t)
        return self._events()

    def files_changed(self, t: float) -> list[TerminalEvent]:
        self._advance(t)
        self._evidence.activity.files = self._clock.now
        self._tracker.consider()
        return self._events()

    def children(self, t: float, busy: bool) -> list[TerminalEvent]:
        """`busy`: the agent has child processes that began in this turn."""
        self._advance(t)
        self._evidence.activity.children(self._clock.now, busy)
        self._tracker.consider()
        return self._events()

    def password_mode(self, t: float, on: bool) -> list[TerminalEvent]:
        """`on`: the terminal reads whole lines and does not echo them."""
        self._advance(t)
        self._evidence.composer.hidden = on
        return self._events()

    def gap(self, t: float) -> list[TerminalEvent]:
        """Output was dropped, which shows that there was some."""
        self._advance(t)
        self._screen.skip()
        self._screen.private_modes.pop(_SYNCHRONISED_OUTPUT, None)
        self._evidence.activity.output = self._evidence.activity.changed = self._clock.now
        self._tracker.consider()
        return self._events()

    def exit(self, t: float, status: int) -> list[TerminalEvent]:
        self._advance(t)
        if not self._exited:
            self._look()
            self._tracker.exit(status)
        events = self._events()
        self._exited = True
        return events

    def _advance(self, t: float) -> None:
        """Does everything that was due by `t`, each at its own time, however late the caller ticks."""
        clock = self._clock
        while due := [d for d in (self._look_due, self._flush_due, clock.alarm) if d is not None and d <= t]:
            clock.now = max(clock.now, min(due))
            if self._flush_due == min(due):
                self._flush()
            elif self._look_due != min(due):
                self._tracker.consider()
            elif self._in_frame() and self._drawn is not None and clock.now < self._drawn + _FRAME_SECONDS:
                self._look_due = self._drawn + _FRAME_SECONDS
            else:
                self._look()
        clock.now = max(clock.now, t)

    def _in_frame(self) -> bool:
        return self._screen.private_modes.get(_SYNCHRONISED_OUTPUT, False)

    def _ends_late_frame(self, mode: ModeSwitch) -> bool:
        overdue = self._drawn is not None and self._clock.now >= self._drawn + _LOOK_SECONDS
        return overdue and mode == (_SYNCHRONISED_OUTPUT, False)

    def _plan_look(self, delay: float) -> None:
        if self._drawn is None:
            self._drawn, self._look_due = self._clock.now, self._clock.now + delay

    def _flush(self) -> None:
        self._flush_due = None
        for key in self._keys.flush():
            self._press(key)

    def _look(self) -> None:
        drawn, self._drawn, self._look_due = self._drawn, None, None
        if drawn is not None:
            self._tracker.see(drawn, ScreenView.of(self._screen))

    def _press(self, key: KeyPress) -> None:
        if key.name not in ("report", "pointer") and not self._in_frame():
            self._look()
        self._tracker.press(key)

    def _events(self) -> list[TerminalEvent]:
        events, self._tracker.events = self._tracker.events, []
        return [] if self._exited else events
