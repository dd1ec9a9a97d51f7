"""`turnctl restore` and `discard`: whole files, back to a point in time or to git's index."""

import click

from turnctl.actions import catch_up
from turnctl.commands.undo import force_option, run_plan
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, yes_option
from turnd.errors import BadUsage
from turnd.history.restoring import plan_restore


@command(rest=PATHS)
@click.option("--before", type=click.IntRange(0), metavar="N", help="As turn N found them.")
@click.option("--after", type=click.IntRange(0), metavar="N", help="As turn N left them.")
@force_option
@dry_run_option
def restore(
    invocation: Invocation, before: int | None, after: int | None, force: bool, dry_run: bool
) -> None:
    """Return the files to how they were before or after a turn.

    All later work in them goes, your own included. `turnctl redo` takes a restore back.
    """
    numbers = [number for number in (before, after) if number is not None]
    if len(numbers) != 1:
        raise BadUsage("`restore` needs one point in time", "Give either `--before N` or `--after N`.")
    catch_up(invocation)
    plan = plan_restore(invocation.store, numbers[0], after is not None, invocation.paths)
    run_plan(invocation, plan, force, dry_run)


@command(rest=PATHS)
@force_option
@dry_run_option
@yes_option
def discard(invocation: Invocation, force: bool, dry_run: bool, yes: bool) -> None:
    """Return the files to git's index, in a way that can be taken back.

    Untracked files are deleted. Ignored files, staged work and nested repositories stay.
    """
    from turnd.config import MB, load_config
    from turnd.history.discarding import plan_discard

    catch_up(invocation)
    limit = int(load_config(invocation.locations, invocation.workspace.root).limits.file_mb * MB)
    plan = plan_discard(invocation.store, invocation.git, invocation.paths, limit)
    run_plan(invocation, plan, force, dry_run, ask_first=not yes)
