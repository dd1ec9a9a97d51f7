"""`turnctl assign`."""

import click

from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option
from turnctl.selecting import select
from turnd.text import counted, headline

_LISTED = 20


@command(rest=PATHS)
@click.argument("selection", metavar="SEL")
@click.option(
    "--to", required=True, metavar="AUTHOR", help="`s2`, `s2.1`, `outside`, `git`, or a turn's number."
)
@dry_run_option
@json_option
def assign(invocation: Invocation, selection: str, to: str, dry_run: bool, as_json: bool) -> None:
    """Correct the author of recorded changes.

    A change given to a session joins the turn that the session had open at the time, if any.
    """
    project, say = invocation.project, invocation.output.say
    project.sync()
    plan = project.plan_assign(select(invocation, selection).for_writing(), to)
    for change in plan.changes[:_LISTED]:
        say(f"  c{change.id}  {headline(change.path, 200)}  (was {change.credit.author or 'unknown'})")
    if not dry_run:
        plan = project.apply(plan)
    what = f"{counted(len(plan.changes), 'change')} of {plan.subject}"
    where = f", in turn {plan.turn}" if plan.turn else ""
    say(f"{'Would assign' if dry_run else 'Assigned'} {what} to {plan.author}{where}")
    if as_json:
        invocation.output.outcome(plan.to_json(), dry_run)
