"""Making the history smaller: `gc`, `forget`, `purge` and `reset`. None of them touches the work tree."""

import math
import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

import click

from turnctl.invocation import PATHS, Invocation, command, dry_run_option, yes_option
from turnctl.selecting import select
from turnd.daemon.client import Message, request
from turnd.errors import BadInput, TurndError
from turnd.history.selection import Selection
from turnd.model import Change, Outcome, Turn, is_subagent, session_of
from turnd.paths import is_under
from turnd.store.operations import Operations
from turnd.store.store import Store
from turnd.text import byte_size, counted, listed, printable

_READERS = "another command, such as a pager or `turnctl review`, is still reading the older history"


def _positive(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("it must be a number above 0")
    return value


@command()
@click.option("--days", type=float, callback=_positive, metavar="N", help="This once, keep only N days.")
@click.option("--size-mb", type=float, callback=_positive, metavar="N", help="This once, keep only N MB.")
@dry_run_option
def gc(invocation: Invocation, days: float | None, size_mb: float | None, dry_run: bool) -> None:
    """Apply the age and size limits now, and give the space back.

    The daemon does this by itself too. It also removes the histories of workspaces that have been gone for
    longer than the age limit.
    """
    say = invocation.output.say
    if _has_history(invocation):
        before = _size(invocation)
        reply = invocation.ask_daemon("gc", days=days, size_mb=size_mb, dry_run=dry_run)
        say(_collected(reply, dry_run))
        if dry_run and reply["precious"]:
            say("Warning: That includes work that is pending, or that `redo` needs.")
        if not reply["complete"]:
            say(
                "Warning: The disk has no room to rehearse this, so that is only the first step. "
                "More may go, even work that is pending or that `redo` needs."
            )
        if reply["warning"]:
            say(f"Warning: {reply['warning']}")
        if not dry_run:
            _say_size(invocation, before, reply)
    else:
        say("Nothing has been recorded here.")
    others = request(invocation.locations, invocation.environment, "collect", dry_run=dry_run)
    for root, size, days_left in others["stores"]:
        history = f"the history of {printable(root)} ({byte_size(size)}), which is gone"
        if days_left:
            say(f"Keeping {history}, for {counted(math.ceil(days_left), 'more day')}.")
        else:
            say(f"{'Would remove' if dry_run else 'Removed'} {history}.")


@command(rest=PATHS)
@click.argument("selector", metavar="SEL")
@dry_run_option
@yes_option
def forget(invocation: Invocation, selector: str, dry_run: bool, yes: bool) -> None:
    """Forget some work for good: its prompts, its authors and the versions that only it needs.

    The files stay as they are. An author means all of its work, committed or not.
    """
    _catch_up(invocation)
    selection = select(invocation, selector)
    say, store = invocation.output.say, invocation.store
    if still_open := next((turn for turn in selection.turns if turn.outcome is Outcome.OPEN), None):
        raise TurndError(f"Turn {still_open.number} is still open", "Wait for it, or run `turnctl end`.")
    turns = {turn.number for turn in _whole_turns(store, selection)}
    changes = [c.id for c in selection.changes if c.credit.author and c.credit.turn not in turns]
    if not (turns or changes):
        say(f"There is nothing to forget in {selection.description}.")
        return
    amounts = [counted(len(turns), "turn")] * bool(turns) + [counted(len(selection.changes), "change")]
    what = f"{selection.description} ({', '.join(amounts)})"
    for warning in _what_it_costs(invocation, selection):
        say(f"Warning: {warning}")
    store.close()  # A reader would keep the space from being given back.
    if dry_run:
        say(f"Would forget {what}.")
        return
    invocation.confirm(f"Forget {what} for good?", yes)
    before = _size(invocation)
    reply = invocation.ask_daemon("forget", turns=sorted(turns), changes=changes)
    say(f"Forgot {what}.")
    _say_size(invocation, before, reply)


@command()
@click.argument("path")
@dry_run_option
@yes_option
def purge(invocation: Invocation, path: str, dry_run: bool, yes: bool) -> None:
    """Wipe every past version of a file from the history, as for a leaked secret.

    It follows renames. A folder means every file below it.
    """
    from turnctl.review.comments import Comments
    from turnd.store.purge import plan_purge
    from turnd.store.salvage import kept_aside

    path, say, root = invocation.path(path), invocation.output.say, invocation.workspace.root
    _catch_up(invocation)
    plan = plan_purge(invocation.store, path)
    costs = _what_redo_loses(invocation.store, plan.changes)
    invocation.store.close()
    if not plan.names:
        raise TurndError(
            f"The history has no file {path}", "Check the name. What git ignores is not recorded."
        )
    folder = invocation.locations.store(root)
    comments, names = Comments(folder), set(plan.names)
    places = [place for place in comments.load() if place.path in names or is_under(place.path, [path])]
    what = f"{counted(plan.versions, 'past version')} of {listed(plan.names)}"
    what += f" and {counted(len(places), 'review comment')}" * bool(places)
    what += " and the damaged database that was kept" * bool(kept_aside(folder))
    for warning in costs:
        say(f"Warning: {warning}")
    if dry_run:
        say(f"Would purge {what}.")
    else:
        invocation.confirm(f"Purge {what} for good?", yes)
        reply = invocation.ask_daemon("purge", path=path)
        if places:  # Only now: the daemon has made room, if the disk was full.
            comments.remove(places)
        _require_wiped(reply)
        say(f"Purged {what}.")
    if plan.current:
        say(f"Warning: The current content of {listed(plan.current)} is still on disk, and in the history.")
        say("Hint: If it still holds the secret, take that out or delete the file, then purge it again.")
    elif os.path.lexists(root / path):
        say(f"Warning: {printable(path)} is still on disk, though not in the history.")
    if plan.copies:
        say(f"Warning: An identical copy is still in the history, as {listed(plan.copies)}.")
        say("Hint: Purge that too.")


@command()
@dry_run_option
@yes_option
def reset(invocation: Invocation, dry_run: bool, yes: bool) -> None:
    """Forget this workspace's whole history, and touch no file.

    Running agents go on being recorded, and no turn's number is used again.
    """
    from turnctl.review.comments import COMMENTS_FILE

    say = invocation.output.say
    if not invocation.has_history:
        say("Nothing has been recorded here.")
        return
    before = _size(invocation)
    what = f"the whole history of {printable(str(invocation.workspace.root))} ({byte_size(before)})"
    if dry_run:
        say(f"Would forget {what}.")
        return
    invocation.confirm(f"Forget {what} for good?", yes)
    invocation.ask_daemon("reset")
    (invocation.locations.store(invocation.workspace.root) / COMMENTS_FILE).unlink(missing_ok=True)
    say(f"Forgot {what}. No file was touched.")


def _has_history(invocation: Invocation) -> bool:
    with suppress(BadInput):  # The home folder is no workspace.
        return invocation.has_history
    return False


def _catch_up(invocation: Invocation) -> None:
    """Where that can be done: a full disk is a reason to forget."""
    invocation.require_history()
    with suppress(TurndError):
        invocation.catch_up(sweep=True)


def _size(invocation: Invocation) -> int:
    from turnd.store.space import folder_bytes

    return folder_bytes(invocation.locations.store(invocation.workspace.root))


def _say_size(invocation: Invocation, before: int, reply: Message) -> None:
    after, say = _size(invocation), invocation.output.say
    freed = f"Freed {byte_size(before - after)}. " if after < before else ""
    say(f"{freed}The history takes {byte_size(after)}, with the current files.")
    if reply["blocked"]:
        say(f"Warning: Some space comes back only later, because {_READERS}.")


def _collected(reply: Message, dry_run: bool) -> str:
    turns = reply["turns"]
    parts = [
        turns
        and (f"turn {turns[0]}" if len(turns) == 1 else f"{len(turns)} turns from {turns[0]} to {turns[-1]}"),
        reply["changes"] and f"{counted(reply['changes'], 'change')} of no turn",
        reply["versions"] and counted(reply["versions"], "large version"),
    ]
    if not any(parts):
        return "Nothing is past the limits."
    return f"{'Would forget' if dry_run else 'Forgot'} {', '.join(filter(None, parts))}."


def _whole_turns(store: Store, selection: Selection) -> list[Turn]:
    """The turns that go with their changes. Where only a part of a turn is named, the turn stays."""
    selector = selection.selector
    if selection.paths or selector.change is not None or is_subagent(selector.author):
        return []
    turns = selection.turns
    if (session := session_of(selector.author)) and not selector.turns:
        turns = store.turns.select("session = ? AND outcome != ?", [session, Outcome.OPEN])
    chosen = {change.id for change in selection.changes}
    return [turn for turn in turns if all(c.id in chosen for c in store.ledger.of_turn(turn.number))]


def _what_it_costs(invocation: Invocation, selection: Selection) -> list[str]:
    from turnd.history.pending import pending_changes

    store, costs = invocation.store, []
    with suppress(TurndError, sqlite3.DatabaseError):
        pending = {change.id for change in pending_changes(store, invocation.git)}
        if count := sum(change.id in pending for change in selection.changes):
            costs.append(f"That includes {counted(count, 'pending change')}, which no undo will then reach.")
    operations = {change.credit.operation for change in selection.changes}
    return costs + [
        f"`redo` will no longer take back {printable(undo.title)}."
        for undo in Operations(store).redoable()
        if undo.id in operations
    ]


def _what_redo_loses(store: Store, purged: Sequence[Change]) -> list[str]:
    return [
        f"`redo` will no longer take back {printable(undo.title)} in {listed(sorted(paths))}."
        for undo in Operations(store).redoable()
        if (paths := {change.path for change in purged if change.credit.operation == undo.id})
    ]


def _require_wiped(reply: Message) -> None:
    if reply["blocked"]:
        raise TurndError(
            f"The versions are out of the history, but not yet off the disk: {_READERS}",
            "Close it, then run this command again.",
        )
    if not reply["scrubbed"]:
        raise TurndError(
            "The versions are gone, but scraps of them may be left in the database's unused space",
            "Free twice the history's size, then run this command again; or run `turnctl reset`.",
        )
