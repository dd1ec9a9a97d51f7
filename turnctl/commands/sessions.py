"""`turnctl sessions`."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import click

from turnctl.auditing import claude_folder, open_history, transcripts_option
from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import author_color
from turnctl.render.shapes import Shape
from turnctl.render.styles import Painter, Style, columns
from turnctl.render.table import Cell, table_lines
from turnctl.render.times import duration, moment
from turnd.errors import BadInput, NoHistory, TurndError
from turnd.history.dates import parse_range
from turnd.history.report import Route, SessionSummary, summarise_sessions
from turnd.store.store import Store
from turnd.text import headline, printable
from turnd.workspace import find_workspace

_Row = tuple[Path, SessionSummary]


@command()
@click.option("--all", "-a", "everywhere", is_flag=True, help="Of every workspace.")
@click.option("--since", metavar="WHEN", help="From then on: yesterday, 2h, monday, 14:30, 2026-03-01.")
@click.option("--until", metavar="WHEN", help="Up to then.")
@transcripts_option
@json_option
def sessions(
    invocation: Invocation,
    everywhere: bool,
    since: str | None,
    until: str | None,
    transcripts: bool,
    as_json: bool,
) -> None:
    """List the sessions, with what each changed and how much of it nobody was asked about."""
    output = invocation.output
    start, end = parse_range(since, until, time.time())
    rows: list[_Row] = []
    if everywhere:
        rows = list((_all_transcribed if transcripts else _all_recorded)(invocation, start, end))
        rows.sort(key=lambda row: row[1].session.started)
    else:
        with suppress(NoHistory):
            open_history(invocation, transcripts)
            summaries = summarise_sessions(invocation.store, start, end)
            rows = [(invocation.workspace.root, summary) for summary in summaries]
    if as_json:
        output.json([_shape(*row) for row in rows])
    elif rows:
        home = invocation.locations.home if everywhere else None
        output.page(_lines(rows, home, Painter(output.color), output.width))
    else:
        source = f"in {printable(str(claude_folder(invocation)))}" if transcripts else "recorded"
        where = "" if everywhere else " for this workspace"
        output.say(f"There is no session {source}{where}{' in that period' if since or until else ''}.")
    if transcripts and rows:
        output.say("Read from Claude Code's transcripts, which show only what edit tools changed.")


def _all_recorded(invocation: Invocation, start: float, end: float) -> Iterator[_Row]:
    for folder in filter(Store.exists, sorted(invocation.locations.stores.glob("*"))):
        try:
            with closing(Store.open_for_reading(folder)) as store:
                yield from ((store.root, summary) for summary in summarise_sessions(store, start, end))
        except (TurndError, sqlite3.DatabaseError) as error:
            invocation.output.say(printable(f"Warning: leaving out the history in {folder}: {error}"))


def _all_transcribed(invocation: Invocation, start: float, end: float) -> Iterator[_Row]:
    from turnd.agents.transcripts.history import TranscriptHistory
    from turnd.agents.transcripts.records import find_transcripts

    workspaces: dict[Path, list[Path]] = {}
    for root, paths in find_transcripts(claude_folder(invocation)).items():
        with suppress(BadInput, OSError):
            root = find_workspace(root, invocation.locations, {}).root
        workspaces.setdefault(root, []).extend(paths)
    for root, paths in workspaces.items():
        with closing(TranscriptHistory(root, paths).store) as store:
            yield from ((root, summary) for summary in summarise_sessions(store, start, end))


def _lines(rows: Sequence[_Row], home: Path | None, paint: Painter, width: int | None) -> Iterator[str]:
    """With `home`, each row begins with its workspace."""
    figures = ["turns", "files", "lines", "auto", "subagent"]
    heading = [*(["workspace"] if home else []), "session", "started", "lasted", *figures]
    cells = [[*([Cell(_place(root, home))] if home else []), *_cells(summary)] for root, summary in rows]
    used = sum(
        max(len(title), *(columns(row[i].text) for row in cells)) + 2 for i, title in enumerate(heading)
    )
    for row, (_, summary) in zip(cells, rows, strict=True):
        row.append(Cell(headline(summary.session.name or "", max(12, (width or 160) - used))))
    return table_lines([*heading, "name"], cells, paint, right=range(len(heading) - 6, len(heading)))


def _cells(summary: SessionSummary) -> list[Cell]:
    session, total = summary.session, summary.total
    lasted = duration(summary.last_active - session.started)
    return [
        Cell(f"{session.author} {headline(session.agent, 20)}", f"38;5;{author_color(session.author)}"),
        Cell(moment(session.started), Style.DIM),
        Cell("live", Style.GREEN) if session.ended is None else Cell(lasted),
        Cell(str(summary.turns)),
        Cell(str(len(total.paths))),
        Cell(f"+{total.added} -{total.removed}"),
        *(Cell(str(summary.routes[route])) for route in (Route.AUTO, Route.SUBAGENT)),
    ]


def _place(root: Path, home: Path) -> str:
    return printable(str("~" / root.relative_to(home) if root.is_relative_to(home) else root))


def _shape(root: Path, summary: SessionSummary) -> Shape:
    session, total = summary.session, summary.total
    return {
        "workspace": str(root),
        "session": session.author,
        "agent": session.agent,
        "agent_id": session.agent_key,
        "name": session.name,
        "started": session.started,
        "ended": session.ended,
        "turns": summary.turns,
        "files": len(total.paths),
        "changes": total.changes,
        "added": total.added,
        "removed": total.removed,
        "routes": summary.routes,
    }
