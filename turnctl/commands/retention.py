"""Making the history smaller: `gc`, `forget`, `purge` and `reset`. None of them touches the work tree."""

import math
import shlex
from contextlib import suppress

import click

from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option, yes_option
from turnctl.selecting import select
from turnd.api.storage import READERS, Collected, Freed
from turnd.errors import BadInput, TurndError
from turnd.text import byte_size, counted, listed, printable


def _positive(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("it must be a number above 0")
    return value


@command()
@click.option("--days", type=float, callback=_positive, metavar="N", help="This once, keep only N days.")
@click.option("--size-mb", type=float, callback=_positive, metavar="N", help="This once, keep only N MB.")
@dry_run_option
@json_option
def gc(
    invocation: Invocation, days: float | None, size_mb: float | None, dry_run: bool, as_json: bool
) -> None:
    """Apply the history's age and size limits now, and free the disk space.

    The daemon also does this by itself. Histories of workspaces that have been gone for longer than the age
    limit are removed too.
    """
    storage, say = invocation.project.storage, invocation.output.say
    collected = storage.gc(days, size_mb, dry_run) if _has_history(invocation) else None
    if collected:
        say(_collected(collected, dry_run))
        if dry_run and collected.precious:
            say("Warning: That includes work that is pending, or that `redo` needs.")
        if not collected.complete:
            say(
                "Warning: The disk has no room to rehearse this, so that is only the first step. "
                "More may go, even work that is pending or that `redo` needs."
            )
        if collected.warning:
            say(f"Warning: {collected.warning}")
        if not dry_run:
            _say_size(invocation, collected.freed)
    else:
        say("Nothing has been recorded here.")
    abandoned = storage.collect_abandoned(dry_run)
    for root, size, days_left in abandoned:
        history = f"the history of {printable(root)} ({byte_size(size)}), which is gone"
        if days_left:
            say(f"Keeping {history}, for {counted(math.ceil(days_left), 'more day')}.")
        else:
            say(f"{'Would remove' if dry_run else 'Removed'} {history}.")
    if as_json:
        shape = {
            "collected": collected and collected.to_json(),
            "abandoned": [a.to_json() for a in abandoned],
        }
        invocation.output.outcome(shape, dry_run)


@command(rest=PATHS)
@click.argument("selector", metavar="SEL")
@dry_run_option
@yes_option
@json_option
def forget(invocation: Invocation, selector: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Forget some work for good: its prompts, its authors and the versions that only it needs.

    The files stay as they are. An author such as `s2` selects all of that author's work, committed or not.
    """
    project, say = invocation.project, invocation.output.say
    project.require_history()
    # Go on if the sync fails: the user may be forgetting because the disk is full.
    with suppress(TurndError):
        project.sync(sweep=True)
    plan = project.plan_forget(select(invocation, selector))
    amounts = [counted(len(plan.turns), "turn")] * bool(plan.turns) + [counted(len(plan.changes), "change")]
    what = f"{plan.subject} ({', '.join(amounts)})"
    for warning in plan.warnings:
        say(f"Warning: {warning}")
    if plan.is_empty:
        say(f"There is nothing to forget in {plan.subject}.")
    elif dry_run:
        say(f"Would forget {what}.")
    else:
        invocation.confirm(f"Forget {what} for good?", yes)
        freed = project.apply(plan)
        say(f"Forgot {what}.")
        _say_size(invocation, freed)
    if as_json:
        invocation.output.outcome(plan.to_json(), dry_run)


@command()
@click.argument("path")
@dry_run_option
@yes_option
@json_option
def purge(invocation: Invocation, path: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Wipe every past version of a file from the history, for example after a secret has leaked.

    Versions under the file's earlier names go too. A folder means every file below it.
    """
    project, say = invocation.project, invocation.output.say
    plan = project.plan_purge(invocation.path(path))
    what = f"{counted(plan.versions, 'past version')} of {listed(plan.names)}"
    what += f" and {counted(len(plan.comments), 'review comment')}" * bool(plan.comments)
    what += " and the damaged database that was kept" * plan.damaged_database
    for warning in plan.warnings:
        say(f"Warning: {warning}")
    if dry_run:
        say(f"Would purge {what}.")
    else:
        invocation.confirm(f"Purge {what} for good?", yes)
        plan = project.apply(plan)
        say(f"Purged {what}.")
    for root in plan.elsewhere:
        say(f"Warning: The history of the worktree {printable(root)} has it too.")
        say(f"Hint: Run `{printable(shlex.join(['turnctl', '-C', root, 'purge', plan.path]))}`.")
    if plan.current:
        say(f"Warning: The current content of {listed(plan.current)} is still on disk, and in the history.")
        say("Hint: If it still holds the secret, take that out or delete the file, then purge it again.")
    elif plan.on_disk:
        say(f"Warning: {printable(plan.path)} is still on disk, though not in the history.")
    if plan.copies:
        say(f"Warning: An identical copy is still in the history, as {listed(plan.copies)}.")
        say("Hint: Purge that too.")
    if as_json:
        invocation.output.outcome(plan.to_json(), dry_run)


@command()
@dry_run_option
@yes_option
@json_option
def reset(invocation: Invocation, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Forget this workspace's whole history, and touch no file.

    Running agents go on being recorded, and no turn's number is used again.
    """
    project, say = invocation.project, invocation.output.say
    size = project.storage.size() if project.has_history else None
    what = f"the whole history of {printable(str(project.root))} ({byte_size(size or 0)})"
    if size is None:
        say("Nothing has been recorded here.")
    elif dry_run:
        say(f"Would forget {what}.")
    else:
        invocation.confirm(f"Forget {what} for good?", yes)
        project.storage.reset()
        say(f"Forgot {what}. No file was touched.")
    if as_json:
        invocation.output.outcome({"workspace": str(project.root), "size": size}, dry_run)


def _has_history(invocation: Invocation) -> bool:
    with suppress(BadInput):  # The home folder is no workspace.
        return invocation.project.has_history
    return False


def _say_size(invocation: Invocation, freed: Freed) -> None:
    (before, after, blocked), say = freed, invocation.output.say
    gain = f"Freed {byte_size(before - after)}. " if after < before else ""
    say(f"{gain}The history takes {byte_size(after)}, with the current files.")
    if blocked:
        say(f"Warning: Some space comes back only later, because {READERS}.")


def _collected(collected: Collected, dry_run: bool) -> str:
    turns = collected.turns
    parts = []
    if turns:
        parts.append(
            f"{len(turns)} turns from {turns[0]} to {turns[-1]}" if turns[1:] else f"turn {turns[0]}"
        )
    if collected.changes:
        parts.append(f"{counted(collected.changes, 'change')} of no turn")
    if collected.versions:
        parts.append(counted(collected.versions, "large version"))
    if not parts:
        return "Nothing is past the limits."
    return f"{'Would forget' if dry_run else 'Forgot'} {', '.join(parts)}."
