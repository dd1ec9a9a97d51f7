"""Source text as the tokens that a formatter leaves alone. No language is parsed.

Spaces and line breaks are never tokens. In the languages named here, neither are parentheses that change
no precedence, last commas, optional semicolons and the kind of a quote. In doubt a token stays, so that
two texts count as different.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

PYTHON = (".py", ".pyi")
_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_INFIX = (*PYTHON, *_SCRIPT, ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".java", ".kt", ".go", ".rs", ".dart")
# Elsewhere the kind of quote matters: a shell expands "$x", and in C or SQL 'x' is another type.
_EITHER_QUOTE = (*PYTHON, *_SCRIPT, ".html", ".css", ".scss", ".less", ".lua", ".dart", ".yml", ".yaml")

_TOKEN = re.compile(
    rb""" "{3} | '{3} | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `[^`]*+`
    | (?![rRbBfFuUL]{1,2}')\w++'\w+  # An apostrophe opens no string, but a quote after a prefix does.
    | \w+ | [=!]==? | => | -> | \?[.?] | (?:\*\*|//|&&|\|\||[-+*/%&|^<>:])=? | \S""",
    re.VERBOSE,
)
_ESCAPED_QUOTE = re.compile(rb"""\\(["'])""")
_FIELD = re.compile(rb"\{[^{}]*\}")  # Code inside a template.
_OPENING, _CLOSING = (b"(", b"[", b"{"), (b")", b"]", b"}")

# How tightly each operator binds. Languages disagree about comparisons and bits, so those share a level.
_LEVELS = (
    b", ; ( [ { ) ] } for",
    b"= += -= *= /= //= %= &= |= ^= **= &&= ||= : -> as assert async case del elif except from import raise "
    b"return throw while with",
    b":= => ? if else lambda yield",
    b"or || ??",
    b"and &&",
    b"not",
    b"== != === !== < > <= >= in is instanceof & | ^",
    b"+ -",
    b"* / // % @",
    b"** ! ~ await delete new typeof void",
    b". ?.",
)
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_STATEMENT, _CONDITIONAL, _OPERAND = 1, 2, len(_LEVELS)
_MAY_BEGIN = (b"(", b"[", b"@", b"if", b"else", b"await", b"yield", b"delete", b"new")  # A statement.
_MAY_LIST = (b"=", b"return", b"import", b"with", b"for", b"del")  # `a, b` and `(a, b)` are the same there.


@dataclass(slots=True, eq=False)
class Token:
    """`first` and `last` are its lines, with those of the layout that clings to it, such as a lone `)`."""

    text: bytes
    first: int
    last: int
    is_comment: bool = False


def tokens_of(path: str, lines: Sequence[bytes]) -> list[Token]:
    tokens = _split(path, lines)
    code = [token for token in tokens if not token.is_comment]
    layout = _optional_punctuation(path, code)
    if path.endswith(_EITHER_QUOTE):
        layout |= _unify_strings(path, code)
    kept: list[Token] = []
    opened = None
    for token in tokens:
        if token not in layout:
            token.first, opened = token.first if opened is None else opened, None
            kept.append(token)
        elif kept and token.text != b"(" and opened is None:
            kept[-1].last = token.last
        elif opened is None:
            opened = token.first
    return kept


def _split(path: str, lines: Sequence[bytes]) -> list[Token]:
    marker = b"#" if path.endswith(PYTHON) else b"//" if path.endswith(_INFIX) else None
    tokens = []
    for number, line in enumerate(lines):
        for found in _TOKEN.finditer(line):
            if found[0] == marker:  # Each word is marked, so that a comment may be rewrapped.
                words = line[found.end() :].split() or [b""]
                tokens += [Token(b"#" + word, number, number, is_comment=True) for word in words]
                break
            if found[0] != b"\\" or line[found.end() :].strip():  # At a line's end it only wraps.
                tokens.append(Token(found[0], number, number))
    return tokens


def _optional_punctuation(path: str, code: list[Token]) -> set[Token]:
    infix, free_ends = path.endswith(_INFIX), path.endswith((*PYTHON, *_SCRIPT, ".css", ".scss"))
    optional: set[Token] = set()
    # Each open bracket's place, and the operators directly inside it. The first stands for unseen ones.
    stack: list[tuple[int, list[Token]]] = [(-1, [])]
    for index, token in enumerate(code):
        start, operators = stack[-1]
        if token.text in _OPENING:
            stack.append((index, []))
        elif token.text in _CLOSING:
            if index and code[index - 1].text == b"," and not _is_single(path, code, start, operators):
                optional.add(operators.pop())
            if start >= 0:
                stack.pop()
                nested = len(stack) > 1 and (path.endswith(PYTHON) or code[stack[-1][0]].text != b"{")
                if infix and _is_redundant(code, start, index, operators, nested):
                    optional |= {code[start], token}
        elif free_ends and token.text == b";" and (start < 0 or code[start].text != b"("):
            optional.add(token)
        elif not _is_operand(token.text):
            operators.append(token)
    return optional


def _is_operand(text: bytes) -> bool:
    return text not in _BINDING and (text[:1].isalnum() or text[:1] in b"\"'`_$" or text[0] > 127)


def _is_applied(code: list[Token], start: int) -> bool:
    """Whether the bracket at `start` calls or indexes what stands before it."""
    before = code[start - 1]
    return (
        start > 0
        and before.last == code[start].first
        and (_is_operand(before.text) or before.text in _CLOSING)
    )


def _is_single(path: str, code: list[Token], start: int, operators: list[Token]) -> bool:
    """Whether a last comma is what makes a tuple, as in `(a,)` and `table[a,]`."""
    if start < 0 or not path.endswith((*PYTHON, ".rs")) or sum(op.text == b"," for op in operators) > 1:
        return False
    if code[start].text == b"(":
        return not _is_applied(code, start) and code[start - 1].text not in (b"import", b"with")
    return code[start].text == b"[" and _is_applied(code, start)


def _is_redundant(code: list[Token], start: int, end: int, operators: list[Token], nested: bool) -> bool:
    if code[start].text != b"(" or end == start + 1 or _is_applied(code, start):
        return False
    before = code[start - 1].text if start else b";"
    after = code[end + 1].text if end + 1 < len(code) else b";"
    if after in _MAY_BEGIN and not nested and code[end + 1].first > code[end].last:
        after = b";"
    elif after in (b"(", b"["):
        after = b"."
    # Beside another expression's operand, `if`, `else` and `in` begin or end a statement's part.
    starts_line = start < 2 or code[start - 2].last < code[start - 1].first
    opens = (
        before in (b"yield", b"=>") or (before == b"if" and starts_line) or (before, after) == (b"in", b":")
    )
    left = _STATEMENT if opens else _pull(before)
    right = _STATEMENT if before == b"for" else _pull(after)
    inner = min((_BINDING.get(op.text, _CONDITIONAL) for op in operators), default=_OPERAND)
    if inner == 0:
        listing = all(op.text != b"for" for op in operators)
        may_list = before in _MAY_LIST or after == b"=" or (before, after) == (b"in", b":")
        return listing and may_list and right <= _STATEMENT and not nested
    # Operators of one level group from the left, so `(a * b) % c` is `a * b % c`.
    leads = inner == right and _BINDING[b"+"] <= inner <= _BINDING[b"*"]
    return max(left, right) <= _STATEMENT or (inner > left and (inner > right or leads))


def _pull(neighbour: bytes) -> int:
    """An operand beside a parenthesis belongs to another statement. An unknown sign may bind tightly."""
    return _BINDING.get(neighbour, 0 if _is_operand(neighbour) else _OPERAND)


def _unify_strings(path: str, code: list[Token]) -> set[Token]:
    """Spells each string one way, and returns those that were joined to the one before."""
    strings = [token for token in code if len(token.text) > 1 and token.text[:1] in b"\"'"]
    for token in strings:
        inside = b'"' if token.text == b"'''" else _ESCAPED_QUOTE.sub(rb"\1", token.text[1:-1])
        token.text = b'"%s"' % inside
    for before, token in pairwise(code):
        if token.text[:1] == b"`" or (before.text == b"f" and token.text[:1] == b'"'):
            token.text = _FIELD.sub(lambda field: b"".join(field[0].replace(b"'", b'"').split()), token.text)
    joined, whole = set(), set(strings)
    if path.endswith(PYTHON):
        for second, first in pairwise(reversed(code)):
            if first in whole and second in whole:
                first.text = first.text[:-1] + second.text[1:]
                joined.add(second)
    elif path.endswith(_SCRIPT):  # A key needs no quotes.
        for before, key, after in zip(code, code[1:], code[2:], strict=False):
            if key in whole and before.text in (b"{", b",") and after.text == b":":
                key.text = key.text[1:-1]
    return joined
