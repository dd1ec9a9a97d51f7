"""`turnctl undo` and `redo`, and how every plan for the work tree is run and reported."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from turnctl.actions import while_catching_up, work_of
from turnctl.actions.undoing import Written, carry_out
from turnctl.choosing import choose_and_plan, selection_parameters
from turnctl.invocation import PATHS, Invocation, command, dry_run_option, yes_option
from turnctl.render.plans import exception_lines, write_lines
from turnctl.render.styles import Painter
from turnd.errors import BadUsage, Conflict, TurndError
from turnd.history.plans import Plan
from turnd.history.selection import Selection
from turnd.history.undoing import OnConflict, plan_redo, plan_undo
from turnd.model import OUTSIDE
from turnd.store.operations import Action
from turnd.text import counted, printable

_Function = TypeVar("_Function", bound=Callable[..., object])
_VERBS = {
    Action.UNDO: ("undo", "Undid"),
    Action.REDO: ("take back", "Took back"),
    Action.RESTORE: ("restore", "Restored"),
    Action.DISCARD: ("discard", "Discarded"),
}

force_option = click.option("--force", is_flag=True, help="Write even files that an open turn has changed.")


def _conflict_options(function: _Function) -> _Function:
    skip = click.option(
        "--skip-conflicts", is_flag=True, help="Leave what later work depends on; do the rest."
    )
    take = click.option(
        "--with-dependents", is_flag=True, help="Also take out later work that depends on it."
    )
    return take(skip(function))


def _on_conflict(with_dependents: bool, skip_conflicts: bool) -> OnConflict:
    if with_dependents and skip_conflicts:
        raise BadUsage(
            "`--with-dependents` cannot be combined with `--skip-conflicts`", "Choose one of them."
        )
    if with_dependents:
        return OnConflict.TAKE_DEPENDENTS
    return OnConflict.SKIP if skip_conflicts else OnConflict.REFUSE


@command(rest=PATHS)
@selection_parameters
@_conflict_options
@force_option
@dry_run_option
@yes_option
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
) -> None:
    """Take a turn or another selection out of the files, and leave all other work.

    An author alone means its uncommitted work. `turnctl redo` takes an undo back.
    """
    on_conflict = _on_conflict(with_dependents, skip_conflicts)

    def plan_for(selection: Selection, hunks: Sequence[int] | None) -> Plan | None:
        if selection.committed and not selection.changes:
            return None
        return plan_undo(work_of(invocation, selection, hunks), on_conflict)

    plan = choose_and_plan(invocation, "Undo", selector, numbers, ask, plan_for)
    if plan is None:
        invocation.output.say(f"Nothing to undo: any work of {selector} here is committed or already undone.")
        return
    run_plan(invocation, plan, force, dry_run, ask_first=selector == OUTSIDE and not (yes or ask))


@command()
@_conflict_options
@force_option
@dry_run_option
def redo(
    invocation: Invocation, with_dependents: bool, skip_conflicts: bool, force: bool, dry_run: bool
) -> None:
    """Take back the latest undo, restore or discard, and keep the edits made since.

    Run it again for the one before.
    """
    on_conflict = _on_conflict(with_dependents, skip_conflicts)
    plan = while_catching_up(invocation, lambda: plan_redo(invocation.store, on_conflict))
    run_plan(invocation, plan, force, dry_run)


def run_plan(invocation: Invocation, plan: Plan, force: bool, dry_run: bool, ask_first: bool = False) -> None:
    output, (verb, done) = invocation.output, _VERBS[plan.action]
    written = carry_out(invocation, plan, force=force, dry_run=dry_run or ask_first)
    if not plan.writes:
        _explain_nothing(invocation, plan, verb)
        return
    files = counted(len(plan.writes), "file")
    output.say(f"{f'Would {verb}' if dry_run or ask_first else done} {printable(plan.subject)}, in {files}:")
    output.lines(write_lines(invocation.store, plan, Painter(output.color)))
    for line in exception_lines(plan):
        output.say(line)
    if dry_run:
        return
    if ask_first:
        invocation.confirm(f"{verb.capitalize()} this?", yes=False)
        written = carry_out(invocation, plan, force=force)
        output.say(f"{done} it.")
    if plan.action is not Action.REDO:
        output.say("`turnctl redo` takes this back.")
    _tell_of_notes(invocation, written)


def _explain_nothing(invocation: Invocation, plan: Plan, verb: str) -> None:
    for line in exception_lines(plan):
        invocation.output.say(line)
    subject = printable(plan.subject)
    if plan.skipped:
        raise Conflict(f"Nothing of {subject} is free of later work, so nothing was written")
    if plan.left_out and plan.action is not Action.DISCARD:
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
        say(f"s{session} will hear of it with its next prompt.")
    for session, line in written.to_paste.items():
        say(f"To tell the agent of s{session}, paste this:\n  {line}")
