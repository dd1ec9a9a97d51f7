"""`turnctl watch`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option
from turnd.store.store import Store
from turnd.text import counted, printable
from turnd.workspace import Workspace


@command()
@click.option("--off", is_flag=True, help="Stop watching. The history stays.")
@dry_run_option
def watch(invocation: Invocation, off: bool, dry_run: bool) -> None:
    """Record this workspace all the time, with no wrapper.

    While no agent is running here, each burst of changes becomes a turn with no author.
    """
    if off and invocation.folder_is_gone and invocation.folder.is_absolute():
        # Only by its own name: the workspace around it is another.
        gone = invocation.folder.resolve()
        if Store.exists(invocation.locations.store(gone)):
            invocation.workspace = Workspace(gone)
    root, say = printable(str(invocation.workspace.root)), invocation.output.say
    if dry_run:
        say(f"Would {'stop' if off else 'start'} watching {root}")
    elif off:
        if invocation.has_history:
            invocation.ask_daemon("watch", on=False)
        say(f"Not watching {root}")
    else:
        reply = invocation.ask_daemon("watch", on=True)
        say(f"Watching {counted(reply['files'], 'file')} in {root}")
        say("To go on after a reboot without waiting for a turnd command, run `turnd service install`.")
