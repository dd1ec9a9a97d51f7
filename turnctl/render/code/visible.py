"""A file's lines as text that is safe to draw."""

from typing import NamedTuple

from turnctl.render.styles import columns
from turnd.text import printable

TAB_CELLS = 4


class Shown(NamedTuple):
    text: str
    spelled: tuple[tuple[int, int], ...] = ()  # The stretches that stand for something else.


def shown(line: str, mark_tabs: bool = False) -> Shown:
    """A line without its end, with tabs widened and whatever a terminal would obey or hide spelled out."""
    if line.isprintable():
        return Shown(line)
    if not mark_tabs and line.isascii() and (text := line.expandtabs(TAB_CELLS)).isprintable():
        return Shown(text)
    parts: list[str] = []
    spelled = []
    length = column = 0
    for character in line:
        if character == "\t":
            part = ("→" if mark_tabs else "").ljust(TAB_CELLS - column % TAB_CELLS)
        elif (part := printable(character)) != character:
            spelled.append((length, length + len(part)))
        parts.append(part)
        length += len(part)
        column += columns(part)
    return Shown("".join(parts), tuple(spelled))
