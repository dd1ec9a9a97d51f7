"""`turnctl stage` and `commit`."""

import sys
from collections.abc import Sequence

import click

from turnctl.actions import staging
from turnctl.choosing import choose, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option
from turnctl.render.plans import FileRow, file_lines, left_out_lines, taken_along_lines
from turnctl.render.styles import Painter
from turnd.errors import TurndError
from turnd.history.staging import StagePlan
from turnd.text import counted, listed, printable

_dependencies_option = click.option(
    "--with-dependencies", is_flag=True, help="Also take the earlier work that it builds on."
)


@command(rest=PATHS)
@selection_parameters
@_dependencies_option
@dry_run_option
def stage(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    with_dependencies: bool,
    dry_run: bool,
) -> None:
    """Put exactly a selection's lines into git's index, on top of what is staged.

    The files are not touched. An author alone means its uncommitted work.
    """
    selection, hunks = choose(invocation, "Stage", selector, numbers, ask)
    plan = staging.stage(invocation, selection, hunks, with_dependencies=with_dependencies, dry_run=dry_run)
    _report(invocation, plan, f"{'Would stage' if dry_run else 'Staged'} {plan.subject}")
    if not plan.files and plan.left_out:
        raise TurndError(f"There is nothing that turnd can stage of {plan.subject}")
    if not plan.files:
        invocation.output.say(f"Nothing to stage: {_why_nothing(plan, 'the index')}.")


@command(rest=PATHS)
@selection_parameters
@click.option("--message", "-m", multiple=True, metavar="TEXT", help="The message. Repeat it for paragraphs.")
@click.option(
    "--edit/--no-edit", "-e", default=None, help="Open the editor: on a terminal, unless -m is given."
)
@click.option("--no-verify", is_flag=True, help="Skip git's pre-commit and commit-msg hooks.")
@click.option("--signoff", "-s", is_flag=True, help="Add a Signed-off-by line.")
@_dependencies_option
@dry_run_option
def commit(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    message: Sequence[str],
    edit: bool | None,
    no_verify: bool,
    signoff: bool,
    with_dependencies: bool,
    dry_run: bool,
) -> None:
    """Commit a selection alone, with its prompts offered as the message.

    Git's hooks and signing run as usual. Whatever else is staged stays staged.
    """
    selection, hunks = choose(invocation, "Commit", selector, numbers, ask)
    plan, name, repository, altered = staging.commit(
        invocation,
        selection,
        hunks,
        message="\n\n".join(message) if message else None,
        edit=not message and sys.stdin.isatty() and sys.stdout.isatty() if edit is None else edit,
        interactive=True,
        flags=["--no-verify"] * no_verify + ["--signoff"] * signoff,
        with_dependencies=with_dependencies,
        dry_run=dry_run,
    )
    where = f" of the repository {printable(repository)}" if repository else ""
    heading = f"Would commit {plan.subject}" if dry_run else f"Committed {plan.subject} as {name}"
    _report(invocation, plan, heading, where)
    if altered:
        invocation.output.say(f"Warning: A hook made the commit differ from that, in {listed(altered)}.")
    if not plan.files:  # As with git, a script must be able to tell that no commit was made.
        raise TurndError(f"Nothing to commit: {_why_nothing(plan, 'the last commit')}")


def _report(invocation: Invocation, plan: StagePlan, heading: str, where: str = "") -> None:
    output = invocation.output
    if plan.files:
        output.say(f"{heading}, in {counted(len(plan.files), 'file')}{where}:")
        rows = [FileRow(f.old_path, f.path, f.existed, f.entry.version.exists, f.changes) for f in plan.files]
        output.lines(file_lines(invocation.store, rows, Painter(output.color)))
    for line in (*taken_along_lines(plan.taken_along), *left_out_lines(plan.left_out)):
        output.say(line)


def _why_nothing(plan: StagePlan, place: str) -> str:
    if plan.left_out:
        return f"the rest of {plan.subject} adds nothing to {place}"
    return f"{plan.subject} is undone" if plan.already_undone else f"{plan.subject} adds nothing to {place}"
