"""Naming what a turn changed outside the file set. Only metadata is looked at, never an ignored content."""

import time
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from turnd.recording.rules import PLAIN_FOLDER_EXCLUDES
from turnd.store.reach import Reach
from turnd.store.store import Store

# Files that tools regenerate by themselves, or that editors leave behind.
_LITTER = (
    *PLAIN_FOLDER_EXCLUDES, "*~", ".#*", r"\#*#", "*.sw[a-p]", "4913", "*.tmp", "*.tmp.*", "*.orig", "*.rej",
    "Thumbs.db", "*.log", "*.pid", "*.lock", "*.sock", "*-journal", "*-shm", "*-wal", "*.py[od]", "*.[oad]",
    "*.obj", "*.so", "*.dylib", "*.class", "*.tsbuildinfo", "*.egg-info/", ".coverage*", "coverage/",
    "htmlcov/", "*cache", "*cache/", ".*history*", ".aider*", "build/", "dist/", "out/", "worktrees/",
    ".worktrees/",
)  # fmt: skip
_LATE_TURN_SECONDS = 60  # The start of a turn may be told this late.
_MOST_WAITING = 5000


class IgnoredAction(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"


class IgnoredChange(NamedTuple):
    path: str  # A folder's path ends in a slash.
    fate: IgnoredAction
    time: float  # Unix time.


def ignored_reason(fate: IgnoredAction) -> str:
    return f"{fate}, but ignored; the setting `files.include` would record it"


NO_HISTORY = "outside this workspace; `turnctl watch` in its own would record it"
TOO_LATE = "changed before turnd had followed the agent there"
UNWRITABLE = "its own history could not be written; run `turnctl doctor` there"


@cache
def _litter() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_LITTER)


class IgnoredChanges:
    """Tells each open turn of the ignored files that have changed since it began, whoever changed them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[IgnoredChange] = []

    def note(self, changes: Iterable[IgnoredChange]) -> None:
        since = time.time() - _LATE_TURN_SECONDS
        self._waiting = [one for one in self._waiting if one.time > since][-_MOST_WAITING:]
        self._waiting += changes
        turns = self._store.turns.open() if self._waiting else []
        if not turns:
            return
        changes, self._waiting = self._waiting, []
        for turn in turns:
            before = dict(Reach(self._store).not_recorded(turn.number))
            reasons = dict(before)
            for path, fate, when in changes:
                if when > turn.started and not _litter().match_file(path):
                    _add(reasons, path, fate)
            for path in before.keys() - reasons.keys():
                Reach(self._store).remove_not_recorded(turn.number, path)
            Reach(self._store).add_not_recorded(turn.number, dict(reasons.items() - before.items()))


def _add(reasons: dict[str, str], path: str, fate: IgnoredAction) -> None:
    if reasons.get(path) != ignored_reason(IgnoredAction.CREATED):
        reasons[path] = ignored_reason(
            IgnoredAction.CHANGED if path in reasons and fate is IgnoredAction.CREATED else fate
        )
    elif fate is IgnoredAction.DELETED:
        del reasons[path]
