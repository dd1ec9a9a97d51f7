"""Fitting rows to a terminal's cells, where a character may take none, one or two."""

from collections.abc import Iterator
from functools import cache

from turnctl.render.code.ink import PLAIN, Ink, Row, between, text_of
from turnctl.render.styles import columns


@cache
def _cells_of(character: str) -> int:
    """Never too few: an emoji's variation selector widens the character before it."""
    return 1 if character == "\ufe0f" else columns(character)


def _reach(text: str, start: int, width: int) -> int:
    """The end of the longest stretch of `text` from `start` that fits in `width`."""
    if text[start : start + width + 1].isascii():
        return min(len(text), start + width)
    for index in range(start, len(text)):
        width -= _cells_of(text[index])
        if width < 0:
            return index
    return len(text)


def hanging(text: str, width: int) -> int:
    """How far the later rows of a wrapped line are indented: as the first is, while that leaves room."""
    return min(len(text) - len(text.lstrip(" >")), width // 3)


def pieces(text: str, width: int, breaks: str = " ") -> Iterator[tuple[int, int]]:
    """The stretches into which a line wraps: after one of `breaks`, where one is near. Nothing is dropped."""
    start, room = 0, width
    while (stop := max(start + 1, _reach(text, start, room))) < len(text):
        if text[stop] != " ":
            stop = max(text.rfind(each, start + (stop - start) // 2, stop) for each in breaks) + 1 or stop
        yield start, stop
        start, room = stop, room if start else width - hanging(text, width)
    yield start, len(text)


def wrapped(row: Row, width: int | None, indent: int = 0) -> list[Row]:
    """Prose, as rows that are all indented."""
    text = text_of(row)
    room = max(1, width - indent) if width else 2 * len(text)
    rows = []
    for start, stop in pieces(text, room):
        margin = " " * (indent + hanging(text, room) * bool(start))
        if piece := between(row, start + bool(start and text[start] == " "), stop):
            rows.append([(margin, PLAIN), *piece])
    return rows or [[]]


def padded(row: Row, width: int, ink: Ink = PLAIN) -> Row:
    return [*row, (" " * (width - columns(text_of(row))), ink)]


def shortened(row: Row, width: int) -> Row:
    """`row`, ending in an ellipsis if it is wider than `width`."""
    text = text_of(row)
    if columns(text) <= width:
        return row
    kept = between(row, 0, _reach(text, 0, width - 1)) if width > 1 else []
    return [*kept, ("…", kept[-1][1] if kept else PLAIN)] if width > 0 else []


def tail(text: str, width: int) -> str:
    """The end of a path, which says more than its start."""
    if columns(text) <= width:
        return text
    return "…" + text[len(text) - _reach(text[::-1], 0, max(0, width - 1)) :]


def spread(left: Row, right: Row, width: int, filler: str = " ", ink: Ink = PLAIN) -> Row:
    """Exactly `width` cells, with `right` at the end. If both do not fit, `left` is shortened."""
    right = shortened(right, width)
    room = width - columns(text_of(right))
    left = shortened(left, room)
    return [*left, (filler * (room - columns(text_of(left))), ink), *right]
