"""The evidence about the agent's present state, and which reading of it to believe.

The profile's reading comes first. Where it has none, or has not seen the agent work in a turn that is plainly
under way, the generic rules are asked. Where they have none either, there is only the activity.
"""

from collections.abc import Mapping

from turnd.agents.profile import Profile, generic_profile
from turnd.agents.profile_files import GENERIC
from turnd.model import State
from turnd.turns.activity import ActivityMonitor
from turnd.turns.clock import NEVER, DetectorClock
from turnd.turns.prompts import Composer
from turnd.turns.signals import Signals, Source, StateReading
from turnd.turns.turn import TrackedTurn
from turnd.turns.view import ScreenView

_SILENT_WORK_SECONDS = 600.0  # The longest silence in which a terminal mode or OSC 7501 is still believed.
_SUSPENDING_SECONDS = 1.0


class TerminalEvidence:
    def __init__(self, profile: Profile, clock: DetectorClock, modes: Mapping[int, bool]) -> None:
        own = [] if profile.name == GENERIC else profile.rules
        shapes = profile.rules if profile.name == GENERIC else generic_profile().rules
        self.has_profile = bool(own)
        self.modes_of_note = {rule.mode_on or rule.mode_off for rule in (*own, *shapes)}
        self.own = Signals(own, modes)
        self.activity = ActivityMonitor()
        self.composer = Composer(profile.input)
        self.view = ScreenView()
        self.reading: StateReading | None = None
        self.since = clock.now  # When the reading last changed its state.
        self.has_keys = False  # An attached pane has none.
        self.mismatched = False  # The profile missed a turn, and has not seen the agent work since.
        self.suspended = NEVER
        self._shapes = Signals(shapes, modes)
        self._clock = clock
        self._stale = profile.timing.stale
        self._worked = NEVER

    @property
    def state(self) -> State | None:
        return self.reading.state if self.reading else None

    @property
    def source(self) -> Source | None:
        return self.reading.source if self.reading else None

    @property
    def rule(self) -> str:
        return f"{self.reading.source}: {self.reading.name}" if self.reading else "output"

    @property
    def idle_since(self) -> float:
        """Since when the agent has been idle. A screen can look idle while an answer streams."""
        return max(self.since, self.activity.wrote if self.source is Source.SCREEN else NEVER)

    @property
    def unguided(self) -> bool:
        """Whether there are only the generic rules to go by."""
        return self.mismatched or not (self.has_profile or self.own.status)

    @property
    def title_spins(self) -> bool:
        return any(r.source is Source.TITLE and r.state is State.WORKING for r in self.own.readings())

    def shows_dialog(self, *sources: Source) -> bool:
        readings = (*self.own.readings(), *self._shapes.readings())
        return any(r.state is State.APPROVAL and r.source in sources for r in readings)

    def last_sign(self, turn: TrackedTurn) -> float:
        """When anything last showed the agent to be at work."""
        return max(self.activity.latest, self._worked, turn.began, turn.answered)

    def hear_title(self, title: str) -> None:
        self.own.title = self._shapes.title = title

    def see(self, drawn: float, view: ScreenView, idle: bool) -> None:
        box, self.view = self.composer.box, view
        self.own.see(view)
        self._shapes.see(view)
        self.composer.see(drawn, view)
        typing = self.composer.draft.text or not self.has_keys
        if typing and self.composer.box and self.composer.box != box:
            self.activity.key(drawn)  # Counts as an echo, however late a busy machine draws it.
        self.activity.see(drawn, view, "" if self.composer.box is None else self.composer.above_box, idle)

    def read(self, turn: TrackedTurn | None) -> None:
        """Brings `reading` up to date. `turn` is the open one."""
        own, shapes = next(iter(self.own.readings()), None), next(iter(self._shapes.readings()), None)
        reading = own or shapes
        if own and own.state is State.WORKING:
            self.mismatched = False
            if turn:
                turn.confirmed = True
        elif turn and own and own.state is State.IDLE and self._doubts_idle(turn, own, shapes):
            reading = shapes
        if (reading.state if reading else None) is not self.state:
            self.since = self._clock.now
            if self.state is State.WORKING:
                self._worked = self._clock.now
        self.reading = reading

    def _doubts_idle(self, turn: TrackedTurn, own: StateReading, shapes: StateReading | None) -> bool:
        # A title may be the same in a dialog, and the profile may not know this dialog.
        hides_dialog = own.source is not Source.STATUS and self.composer.box is None
        return not turn.confirmed or bool(hides_dialog and shapes and shapes.state is State.APPROVAL)

    def is_stuck(self, turn: TrackedTurn) -> bool:
        """Whether the reading is "working" on a terminal that has been silent for too long."""
        if self.state is not State.WORKING or self.activity.children_busy:
            return False
        contradicted = any(reading.state is State.IDLE for reading in self.own.readings())
        patient = self.source in (Source.STATUS, Source.MODE) and not contradicted
        suspended = self.suspended > self.activity.output - _SUSPENDING_SECONDS
        limit = max(self._stale, _SILENT_WORK_SECONDS) if patient or suspended else self._stale
        return self._clock.passed(max(self.activity.output, turn.began, turn.answered), limit)

    def distrust(self, turn: TrackedTurn) -> bool:
        """Gives up the present reading, and says whether it was the profile's own."""
        reading, self.reading = self.reading, None
        own = reading in self.own.readings()
        if reading:
            (self.own if own else self._shapes).distrust(reading)
        self.read(turn)
        self.since = self.last_sign(turn)
        return own
