"""Hover text, in Markdown or plain. Prompts, answers, paths and code stay text in both."""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote

from turnd.text import printable

_MOST_LINES = 20
_MOST_CHARACTERS = 1500


def excerpt(text: str) -> str:
    text = text.rstrip("\r\n")
    lines = text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES]
    shown = "\n".join(lines)
    cut = " …" if len(shown) < len(text) else ""
    return printable(shown.replace("\r\n", "\n"), keep="\n\t") + cut


def escaped(text: str) -> str:
    """One line of text, with a backslash before whatever could begin markup or an address."""
    return re.sub(r"[\\`*_\[\]<>&~|$@#!]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def fenced(text: str, language: str = "text") -> str:
    """A block that nothing inside it can close. It also reads well where Markdown is shown as source."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def command_link(title: str, command: str, arguments: Sequence[object]) -> str:
    """Only VS Code follows these."""
    return f"[{escaped(title)}](command:{command}?{quote(json.dumps(arguments), safe='')})"
