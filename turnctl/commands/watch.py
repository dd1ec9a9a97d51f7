"""`turnctl watch`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnd.text import counted, printable


@command()
@click.option("--off", is_flag=True, help="Stop watching. The history stays.")
@dry_run_option
@json_option
def watch(invocation: Invocation, off: bool, dry_run: bool, as_json: bool) -> None:
    """Record this workspace all the time, without `turnd run`.

    While no agent is running here, each burst of changes becomes a turn with no author.
    """
    watching = invocation.project.recording.watch(not off, dry_run)
    root, say = printable(str(watching.root)), invocation.output.say
    if dry_run:
        say(f"Would {'stop' if off else 'start'} watching {root}")
    elif off:
        say(f"Not watching {root}")
    else:
        say(f"Watching {counted(watching.files or 0, 'file')} in {root}")
        say("To go on after a reboot without waiting for a turnd command, run `turnd service install`.")
    if as_json:
        invocation.output.outcome(watching.to_json(), dry_run)
