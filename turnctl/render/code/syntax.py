"""What each piece of a line of code is, worked out only near the lines that are looked at.

A long file is lexed in blocks, each from a line that looks like the start of a top-level statement. So the
colours can be wrong inside a very long string or comment; the text never is.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from turnctl.render.code.palette import Role

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_WHOLE_FILE_LINES = 600
_BLOCK_LINES = 120
_LONGEST_LINE = 600  # Some lexers take quadratic time in a line's length.

# By the start of a token's name; the longest wins.
_ROLES = {
    "Keyword": Role.KEYWORD,
    "Keyword.Constant": Role.CONSTANT,
    "Keyword.Type": Role.TYPE,
    "Operator.Word": Role.KEYWORD,
    "Literal.String": Role.STRING,
    "Literal.String.Escape": Role.CONSTANT,
    "Literal.String.Interpol": Role.CONSTANT,
    "Literal.Number": Role.CONSTANT,
    "Comment": Role.COMMENT,
    "Comment.Preproc": Role.KEYWORD,
    "Comment.PreprocFile": Role.STRING,
    "Name.Attribute": Role.FUNCTION,
    "Name.Builtin": Role.TYPE,
    "Name.Class": Role.TYPE,
    "Name.Constant": Role.CONSTANT,
    "Name.Decorator": Role.CONSTANT,
    "Name.Exception": Role.TYPE,
    "Name.Function": Role.FUNCTION,
    "Name.Tag": Role.FUNCTION,
    "Generic.Heading": Role.HEADING,
    "Generic.Subheading": Role.HEADING,
}
_INTERPRETER = re.compile(r"#!\s*\S*/(?:env\s+(?:-S\s+)?)?([a-z]+)")

Piece = tuple[int, int, Role]  # Where it starts and stops in its line.


class Syntax:
    """One version of a file: `count` lines, of which `line` gives each."""

    def __init__(self, path: str, count: int, line: Callable[[int], str]) -> None:
        self._count = count
        self._line = line
        self._lexer = _lexer_by_name(path.rpartition("/")[2])
        if not self._lexer and count and (interpreter := _INTERPRETER.match(line(0))):
            self._lexer = _lexer_by_alias({"node": "js"}.get(interpreter[1], interpreter[1]))
        self._size = count if count <= _WHOLE_FILE_LINES else _BLOCK_LINES
        self._blocks: dict[int, tuple[int, list[list[Piece]], Iterator[list[Piece]]]] = {}

    def pieces(self, index: int) -> list[Piece]:
        """The parts of a line that are not plain text."""
        if self._lexer is None:
            return []
        block = index // self._size
        if block not in self._blocks:
            start = self._restart(block * self._size)
            # Reading on past the block lets a string that opens inside it find its end.
            lines = map(self._line, range(start, min(self._count, (block + 2) * self._size)))
            source = "".join(f"{line if len(line) <= _LONGEST_LINE else ''}\n" for line in lines)
            self._blocks[block] = (start, [], _lexed(self._lexer, source))
        start, done, rest = self._blocks[block]
        while len(done) <= index - start:
            done.append(next(rest, []))
        return done[index - start]

    def _restart(self, index: int) -> int:
        for start in range(index, max(0, index - _BLOCK_LINES), -1):
            if self._line(start)[:1].isalpha() and not self._line(start - 1).strip():
                return start
        return index if index > _BLOCK_LINES else 0


def _lexed(lexer: "Lexer", source: str) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    column = 0
    for _, token, value in lexer.get_tokens_unprocessed(source):
        role = _role_of(token)
        for number, part in enumerate(value.split("\n")):
            if number:
                yield line
                line, column = [], 0
            if part and role is not Role.TEXT:
                line.append((column, column + len(part), role))
            column += len(part)


@cache
def _role_of(token: tuple[str, ...]) -> Role:
    names = (".".join(token[:length]) for length in range(len(token), 0, -1))
    return next((_ROLES[name] for name in names if name in _ROLES), Role.TEXT)


@cache
def _aliases_by_pattern() -> dict[str, list[str]]:
    from pygments.lexers import get_all_lexers

    table: dict[str, list[str]] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns:
            table.setdefault(pattern, []).extend(aliases[:1])
    return table


def _lexer_by_name(name: str) -> "Lexer | None":
    """Pygments' own search compiles a thousand patterns, which takes 0.2 s; it is left to settle ties."""
    table = _aliases_by_pattern()
    stem, dot, suffix = name.rpartition(".")
    for pattern in (name, f"*{dot}{suffix}", f"*{dot}{suffix.lower()}", stem):
        if aliases := table.get(pattern):
            return _lexer_by_alias(aliases[0]) if len(aliases) == 1 else _best_lexer(pattern)
    return None


@cache
def _best_lexer(pattern: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(pattern.replace("*", "file"), "")
    return found() if found else None


@cache
def _lexer_by_alias(alias: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(alias)
    except ClassNotFound:
        return None
