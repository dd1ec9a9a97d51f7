"""Marking turns by hand: `start`, `end`, `cancel`, `mode` and `merge`."""

import re
from typing import TYPE_CHECKING, Any

import click

from turnctl.invocation import Invocation, command, dry_run_option
from turnd.errors import BadUsage, TurndError
from turnd.locations import SESSION_VARIABLE
from turnd.text import counted

if TYPE_CHECKING:
    from turnd.daemon.client import Message

session_option = click.option(
    "--session", metavar="SESSION", help="Which live session, by number or name; `manual` for your own."
)


def _ask(invocation: Invocation, op: str, **fields: Any) -> "Message":
    if op != "start_turn" and not invocation.has_history:
        raise TurndError("No turn is open, and nothing is recorded here", "Start one with `turnctl start`.")
    return invocation.ask_daemon(op, token=invocation.environment.get(SESSION_VARIABLE), **fields)


@command()
@click.option("--message", "-m", metavar="TEXT", help="What the turn is for.")
@session_option
@dry_run_option
def start(invocation: Invocation, message: str | None, session: str | None, dry_run: bool) -> None:
    """Start a turn by hand.

    Inside a wrapped session it overrides detection until `turnctl end`.
    """
    if dry_run and not invocation.has_history:
        invocation.output.say(f"Would start recording {invocation.workspace.root}, and start turn 1.")
        return
    reply = _ask(invocation, "start_turn", prompt=message, session=session, dry_run=dry_run)
    if dry_run:
        invocation.output.say(f"Would start a turn in {reply['session'] or 'the manual session'}.")
    else:
        invocation.output.say(
            f"Started turn {reply['turn']} in {reply['session']}. End it with `turnctl end`."
        )


@command()
@session_option
@dry_run_option
def end(invocation: Invocation, session: str | None, dry_run: bool) -> None:
    """End the open turn."""
    reply = _ask(invocation, "end_turn", session=session, dry_run=dry_run)
    changed = counted(reply["files"], "file") if reply["files"] else "no files"
    invocation.output.say(
        f"{'Would end' if dry_run else 'Ended'} turn {reply['turn']}, which changed {changed}."
    )


@command()
@session_option
@dry_run_option
def cancel(invocation: Invocation, session: str | None, dry_run: bool) -> None:
    """Drop the open turn. Its edits stay on disk, and in the history as no turn's."""
    reply = _ask(invocation, "cancel_turn", session=session, dry_run=dry_run)
    invocation.output.say(
        f"{'Would cancel' if dry_run else 'Cancelled'} turn {reply['turn']}. No file is touched."
    )


@command()
@click.argument("choice", metavar="auto|manual", type=click.Choice(["auto", "manual"]))
@session_option
@dry_run_option
def mode(invocation: Invocation, choice: str, session: str | None, dry_run: bool) -> None:
    """Switch the detection of a session's turns on or off."""
    reply = _ask(invocation, "set_mode", manual=choice == "manual", session=session, dry_run=dry_run)
    how = "marked with `turnctl start` and `turnctl end`" if choice == "manual" else "detected"
    invocation.output.say(f"The turns of {reply['session']} {'would be' if dry_run else 'are now'} {how}.")


@command()
@click.argument("turns", metavar="A..B")
@dry_run_option
def merge(invocation: Invocation, turns: str, dry_run: bool) -> None:
    """Join neighbouring turns of one session into the first of them."""
    found = re.fullmatch(r"(?:s([0-9]{1,18}):)?([0-9]{1,18})\.\.([0-9]{1,18})", turns)
    if found is None:
        raise BadUsage(f"`{turns}` is not a range of turns", "Write one as in `turnctl merge 3..5`.")
    invocation.require_history()
    session, first, last = (number and int(number) for number in found.groups())
    reply = invocation.ask_daemon("merge_turns", first=first, last=last, session=session, dry_run=dry_run)
    merged = ", ".join(map(str, reply["turns"]))
    invocation.output.say(f"{'Would merge' if dry_run else 'Merged'} turns {merged} into turn {first}.")
