"""`turnctl log`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.stats import stat_lines
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.times import moment
from turnctl.render.turns import turn_author, turn_line, warning_lines
from turnd.api.log import GitMove, TurnEntry
from turnd.api.selectors import HOW_TO_BEGIN
from turnd.errors import BadUsage
from turnd.model import GIT
from turnd.text import counted, headline

_FILES_LISTED = 8


@command(rest=PATHS)
@click.argument("paths", nargs=-1, metavar="")
@click.option("-n", "--max-count", "last", type=click.IntRange(min=0), metavar="N", help="Only the latest N.")
@click.option("--session", metavar="SESSION", help="Only a session's turns: s2, s2.1, or its name.")
@click.option("--agent", metavar="NAME", help="Only this agent's turns.")
@click.option("--grep", metavar="TEXT", help="Only turns whose prompt has TEXT, in any case.")
@click.option("--search", metavar="TEXT", help="Only turns whose prompt, answer or commands have TEXT.")
@click.option("-S", "edited", metavar="TEXT", help="Only turns that added TEXT to a file, or removed it.")
@click.option("--since", metavar="WHEN", help="From then on: yesterday, 2h, monday, 14:30, 2026-03-01.")
@click.option("--until", metavar="WHEN", help="Up to then.")
@json_option
def log(
    invocation: Invocation,
    paths: tuple[str, ...],
    last: int | None,
    session: str | None,
    agent: str | None,
    grep: str | None,
    search: str | None,
    edited: str | None,
    since: str | None,
    until: str | None,
    as_json: bool,
) -> None:
    """List the turns, the latest first, with the files that they changed."""
    project, output = invocation.project, invocation.output
    if edited == "":
        raise BadUsage("`-S` has no text to look for", "Give one, as in `turnctl log -S parse_date`.")
    paths = (*map(invocation.path, paths), *invocation.paths)
    turns = project.turns(
        last,
        session=session,
        agent=agent,
        grep=grep,
        search=search,
        edited=edited,
        since=since,
        until=until,
        paths=paths,
    )
    if nothing_yet := not turns and project.turn() is None:
        output.say(f"No turns are recorded yet. {HOW_TO_BEGIN}")
    if as_json:
        output.json([turn.to_json() for turn in turns])
    elif turns:
        only_some = session is not None or agent is not None or grep or search or edited
        start = turns[0].record.start if len(turns) == last else 0
        moves = [] if only_some else project.timeline.git_moves(start, since, until, paths)
        paint = Painter(output.color)
        output.page(_lines(turns, moves, Authors(project, paint), paint, output.width))
    elif last != 0 and not nothing_yet:
        output.say("No turn matches.")


def _lines(
    turns: Sequence[TurnEntry], moves: list[GitMove], authors: Authors, paint: Painter, width: int | None
) -> Iterator[str]:
    digits = len(str(turns[-1].number))
    label = max(columns(authors.label(author)) for author in {turn_author(entry.record) for entry in turns})
    indent = " " * (digits + 2)

    def moves_after(position: int) -> Iterator[str]:
        while moves and moves[-1].position > position:
            move = moves.pop()
            what = f"{headline(move.note or 'changed the work tree')} ({counted(move.files, 'file')})"
            yield indent + paint(f"{moment(move.time)}  {padded(GIT, label)}  {what}", Style.DIM)

    for entry in reversed(turns):
        turn = entry.record
        yield from moves_after(turn.start)
        yield turn_line(turn, authors, paint, width, digits, label, entry.progress)
        files = entry.files
        listed = files if len(files) <= _FILES_LISTED + 1 else files[:_FILES_LISTED]
        details = [*warning_lines(turn, paint), *stat_lines(listed, paint)]
        if len(files) > len(listed):
            details.append(paint(f"… and {counted(len(files) - len(listed), 'more file')}", Style.DIM))
        yield from (f"{indent}  {line}" for line in details)
    yield from moves_after(0)
