"""Prompts that the agent holds until its present work is done."""

from enum import Enum, auto

from turnd.agents.profile import QueueSettings
from turnd.turns.clock import DetectorClock
from turnd.turns.prompts import PendingPrompt, PromptKind
from turnd.turns.view import ScreenView, squashed

_MAX_HELD = 50
_REDRAW_SECONDS = 0.15
_TAKE_UP_SECONDS = 0.6


class QueueFate(Enum):
    NEXT_TURN = auto()
    JOINED = auto()


class Backlog:
    def __init__(self, settings: QueueSettings) -> None:
        self._settings = settings
        self._held: list[PendingPrompt] = []
        self._shown = False
        self._gone: float | None = None
        self._taken_up = False

    def __bool__(self) -> bool:
        return bool(self._held)

    @property
    def is_listed(self) -> bool:
        return self._shown and self._gone is None

    def add(self, submission: PendingPrompt) -> None:
        self._held = [*self._held[: _MAX_HELD - 1], submission]
        self._gone = None

    def clear(self) -> None:
        self._held, self._shown, self._gone, self._taken_up = [], False, None, False

    def see(self, t: float, view: ScreenView, covered: bool) -> None:
        """`covered` says that something, such as a dialog, may hide the agent's list of held prompts."""
        if not self._held:
            return
        for submission in self._held:
            submission.look_for(view)
        if self._settings.shown.search(view.screen):
            self._shown, self._gone = True, None
        elif covered:
            self._gone = None
        elif self._shown:
            self._gone = t if self._gone is None else self._gone
            self._taken_up |= self._is_taken_up(view)

    def fate(self, clock: DetectorClock) -> QueueFate | None:
        """What has become of the prompts, once the agent has stopped listing them."""
        if self._gone is None or not clock.passed(self._gone, _REDRAW_SECONDS):
            return None
        if self._taken_up:
            return QueueFate.NEXT_TURN
        return QueueFate.JOINED if clock.passed(self._gone, _TAKE_UP_SECONDS) else None

    def take(self, t: float) -> PendingPrompt:
        count = len(self._held) if self._settings.together else 1
        taken, rest = self._held[:count], self._held[count:]
        self.clear()
        self._held = rest
        if len(taken) == 1:
            return PendingPrompt(t, taken[0].kind, taken[0].typed, taken[0].shown)
        return PendingPrompt(
            t, PromptKind.PROMPT, "\n".join(filter(None, (one.text for one in taken))) or None, True
        )

    def _is_taken_up(self, view: ScreenView) -> bool:
        if not self._settings.taken_up:
            return True
        held = squashed(self._held[0].typed or "")
        shown = (
            match.groupdict().get("text") or "" for match in self._settings.taken_up.finditer(view.screen)
        )
        return any(not held or held.startswith(squashed(text).partition("[")[0][:24]) for text in shown)
