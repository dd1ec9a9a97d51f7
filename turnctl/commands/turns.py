"""Marking turns by hand: `start`, `end`, `cancel`, `mode` and `merge`."""

import re

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnd.errors import BadUsage
from turnd.text import counted

session_option = click.option(
    "--session", metavar="SESSION", help="Which live session, by number or name; `manual` for your own."
)


@command()
@click.option("--message", "-m", metavar="TEXT", help="What the turn is for.")
@session_option
@dry_run_option
@json_option
def start(
    invocation: Invocation, message: str | None, session: str | None, dry_run: bool, as_json: bool
) -> None:
    """Start a turn by hand.

    In a session of `turnd run`, turnd then detects no turns by itself until `turnctl end`.
    """
    project, say = invocation.project, invocation.output.say
    marked = project.recording.start(message, session, dry_run)
    if not dry_run:
        say(f"Started turn {marked.turn} in {marked.session}. End it with `turnctl end`.")
    elif project.has_history:
        say(f"Would start a turn in {marked.session or 'the manual session'}.")
    else:
        say(f"Would start recording {project.root}, and start turn 1.")
    if as_json:
        invocation.output.outcome(marked.to_json(), dry_run)


@command()
@session_option
@dry_run_option
@json_option
def end(invocation: Invocation, session: str | None, dry_run: bool, as_json: bool) -> None:
    """End the open turn."""
    marked = invocation.project.recording.end(session, dry_run)
    changed = counted(marked.files, "file") if marked.files else "no files"
    invocation.output.say(
        f"{'Would end' if dry_run else 'Ended'} turn {marked.turn}, which changed {changed}."
    )
    if as_json:
        invocation.output.outcome(marked.to_json(), dry_run)


@command()
@session_option
@dry_run_option
@json_option
def cancel(invocation: Invocation, session: str | None, dry_run: bool, as_json: bool) -> None:
    """Drop the open turn. Its edits stay on disk and in the history, where they belong to no turn."""
    marked = invocation.project.recording.cancel(session, dry_run)
    invocation.output.say(
        f"{'Would cancel' if dry_run else 'Cancelled'} turn {marked.turn}. No file is touched."
    )
    if as_json:
        invocation.output.outcome(marked.to_json(), dry_run)


@command()
@click.argument("choice", metavar="auto|manual", type=click.Choice(["auto", "manual"]))
@session_option
@dry_run_option
@json_option
def mode(invocation: Invocation, choice: str, session: str | None, dry_run: bool, as_json: bool) -> None:
    """Switch the detection of a session's turns on or off."""
    name = invocation.project.recording.set_manual(choice == "manual", session, dry_run)
    how = "marked with `turnctl start` and `turnctl end`" if choice == "manual" else "detected"
    invocation.output.say(f"The turns of {name} {'would be' if dry_run else 'are now'} {how}.")
    if as_json:
        invocation.output.outcome({"session": name, "mode": choice}, dry_run)


@command()
@click.argument("turns", metavar="A..B")
@dry_run_option
@json_option
def merge(invocation: Invocation, turns: str, dry_run: bool, as_json: bool) -> None:
    """Join neighbouring turns of one session into the first of them."""
    found = re.fullmatch(r"(?:s([0-9]{1,18}):)?([0-9]{1,18})\.\.([0-9]{1,18})", turns)
    if found is None:
        raise BadUsage(f"`{turns}` is not a range of turns", "Write one as in `turnctl merge 3..5`.")
    first, last = int(found[2]), int(found[3])
    numbers = invocation.project.recording.merge(first, last, int(found[1]) if found[1] else None, dry_run)
    merged = ", ".join(map(str, numbers))
    invocation.output.say(f"{'Would merge' if dry_run else 'Merged'} turns {merged} into turn {first}.")
    if as_json:
        invocation.output.outcome({"turn": first, "merged": numbers}, dry_run)
