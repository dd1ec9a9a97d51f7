"""The words of the ledger: versions, changes, sessions and turns.

Paths are relative to the workspace's root, use `/`, and carry undecodable bytes as surrogates
(`os.fsdecode`). Times are Unix seconds, for display only: order comes from positions. A position is the
id of the last change before it, and 0 is the start of the ledger.

These are named tuples because a view may build a hundred thousand of them.
"""

from enum import StrEnum
from typing import NamedTuple

OUTSIDE = "outside"
GIT = "git"
TURNCTL = "turnctl"


def author_of(session: int, subagent: int | None = None) -> str:
    return f"s{session}" if subagent is None else f"s{session}.{subagent}"


def session_of(author: str | None) -> int | None:
    """The session behind `s2` or `s2.1`; None for every other author."""
    if author is None or not author.startswith("s"):
        return None
    return int(author[1:].partition(".")[0])


def is_subagent(author: str | None) -> bool:
    return author is not None and "." in author


class Kind(StrEnum):
    ABSENT = "absent"
    FILE = "file"
    SYMLINK = "symlink"
    NOT_CAPTURED = "not captured"


class Skip(StrEnum):
    """Why a path exists but its content is not in the store."""

    IGNORED = "outside the file set"
    TOO_LARGE = "larger than limits.file_mb"
    UNREADABLE = "unreadable"
    SPECIAL = "not a regular file"
    DROPPED = "dropped to stay within the disk limit"
    PURGED = "purged"
    LOST = "lost to damage in the store"


class Version(NamedTuple):
    """What is at a path. A symlink's content is its target; `mode` holds a file's permission bits."""

    kind: Kind
    digest: bytes | None = None
    mode: int = 0
    size: int = 0
    reason: Skip | None = None

    @property
    def exists(self) -> bool:
        return self.kind is not Kind.ABSENT

    @property
    def known(self) -> bool:
        """Whether the version could be written back. An absent one can be, and a skipped one cannot."""
        return self.kind is not Kind.NOT_CAPTURED


ABSENT = Version(Kind.ABSENT)


def not_captured(reason: Skip, size: int = 0) -> Version:
    return Version(Kind.NOT_CAPTURED, size=size, reason=reason)


class Evidence(StrEnum):
    REFLOG = "reflog"
    TOOL = "tool"
    SHELL = "shell"
    TIMING = "timing"
    AMBIGUOUS = "ambiguous"
    NONE = "none"
    EDITOR = "editor"  # An editor saved what the user had typed there.
    ASSIGNED = "assigned"  # The user said so.
    OPERATION = "operation"  # turnd wrote it.
    FORGOTTEN = "forgotten"

    @property
    def inferred(self) -> bool:
        return self in (Evidence.SHELL, Evidence.TIMING)


class Approval(StrEnum):
    DECIDED = "decided"  # A dialog about this very edit or command was approved.
    AUTO = "auto"
    UNKNOWN = "unknown"


class Credit(NamedTuple):
    """Who made a change, and how that is known. A forgotten change has no author."""

    author: str | None
    evidence: Evidence
    turn: int | None = None
    candidates: tuple[str, ...] = ()
    approval: Approval = Approval.UNKNOWN
    tool: str | None = None
    operation: int | None = None  # The undo, redo, restore or discard that wrote it.
    note: str | None = None  # For people: "pull: Fast-forward", "while the daemon was down".


NOBODY = Credit(OUTSIDE, Evidence.NONE)
UNATTRIBUTED = Credit(None, Evidence.NONE)  # Of a difference that no recorded change made.


class LineEdit(NamedTuple):
    """From line `start` (counted from 0, in the old text), `removed` lines give way to `added`."""

    start: int
    removed: int
    added: tuple[bytes, ...]


class Change(NamedTuple):
    """One path going from one version to the next.

    A rename is a deletion and then, with the next id, a creation; each names the other's path as `partner`.
    The creation's counts and line edits are against the deleted content, and the deletion counts nothing.
    `added` and `removed` are None where lines mean nothing: binaries, very large files, uncaptured versions.
    """

    id: int
    path: str
    time: float
    before: Version
    after: Version
    credit: Credit
    added: int | None = None
    removed: int | None = None
    partner: str | None = None

    @property
    def halves(self) -> tuple[int, ...]:
        """Its id, and in a rename the other half's."""
        return (self.id, self.id + (1 if self.before.exists else -1)) if self.partner else (self.id,)

    @property
    def crosses_file_set(self) -> bool:
        """The path entered or left the file set. Nobody added or deleted it, and views leave it out."""
        return Skip.IGNORED in (self.before.reason, self.after.reason)


class Outcome(StrEnum):
    OPEN = "open"
    COMPLETED = "completed"
    INTERRUPTED = "interrupted"
    DENIED = "denied"
    ERROR = "error"
    EXITED = "exited"


class State(StrEnum):
    IDLE = "idle"
    WORKING = "working"
    APPROVAL = "approval"
    QUIET = "quiet"


class TurnKind(StrEnum):
    DETECTED = "detected"
    MANUAL = "manual"
    BURST = "burst"  # Changes in a watched workspace, with no session and no author.


class Dialog(NamedTuple):
    text: str
    shown: float
    answered: float | None = None
    approved: bool | None = None


class Turn(NamedTuple):
    """Its changes are those credited to it; `start` and `end` are the positions that it spans."""

    number: int
    session: int | None
    kind: TurnKind
    prompt: str | None
    outcome: Outcome
    started: float
    start: int
    ended: float | None = None
    end: int | None = None
    dialogs: tuple[Dialog, ...] = ()
    warnings: tuple[str, ...] = ()


class NameSource(StrEnum):
    """Where a session's name came from, the weakest first."""

    PROMPT = "prompt"
    AGENT = "agent"
    USER = "user"


MANUAL_AGENT = "manual"


class Session(NamedTuple):
    number: int
    key: str  # The wrapper's token, or the agent's own id if it is not wrapped.
    agent: str
    started: float
    ended: float | None = None
    name: str | None = None
    name_source: NameSource = NameSource.PROMPT
    agent_key: str | None = None  # The agent's own id for it, known from hooks.
    pid: int | None = None
    wrapped: bool = False
    hooked: bool = False
    profiled: bool = False  # Its terminal is read by a profile of its own, which knows its dialogs.
    manual: bool = False  # Detection is switched off.
    state: State = State.IDLE
    notice: str | None = None  # Trouble that `status` should mention.
    last_event: int = 0  # The wrapper's events up to this one are applied.

    @property
    def author(self) -> str:
        return author_of(self.number)


class Subagent(NamedTuple):
    session: int
    number: int
    key: str
    turn: int | None
    task: str | None = None
    type: str | None = None

    @property
    def author(self) -> str:
        return author_of(self.session, self.number)
