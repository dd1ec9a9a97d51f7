"""The steps that a transcript tells of, as values that do not depend on its format."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.agents.events import Replacement
from turnd.model import Approval, NameSource, Outcome


class Prompted(NamedTuple):
    text: str
    steers: bool = False  # It joins the running turn.


class Stopped(NamedTuple):
    outcome: Outcome


class Named(NamedTuple):
    name: str
    source: NameSource


class Delegated(NamedTuple):
    task: str
    type: str


class PatchHunk(NamedTuple):
    """Lines without their ends, and with two spaces for each leading tab. The starts count from 0."""

    old_start: int
    old: Sequence[str]
    new_start: int
    new: Sequence[str]


class Edited(NamedTuple):
    """An edit that succeeded. The text that it found is left out of the transcript if the file is large."""

    tool: str
    path: str  # Absolute.
    approval: Approval
    original: str | None = None
    created: bool = False
    content: str | None = None  # The whole new text.
    replacements: Sequence[Replacement] = ()
    hunks: Sequence[PatchHunk] = ()


class Ran(NamedTuple):
    """A shell command that looks like a write."""

    command: str
    approval: Approval


Event = Prompted | Stopped | Named | Delegated | Edited | Ran


class TranscriptStep(NamedTuple):
    key: str | None  # The same in every copy of its record.
    time: float
    session: str
    subagent: str | None
    prompt_id: str
    event: Event
