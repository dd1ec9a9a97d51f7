"""`turnctl assign`."""

import click

from turnctl.invocation import PATHS, Invocation, command, dry_run_option
from turnctl.selecting import select
from turnd.errors import BadUsage, TurndError
from turnd.history.selection import parse_selector
from turnd.model import OUTSIDE, TURNCTL, author_of, is_subagent, session_of
from turnd.store.store import Store
from turnd.text import counted, headline

_LISTED = 20


@command(rest=PATHS)
@click.argument("selection", metavar="SEL")
@click.option(
    "--to", required=True, metavar="AUTHOR", help="`s2`, `s2.1`, `outside`, `git`, or a turn's number."
)
@dry_run_option
def assign(invocation: Invocation, selection: str, to: str, dry_run: bool) -> None:
    """Correct the author of recorded changes.

    A change given to a session joins the turn that the session had open at the time, if any.
    """
    invocation.catch_up()
    author, turn = _target(invocation.store, to)
    chosen = select(invocation, selection, for_writing=True)
    changes = [change for change in chosen.changes if change.credit.author != TURNCTL]
    if not changes:
        raise TurndError(
            f"{chosen.description} has no changes to assign", "See what there is with `turnctl log`."
        )
    say = invocation.output.say
    for change in changes[:_LISTED]:
        say(f"  c{change.id}  {headline(change.path, 200)}  (was {change.credit.author or 'unknown'})")
    if not dry_run:
        reply = invocation.ask_daemon(
            "assign", changes=[change.id for change in changes], author=author, turn=turn
        )
        turn = reply["turns"][0] if len(reply["turns"]) == 1 else None
    what = f"{counted(len(changes), 'change')} of {chosen.description}"
    say(
        f"{'Would assign' if dry_run else 'Assigned'} {what} to {author}"
        + (f", in turn {turn}" if turn else "")
    )


def _target(store: Store, text: str) -> tuple[str, int | None]:
    """The author that `text` names, and the turn if it names one."""
    named = parse_selector(text)
    author, turn = named.author, None
    if named.turns and named.turns[0] == named.turns[1]:
        turn = store.turns.get(named.turns[0])
        owner = OUTSIDE if turn.session is None else author_of(turn.session)
        if author and session_of(author) != turn.session:
            raise BadUsage(f"Turn {turn.number} is {owner}'s, not {author}'s")
        author = author or owner
    if author in (None, TURNCTL) or (named.turns and turn is None):
        raise BadUsage(
            f"`{text}` is not one author", "Name one as `s2`, `s2.1`, `outside` or `git`, or by a turn."
        )
    assert author
    if (session := session_of(author)) is not None:
        store.sessions.get(session)
        if is_subagent(author) and author not in (one.author for one in store.sessions.subagents(session)):
            raise TurndError(f"There is no subagent {author}", f"`turnctl show s{session}` lists them.")
    return author, turn.number if turn else None
