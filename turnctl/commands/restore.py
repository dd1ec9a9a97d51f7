"""`turnctl restore` and `discard`: whole files, back to a point in time or to git's index."""

import click

from turnctl.commands.undo import run_plan, tree_options
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option, yes_option
from turnctl.selecting import mention_elsewhere
from turnd.errors import BadUsage


@command(rest=PATHS)
@click.option("--before", type=click.IntRange(0), metavar="N", help="Go back to before turn N.")
@click.option("--after", type=click.IntRange(0), metavar="N", help="Go back to the end of turn N.")
@tree_options
@dry_run_option
@json_option
def restore(
    invocation: Invocation, before: int | None, after: int | None, force: bool, dry_run: bool, as_json: bool
) -> None:
    """Return the files to how they were before or after a turn.

    All later work in those files is removed, including your own. `turnctl redo` takes a restore back.
    """
    numbers = [number for number in (before, after) if number is not None]
    if len(numbers) != 1:
        raise BadUsage("`restore` needs one point in time", "Give either `--before N` or `--after N`.")
    plan = invocation.project.plan_restore(numbers[0], invocation.paths, after=after is not None, force=force)
    run_plan(invocation, plan, dry_run, as_json)
    latest = invocation.project.turn()
    first = numbers[0] + (after is not None)
    if latest and first <= latest.number:
        mention_elsewhere(invocation, invocation.project.select(f"{first}..{latest.number}"))


@command(rest=PATHS)
@tree_options
@dry_run_option
@yes_option
@json_option
def discard(invocation: Invocation, force: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Return the files to what git's index has. `turnctl redo` takes this back.

    Untracked files are deleted. Ignored files, staged work and nested repositories stay.
    """
    plan = invocation.project.plan_discard(invocation.paths, force=force)
    run_plan(invocation, plan, dry_run, as_json, ask_first=not yes)
