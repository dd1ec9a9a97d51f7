"""What the terminal shows of an agent's turns: the detector's output, and the wrapper's report."""

from enum import StrEnum
from typing import NamedTuple

from turnd.model import Outcome, State


class EventKind(StrEnum):
    # Something was submitted that may prove to be a prompt. The tree at this moment is the baseline.
    SUBMITTED = "submitted"
    # A turn has begun. `time` is that of its submit, and `text` its prompt if known.
    STARTED = "started"
    # The prompt in `text` was submitted during a turn, and joins it.
    STEERED = "steered"
    # The prompt in `text` was submitted during a turn, and the agent holds it for the next.
    QUEUED = "queued"
    # `text` is the question; `about_change` says whether it asks to allow an edit or a command.
    DIALOG_OPENED = "dialog opened"
    # `approved` is None if the answer could not be told.
    DIALOG_ANSWERED = "dialog answered"
    # The agent says that it edits the file named in `text`.
    EDITED = "edited"
    # The agent has handed the prompt back. `time` is when the work stopped.
    ENDED = "ended"
    # Work goes on with no new prompt, so the last end is taken back.
    RESUMED = "resumed"
    # The agent has been stopped, as by Ctrl-Z, or runs again. The wrapper knows these first hand.
    SUSPENDED = "suspended"
    CONTINUED = "continued"
    # Only the state changed, as from working to quiet.
    STATE = "state"
    # `text` tells the user of trouble with detection, such as a profile that no longer matches.
    NOTICE = "notice"


class TerminalEvent(NamedTuple):
    kind: EventKind
    time: float
    state: State  # The agent's state from now on.
    text: str | None = None
    outcome: Outcome | None = None
    about_change: bool = False
    approved: bool | None = None
    rule: str = ""  # What caused it, for `turnd replay --explain`.
    reply: str | None = None  # What the user chose or wrote in a dialog, beyond a yes or a no.
