"""What the reader's thread hands to the screen. Drawing any of it touches neither the store nor git.

A string called `painted` was coloured by the commands' renderers, which have made users' text printable.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, StrEnum
from typing import NamedTuple

from turnctl.render.code.ink import Ink, Row
from turnctl.render.code.listing import Listing
from turnctl.render.code.palette import Palette
from turnd.api.diffs import FileDiff, Status
from turnd.model import Session, Turn


class Grouping(StrEnum):
    TURN = "turn"
    AUTHOR = "author"


class Mark(Enum):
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


Marks = frozenset[Mark]


class FileMarks(NamedTuple):
    changes: tuple[int, ...]  # The ids of those that were judged.
    whole: Marks
    hunks: Sequence[Marks]


def signs(marks: Marks, palette: Palette) -> Row:
    return [(mark.value[0], mark.ink(palette)) for mark in Mark if mark in marks]


def named_marks(marks: Marks, palette: Palette) -> Row:
    present = [mark for mark in Mark if mark in marks]
    return [
        (f"{'  ' * bool(index)}{mark.value[0]} {mark.name.lower()}", mark.ink(palette))
        for index, mark in enumerate(present)
    ]


class Node(NamedTuple):
    """A row of the tree."""

    group: str  # A SEL.
    file: int | None = None  # The id of the file's first change in it, which outlasts renames.


class Group(NamedTuple):
    """A turn, or an author's uncommitted work."""

    author: str | None
    turn: Turn | None = None
    description: str = ""  # Of an author.


class Outline(NamedTuple):
    grouping: Grouping
    groups: Mapping[str, Group]  # By SEL, in order.
    sessions: Sequence[Session] = ()  # The live ones.
    manual_turn: Turn | None = None  # The open one.
    latest: str | None = None  # Where to start reading.
    scope: str | None = None  # What the command line narrowed it to.
    is_empty: bool = False  # Nothing at all is recorded.


class Entry(NamedTuple):
    """A file in a group."""

    path: str
    status: Status
    counts: tuple[int, int] | None
    authors: Sequence[str | None]


class Section(NamedTuple):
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
    sections: Sequence[Section] = ()
    painted_outro: Sequence[str] = ()

    @property
    def is_whole_file(self) -> bool:
        return self.node is not None and self.node.file is not None

    @property
    def shape(self) -> object:
        """All that decides which rows it has."""
        sections = [(section.key, section.listing, section.painted_notes) for section in self.sections]
        return self.painted_intro, sections, self.painted_outro


class Target(NamedTuple):
    """What an action is aimed at: a group, one of its files, or a hunk of that file as it was drawn."""

    node: Node
    file: FileDiff | None = None
    hunk: int | None = None
