"""A file's bytes as text that is safe to draw."""

import codecs
import re
from typing import NamedTuple

from turnctl.render.styles import columns
from turnd.text import printable

TAB_CELLS = 4

_DECLARATION = re.compile(rb"""(?:coding|charset)\s*[:=]?\s*["']?([-\w.]{3,20})""")
_HIGH_RUN = re.compile(rb"[\x80-\xff]{3}")
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Shown(NamedTuple):
    text: str
    spelled: tuple[tuple[int, int], ...] = ()  # The stretches that stand for something else.


def encoding_of(content: bytes) -> str:
    """UTF-8, else what the file declares, else Windows-1252 if it looks like Western text.

    Other encodings cannot be told apart, so their bytes are left to be spelled out.
    """
    if content.isascii() or _is_in(content, "utf-8"):
        return "utf-8"
    if declared := _DECLARATION.search(content[:1024]):
        name = declared[1].decode()
        if _is_in(content, name) and b"a\n".decode(name, "replace") == "a\n":
            return name.lower()
    partly_utf8 = not content.decode(errors="ignore").isascii()
    western = not partly_utf8 and not _HIGH_RUN.search(content) and _is_in(content, "windows-1252")
    return "windows-1252" if western else "utf-8"


def wide_encoding_of(content: bytes) -> str | None:
    """UTF-16 or UTF-32, which the ledger takes for binary, if a byte order mark says so."""
    named = (name for mark, name in _WIDE_MARKS.items() if content.startswith(mark))
    return next((name for name in named if _is_in(content, name)), None)


def _is_in(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except (ValueError, LookupError):
        return False
    return True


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
