"""The records that a session's events produce: turns, dialogs, spans and calls. Each record has an id that is
made from the event that began it.

Times are on the events' clock. An `agent` is a subagent's key, or None for the session's own agent.
"""

import math
from typing import NamedTuple

from turnd.model import Approval, Outcome, TurnKind
from turnd.recording.timeline import Activity


class DialogRecord(NamedTuple):
    text: str
    shown: float
    answered: float | None = None
    approved: bool | None = None
    reply: str | None = None  # What the user chose or wrote, where that is more than a yes or a no.
    seen: bool = False  # On the terminal.
    call: str | None = None  # The key of the call that a hook said it is about.
    heard: bool = False


class TurnRecord(NamedTuple):
    id: str
    kind: TurnKind
    prompt: str | None
    started: float
    outcome: Outcome = Outcome.OPEN
    ended: float | None = None
    dialogs: tuple[DialogRecord, ...] = ()
    seen: bool = False  # The terminal has shown it.
    heard: bool = False  # Hooks have reported the turn.
    stopped: Outcome | None = None  # The end that hooks reported. Subagents may still keep it open.
    prompt_hook: str | None = None  # The id of the event in which a hook gave its prompt.
    needs_changes: bool = False  # It counts as a turn only if it has changed a file.

    @property
    def is_open(self) -> bool:
        return self.outcome is Outcome.OPEN


class SpanRecord(NamedTuple):
    """A time in which an agent could have been writing. `ActivitySpan` explains the fields."""

    id: str
    activity: Activity
    agent: str | None
    turn: str | None
    start: float
    end: float = math.inf
    approval: Approval = Approval.UNKNOWN
    tool: str | None = None
    question: str | None = None
    manual: bool = False
    names: tuple[str, ...] = ()


class CallRecord(NamedTuple):
    """A tool call. The span of a command has its call's id."""

    id: str
    key: str
    agent: str | None
    turn: str | None
    tool: str
    started: float
    approval: Approval
    edits: bool = False
    runs_command: bool = False
    names: tuple[str, ...] = ()  # The files that its command line says it writes.
    waiting: bool = False  # As far as we know, a dialog holds it up.
    dismissed: bool = False  # That dialog has closed, on an answer that could not be told.
    ended: float | None = None


class SubagentRecord(NamedTuple):
    id: str
    key: str
    turn: str | None
    task: str | None = None
    type: str | None = None
    working: bool = False


Record = TurnRecord | SpanRecord | CallRecord | SubagentRecord
