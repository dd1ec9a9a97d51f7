"""The function, class or section that a line belongs to, by indentation and keywords."""

import re
from collections.abc import Iterable

_DEFINITION = re.compile(
    r"""\s*(?:
        (?:[a-z]+(?:\([a-z]+\))?\s+)*?
        (?:def|defp|class|fn|func|fun|function|sub|impl|trait|struct|enum|interface|module|namespace)\b[\s*<(]
      | (?:describe|it|test)\s*\(
      | (?:export\s+)?(?:const|let|var)\s+[\w$]+.*=>
      | (?!(?:if|else|for|foreach|while|do|switch|match|try|catch|return|with|using|synchronized)\b)
        [\w$<>\[\],.*&:~ ]+\([^;=]*\)[^;=]*\{$
    )""",
    re.VERBOSE,
)
_HEADING = re.compile(r"#{1,6} ")
_SECTION = re.compile(r"\[.+\]\s*$")
_HEADERS = {"md": _HEADING, "mdx": _HEADING, "markdown": _HEADING} | dict.fromkeys(
    ("toml", "ini", "cfg"), _SECTION
)
_LONGEST_LINE = 200


def enclosing(path: str, line: str, above: Iterable[str]) -> str:
    """`above` gives the lines before `line`, nearest first. Empty if `line` is at the top level."""
    if header := _HEADERS.get(path.rpartition(".")[2].lower()):
        return "" if header.match(line) else next((text for text in above if header.match(text)), "")
    depth = _indent(line)
    for text in above:
        if depth == 0:
            break
        bare = text.strip()[:_LONGEST_LINE]
        # The end of a signature that takes several lines, a brace or a comment says nothing.
        if not bare or bare[0] in ")]{}#/*" or _indent(text) >= depth:
            continue
        depth = _indent(text)
        if depth == 0 or _DEFINITION.match(bare):
            return bare.rstrip(" {")
    return ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
