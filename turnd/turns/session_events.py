"""All that can happen to a session's turns: what its terminal shows, its hooks tell, and its user asks."""

from typing import NamedTuple

from turnd.agents.events import HookEvent
from turnd.turns.events import TerminalEvent


class Seen(NamedTuple):
    """An event from the terminal. Its own time is when it happened."""

    event: TerminalEvent
    decided: float  # When the detector was sure of it.
    reliable: bool = False  # A profile reads this terminal, and has not missed a turn.


class Heard(NamedTuple):
    """An event from a hook."""

    event: HookEvent


class ManualStart(NamedTuple):
    prompt: str | None


class ManualEnd(NamedTuple):
    pass


class ModeSet(NamedTuple):
    manual: bool


class TurnRemoved(NamedTuple):
    """The user has cancelled or forgotten a turn."""

    turn: str


class TurnsMerged(NamedTuple):
    """The user has joined turns, which no late event may part again."""


class GuestArrived(NamedTuple):
    """An agent with a wrapper of its own has started in this session's terminal."""

    key: str


class GuestLeft(NamedTuple):
    key: str


class Unheard(NamedTuple):
    """No daemon is listening from now on.

    `vanished` means that the session's process ended before one was.
    """

    vanished: bool


class CaughtUp(NamedTuple):
    """A daemon listens again."""


class Exited(NamedTuple):
    pass


Order = ManualStart | ManualEnd | ModeSet | TurnRemoved | TurnsMerged | Exited
Happened = Seen | Heard | GuestArrived | GuestLeft | Unheard | CaughtUp | Order


class SessionEvent(NamedTuple):
    id: str  # Never used twice in a session.
    time: float
    what: Happened
