"""`turnctl log`."""

import re
import sys
import time
from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.shapes import turn_shape
from turnctl.render.stats import stat_lines
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.times import moment
from turnctl.render.turns import turn_author, turn_line, warning_lines
from turnd.errors import TurndError
from turnd.history.diff import FileDiff, file_diffs
from turnd.history.lineage import select_at
from turnd.history.selection import HOW_TO_BEGIN
from turnd.history.timeline import GitMove, TurnFilter, find_turns, git_moves
from turnd.model import GIT, Turn
from turnd.store.store import Store
from turnd.text import counted, headline

_FILES_LISTED = 8


@command(rest=PATHS)
@click.argument("paths", nargs=-1, metavar="")
@click.option("-n", "--max-count", "last", type=click.IntRange(min=0), metavar="N", help="Only the latest N.")
@click.option("--session", metavar="SESSION", help="Only a session's turns: s2, s2.1, or its name.")
@click.option("--agent", metavar="NAME", help="Only this agent's turns.")
@click.option("--grep", metavar="TEXT", help="Only turns whose prompt has TEXT, in any case.")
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
    since: str | None,
    until: str | None,
    as_json: bool,
) -> None:
    """List the turns, the latest first, with the files that they changed."""
    output = invocation.output
    wanted = _during(since, until)._replace(
        words=grep, paths=(*map(invocation.path, paths), *invocation.paths)
    )
    if not invocation.has_history or invocation.store.turns.latest() is None:
        output.say(f"No turns are recorded yet. {HOW_TO_BEGIN}")
        output.lines(["[]"] if as_json else [])
        return
    invocation.await_audit()
    store, paint = invocation.store, Painter(output.color)
    subagent = session if re.fullmatch(r"s\d+\.\d+", session or "") else None
    wanted = wanted._replace(sessions=_sessions(store, session, agent), subagent=subagent)
    turns, authors = find_turns(store, wanted, last and min(last, sys.maxsize)), Authors(store, paint)
    if as_json:
        output.json([turn_shape(turn, _files(store, turn, wanted), authors) for turn in turns])
    elif turns:
        only_some = wanted.sessions is not None or grep
        moves = [] if only_some else git_moves(store, turns[0].start if len(turns) == last else 0, wanted)
        output.page(_lines(store, turns, moves, wanted, authors, paint, output.width))
    elif last != 0:
        output.say("No turn matches.")


def _during(since: str | None, until: str | None) -> TurnFilter:
    if since is None and until is None:
        return TurnFilter()
    from turnd.history.dates import parse_range

    start, end = parse_range(since, until, time.time())
    return TurnFilter(since=start, until=end)


def _sessions(store: Store, typed: str | None, agent: str | None) -> list[int] | None:
    if typed is None and agent is None:
        return None
    sessions = store.sessions.select()
    if typed is not None:
        number = typed.partition(".")[0].removeprefix("s")
        sessions = [s for s in sessions if str(s.number) == number] or [
            s for s in sessions if s.name == typed
        ]
        if not sessions:
            raise TurndError(f"There is no session {typed}", "List the sessions with `turnctl sessions`.")
    return [s.number for s in sessions if agent is None or s.agent.casefold() == agent.casefold()]


def _files(store: Store, turn: Turn, wanted: TurnFilter) -> list[FileDiff]:
    return file_diffs(store, select_at(store, "turn = ?", [turn.number], wanted.paths))


def _lines(
    store: Store,
    turns: Sequence[Turn],
    moves: list[GitMove],
    wanted: TurnFilter,
    authors: Authors,
    paint: Painter,
    width: int | None,
) -> Iterator[str]:
    digits = len(str(turns[-1].number))
    label = max(columns(authors.label(author)) for author in set(map(turn_author, turns)))
    indent = " " * (digits + 2)

    def moves_after(position: int) -> Iterator[str]:
        while moves and moves[-1].position > position:
            move = moves.pop()
            what = f"{headline(move.note or 'changed the work tree')} ({counted(move.files, 'file')})"
            yield indent + paint(f"{moment(move.time)}  {padded(GIT, label)}  {what}", Style.DIM)

    for turn in reversed(turns):
        yield from moves_after(turn.start)
        yield turn_line(turn, authors, paint, width, digits, label)
        files = _files(store, turn, wanted)
        listed = files if len(files) <= _FILES_LISTED + 1 else files[:_FILES_LISTED]
        details = [*warning_lines(turn, paint), *stat_lines(listed, paint)]
        if len(files) > len(listed):
            details.append(paint(f"… and {counted(len(files) - len(listed), 'more file')}", Style.DIM))
        yield from (f"{indent}  {line}" for line in details)
    yield from moves_after(0)
