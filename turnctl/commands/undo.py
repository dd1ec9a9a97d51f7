"""`turnctl undo` and `redo`, and how every plan for the work tree is run and reported."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from turnctl.choosing import choose_and_plan, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option, yes_option
from turnctl.render.plans import exception_lines, file_lines
from turnd.api.undoing import Action, FilesChanged, TreePlan, Written, conflict_policy
from turnd.api.work import Work
from turnd.errors import Conflict, TurndError
from turnd.model import OUTSIDE
from turnd.text import counted, printable

_Function = TypeVar("_Function", bound=Callable[..., object])
_VERBS = {
    Action.UNDO: ("undo", "Undid"),
    Action.REDO: ("take back", "Took back"),
    Action.RESTORE: ("restore", "Restored"),
    Action.DISCARD: ("discard", "Discarded"),
}
_EXCEPTED = "turnctl.except"


def tree_options(function: _Function) -> _Function:
    """`--force`, and `--except` for `run_plan`."""
    force = click.option("--force", is_flag=True, help="Write even files that an open turn has changed.")
    excepted = click.option(
        "--except",
        metavar="PATH",
        multiple=True,
        expose_value=False,
        callback=lambda context, _, paths: context.meta.update({_EXCEPTED: paths}),
        help="Leave this file or folder as it is. Repeatable.",
    )
    return force(excepted(function))


def _conflict_options(function: _Function) -> _Function:
    skip = click.option("--skip-conflicts", is_flag=True, help="Skip the lines that later work depends on.")
    take = click.option(
        "--with-later-work",
        "--with-dependents",
        "with_dependents",
        is_flag=True,
        help="Also take out later work that depends on it.",
    )
    return take(skip(function))


@command(rest=PATHS)
@selection_parameters
@_conflict_options
@tree_options
@dry_run_option
@yes_option
@json_option
def undo(
    invocation: Invocation,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    with_dependents: bool,
    skip_conflicts: bool,
    force: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Take a turn or another selection out of the files, and leave all other work.

    An author such as `s2` selects that author's uncommitted work. `turnctl redo` takes an undo back.
    """
    conflict_policy(with_dependents, skip_conflicts)  # A usage error comes before any question.

    def plan_for(work: Work) -> tuple[Work, TreePlan]:
        return work, invocation.project.plan_undo(
            work, with_dependents=with_dependents, skip_conflicts=skip_conflicts, force=force
        )

    work, plan = choose_and_plan(invocation, "Undo", selector, numbers, ask, plan_for)
    if work.is_uncommitted and not (work.changes or plan.files or plan.not_recorded):
        invocation.output.say(f"Nothing to undo: any work of {selector} here is committed or already undone.")
        if as_json:
            invocation.output.outcome(Written(plan, [], {}).to_json(), dry_run)
        return
    run_plan(invocation, plan, dry_run, as_json, ask_first=selector == OUTSIDE and not (yes or ask))


@command()
@_conflict_options
@tree_options
@dry_run_option
@json_option
def redo(
    invocation: Invocation,
    with_dependents: bool,
    skip_conflicts: bool,
    force: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Take back the latest undo, restore or discard, and keep the edits made since.

    Run it again to take back the one before that.
    """
    project = invocation.project
    plan = project.plan_redo(with_dependents=with_dependents, skip_conflicts=skip_conflicts, force=force)
    run_plan(invocation, plan, dry_run, as_json)


def run_plan(
    invocation: Invocation, plan: TreePlan, dry_run: bool, as_json: bool, ask_first: bool = False
) -> None:
    if excepted := click.get_current_context().meta.get(_EXCEPTED):
        plan = plan.without(map(invocation.path, excepted))
    try:
        written = _carry_out(invocation, plan, dry_run, as_json, ask_first)
    except FilesChanged as error:
        if len(error.paths) < len(plan.files):
            rest = printable(_command_without(invocation, error.paths))
            error.hint = f"If it keeps changing, as a log does, do the rest with `{rest}`."
        else:
            error.hint = "If it keeps changing, as a log does, stop what writes it and run the command again."
        raise
    if as_json:
        invocation.output.outcome(written.to_json(), dry_run)
    if not plan.files:
        _explain_nothing(invocation, plan, _VERBS[plan.action][0])
    elif not dry_run:
        if plan.action is not Action.REDO:
            invocation.output.say("`turnctl redo` takes this back.")
        _tell_of_notes(invocation, written)


def _command_without(invocation: Invocation, paths: Sequence[str]) -> str:
    words, here = sys.argv[1:], invocation.folder.resolve()
    end = words.index("--") if "--" in words else len(words)
    options = [f"--except={os.path.relpath(invocation.project.root / path, here)}" for path in paths]
    return shlex.join(["turnctl", *words[:end], *options, *words[end:]])


def _carry_out(
    invocation: Invocation, plan: TreePlan, dry_run: bool, as_json: bool, ask_first: bool
) -> Written:
    project, output, (verb, done) = invocation.project, invocation.output, _VERBS[plan.action]
    written, only_shown = Written(plan, [], {}), dry_run or ask_first
    if only_shown:
        plan.check()
    else:
        written = project.apply(plan)
    if not plan.files:
        return written
    files = counted(len(plan.files), "file")
    output.say(f"{f'Would {verb}' if only_shown else done} {printable(plan.subject)}, in {files}:")
    listing = file_lines(project, plan.files, invocation.paint)
    output.say("\n".join(listing)) if as_json else output.lines(listing)
    for line in exception_lines(plan, invocation.paint):
        output.say(line)
    if ask_first and not dry_run:
        invocation.confirm(f"{verb.capitalize()} this?", yes=False)
        written = project.apply(plan)
        output.say(f"{done} it.")
    return written


def _explain_nothing(invocation: Invocation, plan: TreePlan, verb: str) -> None:
    for line in exception_lines(plan, invocation.paint):
        invocation.output.say(line)
    subject = printable(plan.subject)
    if plan.skipped:
        raise Conflict(f"Nothing of {subject} is free of later work, so nothing was written")
    if (
        plan.left_out or (plan.not_recorded and not plan.already_undone)
    ) and plan.action is not Action.DISCARD:
        raise TurndError(f"There is nothing that turnd can {verb} of {subject}, so nothing was written")
    if plan.action is not Action.UNDO:
        invocation.output.say(f"Nothing to {verb}: no file would change.")
    elif plan.already_undone:
        invocation.output.say(f"Nothing to undo: {subject} is already undone.")
    else:
        invocation.output.say(f"Nothing to undo: the files are as they would be without {subject}.")


def _tell_of_notes(invocation: Invocation, written: Written) -> None:
    say = invocation.output.say
    for session in written.told:
        say(f"{session} will hear of it with its next prompt.")
    for session, line in written.to_paste.items():
        say(f"To tell the agent of {session}, paste this:\n  {line}")
