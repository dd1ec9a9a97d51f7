"""`turnctl notes`."""

import sys

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnctl.selecting import catch_up_if_possible
from turnd.api.notes import NOTES_REF, NotePlan
from turnd.errors import BadUsage
from turnd.model import MANUAL_AGENT
from turnd.text import counted, printable

_SHARING = f"Share notes with `git push origin {NOTES_REF}`."


@command()
@click.argument("revision", metavar="[COMMIT|RANGE]", required=False)
@click.option("--auto", is_flag=True, help="From now on, note every commit, amend and rebase, by git hooks.")
@click.option("--off", is_flag=True, help="With --auto: remove those hooks.")
@click.option("--from-hook", is_flag=True, hidden=True)
@dry_run_option
@json_option
def notes(
    invocation: Invocation,
    revision: str | None,
    auto: bool,
    off: bool,
    from_hook: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Attach commits' line authorship to them, as git notes in git-ai's format.

    A note names agents and models, and holds no prompt. COMMIT defaults to HEAD.

    \b
    turnctl notes main..
    turnctl notes --auto
    """
    if off and not auto:
        raise BadUsage("--off goes with --auto", "Run `turnctl notes --auto --off`.")
    if auto and revision is not None:
        raise BadUsage(
            "--auto is for the commits to come", "Run it alone, and `turnctl notes RANGE` for past ones."
        )
    if from_hook:
        invocation.project.notes.follow_git(list(sys.stdin))
    elif auto:
        _set_auto(invocation, not off, dry_run, as_json)
    else:
        _add_notes(invocation, "HEAD" if revision is None else revision, dry_run, as_json)


def _set_auto(invocation: Invocation, on: bool, dry_run: bool, as_json: bool) -> None:
    project, output = invocation.project, invocation.output
    plan = project.notes.plan_auto(on)
    if not dry_run:
        project.apply(plan)
    if as_json:
        output.outcome(plan.to_json(), dry_run)
    hooks = " and ".join(map(printable, plan.hooks))
    if not on:
        output.say(f"{'Would remove' if dry_run else 'Removed'} turnd's lines from {hooks}. The notes stay.")
        return
    output.say(
        f"{'Would add' if dry_run else 'Added'} a few lines to {hooks}, so that each commit gets its note."
    )
    if plan.hooks_are_shared:
        output.say("Note: `core.hooksPath` names that folder. The lines do nothing in any other clone.")
    output.say(_SHARING)


def _add_notes(invocation: Invocation, revision: str, dry_run: bool, as_json: bool) -> None:
    project, output = invocation.project, invocation.output
    if project.has_history:
        catch_up_if_possible(invocation)
    plans, is_range = project.notes.plan(revision), ".." in revision
    for plan in plans:
        if not dry_run:
            project.apply(plan)
        elif plan.note and not as_json:
            output.lines(plan.note.splitlines())
        _report(invocation, plan, dry_run)
    if as_json:
        output.outcome(
            {"commits": [plan.to_json() for plan in plans]} if is_range else plans[0].to_json(), dry_run
        )
    if not plans:
        output.say(f"There is no commit in {printable(revision)}.")
    if not dry_run and any(plan.note for plan in plans):
        output.say(_SHARING)


def _report(invocation: Invocation, plan: NotePlan, dry_run: bool) -> None:
    say, short = invocation.output.say, plan.commit[:12]
    for path in plan.left_out:
        say(f"Warning: {printable(path)} is left out, since the format cannot spell its name.")
    if plan.has_note:
        say(f"Commit {short} already has a note, which is left as it is.")
    elif plan.note is None:
        say(f"No session is known to have written a line of commit {short}, so it gets no note.")
    else:
        say(f"{'Would add' if dry_run else 'Added'} a note to commit {short}:")
    for session, agent, lines, inferred, files in plan.sessions:
        doubt = f" ({inferred:,} inferred)" if inferred and agent != MANUAL_AGENT else ""
        say(f"  {session} {printable(agent)}: {counted(lines, 'line')}{doubt} in {counted(files, 'file')}")
