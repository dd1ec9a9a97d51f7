"""Editing JSON, with or without comments, so that every other character stays where it is.

`remove` takes away exactly what `append` added, except the line break that opens up an empty `{}` or `[]`.
"""

import json
import re
from typing import Any, NamedTuple

_BLANK = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_COMMENTS_ON_THE_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_CLOSING = {"{": "}", "[": "]"}
_DEEPEST = 100
_DECODER = json.JSONDecoder()


class JsonNode(NamedTuple):
    start: int
    end: int
    value: Any
    items: tuple["JsonItem", ...] = ()

    def member(self, key: str) -> "JsonItem | None":
        """Of several with one name, the last counts."""
        return next((item for item in reversed(self.items) if item.key == key), None)


class JsonItem(NamedTuple):
    start: int
    key: str | None
    node: JsonNode
    comma: int | None  # Where the comma after it stands.


def parse(text: str, trailing_commas: bool = False) -> JsonNode:
    """Raises `json.JSONDecodeError`. A text with trailing commas can be read, but not edited."""
    root = _node(text, _skip(text, 0), 0, trailing_commas)
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def append(text: str, container: JsonNode, key: str | None, value: object) -> str:
    """Adds a last member to an object, or with no key a last element to an array, laid out like the rest."""
    newline = "\r\n" if "\r\n" in text else "\n"
    step = indented[1] if (indented := re.search(r'\n([ \t]+)"', text)) else "  "
    name = "" if key is None else f"{json.dumps(key)}: "
    last = container.items[-1] if container.items else None
    inside = text[container.start + 1 : container.end - 1]
    outer = _indentation(text, container.start)
    if "\n" in inside or not inside.strip():
        lead = newline + (_indentation(text, last.start) if last else outer + step)
        added = lead + name + json.dumps(value, indent=step).replace("\n", lead)
    else:
        added = " " + name + json.dumps(value)
    if last is None:
        place = container.start + 1 + len(inside.rstrip(" \t\r\n"))
        closing = "" if "\n" in inside or inside.strip() else newline + outer
        return text[:place] + added + closing + text[place:]
    after = last.node.end
    place = _end_of(_COMMENTS_ON_THE_LINE, text, after)
    return text[:after] + "," + text[after:place] + added + text[place:]


def remove(text: str, container: JsonNode, item: JsonItem) -> str:
    before, rest = text[: item.start], text[item.node.end :]
    if item.comma is not None:
        rest = text[item.node.end : item.comma] + text[item.comma + 1 :]
    kept = before.rstrip(" \t\r\n")
    # The break before the item may end a comment, which must not swallow what follows.
    previous = max((other.node.end for other in container.items if other.start < item.start), default=0)
    ends_comment = "//" in kept[previous or container.start :].rpartition("\n")[2]
    if not ends_comment or re.match(r"[ \t]*\r?\n", rest):
        before = kept + re.sub(r"(\r?\n)?[ \t]*\Z", "", before[len(kept) :], count=1)
    if item.comma is None and len(container.items) > 1:
        comma = container.items[-2].comma
        assert comma is not None
        before = before[:comma] + before[comma + 1 :]
    return before + rest


def _node(text: str, start: int, depth: int, trailing_commas: bool) -> JsonNode:
    closing = _CLOSING.get(text[start : start + 1])
    if closing is None:
        if text.startswith(("NaN", "Infinity", "-Infinity"), start):  # Only Python reads these.
            raise json.JSONDecodeError("Expecting value", text, start)
        value, end = _DECODER.raw_decode(text, start)
        return JsonNode(start, end, value)
    if depth > _DEEPEST:
        raise json.JSONDecodeError(f"Nested deeper than the limit of {_DEEPEST}", text, start)
    items: list[JsonItem] = []
    place = _skip(text, start + 1)
    while not text.startswith(closing, place):
        if items and items[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, place)
        key, value_start = _key(text, place) if closing == "}" else (None, place)
        node = _node(text, value_start, depth + 1, trailing_commas)
        after = _skip(text, node.end)
        comma = after if text.startswith(",", after) else None
        items.append(JsonItem(place, key, node, comma))
        place = after if comma is None else _skip(text, after + 1)
    if items and items[-1].comma is not None and not trailing_commas:
        raise json.JSONDecodeError(f"Trailing comma before '{closing}'", text, items[-1].comma)
    whole = {i.key: i.node.value for i in items} if closing == "}" else [i.node.value for i in items]
    return JsonNode(start, place + 1, whole, tuple(items))


def _key(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    key, end = _DECODER.raw_decode(text, start)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)


def _skip(text: str, start: int) -> int:
    return _end_of(_BLANK, text, start)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


def _indentation(text: str, place: int) -> str:
    line = text[text.rfind("\n", 0, place) + 1 : place]
    return line[: len(line) - len(line.lstrip(" \t"))]
