"""`turnctl stage` and `commit`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import click

from turnctl.choosing import choose_and_plan, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option
from turnctl.render.plans import file_lines, left_out_lines, taken_along_lines
from turnctl.selecting import mention_elsewhere
from turnd.api.plans import describe
from turnd.api.staging import Committed, GitPlan
from turnd.errors import TurndError
from turnd.text import counted, listed, printable

_Plan = TypeVar("_Plan", bound=GitPlan)
_current_option = click.option(
    "--current",
    is_flag=True,
    help="Take the work as it is now, with later fixes and reformatting of its lines.",
)
_dependencies_option = click.option(
    "--with-earlier-work",
    "--with-dependencies",
    "with_dependencies",
    is_flag=True,
    help="Also take the earlier work that it builds on.",
)


@command(rest=PATHS)
@selection_parameters
@_current_option
@_dependencies_option
@dry_run_option
@json_option
def stage(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    current: bool,
    with_dependencies: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Put exactly a selection's lines into git's index, on top of what is staged.

    The files are not touched. An author such as `s2` selects that author's uncommitted work.
    """
    project = invocation.project
    planner = partial(project.plan_stage, with_dependencies=with_dependencies, current=current)
    plan = _plan(invocation, "Stage", selector, numbers, ask, planner, may_ask=not (dry_run or as_json))
    if not dry_run:
        project.apply(plan)
    _report(invocation, plan, f"{'Would stage' if dry_run else 'Staged'} {plan.subject}", as_json)
    if as_json:
        invocation.output.outcome(plan.to_json(), dry_run)
    if not plan.files and plan.left_out:
        raise TurndError(f"There is nothing that turnd can stage of {plan.subject}")
    if not plan.files:
        invocation.output.say(f"Nothing to stage: {_why_nothing(plan, 'the index')}.")


@command(rest=PATHS)
@selection_parameters
@click.option("--message", "-m", multiple=True, metavar="TEXT", help="The message. Repeat it for paragraphs.")
@click.option(
    "--edit/--no-edit", "-e", default=None, help="Edit the message. The default on a terminal, without -m."
)
@click.option("--no-verify", is_flag=True, help="Skip git's pre-commit and commit-msg hooks.")
@click.option("--signoff", "-s", is_flag=True, help="Add a Signed-off-by line.")
@_current_option
@_dependencies_option
@dry_run_option
@json_option
def commit(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    message: Sequence[str],
    edit: bool | None,
    no_verify: bool,
    signoff: bool,
    current: bool,
    with_dependencies: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Commit a selection alone, with its prompts offered as the message.

    Git's hooks and signing run as usual. Whatever else is staged stays staged.
    """
    project = invocation.project
    planner = partial(project.plan_commit, with_dependencies=with_dependencies, current=current)
    plan = _plan(invocation, "Commit", selector, numbers, ask, planner, may_ask=not (dry_run or as_json))
    plan = plan.with_options(
        "\n\n".join(message) if message else None,
        edit=not message and sys.stdin.isatty() and sys.stdout.isatty() if edit is None else edit,
        interactive=True,
        verify=not no_verify,
        signoff=signoff,
    )
    if dry_run:
        plan.check()
    made = Committed(plan, None, ()) if dry_run else project.apply(plan)
    where = f" of the repository {printable(plan.repository)}" if plan.repository else ""
    heading = f"Would commit {plan.subject}" if dry_run else f"Committed {plan.subject} as {made.name}"
    _report(invocation, plan, heading, as_json, where)
    if made.altered:
        invocation.output.say(f"Warning: A hook made the commit differ from that, in {listed(made.altered)}.")
    if as_json:
        invocation.output.outcome(made.to_json(), dry_run)
    if not plan.files:  # As with git, a script must be able to tell that no commit was made.
        raise TurndError(f"Nothing to commit: {_why_nothing(plan, 'the last commit')}")


def _plan(
    invocation: Invocation,
    verb: str,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    planner: Callable[..., _Plan],
    may_ask: bool,
) -> _Plan:
    """Names the lines that the user has removed since, and on a terminal offers to leave them out."""
    work, plan = choose_and_plan(invocation, verb, selector, numbers, ask, lambda work: (work, planner(work)))
    mention_elsewhere(invocation, work)
    if plan.gone_included:
        heading = f"Warning: {plan.subject} has lines that are no longer in your files:"
        hint = "Hint: Add `--current` to take the work as it stands now."
        invocation.output.say("\n".join([heading, *describe(plan.gone_included), hint]))
        if may_ask and sys.stdin.isatty() and click.confirm("Leave them out?", default=True, err=True):
            return planner(work, leave_out_gone=True)
    elif plan.gone_left_out:
        heading = "Left out, because these lines are no longer in your files:"
        invocation.output.say("\n".join([heading, *describe(plan.gone_left_out)]))
    return plan


def _report(invocation: Invocation, plan: GitPlan, heading: str, as_json: bool, where: str = "") -> None:
    output = invocation.output
    if plan.files and not as_json:
        output.say(f"{heading}, in {counted(len(plan.files), 'file')}{where}:")
        output.lines(file_lines(invocation.project, plan.files, invocation.paint))
    for line in (
        *taken_along_lines(plan.taken_along, invocation.paint),
        *left_out_lines(plan.left_out, invocation.paint),
    ):
        output.say(line)


def _why_nothing(plan: GitPlan, place: str) -> str:
    if plan.left_out:
        return f"the rest of {plan.subject} adds nothing to {place}"
    return f"{plan.subject} is undone" if plan.already_undone else f"{plan.subject} adds nothing to {place}"
