"""`turnctl report` and `turnctl undone`."""

from collections.abc import Iterator

import click

from turnctl.invocation import PATHS, Invocation, command, json_option, transcripts_option
from turnctl.render.audit import finding_lines, report_lines
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter, Style
from turnctl.selecting import audited_project, select
from turnd.api import Project
from turnd.api.reports import AuditReport
from turnd.api.selectors import PENDING
from turnd.api.work import Work
from turnd.errors import BadUsage
from turnd.text import counted, printable

_COMMANDS_LISTED = 10


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@transcripts_option
@json_option
def report(invocation: Invocation, selector: str | None, transcripts: bool, as_json: bool) -> None:
    """Audit a session: what was approved, what was not, and what did not survive.

    SEL defaults to the latest session.
    """
    project, work = _audited(invocation, selector, transcripts)
    audit, output, paint = work.report(), invocation.output, invocation.paint
    if as_json:
        output.json(audit.to_json())
    else:
        lines = report_lines(audit, Authors(project, paint), paint, output.width)
        output.page([*lines, *_command_lines(audit, paint)])


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@transcripts_option
@json_option
def undone(invocation: Invocation, selector: str | None, transcripts: bool, as_json: bool) -> None:
    """List the work that was reverted or overwritten, with its lost lines.

    The list has both the work of SEL that was lost, and other work that SEL reverted or overwrote. SEL
    defaults to the latest session.
    """
    project, work = _audited(invocation, selector, transcripts)
    losses, output, paint = work.losses(), invocation.output, invocation.paint
    for sentence in losses.unseen:
        output.say(sentence)
    for turn in work.turns:
        for warning in turn.warnings:
            output.say(f"Warning: turn {turn.number}: {printable(warning)}")
    if as_json:
        output.json(losses.to_json())
    elif losses.findings:
        output.page(finding_lines(losses, Authors(project, paint), paint, output.width))
    else:
        output.say(f"No recorded change was reverted or overwritten in {work.description}.")


def _audited(invocation: Invocation, selector: str | None, transcripts: bool) -> tuple[Project, Work]:
    if PENDING in (selector or "").split(",") and transcripts:
        raise BadUsage("Transcripts do not say what is pending", "Name a session or some turns.")
    project = audited_project(invocation, transcripts)
    return project, select(
        invocation, project.audit.latest_session() if selector is None else selector, project
    )


def _command_lines(audit: AuditReport, paint: Painter) -> Iterator[str]:
    commands = audit.shell_writes or ()
    if commands:
        amount = counted(
            len(commands), "shell command that looks like a write", "shell commands that look like writes"
        )
        yield f"Counted apart, with effects unknown: {amount}."
    for write in commands[:_COMMANDS_LISTED]:
        yield f"  turn {write.turn}  {write.author}  {paint(write.approval, Style.DIM)}  {write.command}"
    if len(commands) > _COMMANDS_LISTED:
        yield paint(f"  … and {len(commands) - _COMMANDS_LISTED:,} more, which `--json` lists", Style.DIM)
