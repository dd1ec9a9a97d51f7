"""`turnctl keep`."""

from collections.abc import Sequence

import click

from turnctl.choosing import choose_and_plan, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option
from turnd.text import counted


@command(rest=PATHS)
@selection_parameters
@click.option("--off", is_flag=True, help="Remove the mark, so that the work is pending again.")
@dry_run_option
@json_option
def keep(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    off: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Mark work as reviewed, so that it is no longer pending. No file is touched."""
    work = choose_and_plan(invocation, "Unmark" if off else "Keep", selector, numbers, ask, lambda work: work)
    result = invocation.project.keep(work, kept=not off, dry_run=dry_run)
    subject, paths = result.subject, result.paths
    verb, done = ("unmark", "Unmarked") if off else ("keep", "Kept")
    if paths:
        invocation.output.say(
            f"{f'Would {verb}' if dry_run else done} {subject}, in {counted(len(paths), 'file')}."
        )
    elif work.changes or work.elsewhere():
        invocation.output.say(f"Nothing to {verb}: {subject} is {'not' if off else 'already'} kept.")
    else:
        invocation.output.say(f"Nothing to {verb}: {subject} changes no file.")
    if as_json:
        invocation.output.outcome(result.to_json(), dry_run)
