"""Putting our hooks into the text of an agent's settings, and taking them out again.

Taking them out leaves the very text that was there before, plus whatever the user has changed since.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from turnd.agents.hooks import jsonc
from turnd.agents.hooks.fields import Fields
from turnd.agents.hooks.launcher import LAUNCHER_NAME

_OURS = re.compile(rf"/{LAUNCHER_NAME}'? \w+ lasting\b")

Place = tuple[str, ...]  # The names that lead from the top to an object or array.
Blanks = Mapping[str, str]  # The text of each container that was empty before, by its place.


def handlers(text: str) -> dict[str, list[object]]:
    """Our hooks, by event. Like all functions here, raises `json.JSONDecodeError` for a broken text."""
    found: dict[str, list[object]] = {}
    for event, _, _, handler in _ours(_checked(text)):
        found.setdefault(event, []).append(handler.node.value)
    return found


def with_hooks(text: str, events: tuple[str, ...], group: dict[str, Any]) -> tuple[str, Blanks]:
    root = _checked(text)
    places: list[Place] = [(), ("hooks",), *(("hooks", event) for event in events)]
    nodes = {"/".join(place): _at(root, place) for place in places}
    blanks = {place: text[node.start : node.end] for place, node in nodes.items() if node and not node.items}
    for event in events:
        root = jsonc.parse(text)
        if groups := _at(root, ("hooks", event)):
            if not isinstance(groups.value, list):
                raise json.JSONDecodeError(f"`hooks.{event}` is not a list", text, groups.start)
            text = jsonc.append(text, groups, None, group)
        elif hooks := _at(root, ("hooks",)):
            text = jsonc.append(text, hooks, event, [group])
        else:
            text = jsonc.append(text, root, "hooks", {event: [group]})
    return text, blanks


def without_hooks(text: str, blanks: Blanks) -> str:
    while found := next(_ours(root := _checked(text)), None):
        event, group, siblings, handler = found
        groups = _at(root, ("hooks", event))
        assert groups
        if len(siblings.items) > 1:  # The user has put a hook of their own beside ours.
            text = jsonc.remove(text, siblings, handler)
        else:
            text = _tidied(jsonc.remove(text, groups, group), ("hooks", event), blanks)
    return text


def _tidied(text: str, place: Place, blanks: Blanks) -> str:
    """Removes a container that we have emptied, if we created it. Otherwise restores its original text."""
    root = jsonc.parse(text)
    node = _at(root, place)
    if node is None or text[node.start + 1 : node.end - 1].strip():
        return text
    blank = blanks.get("/".join(place), None if place else "{}")
    if blank is not None:
        return text[: node.start] + blank + text[node.end :]
    parent = _at(root, place[:-1])
    item = parent.member(place[-1]) if parent else None
    assert parent
    assert item
    return _tidied(jsonc.remove(text, parent, item), place[:-1], blanks)


def _checked(text: str) -> jsonc.JsonNode:
    root = jsonc.parse(text)
    if not isinstance(root.value, dict):
        raise json.JSONDecodeError("The settings are not an object", text, root.start)
    if (hooks := _at(root, ("hooks",))) and not isinstance(hooks.value, dict):
        raise json.JSONDecodeError("`hooks` is not an object", text, hooks.start)
    return root


def _at(node: jsonc.JsonNode, place: Place) -> jsonc.JsonNode | None:
    for name in place:
        if not (item := node.member(name)):
            return None
        node = item.node
    return node


def _ours(root: jsonc.JsonNode) -> Iterator[tuple[str, jsonc.JsonItem, jsonc.JsonNode, jsonc.JsonItem]]:
    """Each hook of ours: its event, its group, the group's list of hooks, and itself."""
    hooks = _at(root, ("hooks",))
    for event in hooks.value if hooks else ():
        groups = _at(root, ("hooks", event))
        for group in groups.items if groups else ():
            if siblings := _at(group.node, ("hooks",)):
                for handler in siblings.items:
                    if _OURS.search(Fields(handler.node.value).text("command")):
                        yield event, group, siblings, handler
