"""`turnctl notes`."""

import click

from turnctl.invocation import Invocation, command, dry_run_option
from turnctl.selecting import catch_up_if_possible
from turnd.errors import Conflict, TurndError
from turnd.history.authorship import NOTES_REF, add_note, authorship_of, find_commit, has_note, note_text
from turnd.model import MANUAL_AGENT
from turnd.text import counted, printable


@command()
@click.argument("name", metavar="[COMMIT]", default="HEAD")
@dry_run_option
def notes(invocation: Invocation, name: str, dry_run: bool) -> None:
    """Attach a commit's line authorship to it, as a git note in git-ai's format.

    The note holds no prompt. COMMIT is HEAD, unless it is given.
    """
    git, output = invocation.git, invocation.output
    if not invocation.workspace.is_git:
        raise TurndError(f"{git.root} is not a git repository, so it has no commit to put a note on")
    commit = find_commit(git, name)
    short = commit[:12]
    if has_note(git, commit):
        raise Conflict(
            f"Commit {short} already has a note under {NOTES_REF}, which is left as it is",
            f"Read it with `git notes --ref=ai show {short}`.",
        )
    catch_up_if_possible(invocation)
    authorship = authorship_of(invocation.store, git, commit)
    for path in authorship.unnamable:
        output.say(f"Warning: {printable(path)} is left out, since the format cannot spell its name.")
    if not authorship.shares:
        output.say(f"No session is known to have written a line of commit {short}, so it gets no note.")
        return
    note = note_text(authorship)
    if dry_run:
        output.lines(note.splitlines())
    else:
        add_note(git, commit, note)
    output.say(f"{'Would add' if dry_run else 'Added'} a note to commit {short}:")
    for session, share in authorship.shares.items():
        doubt = f" ({share.inferred:,} inferred)" if share.inferred and session.agent != MANUAL_AGENT else ""
        amounts = f"{counted(share.accepted, 'line')}{doubt} in {counted(len(share.lines), 'file')}"
        output.say(f"  {session.author} {printable(session.agent)}: {amounts}")
    if not dry_run:
        output.say(f"Share it with `git push origin {NOTES_REF}`.")
