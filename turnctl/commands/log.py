"""`turnctl log`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.ambiguity import ambiguity_hint, ambiguous_lines
from turnctl.render.authors import Authors
from turnctl.render.places import not_recorded_lines
from turnctl.render.stats import stat_lines
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.times import moment
from turnctl.render.turns import turn_author, turn_line, warning_lines
from turnd.api import Project
from turnd.api.log import GitMove, TurnEntry
from turnd.api.selectors import HOW_TO_BEGIN
from turnd.errors import BadUsage
from turnd.model import GIT
from turnd.text import counted, headline, printable

if TYPE_CHECKING:
    from turnd.api.work import Work
    from turnd.api.worktrees import Worktree, Worktrees

_FILES_LISTED = 8
_UNRECORDED_LISTED = 3


@command(rest=PATHS)
@click.argument("paths", nargs=-1, metavar="")
@click.option("-n", "--max-count", "last", type=click.IntRange(min=0), metavar="N", help="Only the latest N.")
@click.option("--session", metavar="SESSION", help="Only a session's turns: s2, s2.1, or its name.")
@click.option("--agent", metavar="NAME", help="Only this agent's turns.")
@click.option("--grep", metavar="TEXT", help="Only turns whose prompt has TEXT, in any case.")
@click.option("--search", metavar="TEXT", help="Only turns whose prompt, answer or commands have TEXT.")
@click.option("-S", "edited", metavar="TEXT", help="Only turns that added TEXT to a file, or removed it.")
@click.option("--since", metavar="WHEN", help="From WHEN on: yesterday, 2h, monday, 14:30, 2026-03-01.")
@click.option("--until", metavar="WHEN", help="Up to WHEN.")
@click.option("--all", "everywhere", is_flag=True, help="The turns of all the repository's worktrees.")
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
    everywhere: bool,
    as_json: bool,
) -> None:
    """List the turns, the latest first, with the files that they changed."""
    project, output = invocation.project, invocation.output
    if edited == "":
        raise BadUsage("`-S` has no text to look for", "Give one, as in `turnctl log -S parse_date`.")
    paths = (*map(invocation.path, paths), *invocation.paths)

    def turns_of(place: Project) -> list[TurnEntry]:
        return place.turns(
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

    if everywhere:
        if session is not None:
            raise BadUsage("Each worktree numbers its own sessions", "Leave out `--all`, or use `--agent`.")
        _log_all(invocation, turns_of, last, as_json)
        return
    turns = turns_of(project)
    if nothing_yet := not turns and project.turn() is None:
        output.say(f"No turns are recorded yet. {HOW_TO_BEGIN}")
    if as_json:
        output.json([turn.to_json() for turn in turns])
    elif turns:
        only_some = session is not None or agent is not None or grep or search or edited
        start = turns[0].record.start if len(turns) == last else 0
        moves = [] if only_some else project.timeline.git_moves(start, since, until, paths)
        paint = invocation.paint
        output.page(_lines(turns, moves, Authors(project, paint), paint, output.width))
        if ambiguous := [change for turn in turns for change in turn.ambiguous]:
            output.say(ambiguity_hint(ambiguous, project))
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
        yield from (f"{indent}  {line}" for line in _details(entry, entry.elsewhere, paint))
    yield from moves_after(0)


def _details(entry: TurnEntry, elsewhere: Sequence["Work"], paint: Painter) -> Iterator[str]:
    yield from warning_lines(entry.record, paint)
    for files, spelling in [
        (entry.files, paint),
        *((x.diff().files, paint.within(x.folder)) for x in elsewhere),
    ]:
        listed = files if len(files) <= _FILES_LISTED + 1 else files[:_FILES_LISTED]
        yield from stat_lines(listed, spelling)
        if len(files) > len(listed):
            yield paint(f"… and {counted(len(files) - len(listed), 'more file')}", Style.DIM)
    yield from ambiguous_lines(entry.ambiguous, paint)
    yield from not_recorded_lines(entry.not_recorded, paint, _UNRECORDED_LISTED)


def _log_all(
    invocation: Invocation, turns_of: Callable[[Project], list[TurnEntry]], last: int | None, as_json: bool
) -> None:
    project, output = invocation.project, invocation.output
    worktrees, found = project.worktrees, []
    for worktree in (one for one in worktrees.recorded if one.is_of_repository):
        with worktrees.reading(worktree):
            # A turn that did all its work in another worktree is listed under that one.
            own = (
                x for x in turns_of(project.in_place(worktree)) if x.files or not _in_repository(x, worktrees)
            )
            found += [(worktree, entry) for entry in own]
    found.sort(key=lambda pair: pair[1].started)
    found = found if last is None else found[max(0, len(found) - last) :]
    for sentence in worktrees.unreadable:
        output.say(f"Warning: {sentence}")
    if as_json:
        output.json(
            [x.to_json(with_elsewhere=False) | {"selector": f"{at.label}/{x.number}"} for at, x in found]
        )
    elif found:
        output.page(_lines_of_all(found, project, invocation.paint, output.width))
    elif last != 0:
        output.say("No turn matches.")


def _in_repository(entry: TurnEntry, worktrees: "Worktrees") -> bool:
    return any(place and place.is_of_repository for place in map(worktrees.of, entry.elsewhere))


def _lines_of_all(
    found: "Sequence[tuple[Worktree, TurnEntry]]", project: Project, paint: Painter, width: int | None
) -> Iterator[str]:
    authors = {worktree: Authors(project.in_place(worktree), paint) for worktree, _ in found}
    digits = max(len(printable(f"{worktree.label}/{entry.number}")) for worktree, entry in found)
    label = max(columns(authors[worktree].label(turn_author(entry.record))) for worktree, entry in found)
    for worktree, entry in reversed(found):
        place = printable(f"{worktree.label}/")
        yield turn_line(entry.record, authors[worktree], paint, width, digits, label, entry.progress, place)
        yield from (
            " " * (digits + 4) + line for line in _details(entry, (), paint.within(str(worktree.root)))
        )
