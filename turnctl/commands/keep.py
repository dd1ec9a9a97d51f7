"""`turnctl keep`."""

from collections.abc import Sequence

import click

from turnctl.actions import reviewing
from turnctl.choosing import choose, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option
from turnd.history.work import described
from turnd.text import counted


@command(rest=PATHS)
@selection_parameters
@click.option("--off", is_flag=True, help="Remove the mark, so that the work is pending again.")
@dry_run_option
def keep(
    invocation: Invocation, selector: str, numbers: Sequence[int], ask: bool, off: bool, dry_run: bool
) -> None:
    """Mark work as reviewed, so that it is no longer pending. No file is touched."""
    selection, hunks = choose(invocation, "Unmark" if off else "Keep", selector, numbers, ask)
    paths = reviewing.keep(invocation, selection, hunks, kept=not off, dry_run=dry_run)
    subject = described(selection, hunks)
    verb, done = ("unmark", "Unmarked") if off else ("keep", "Kept")
    if paths:
        invocation.output.say(
            f"{f'Would {verb}' if dry_run else done} {subject}, in {counted(len(paths), 'file')}."
        )
    elif selection.changes:
        invocation.output.say(f"Nothing to {verb}: {subject} is {'not' if off else 'already'} kept.")
    else:
        invocation.output.say(f"Nothing to {verb}: {subject} changes no file.")
