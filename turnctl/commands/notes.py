"""`turnctl notes`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnctl.selecting import catch_up_if_possible
from turnd.api.notes import NOTES_REF
from turnd.model import MANUAL_AGENT
from turnd.text import counted, printable


@command()
@click.argument("name", metavar="[COMMIT]", default="HEAD")
@dry_run_option
@json_option
def notes(invocation: Invocation, name: str, dry_run: bool, as_json: bool) -> None:
    """Attach a commit's line authorship to it, as a git note in git-ai's format.

    The note holds no prompt. COMMIT is HEAD, unless it is given.
    """
    project, output = invocation.project, invocation.output
    if project.has_history:
        catch_up_if_possible(invocation)
    plan = project.plan_note(name)
    short = plan.commit[:12]
    for path in plan.left_out:
        output.say(f"Warning: {printable(path)} is left out, since the format cannot spell its name.")
    if not dry_run:
        project.apply(plan)
    if as_json:
        output.outcome(plan.to_json(), dry_run)
    if plan.note is None:
        output.say(f"No session is known to have written a line of commit {short}, so it gets no note.")
        return
    if dry_run and not as_json:
        output.lines(plan.note.splitlines())
    output.say(f"{'Would add' if dry_run else 'Added'} a note to commit {short}:")
    for session, agent, lines, inferred, files in plan.sessions:
        doubt = f" ({inferred:,} inferred)" if inferred and agent != MANUAL_AGENT else ""
        amounts = f"{counted(lines, 'line')}{doubt} in {counted(files, 'file')}"
        output.say(f"  {session} {printable(agent)}: {amounts}")
    if not dry_run:
        output.say(f"Share it with `git push origin {NOTES_REF}`.")
