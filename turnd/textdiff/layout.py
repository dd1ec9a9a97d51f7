"""Telling a formatter's edit from one that changes the meaning, without parsing any language."""

import re
from collections.abc import Sequence

# Elsewhere the kind of quote matters: a shell expands "$x", and in C or SQL 'x' is another type.
_EITHER_QUOTE = (
    ".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".html", ".css", ".scss", ".lua",
    ".dart",
)  # fmt: skip
_ONE_QUOTE = bytes.maketrans(b"'", b'"')
_TOKEN = re.compile(
    rb""" "{3} | '{3} | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `[^`]*+`
    | (?![rRbBfFuUL]{1,2}')\w++'\w+  # An apostrophe opens no string, but a quote after a prefix does.
    | \w+ | \S""",
    re.VERBOSE,
)


def differ_in_layout_only(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    """In indentation, wrapping, last commas, spaces outside strings, and quotes whose kind means nothing."""
    # Rewrapped prose may break inside a quotation, so it is not read line by line.
    if _unwrapped(old) == _unwrapped(new):
        return True
    table = _ONE_QUOTE if path.endswith(_EITHER_QUOTE) else None
    return _tokens(old, table) == _tokens(new, table)


def _unwrapped(lines: Sequence[bytes]) -> bytes:
    return b" ".join(filter(None, map(bytes.strip, lines)))


def _tokens(lines: Sequence[bytes], table: bytes | None) -> list[bytes]:
    tokens: list[bytes] = []
    for token in (token for line in lines for token in _TOKEN.findall(line)):
        if token in (b")", b"]", b"}") and tokens[-1:] == [b","]:
            tokens.pop()
        tokens.append(token.translate(table))
    return tokens
