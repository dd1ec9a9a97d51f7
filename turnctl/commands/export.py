"""`turnctl export`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option, refuse_empty
from turnd.text import counted, printable


@command()
@click.argument("number", metavar="N", type=click.IntRange(1))
@click.argument("destination", metavar="DIR")
@click.option("--before", is_flag=True, help="Write the tree as it was before the turn.")
@dry_run_option
@json_option
def export(
    invocation: Invocation, number: int, destination: str, before: bool, dry_run: bool, as_json: bool
) -> None:
    """Write the tree as it was after turn N into a new or empty folder."""
    refuse_empty(destination)
    project, output = invocation.project, invocation.output
    plan = project.plan_export(number, destination, before=before)
    if not dry_run:
        project.apply(plan)
    for path, reason in plan.left_out.items():
        output.say(f"Warning: {printable(path)} is left out, since it was not captured: {reason}")
    for other in plan.under_way:
        output.say(f"Note: turn {other} was under way, and its work until then is included.")
    verb, when = "Would write" if dry_run else "Wrote", "before" if before else "after"
    files, folder = counted(plan.files, "file"), printable(str(plan.folder))
    output.say(f"{verb} the tree {when} turn {number}, {files}, to {folder}")
    if as_json:
        output.outcome(plan.to_json(), dry_run)
