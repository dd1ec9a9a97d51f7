"""`turnctl diff`."""

import click

from turnctl.commands.show import DiffForm, form_options, print_diff
from turnctl.invocation import PATHS, Invocation, command
from turnctl.selecting import catch_up_if_possible, select
from turnd.api.selectors import PENDING


@command(rest=PATHS)
@click.argument("old", metavar="[A]", required=False)
@click.argument("new", metavar="[B]", required=False)
@form_options
def diff(invocation: Invocation, old: str | None, new: str | None, **options: bool) -> None:
    """Compare two worktrees, or the trees after two turns. With neither, show what is pending.

    \b
    turnctl diff try-a try-b
    turnctl diff try-a/2 try-b/3
    turnctl diff try-b            # from this worktree to that one
    """
    form = DiffForm(**options)
    form.check()
    if old is None:
        catch_up_if_possible(invocation)
        work = select(invocation, PENDING)
    else:
        old, new = (".", old) if new is None else (old, new)
        work = invocation.project.compare(old, new, invocation.paths)
    print_diff(invocation, work, form)
