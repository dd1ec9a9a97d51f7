"""What commands do before they read the history: catch up with the disk, and resolve SEL."""

import re

from turnctl.invocation import Invocation
from turnd.api import Project
from turnd.api.selectors import LATEST
from turnd.api.work import Work
from turnd.errors import BadUsage, NoHistory, TurndError
from turnd.text import counted, headline, printable

LINES = r"[0-9]{1,9}(?:[-,]\+?[0-9]{1,9})?"


def catch_up_if_possible(invocation: Invocation) -> None:
    """For views of the disk as it is now. Without a daemon, they show what was last recorded."""
    invocation.project.require_history()
    try:
        invocation.project.sync()
    except TurndError as error:
        invocation.output.say(f"Note: showing the files as last recorded. {printable(error.message)}")


def line_numbers(text: str, alone: bool) -> tuple[int, int | None]:
    """`12-20`, `12,20` or `12,+9`. Unless `alone`, `12` means the rest of the file too, as for git."""
    found = re.fullmatch(LINES, text)
    if found is None:
        raise BadUsage(f"`{headline(text)}` is no range of lines", "Write it as in 12-20, 12,20 or 12,+9.")
    first, _, last = text.replace("-", ",").partition(",")
    if last.startswith("+"):
        return int(first), int(first) + int(last) - 1
    return int(first), int(last) if last else int(first) if alone else None


def audited_project(invocation: Invocation, transcripts: bool) -> Project:
    """The project as it is now, or with `transcripts` as Claude Code's own records show it."""
    project = invocation.project
    if transcripts:
        return project.transcripts()
    if not project.has_history:
        raise NoHistory(
            f"Nothing has been recorded in {project.root}",
            "Start an agent with `turnd run -- claude`, or read past sessions with `--transcripts`.",
        )
    catch_up_if_possible(invocation)
    return project


def select(invocation: Invocation, text: str | None, project: Project | None = None) -> Work:
    """Resolves SEL (by default `@`) with the paths after `--`, and warns of changes that may belong to it."""
    work = (project or invocation.project).select(LATEST if text is None else text, invocation.paths)
    if unsure := work.ambiguous:
        names = headline(
            ", ".join(f"c{change.id} {invocation.paint.path(change.path)}" for change in unsure[:20]), 160
        )
        count = counted(len(unsure), "ambiguous change")
        invocation.output.say_once(
            f"Warning: {count} may be part of {work.description}: {names}\n"
            f"Hint: If you know the author, run `turnctl assign c{unsure[0].id} --to AUTHOR`."
        )
    return work


def mention_elsewhere(invocation: Invocation, work: Work) -> None:
    """For a command that stays in one worktree."""
    for other in work.elsewhere():
        place, there = printable(invocation.paint.path(other.folder)), printable(other.selector_there)
        invocation.output.say(f"Note: Its work in {place} is left out. Select that as `{there}`.")
