"""What the reader's thread hands to the screen. Drawing any of it touches neither the store nor git.

A string called `painted` was coloured by the commands' renderers, which have made users' text printable.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from enum import Enum, StrEnum
from typing import NamedTuple

from turnctl.render.code.ink import Ink, Row
from turnctl.render.code.listing import Listing
from turnctl.render.code.palette import Palette
from turnd.api.diffs import FileDiff, Sign, Status
from turnd.model import Change, Session, Turn


class Grouping(StrEnum):
    TURN = "turn"
    AUTHOR = "author"


class StatusMark(Enum):
    """Its sign, the palette's ink for it, and its meaning."""

    PENDING = "●", "warning", "not yet kept, undone or committed"
    KEPT = "✓", "good", "reviewed"
    UNDONE = "↶", "accent", "taken out of the work tree"
    STAGED = "◆", "good", "in git's index"
    COMMITTED = "◇", "faint", "in the last commit"
    OVERWRITTEN = "✗", "bad", "later work replaced or reverted it"
    SUBAGENT = "↳", "faint", "made inside a subagent"

    def ink(self, palette: Palette) -> Ink:
        ink: Ink = getattr(palette, self.value[1])
        return ink


Marks = frozenset[StatusMark]


class HunkMarks(NamedTuple):
    marks: Marks
    lines: Sequence[StatusMark]  # One for each changed line, if they differ.


class MarksOfFile(NamedTuple):
    changes: tuple[int, ...]  # The ids of those that were judged.
    total: int  # Of hunks.
    hunks: Mapping[int, HunkMarks]  # In a large file, only those that have been near the view.
    whole: Marks  # The marks of all those hunks together.

    @property
    def is_complete(self) -> bool:
        return len(self.hunks) == self.total


def signs(marks: Marks, palette: Palette) -> Row:
    return [(mark.value[0], mark.ink(palette)) for mark in StatusMark if mark in marks]


def named_marks(marks: Marks, palette: Palette) -> Row:
    present = [mark for mark in StatusMark if mark in marks]
    return [
        (f"{'  ' * bool(index)}{mark.value[0]} {mark.name.lower()}", mark.ink(palette))
        for index, mark in enumerate(present)
    ]


class Node(NamedTuple):
    """A row of the tree."""

    group: str  # A SEL.
    file: int | None = None  # The id of the file's first change in it, which outlasts renames.


class Group(NamedTuple):
    """A turn, an author's uncommitted work, or one change."""

    author: str | None
    turn: Turn | None = None
    description: str = ""  # Of an author or a change.
    change: Change | None = None


class Outline(NamedTuple):
    grouping: Grouping
    groups: Mapping[str, Group]  # By SEL, in order.
    sessions: Sequence[Session] = ()  # The live ones.
    manual_turn: Turn | None = None  # The open one.
    latest: str | None = None  # Where to start reading.
    scope: str | None = None  # What the command line narrowed it to.
    is_empty: bool = False  # Nothing at all is recorded.


class FileEntry(NamedTuple):
    """A file in a group."""

    path: str
    status: Status
    counts: tuple[int, int] | None
    authors: Sequence[str | None]
    changes: frozenset[int]
    size: int


class PageFile(NamedTuple):
    """A file on a page."""

    file: FileDiff
    painted_heading: str
    listing: Listing | None
    painted_notes: Sequence[str] = ()  # Why it is folded, and the edits that it built on.

    @property
    def key(self) -> int:
        return self.file.changes[0].id


class Page(NamedTuple):
    """A whole file, a group's hunks, or only text."""

    node: Node | None = None
    painted_title: str = ""
    painted_intro: Sequence[str] = ()
    sections: Sequence[PageFile] = ()
    painted_outro: Sequence[str] = ()

    @property
    def is_whole_file(self) -> bool:
        return self.node is not None and self.node.file is not None

    @property
    def shape(self) -> object:
        """All that decides which rows it has."""
        sections = [(section.key, section.listing, section.painted_notes) for section in self.sections]
        return self.painted_intro, sections, self.painted_outro


class SelectedLines(NamedTuple):
    section: PageFile
    indexes: frozenset[int]  # Into the lines of its sheet.

    def by_hunk(self) -> dict[int, list[int]]:
        """For the index of each hunk, indexes into its changed lines."""
        listing = self.section.listing
        assert listing
        hunks = {bisect_right(listing.spans, n, key=lambda span: span.start) - 1 for n in self.indexes}
        return {
            hunk: [n for n, index in enumerate(changed_lines(listing, hunk)) if index in self.indexes]
            for hunk in sorted(hunks)
        }


def changed_lines(listing: Listing, hunk: int) -> list[int]:
    return [index for index in listing.spans[hunk] if listing.sheet.lines[index].sign is not Sign.KEPT]


class ActionTarget(NamedTuple):
    """What an action is aimed at: some groups, a file of one, or a hunk or lines of that file as drawn."""

    node: Node
    file: FileDiff | None = None
    hunk: int | None = None
    lines: Mapping[int, Sequence[int]] | None = None  # As `SelectedLines.by_hunk` gives them.
    groups: Sequence[str] = ()  # If they were selected. The node's SEL then names them all.
