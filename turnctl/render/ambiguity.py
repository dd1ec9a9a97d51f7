"""Changes that could be the work of several agents, as `turnctl log` flags them."""

from collections.abc import Iterator, Sequence

from turnctl.render.styles import Painter, Style
from turnd.api import Project
from turnd.model import Change, session_of
from turnd.text import counted, printable

_LISTED = 5


def ambiguous_lines(changes: Sequence[Change], paint: Painter) -> Iterator[str]:
    for change in changes[:_LISTED]:
        authors = " or ".join(change.credit.candidates)
        yield paint(f"? {printable(paint.path(change.path))}  c{change.id}, by {authors}", Style.YELLOW)
    if len(changes) > _LISTED:
        yield paint(f"… and {counted(len(changes) - _LISTED, 'more ambiguous change')}", Style.DIM)


def ambiguity_hint(changes: Sequence[Change], project: Project) -> str:
    from turnd.api.setup import AGENTS

    latest = changes[-1]
    hint = f"Hint: If you know who made a `?` change, run `turnctl assign c{latest.id} --to AUTHOR`."
    numbers = {session_of(author) for change in changes for author in change.credit.candidates}
    sessions = filter(None, map(project.authors.session, numbers))
    if unhooked := sorted({one.agent for one in sessions if not one.hooked and one.agent in AGENTS}):
        commands = " and ".join(f"`turnctl hooks install {agent}`" for agent in unhooked)
        hint += f" To have edits told apart from now on, run {commands}."
    return hint
