"""What an agent says of its own state: by OSC 7501, and else by the first of a profile's rules to match."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnd.agents.profile import Rule
from turnd.detect.view import View
from turnd.model import State

_STATUS_STATES = {
    "idle": State.IDLE,
    "done": State.IDLE,
    "error": State.IDLE,
    "working": State.WORKING,
    "blocked": State.APPROVAL,
}


class Reading(NamedTuple):
    state: State
    source: str  # "status", "title", "mode", "screen" or "cursor".
    name: str

    def __str__(self) -> str:
        return f"{self.source}: {self.name}"


class Signals:
    def __init__(self, rules: Sequence[Rule], modes: Mapping[int, bool]) -> None:
        self.status = ""
        self._rules = rules
        self._modes = modes
        self._title = ""
        self._on_screen: list[Rule] = []
        self._stuck: set[str] = set()

    def hear_status(self, status: str) -> None:
        self.status = status

    def hear_title(self, title: str) -> None:
        self._title = title

    def see(self, view: View) -> None:
        self._on_screen = [
            rule
            for rule in self._rules
            if (rule.screen and rule.screen.search(view.screen))
            or (rule.cursor and rule.cursor.search(view.cursor))
        ]

    def readings(self) -> list[Reading]:
        """All that hold now, the most trusted first."""
        found = [Reading(State(r.state), source, r.name) for r in self._rules if (source := self._source(r))]
        if self.status in _STATUS_STATES:
            found.insert(0, Reading(_STATUS_STATES[self.status], "status", f"OSC 7501 {self.status}"))
        self._stuck &= {reading.name for reading in found}
        return [reading for reading in found if reading.name not in self._stuck]

    def distrust(self, reading: Reading) -> None:
        """Leaves out a reading that is stuck, until it has once stopped holding."""
        self._stuck.add(reading.name)

    @property
    def only_in_background(self) -> bool:
        """Whether the agent would take up a prompt at once, although work goes on."""
        return bool(self._on_screen) and self._on_screen[0].background

    def _source(self, rule: Rule) -> str | None:
        if rule.title:
            return "title" if rule.title.search(self._title) else None
        if rule.screen or rule.cursor:
            return (
                ("screen" if rule.screen else "cursor") if any(r is rule for r in self._on_screen) else None
            )
        # A mode that the program has never touched says nothing.
        number, on = (rule.mode_on, True) if rule.mode_on else (rule.mode_off or 0, False)
        return "mode" if self._modes.get(number) is on else None
