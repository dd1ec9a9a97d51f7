"""The life of a turn, as a table.

It knows nothing of agents, screens or clocks: the detector tells it what has happened. An agent's output
is no protocol, so a cue that has no row in the present phase changes nothing.
"""

from enum import Enum, auto

from turnd.model import State
from turnd.turns.events import EventKind


class Phase(Enum):
    WAITING = auto()
    PENDING = auto()  # Something was submitted, and no work on it has been seen.
    WORKING = auto()
    ASKING = auto()
    SETTLING = auto()  # The agent looks idle, as it also does just before a dialog is drawn.
    QUIET = auto()  # Nothing says what the agent is doing, and it has fallen silent.


class Cue(Enum):
    SUBMIT = auto()
    WITHDRAW = auto()  # What was submitted has proved to be no prompt.
    WORK = auto()
    STEER = auto()
    QUEUE = auto()
    ASK = auto()
    ANSWER = auto()
    REST = auto()
    WENT_QUIET = auto()
    FINISH = auto()


STATES = {
    Phase.WAITING: State.IDLE,
    Phase.PENDING: State.IDLE,
    Phase.WORKING: State.WORKING,
    Phase.ASKING: State.APPROVAL,
    Phase.SETTLING: State.WORKING,
    Phase.QUIET: State.QUIET,
}

# There is no row for finishing while ASKING: a turn never ends during a dialog.
_TABLE: dict[tuple[Phase, Cue], tuple[Phase, EventKind | None]] = {
    (Phase.WAITING, Cue.SUBMIT): (Phase.PENDING, EventKind.SUBMITTED),
    (Phase.WAITING, Cue.WORK): (Phase.WORKING, EventKind.RESUMED),
    (Phase.PENDING, Cue.SUBMIT): (Phase.PENDING, EventKind.SUBMITTED),
    (Phase.PENDING, Cue.WITHDRAW): (Phase.WAITING, None),
    (Phase.PENDING, Cue.WORK): (Phase.WORKING, EventKind.STARTED),
    (Phase.WORKING, Cue.STEER): (Phase.WORKING, EventKind.STEERED),
    (Phase.WORKING, Cue.QUEUE): (Phase.WORKING, EventKind.QUEUED),
    (Phase.WORKING, Cue.ASK): (Phase.ASKING, EventKind.DIALOG_OPENED),
    (Phase.WORKING, Cue.REST): (Phase.SETTLING, None),
    (Phase.WORKING, Cue.WENT_QUIET): (Phase.QUIET, EventKind.STATE),
    (Phase.WORKING, Cue.FINISH): (Phase.WAITING, EventKind.ENDED),
    (Phase.ASKING, Cue.ANSWER): (Phase.WORKING, EventKind.DIALOG_ANSWERED),
    (Phase.SETTLING, Cue.WORK): (Phase.WORKING, None),
    (Phase.SETTLING, Cue.STEER): (Phase.SETTLING, EventKind.STEERED),
    (Phase.SETTLING, Cue.QUEUE): (Phase.SETTLING, EventKind.QUEUED),
    (Phase.SETTLING, Cue.ASK): (Phase.ASKING, EventKind.DIALOG_OPENED),
    (Phase.SETTLING, Cue.WENT_QUIET): (Phase.QUIET, EventKind.STATE),
    (Phase.SETTLING, Cue.FINISH): (Phase.WAITING, EventKind.ENDED),
    (Phase.QUIET, Cue.WORK): (Phase.WORKING, EventKind.STATE),
    (Phase.QUIET, Cue.ASK): (Phase.ASKING, EventKind.DIALOG_OPENED),
    (Phase.QUIET, Cue.REST): (Phase.SETTLING, None),
    (Phase.QUIET, Cue.FINISH): (Phase.WAITING, EventKind.ENDED),
}


def advance(phase: Phase, cue: Cue) -> tuple[Phase, EventKind | None]:
    """The next phase, and what is to be reported."""
    return _TABLE.get((phase, cue), (phase, None))
