"""`turnctl sessions`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from turnctl.invocation import Invocation, command, json_option, transcripts_option
from turnctl.render.authors import author_color
from turnctl.render.styles import Painter, Style, columns
from turnctl.render.table import TableCell, table_lines
from turnctl.render.times import duration, moment
from turnd.api.audit import SessionEntry
from turnd.api.reports import Route
from turnd.errors import NoHistory
from turnd.text import headline, printable


@command()
@click.option("--all", "-a", "everywhere", is_flag=True, help="List every workspace's sessions.")
@click.option("--since", metavar="WHEN", help="From WHEN on: yesterday, 2h, monday, 14:30, 2026-03-01.")
@click.option("--until", metavar="WHEN", help="Up to WHEN.")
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
    project, output = invocation.project, invocation.output
    rows: list[SessionEntry] = []
    if everywhere:
        rows, left_out = project.audit.sessions_everywhere(since, until, transcripts)
        for sentence in left_out:
            output.say(printable(f"Warning: {sentence}"))
    else:
        with suppress(NoHistory):
            rows = (project.transcripts() if transcripts else project).sessions(since, until)
    if as_json:
        output.json([row.to_json() for row in rows])
    elif rows:
        home = Path(invocation.environment.get("HOME") or Path.home()) if everywhere else None
        output.page(_lines(rows, home, Painter(output.color), output.width))
    else:
        source = f"in {printable(str(project.audit.transcript_folder))}" if transcripts else "recorded"
        where = "" if everywhere else " for this workspace"
        output.say(f"There is no session {source}{where}{' in that period' if since or until else ''}.")
    if transcripts and rows:
        output.say("Read from Claude Code's transcripts, which show only what edit tools changed.")


def _lines(
    rows: Sequence[SessionEntry], home: Path | None, paint: Painter, width: int | None
) -> Iterator[str]:
    """With `home`, each row begins with its workspace."""
    figures = ["turns", "files", "lines", "not asked", "subagent"]
    heading = [*(["workspace"] if home else []), "session", "started", "lasted", *figures]
    cells = [
        [*([TableCell(_place(summary.root, home))] if home else []), *_cells(summary)] for summary in rows
    ]
    used = sum(
        max(len(title), *(columns(row[i].text) for row in cells)) + 2 for i, title in enumerate(heading)
    )
    for row, summary in zip(cells, rows, strict=True):
        row.append(TableCell(headline(summary.record.name or "", max(12, (width or 160) - used))))
    return table_lines([*heading, "name"], cells, paint, right=range(len(heading) - 6, len(heading)))


def _cells(summary: SessionEntry) -> list[TableCell]:
    session, total = summary.record, summary.total
    lasted = duration(summary.last_active - session.started)
    return [
        TableCell(f"{session.author} {headline(session.agent, 20)}", f"38;5;{author_color(session.author)}"),
        TableCell(moment(session.started), Style.DIM),
        TableCell("live", Style.GREEN) if session.ended is None else TableCell(lasted),
        TableCell(str(summary.turns)),
        TableCell(str(len(total.paths))),
        TableCell(f"+{total.added} -{total.removed}"),
        *(TableCell(str(summary.routes[route])) for route in (Route.AUTO, Route.SUBAGENT)),
    ]


def _place(root: Path, home: Path) -> str:
    return printable(str("~" / root.relative_to(home) if root.is_relative_to(home) else root))
