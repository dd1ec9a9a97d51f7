"""What all adapters share: the daemon's view of one, and keeping track of prompts, calls and dialogs.

An adapter takes any JSON without raising, and its memory is bounded. It may be made in the middle of a
session, so it concludes nothing from what it has not seen.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from turnd.agents.events import (
    DialogOpened,
    HookEvent,
    PromptSubmitted,
    SessionNamed,
    SubagentEnded,
    SubagentSeen,
    ToolCall,
    ToolEnded,
    ToolStarted,
    WorkResumed,
    WorkStopped,
)
from turnd.agents.hooks.fields import Fields
from turnd.model import Outcome

Value = TypeVar("Value")

MOST_REMEMBERED = 256


class Origin(NamedTuple):
    key: str  # The agent's own id of the top-level session.
    cwd: str


class OpenCall(NamedTuple):
    call: ToolCall  # Without its texts, which may be megabytes.
    subagent: str | None
    fingerprint: int


def remember(table: dict[str, Value], key: str, value: Value) -> None:
    """Adds an entry, dropping the oldest if the table is full."""
    table[key] = value
    if len(table) > MOST_REMEMBERED:
        del table[next(iter(table))]


def origin_of(key: str, cwd: str) -> Origin | None:
    return Origin(key, cwd) if key and cwd.startswith("/") and "\0" not in cwd else None


class Adapter(ABC):
    trusts_token: ClassVar[bool] = True
    prompt_event: ClassVar[str] = "UserPromptSubmit"

    def __init__(self) -> None:
        self._working: bool | None = None  # None until a prompt or a stop has been seen.
        self._name = ""
        self._calls: dict[str, OpenCall] = {}
        self._asked: dict[str, None] = {}  # The open calls that a dialog has asked about.
        self._subagents: dict[str, None] = {}  # Those at work.

    @staticmethod
    def origin(payload: object) -> Origin | None:
        fields = Fields(payload)
        return origin_of(fields.text("session_id"), fields.text("cwd"))

    @abstractmethod
    def read(self, payload: object) -> list[HookEvent]: ...

    def takes_note(self, payload: object) -> bool:
        """Whether the reply to this payload can carry a note to the model."""
        fields = Fields(payload)
        return fields.text("hook_event_name") == self.prompt_event and not fields.text("agent_id")

    def reply(self, payload: object, note: str | None) -> dict[str, Any]:
        if not (note and self.takes_note(payload)):
            return {}
        return {"hookSpecificOutput": {"hookEventName": self.prompt_event, "additionalContext": note}}

    def stopped(self) -> None:
        """The agent itself is no longer at work, so its own calls will not report back."""
        self._working = False
        self._calls = {key: call for key, call in self._calls.items() if call.subagent}
        self._asked = {key: None for key in self._asked if key in self._calls}

    def _stop(self, outcome: Outcome, inferred: bool = False) -> list[HookEvent]:
        self.stopped()
        return [WorkStopped(outcome, inferred)]

    def _cut_short(self) -> Outcome:
        return Outcome.DENIED if self._asked else Outcome.INTERRUPTED

    def _begin(self, prompt: str, unreported_end: Outcome) -> list[HookEvent]:
        """Starts a turn. If the last one is still open, it gets `unreported_end`, the ending for which no
        hook fires."""
        ended = self._stop(unreported_end, inferred=True) if self._working else []
        self._working = True
        return [*ended, PromptSubmitted(prompt.strip())]

    def _resume(self) -> list[HookEvent]:
        self._working = True
        return [WorkResumed()]

    def _named(self, name: str) -> list[HookEvent]:
        if not name or name == self._name:
            return []
        self._name = name
        return [SessionNamed(name)]

    def _subagent_started(self, key: str, task: str, type: str) -> list[HookEvent]:
        if not key:
            return []
        remember(self._subagents, key, None)
        return [SubagentSeen(key, task or None, type or None)]

    def _subagent_ended(self, key: str) -> list[HookEvent]:
        self._subagents.pop(key, None)
        return [SubagentEnded(key)] if key else []

    def _tool_started(self, call: ToolCall, subagent: str | None, type: str = "") -> list[HookEvent]:
        events: list[HookEvent] = []
        if subagent and subagent not in self._subagents:
            events = self._subagent_started(subagent, "", type)
        elif not subagent and self._working is False:  # As when another hook refuses the stop.
            events = self._resume()
        remember(self._calls, call.key, OpenCall(_outline(call), subagent, _fingerprint(call)))
        return [*events, ToolStarted(call, subagent)]

    def _tool_ended(
        self, call: ToolCall, subagent: str | None, failed: bool = False, **details: Any
    ) -> list[HookEvent]:
        self._calls.pop(call.key, None)
        self._asked.pop(call.key, None)
        return [ToolEnded(call, subagent, failed, **details)]

    def _dialog(self, call_key: str | None, text: str) -> list[HookEvent]:
        if call_key:
            remember(self._asked, call_key, None)
        return [DialogOpened(call_key, text)]

    def _dialog_about(self, call: ToolCall, subagent: str | None, text: str = "") -> list[HookEvent]:
        """A dialog whose payload repeats the call, but not its id."""
        own = [c for c in self._calls.values() if c.subagent == subagent and c.call.key not in self._asked]
        key = closest(call, own)
        about = call.command or ", ".join(edit.path for edit in call.edits)
        return self._dialog(key, text or (f"{call.name}: {about}" if about else call.name))


def closest(call: ToolCall, among: list[OpenCall]) -> str | None:
    """The key of the oldest call that is the same; else of one by the same tool, on the same files if any."""
    fingerprint, outline = _fingerprint(call), _outline(call)
    alike = [other for other in among if other.call.name == call.name]
    same = [other for other in alike if other.fingerprint == fingerprint]
    found = same or [other for other in alike if other.call.edits == outline.edits]
    return found[0].call.key if found else None


def _fingerprint(call: ToolCall) -> int:
    return hash((call.name, call.edits, call.command))


def _outline(call: ToolCall) -> ToolCall:
    edits = tuple(replace(edit, replacements=(), content=None) for edit in call.edits)
    return replace(call, edits=edits, command=call.command and call.command[:1000])
