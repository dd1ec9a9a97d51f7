"""`turnctl report` and `turnctl undone`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from turnctl.auditing import open_history, transcripts_option
from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.audit import finding_lines, finding_shape, report_lines, report_shape
from turnctl.render.styles import Painter, Style
from turnctl.selecting import catch_up_if_possible, select
from turnd.errors import BadUsage
from turnd.history.report import about_forgotten, build_report, latest_session
from turnd.history.selection import PENDING, Selection, parse_selector
from turnd.history.undone import findings
from turnd.model import is_subagent
from turnd.text import counted, printable

if TYPE_CHECKING:
    from turnd.agents.transcripts.history import ShellWrite, TranscriptHistory

_COMMANDS_LISTED = 10


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@transcripts_option
@json_option
def report(invocation: Invocation, selector: str | None, transcripts: bool, as_json: bool) -> None:
    """Audit a session: what was approved, what was not, and what did not survive.

    SEL is the latest session, unless it is given.
    """
    history, selection = _audited(invocation, selector, transcripts)
    store, output, paint = invocation.store, invocation.output, Painter(invocation.output.color)
    audit = build_report(store, selection)
    commands: list[ShellWrite] = []
    if history:
        turns, author = {turn.number for turn in audit.turns}, selection.selector.author
        audit = audit._replace(unseen=[*history.unseen(list(turns)), *audit.unseen])
        commands = [
            write
            for write in history.shell_writes
            if write.turn in turns and (write.author == author or not is_subagent(author))
        ]
    if as_json:
        shape = report_shape(store, audit)
        output.json(shape | ({"shell_writes": [write._asdict() for write in commands]} if history else {}))
    else:
        output.page([*report_lines(store, audit, paint, output.width), *_command_lines(commands, paint)])


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@transcripts_option
@json_option
def undone(invocation: Invocation, selector: str | None, transcripts: bool, as_json: bool) -> None:
    """List the work that was reverted or overwritten, with its lost lines.

    That is both what SEL lost and what it took from others. SEL is the latest session, unless it is given.
    """
    history, selection = _audited(invocation, selector, transcripts)
    store, output = invocation.store, invocation.output
    found = findings(store, selection.changes)
    for sentence in history.unseen([turn.number for turn in selection.turns]) if history else ():
        output.say(sentence)
    for sentence in about_forgotten(store, selection.changes):
        output.say(sentence)
    for turn in selection.turns:
        for warning in turn.warnings:
            output.say(f"Warning: turn {turn.number}: {printable(warning)}")
    if as_json:
        output.json([finding_shape(store, finding) for finding in found])
    elif found:
        output.page(finding_lines(store, found, Painter(output.color), output.width))
    else:
        output.say(f"No recorded change was reverted or overwritten in {selection.description}.")


def _audited(
    invocation: Invocation, selector: str | None, transcripts: bool
) -> "tuple[TranscriptHistory | None, Selection]":
    if selector is not None and parse_selector(selector).word == PENDING and transcripts:
        raise BadUsage("Transcripts do not say what is pending", "Name a session or some turns.")
    history = open_history(invocation, transcripts)
    if history is None:
        catch_up_if_possible(invocation)
    return history, select(invocation, latest_session(invocation.store) if selector is None else selector)


def _command_lines(commands: "Sequence[ShellWrite]", paint: Painter) -> Iterator[str]:
    if commands:
        amount = counted(
            len(commands), "shell command that looks like a write", "shell commands that look like writes"
        )
        yield f"Counted apart, with effects unknown: {amount}."
    for write in commands[:_COMMANDS_LISTED]:
        yield f"  turn {write.turn}  {write.author}  {paint(write.approval, Style.DIM)}  {write.command}"
    if len(commands) > _COMMANDS_LISTED:
        yield paint(f"  … and {len(commands) - _COMMANDS_LISTED:,} more, which `--json` lists", Style.DIM)
