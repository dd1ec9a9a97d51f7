"""The events that agents' hooks report, in a form that is the same for every agent."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from turnd.model import Outcome


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


@dataclass(frozen=True)
class FileEdit:
    """What a tool means to do to one file. With nothing but a path, the result is not known."""

    path: str  # Absolute.
    replacements: tuple[Replacement, ...] = ()  # Applied in order.
    content: str | None = None  # The whole new text.
    deletes: bool = False
    original: str | None = None  # The text that the tool found, where its last hook tells.


class ToolKind(StrEnum):
    EDIT = "edit"
    SHELL = "shell"  # Also any tool that may write files without naming them, such as an MCP server's.
    HARMLESS = "harmless"  # Reads, searches, and calls that only start or await a subagent.


@dataclass(frozen=True)
class ToolCall:
    key: str  # The same at the call's start, dialog and end.
    name: str
    kind: ToolKind
    edits: tuple[FileEdit, ...] = ()
    command: str | None = None
    background: bool = False  # The command goes on after the call has ended.


@dataclass(frozen=True)
class SessionStarted:
    pass


@dataclass(frozen=True)
class SessionEnded:
    pass


@dataclass(frozen=True)
class SessionNamed:
    name: str


@dataclass(frozen=True)
class PromptSubmitted:
    """A prompt of the user's that starts a turn, or that `steers` the running one.

    A prompt that the agent holds back is reported when its work begins, not when it is typed.
    """

    text: str
    steers: bool = False


@dataclass(frozen=True)
class PromptDisowned:
    """The last prompt was not the user's: one of their hooks had sent the agent back to work with it."""


@dataclass(frozen=True)
class WorkResumed:
    """The agent works again with no prompt of the user's, as when a background task wakes it."""


@dataclass(frozen=True)
class WorkStopped:
    """The agent itself has handed the prompt back. Its subagents may still be at work."""

    outcome: Outcome
    # No hook said so: the next prompt has come, and this is the ending for which none fires.
    inferred: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class ToolStarted:
    call: ToolCall
    subagent: str | None = None


@dataclass(frozen=True)
class ToolEnded:
    call: ToolCall
    subagent: str | None = None
    failed: bool = False
    seconds: float | None = None  # How long it ran, without the time in a dialog.
    refused: bool = False  # It never ran.
    reply: str | None = None  # The user's answer, if the tool asked a question.


@dataclass(frozen=True)
class BackgroundEnded:
    """What a call left running has ended."""

    call_key: str
    # It ended by itself, while the agent was free to hear of it at once.
    just_now: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class DialogOpened:
    call_key: str | None
    text: str


@dataclass(frozen=True)
class DialogAnswered:
    call_key: str | None
    approved: bool
    reply: str | None = None


@dataclass(frozen=True)
class SubagentSeen:
    """A subagent has started, or more is known of it. What is None stays as it was."""

    key: str
    task: str | None = None
    type: str | None = None
    starting: bool = True


@dataclass(frozen=True)
class SubagentEnded:
    key: str


HookEvent = (
    SessionStarted
    | SessionEnded
    | SessionNamed
    | PromptSubmitted
    | PromptDisowned
    | WorkResumed
    | WorkStopped
    | ToolStarted
    | ToolEnded
    | BackgroundEnded
    | DialogOpened
    | DialogAnswered
    | SubagentSeen
    | SubagentEnded
)
