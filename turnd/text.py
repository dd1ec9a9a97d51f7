"""Users' text, made safe to show or store."""

from collections.abc import Iterable


def encoding_of(content: bytes) -> str:
    """The name of the codec that reads a file."""
    import chardet  # It takes 100 ms to load, and most commands never need it.

    era, size = chardet.EncodingEra.MODERN_WEB, len(content) + 1
    found = chardet.detect(content, encoding_era=era, max_bytes=size, prefer_superset=True)
    return (found["encoding"] or "utf-8").lower().removesuffix("-sig")


def printable(text: str, keep: str = "") -> str:
    """Spells out what a terminal would obey or hide, except the characters in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep or c in _HARMLESS else _spelled(c) for c in text)


# Joiners and wide spaces are part of ordinary words and emoji.
_HARMLESS = frozenset("\u200c\u200d\u00a0\u3000")


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return ascii(character)[1:-1]


def headline(text: str, width: int = 72) -> str:
    """The start of a text, on one safe line."""
    line = printable(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names, each once, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(printable, distinct[:most])) + more


def storable(text: str) -> str:
    """Text without lone surrogates, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1024 or unit == "GB":
            break
        size /= 1024
    return f"{size:.0f} {unit}" if unit == "B" or size >= 10 else f"{size:.1f} {unit}"
