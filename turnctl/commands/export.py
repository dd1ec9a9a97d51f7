"""`turnctl export`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, refuse_empty
from turnd.bisect.export import check_destination, export_tree
from turnd.errors import TurndError
from turnd.history.timeline import overlapping_turns
from turnd.model import Skip
from turnd.text import counted, printable


@command()
@click.argument("number", metavar="N", type=click.IntRange(1))
@click.argument("destination", metavar="DIR")
@click.option("--before", is_flag=True, help="Write the tree as it was before the turn.")
@dry_run_option
def export(invocation: Invocation, number: int, destination: str, before: bool, dry_run: bool) -> None:
    """Write the tree as it was after turn N into a new or empty folder."""
    refuse_empty(destination)
    store, output = invocation.store, invocation.output
    turn = store.turns.get(number)
    position = turn.start if before else turn.end
    if position is None:
        raise TurndError(f"Turn {number} is still open", "Wait for its end, or add `--before`.")
    folder = (invocation.folder / destination).resolve()
    check_destination(folder, store, invocation.git, invocation.workspace.is_git)
    tree = store.ledger.tree_at(position)
    if not dry_run:
        export_tree(store, tree, folder)
    for path, version in sorted(tree.items()):
        if version.reason not in (None, Skip.IGNORED):
            output.say(f"Warning: {printable(path)} is left out, since it was not captured: {version.reason}")
    for other in overlapping_turns(store, turn):
        if other.start < position and (other.end is None or position < other.end):
            output.say(f"Note: turn {other.number} was under way, and its work until then is included.")
    files = counted(sum(version.known for version in tree.values()), "file")
    verb, when = "Would write" if dry_run else "Wrote", "before" if before else "after"
    output.say(f"{verb} the tree {when} turn {number}, {files}, to {printable(str(folder))}")
