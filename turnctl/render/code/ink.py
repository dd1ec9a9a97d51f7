"""Styled text as plain values, so that printing it needs no terminal library."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

Colour = int | str  # One of the terminal's 256, or "#rrggbb".


class Ink(NamedTuple):
    fore: Colour | None = None
    back: Colour | None = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    reverse: bool = False


PLAIN = Ink()
BOLD = Ink(bold=True)

Span = tuple[str, Ink]
Row = list[Span]


@cache
def blend(under: Ink, over: Ink) -> Ink:
    """`under`, with every attribute that `over` sets replaced."""
    fore = under.fore if over.fore is None else over.fore
    back = under.back if over.back is None else over.back
    return Ink(fore, back, *(a or b for a, b in zip(under[2:], over[2:], strict=True)))


def backed(row: Iterable[Span], under: Ink) -> Row:
    return [(text, blend(under, ink)) for text, ink in row]


def marked(row: Row, stretches: Iterable[tuple[int, int]], over: Ink) -> Row:
    """`row` with `over` on some stretches of its characters, which are in order and apart."""
    result: Row = []
    done = 0
    for start, stop in stretches:
        result += between(row, done, start)
        result += [(text, blend(ink, over)) for text, ink in between(row, start, stop)]
        done = stop
    return result + between(row, done, None) if done else row


def between(row: Sequence[Span], start: int, stop: int | None) -> Row:
    """A slice, in characters."""
    result: Row = []
    place = 0
    for text, ink in row:
        if stop is not None and place >= stop:
            break
        if piece := text[max(0, start - place) : None if stop is None else stop - place]:
            result.append((piece, ink))
        place += len(text)
    return result


def text_of(row: Iterable[Span]) -> str:
    return "".join(text for text, _ in row)


def escaped(row: Iterable[Span]) -> str:
    """The row as a terminal's escape sequences."""
    pieces = []
    current = PLAIN
    for text, ink in row:
        if text and ink != current:
            pieces.append(_sequence(ink))
            current = ink
        pieces.append(text)
    return "".join(pieces) + ("" if current == PLAIN else _sequence(PLAIN))


@cache
def _sequence(ink: Ink) -> str:
    codes = ["0", *(code for code, on in zip("1237", ink[2:], strict=True) if on)]
    for colour, base in ((ink.fore, 30), (ink.back, 40)):
        if isinstance(colour, str):
            codes.append(";".join(map(str, [base + 8, 2, *bytes.fromhex(colour[1:])])))
        elif colour is not None:
            codes.append(str(base + colour) if colour < 8 else f"{base + 8};5;{colour}")
    return f"\x1b[{';'.join(codes)}m"
