"""What an agent says of its own state: by OSC 7501, and else by the first of a profile's rules to match."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from turnd.agents.profile import Rule
from turnd.model import State
from turnd.turns.view import ScreenView

_STATUS_STATES = {
    "idle": State.IDLE,
    "done": State.IDLE,
    "error": State.IDLE,
    "working": State.WORKING,
    "blocked": State.APPROVAL,
}


class Source(StrEnum):
    STATUS = "OSC 7501"
    TITLE = "title"
    MODE = "mode"
    SCREEN = "screen"
    CURSOR = "cursor"


class StateReading(NamedTuple):
    state: State
    source: Source
    name: str


class Signals:
    def __init__(self, rules: Sequence[Rule], modes: Mapping[int, bool]) -> None:
        self.status = ""
        self.title = ""
        self._rules = rules
        self._modes = modes
        self._on_screen: dict[int, Source] = {}  # By the rule's place.
        self._stuck: set[StateReading] = set()

    def see(self, view: ScreenView) -> None:
        self._on_screen = {}
        for place, rule in enumerate(self._rules):
            if rule.screen and rule.screen.search(view.screen):
                self._on_screen[place] = Source.SCREEN
            elif rule.cursor and rule.cursor.search(view.cursor):
                self._on_screen[place] = Source.CURSOR

    def readings(self) -> list[StateReading]:
        """All that hold now, the most trusted first."""
        found = [
            StateReading(State(rule.state), source, rule.name)
            for place, rule in enumerate(self._rules)
            if (source := self._on_screen.get(place) or self._signalled(rule))
        ]
        if self.status in _STATUS_STATES:
            found.insert(0, StateReading(_STATUS_STATES[self.status], Source.STATUS, self.status))
        self._stuck.intersection_update(found)
        return [reading for reading in found if reading not in self._stuck]

    def distrust(self, reading: StateReading) -> None:
        """Ignores a reading that is stuck, until it stops matching at least once."""
        self._stuck.add(reading)

    @property
    def only_in_background(self) -> bool:
        """Whether the agent would take up a prompt at once, although work goes on."""
        return bool(self._on_screen) and self._rules[min(self._on_screen)].background

    def _signalled(self, rule: Rule) -> Source | None:
        if rule.title:
            return Source.TITLE if rule.title.search(self.title) else None
        # A mode that the program has never touched says nothing.
        mode = rule.mode_on or rule.mode_off
        return Source.MODE if mode and self._modes.get(mode) is bool(rule.mode_on) else None
