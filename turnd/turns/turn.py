"""What is known of the open turn, and how it ended."""

from collections import deque
from dataclasses import dataclass, field

from turnd.agents.profile import Profile
from turnd.model import Outcome
from turnd.turns.clock import NEVER
from turnd.turns.dialogs import OpenDialog
from turnd.turns.view import last_match

# An agent that stops this soon after a refusal or an interrupt key has stopped because of it.
_REACTION_SECONDS = 2.0
_REPEAT_SECONDS = 5.0
_INTERRUPTED_STATUSES = (129, 130, 143)  # By SIGHUP, SIGINT and SIGTERM.


def outcome_of_command(status: int) -> Outcome:
    if status in _INTERRUPTED_STATUSES:
        return Outcome.INTERRUPTED
    return Outcome.ERROR if status else Outcome.COMPLETED


@dataclass
class TrackedTurn:
    began: float
    confirmed: bool = False  # The profile has seen work in this turn, so it is trusted to see the end.
    dialog: OpenDialog | None = None  # The latest, answered or not.
    asked: float = NEVER
    answered: float = NEVER
    approved: bool | None = None
    interrupts: deque[float] = field(default_factory=lambda: deque(maxlen=5))

    def outcome(self, profile: Profile, stopped: float, status: str, transcript: str) -> tuple[Outcome, str]:
        """How the turn ended, and the reason. `transcript` is the screen above the input box."""
        start = last_match(profile.outcomes.message, transcript)
        message = transcript[start.start() if start else 0 :]
        interrupted = profile.outcomes.interrupted.search(message)
        just_asked = stopped - self.answered <= _REACTION_SECONDS and self.dialog and not self.dialog.is_offer
        refused = self.approved is False or (self.approved is None and interrupted)
        causes = (
            (status == "error", Outcome.ERROR, "OSC 7501 error"),
            (just_asked and refused, Outcome.DENIED, "dialog refused"),
            (status == "done", Outcome.COMPLETED, ""),
            (self._interrupted(profile, stopped), Outcome.INTERRUPTED, "interrupt key"),
            (interrupted, Outcome.INTERRUPTED, "interrupt message"),
            (profile.outcomes.error.search(message), Outcome.ERROR, "error message"),
        )
        return next(((outcome, why) for holds, outcome, why in causes if holds), (Outcome.COMPLETED, ""))

    def _interrupted(self, profile: Profile, stopped: float) -> bool:
        presses = [t for t in self.interrupts if stopped - t <= _REPEAT_SECONDS]
        return len(presses) >= profile.input.interrupt_presses and stopped - presses[-1] <= _REACTION_SECONDS
