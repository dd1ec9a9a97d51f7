"""What a weave is made of: lines with their lives, and the edits that began and ended those."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from turnd.model import Version

BASELINE = 0  # In place of a change's id, for what is older than the weave.

_NO_HOSTS: Mapping[int, "Line"] = {}


class Line:
    """One line through all its lives. Lines compare by identity: two with equal text are two lines.

    Content that has no lines (binary, very large, a symlink, not captured) is one `Line` with `whole` set.
    """

    __slots__ = ("events", "flips", "hosts", "next", "other_form", "rank", "text", "whole")

    def __init__(self, text: bytes, owner: int, whole: Version | None = None) -> None:
        self.text = text
        self.whole = whole
        self.events = [owner]  # The changes that added it, removed it, brought it back, and so on.
        # A last line that gains or loses its line end stays the same line, in its other form.
        self.other_form: bytes | None = None
        self.flips: tuple[int, ...] = ()
        # The changes inside whose lines it was written, each with its nearest line above.
        self.hosts = _NO_HOSTS
        self.next: Line | None = None
        self.rank = -1  # Its index in `Weave.lines`.

    def __repr__(self) -> str:
        return f"Line({self.text!r}, {self.events})"

    @property
    def owner(self) -> int:
        """The id of the change that first added it, or `BASELINE`."""
        return self.events[0]

    @property
    def alive(self) -> bool:
        return len(self.events) % 2 == 1

    @property
    def latest_text(self) -> bytes:
        return self.form(len(self.flips))

    def alive_at(self, position: int) -> bool:
        return bisect_right(self.events, position) % 2 == 1

    def text_at(self, position: int) -> bytes:
        return self.form(bisect_right(self.flips, position))

    def form(self, flips: int) -> bytes:
        return self.other_form if flips % 2 and self.other_form is not None else self.text

    def can_read(self, text: bytes) -> bool:
        """Whether `text` is this line, give or take a line end that one of them lacks."""
        if text in (self.text, self.other_form):
            return True
        bare, ended = sorted((text, self.text), key=len)
        return (
            self.other_form is None and not bare.endswith(b"\n") and ended in (bare + b"\n", bare + b"\r\n")
        )

    def flip_to(self, text: bytes, change: int) -> None:
        if text != self.text:
            self.other_form = text
        self.flips += (change,)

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


def ended(texts: list[bytes]) -> list[bytes]:
    """Gives a line end, like its neighbour's, to each line that has none and is no longer last."""
    for index in [i for i, text in enumerate(texts[:-1]) if not text.endswith(b"\n")]:
        neighbour = texts[index - 1 if index else 1]
        texts[index] += b"\r\n" if neighbour.endswith(b"\r\n") else b"\n"
    return texts
