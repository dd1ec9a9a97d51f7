"""What a weave is made of: things that a file has or lacks, and the edits that added and removed them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.model import Version
from turnd.weave.atoms import BASELINE, LineId


class Cell:
    """Something that a file either has or lacks. Cells compare by identity."""

    __slots__ = ("_reinstated", "events")

    def __init__(self, *events: int) -> None:
        self.events = [*events]  # The changes that added it, removed it, brought it back, and so on.
        self._reinstated: dict[int, int] | None = None

    @property
    def alive(self) -> bool:
        return len(self.events) % 2 == 1

    def alive_at(self, position: int) -> bool:
        return bisect_right(self.events, position) % 2 == 1

    @property
    def maker(self) -> int:
        """The change that is responsible for the cell's being present or absent.

        A stash and its pop do not count.
        """
        return self.maker_after(len(self.events) - 1)

    def maker_after(self, index: int) -> int:
        event = self.events[index] if index >= 0 else BASELINE
        return self._reinstated.get(event, event) if self._reinstated else event

    def credit_to(self, maker: int) -> None:
        """Makes another change the cell's `maker`."""
        self._reinstated = self._reinstated or {}
        self._reinstated[self.events[-1]] = maker

    def maker_before(self, position: int) -> int:
        """The cell's `maker` as it was just before a position."""
        return self.maker_after(bisect_left(self.events, position) - 1)

    def has_met(self, other: "Cell") -> bool:
        """Whether the file ever had both at once."""
        return any(self.alive_at(event) and other.alive_at(event) for event in (*self.events, *other.events))

    def flip(self, change: int, back_to: int = -1) -> None:
        """Adds or removes it. `back_to` is the index of an earlier event whose outcome this reinstates."""
        if back_to >= 0:
            self._reinstated = self._reinstated or {}
            self._reinstated[change] = self.maker_after(back_to)
        self.events.append(change)


class Name(Cell):
    """A path that the file has had. A file with no living name does not exist."""

    __slots__ = ("path",)

    def __init__(self, path: str, *events: int) -> None:
        super().__init__(*events)
        self.path = path


class Mode(Cell):
    __slots__ = ("bits",)

    def __init__(self, bits: int, *events: int) -> None:
        super().__init__(*events)
        self.bits = bits


class NoNewline(Cell):
    """While it lives, its line lacks a line end. That shows only when the line is the file's last."""

    __slots__ = ("text",)

    def __init__(self, text: bytes, *events: int) -> None:
        super().__init__(*events)
        self.text = text


class Line(Cell):
    """One line, through all its removals and returns. Two lines with equal text are two lines.

    Content that has no lines (binary, very large, a symlink, not captured) is one `Line` with `whole` set.
    """

    __slots__ = ("glued", "n", "next", "no_newline", "owner", "rank", "text", "whole")

    def __init__(self, text: bytes, owner: int = BASELINE, n: int = 0) -> None:
        # Not through `super()`: a weave makes a great many of these.
        self.events, self._reinstated = [], None
        self.text = text  # With its line end, if it has ever had one.
        self.owner, self.n = owner, n
        self.whole: Version | None = None
        self.no_newline: NoNewline | None = None
        self.next: Line | None = None
        # This line and the next belong to one replacement, so nothing new goes between them.
        self.glued = False
        self.rank = -1  # Its index in `Weave.lines`. A line that the weave never held has none.

    def __repr__(self) -> str:
        return f"Line({self.text!r}, {self.events})"

    @property
    def id(self) -> LineId:
        return LineId(self.owner, self.n)

    @property
    def is_blank(self) -> bool:
        return not (self.whole or self.text.strip())

    def can_read(self, text: bytes) -> bool:
        """Whether `text` is this line, give or take a line end that one of them lacks."""
        if text == self.text or (self.no_newline and text == self.no_newline.text):
            return True
        bare, ended = sorted((text, self.text), key=len)
        unseen = not self.no_newline or bare == self.text
        return unseen and not bare.endswith(b"\n") and ended in (bare + b"\n", bare + b"\r\n")

    def until(self, stop: "Line | None") -> Iterator["Line"]:
        """The lines after this one and before `stop`, living or not."""
        line = self.next
        while line is not None and line is not stop:
            yield line
            line = line.next


class Edit(NamedTuple):
    """One place where a change removed lines, added lines, or both."""

    change: int
    removed: Sequence[Line]
    added: Sequence[Line]
    old_start: int  # The index of the place in each version.
    new_start: int

    @property
    def lines(self) -> tuple[Line, ...]:
        return (*self.removed, *self.added)


def edits_between(change: int, old: Sequence[Line], new: Sequence[Line]) -> list[Edit]:
    """The edits from one state of a weave to another."""
    staying = set(old).intersection(new)
    edits = []
    i = j = 0
    while i < len(old) or j < len(new):
        first_old, first_new = i, j
        while i < len(old) and old[i] not in staying:
            i += 1
        while j < len(new) and new[j] not in staying:
            j += 1
        if i > first_old or j > first_new:
            edits.append(Edit(change, old[first_old:i], new[first_new:j], first_old, first_new))
        i, j = i + 1, j + 1
    return edits
