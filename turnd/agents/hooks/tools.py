"""The shapes of tool call that agents have in common."""

import os
from collections.abc import Iterable
from dataclasses import replace

from turnd.agents.events import FileEdit, Replacement, ToolCall, ToolKind
from turnd.agents.hooks.fields import Fields


def absolute(path: str, cwd: str) -> str | None:
    whole = os.path.normpath(os.path.join(cwd, path))
    return whole if path and os.path.isabs(whole) and "\0" not in whole else None


def replacement(arguments: Fields, old: str, new: str, everywhere: str) -> Replacement | None:
    before, after = arguments.maybe(old), arguments.maybe(new)
    return None if before is None or after is None else Replacement(before, after, arguments.flag(everywhere))


def replacing(path: str | None, replacements: Iterable[Replacement | None]) -> list[FileEdit]:
    if path is None:
        return []
    wanted = list(replacements)
    known = tuple(filter(None, wanted))
    if len(known) < len(wanted):
        return [FileEdit(path)]
    if known and not known[0].old:  # Replacing nothing makes the file.
        return [FileEdit(path, content=known[0].new if len(known) == 1 else None)]
    return [FileEdit(path, known)]


def writing(path: str | None, content: str | None) -> list[FileEdit]:
    return [] if path is None else [FileEdit(path, content=content)]


def edit_call(key: str, name: str, edits: list[FileEdit]) -> ToolCall:
    """An edit tool whose files cannot be told may have written any."""
    return ToolCall(key, name, ToolKind.EDIT if edits else ToolKind.SHELL, tuple(edits))


def having_found(call: ToolCall, original: str | None) -> ToolCall:
    """A finished call to edit one file, with the text that it found there."""
    return replace(call, edits=tuple(replace(edit, original=original) for edit in call.edits))


def other_call(key: str, name: str, harmless: bool) -> ToolCall:
    return ToolCall(key, name, ToolKind.HARMLESS if harmless else ToolKind.SHELL)


def first_line(instructions: str) -> str:
    """A name for a subagent's task, where the call gives none."""
    return instructions.strip().partition("\n")[0][:200]
