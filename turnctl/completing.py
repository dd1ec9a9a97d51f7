"""What may come next on a `turnctl` command line.

Click knows the commands and options. A parameter whose metavar is SEL, N, A..B, SESSION or AUTHOR gets its
values from the history, so a new command needs nothing here. The daemon is never started for this.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from click.shell_completion import CompletionItem, ShellComplete, split_arg_string

from turnctl.invocation import Command, invocation_of
from turnctl.render.turns import prompt_line
from turnd.api import Project
from turnd.api.selectors import LATEST, PENDING
from turnd.errors import TurndError
from turnd.model import OUTSIDE
from turnd.text import printable

_MOST_TURNS = 30
_MOST_SESSIONS = 10
_PROMPT_CHARACTERS = 56
_WORDS = {LATEST: "the latest turn", PENDING: "not yet reviewed", OUTSIDE: "your own edits"}
_TURN_START = re.compile(r"((?:s([0-9]{1,18})(?:\.[0-9]+)?:)?(?:([0-9]{1,18})\.\.)?)([0-9]*)")

Suggestion = tuple[str, str]  # A word, and what it means.


class Completion(NamedTuple):
    kind: str  # "plain", or "file" or "dir" for the shell to list.
    offers: list[Suggestion]


def complete(program: click.Group, line: str) -> Completion:
    """`line` is the command line up to the cursor."""
    _, *words, typed = [*split_arg_string(line + "\0"), *([] if " " in line.lstrip() else ["\0"])]
    typed = typed.removesuffix("\0")
    words = list(map(os.path.expanduser, words))
    context = click.Context(program)
    command = next(filter(None, (program.get_command(context, word) for word in words)), None)
    if isinstance(command, Command) and command.rest and "--" in words:
        return Completion("file", [])
    for parameter in command.params if command else ():
        metavar = (parameter.metavar or parameter.human_readable_name).strip("[]")
        if metavar in _SOURCES:
            parameter.shell_complete = partial(_values, metavar, words)  # type: ignore[method-assign]
    items = ShellComplete(program, {}, "turnctl", "").get_completions(words, typed)
    if items and items[0].type != "plain":
        return Completion(items[0].type, [])
    option = typed[: typed.index("=") + 1] if typed.startswith("--") and "=" in typed else ""
    return Completion("plain", [(option + item.value, " ".join((item.help or "").split())) for item in items])


def _values(metavar: str, words: list[str], context: click.Context, typed: str) -> list[CompletionItem]:
    source = _SOURCES[metavar]
    if isinstance(source, str):
        return [CompletionItem(typed, source)]
    if "-C" in words[:-1]:
        context.meta["turnctl.folder"] = Path(words[words.index("-C") + 1])
    try:
        with invocation_of(context).project as project, project.snapshot():
            offers = list(source(project, typed))
    except (TurndError, OSError):
        return []  # A complaint would land in the middle of the user's line.
    return [CompletionItem(word, help=meaning) for word, meaning in offers if word.startswith(typed)]


def _turns(project: Project, typed: str) -> Iterator[Suggestion]:
    """The newest first. `3..` and `s2:` go on with a turn too."""
    if match := _TURN_START.fullmatch(typed):
        lead, session, first, digits = match.groups()
        turns = project.timeline.turns_starting(
            digits, int(first or 0), int(session) if session else None, _MOST_TURNS
        )
        exact = project.turn(int(digits[:18])) if digits and len(turns) == _MOST_TURNS else None
        for turn in reversed([exact, *turns] if exact and exact not in turns else turns):
            yield f"{lead}{turn.number}", prompt_line(turn, _PROMPT_CHARACTERS)


def _sessions(project: Project, typed: str, with_subagents: bool = False) -> Iterator[Suggestion]:
    authors = project.authors
    sessions = authors.sessions_starting(typed.partition(".")[0])
    for session in reversed(sessions[-_MOST_SESSIONS:]):
        yield session.author, f"{printable(session.agent)}  {authors.description(session.author)}"
        for subagent in authors.subagents(session.number) if with_subagents and typed else ():
            yield subagent.author, authors.description(subagent.author)


def _authors(project: Project, typed: str) -> Iterator[Suggestion]:
    yield from _sessions(project, typed, with_subagents=True)
    yield OUTSIDE, _WORDS[OUTSIDE]


def _selections(project: Project, typed: str) -> Iterator[Suggestion]:
    yield from _turns(project, typed)
    yield from _sessions(project, typed, with_subagents=True)
    yield from _WORDS.items()


_SOURCES: dict[str, Callable[[Project, str], Iterator[Suggestion]] | str] = {
    "SEL": _selections,
    "N": _turns,
    "A..B": _turns,
    "SESSION": _sessions,
    "AUTHOR": _authors,
    "PATH": "file",
    "DIR": "dir",
}
