"""A file's diff and its parts, as front ends draw them."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.store.lineage import Lineage
from turnd.textdiff.lines import matching_pairs
from turnd.views.file_diff import BuiltOn, FileDiff, Status
from turnd.views.hunks import DiffLine, Hunk, Sign, cut_hunks

__all__ = [
    "BuiltOn", "CurrentLine", "DiffLine", "FileDiff", "Hunk", "Sign", "Status", "current_line", "cut_hunks",
    "exceeds_line_limit",
]  # fmt: skip


class CurrentLine(NamedTuple):
    path: str
    number: int
    exact: bool  # False if the line is gone. The position is then where the line used to be.


def exceeds_line_limit(file: FileDiff) -> bool:
    """Whether a side is larger than `limits.lines_mb`."""
    return max(file.before.size, file.after.size) > file.store.ledger.line_limit


def current_line(file: FileDiff, lines: Sequence[DiffLine], index: int | None) -> CurrentLine:
    """Where one of a diff's `lines` is in the file as it is now, after later work has moved it."""
    from turnd.store.weaves import text_lines

    latest = file.store.cached(Lineage).onward(file.changes[-1])[-1]
    if index is None:
        return CurrentLine(latest.path, 1, False)
    own = sum(bool(line.new) for line in lines[:index])
    current = text_lines(file.store, latest.after)
    if current is None:
        return CurrentLine(latest.path, own + 1, False)
    pairs = matching_pairs([line.text for line in lines if line.new], current)
    was, now = max((pair for pair in pairs if pair[0] <= own), default=(-1, -1))
    return CurrentLine(latest.path, now + 1 + (was != own), was == own and bool(lines[index].new))
