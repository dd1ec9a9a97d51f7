"""The report and its findings, as text."""

from collections.abc import Iterator, Sequence

from turnctl.render.authors import Authors
from turnctl.render.places import not_recorded_lines
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.table import TableCell, table_lines
from turnctl.render.times import moment
from turnctl.render.turns import prompt_line
from turnd.api.authors import caveat
from turnd.api.reports import AuditReport, Fate, Finding, Losses, Route, Tally, route_of
from turnd.api.shapes import line_text
from turnd.model import Approval, Change, TurnKind
from turnd.text import counted, headline, printable

_MEANINGS = {
    Route.DECIDED: "you approved it in a dialog",
    Route.AUTO: "applied without asking you",
    Route.SUBAGENT: "made inside a subagent",
    Route.UNKNOWN: "not known whether you were asked",
}
ROUTE_NAMES = {
    Route.DECIDED: "approved",
    Route.AUTO: "not asked",
    Route.SUBAGENT: "subagent",
    Route.UNKNOWN: "unknown",
}
_STYLES = {Route.DECIDED: Style.GREEN, Route.AUTO: Style.YELLOW, Route.SUBAGENT: Style.MAGENTA}
_FINDINGS_IN_REPORT = 20
_LINES_IN_REPORT = 4


def route_words(change: Change) -> str | None:
    """`not asked`, or `subagent, approved`; None for what no session made."""
    route = route_of(change)
    approved = route is Route.SUBAGENT and change.credit.approval is Approval.DECIDED
    return f"{route}, approved" if approved else route and ROUTE_NAMES[route]


def report_lines(
    report: AuditReport, authors: Authors, paint: Painter, width: int | None = None
) -> Iterator[str]:
    total, undone = report.total, report.losses.findings
    yield paint(f"Report on {report.description}", Style.BOLD)
    for session in report.sessions:
        yield f"{authors.painted(session.author)}  {authors.description(session.author)}".rstrip()
    amounts = [(len(report.turns), "turn"), (len(total.paths), "file"), (total.changes, "change")]
    yield f"{', '.join(counted(*amount) for amount in amounts)}, +{total.added} -{total.removed}"
    yield ""
    yield from _route_table(report, paint)
    if report.files:
        yield ""
        yield from _file_table(report, paint)
    yield from ("", paint("Did not survive", Style.BOLD))
    if undone:
        latest = report.losses._replace(findings=undone[-_FINDINGS_IN_REPORT:])
        yield from finding_lines(latest, authors, paint, width, _LINES_IN_REPORT)
    if (earlier := len(undone) - _FINDINGS_IN_REPORT) > 0:
        yield from ("", f"… and {earlier:,} earlier, which `turnctl undone` lists.")
    warnings = [(turn, warning) for turn in report.turns for warning in turn.warnings]
    if warnings and undone:
        yield ""
    for turn, warning in warnings:
        yield paint(f"! turn {turn.number}: {printable(warning)}", Style.YELLOW)
    if not (undone or warnings):
        yield f"Nothing {'is known to have been' if report.has_gaps else 'was'} reverted or overwritten."
    if report.unseen or report.not_recorded:
        yield from ("", paint("Not seen", Style.BOLD), *report.unseen)
        yield from not_recorded_lines(report.not_recorded, paint)


def _line_cells(tallies: Sequence[Tally]) -> list[TableCell]:
    added, removed = sum(tally.added for tally in tallies), sum(tally.removed for tally in tallies)
    return [
        TableCell(f"+{added}", Style.GREEN if added else Style.DIM),
        TableCell(f"-{removed}", Style.RED if removed else Style.DIM),
    ]


def _route_table(report: AuditReport, paint: Painter) -> Iterator[str]:
    rows = []
    for route, tally in report.routes.items():
        meaning = _MEANINGS[route]
        if route is Route.SUBAGENT and tally.changes:
            meaning += f"; {tally.approved or 'none'} seen approved"
        counts = [TableCell(str(tally.changes)), TableCell(str(len(tally.paths))), *_line_cells([tally])]
        rows.append(
            [TableCell(ROUTE_NAMES[route], _STYLES.get(route)), *counts, TableCell(meaning, Style.DIM)]
        )
    return table_lines(["route", "changes", "files", "added", "removed", ""], rows, paint, right=range(1, 5))


def _file_table(report: AuditReport, paint: Painter) -> Iterator[str]:
    routes = [route for route, tally in report.routes.items() if tally.changes]
    rows = [
        [
            TableCell(printable(paint.path(path))),
            *(TableCell(str(own[r].changes)) if r in own else TableCell("-", Style.DIM) for r in routes),
            *_line_cells(list(own.values())),
        ]
        for path, own in report.files.items()
    ]
    names = (ROUTE_NAMES[route] for route in routes)
    return table_lines(["file", *names, "added", "removed"], rows, paint, right=range(1, len(routes) + 3))


def finding_lines(
    losses: Losses, authors: Authors, paint: Painter, width: int | None = None, most: int | None = None
) -> Iterator[str]:
    """Each finding with its two sides, and its lines or the first `most` of them."""
    for index, finding in enumerate(losses.findings):
        if index:
            yield ""
        yield f"{paint(printable(paint.path(finding.path)), Style.BOLD)}: {_verdict(finding, paint)}"
        sides = (finding.change, finding.by)
        names = [f"turn {c.credit.turn} c{c.id}" if c.credit.turn else f"c{c.id}" for c in sides]
        labels = [authors.label(change.credit.author) for change in sides]
        name_width, label_width = max(map(len, names)), max(map(columns, labels))
        for change, name, label in zip(sides, names, labels, strict=True):
            who = authors.painted(change.credit.author, padded(label, label_width))
            room = max(20, (width or 160) - name_width - label_width - 20)
            when, why = paint(moment(change.time), Style.DIM), _reason(losses, change, authors, room)
            yield f"  {name:<{name_width}}  {when}  {who}  {why}"
        lines = [
            *(("-", Style.RED, t) for t in finding.lost),
            *(("+", Style.GREEN, t) for t in finding.restored),
        ]
        for sign, style, text in lines[:most]:
            yield "  " + paint(sign + printable(line_text(text), keep="\t"), style)
        if most and len(lines) > most:
            yield paint(f"  … and {counted(len(lines) - most, 'more line')}", Style.DIM)


def _verdict(finding: Finding, paint: Painter) -> str:
    def named(change: Change) -> str:
        turn = change.credit.turn
        return f"turn {turn}" if turn else f"c{change.id} ({change.credit.author})"

    style = Style.RED if finding.kind is Fate.OVERWRITTEN else Style.YELLOW
    fate = paint(f"partly {finding.kind}" if finding.partly else finding.kind, style)
    turn = finding.change.credit.turn
    if turn and turn == finding.by.credit.turn:
        return f"an edit of turn {turn} {fate} within that turn"
    return f"{named(finding.change)} {fate} by {named(finding.by)}"


def _reason(losses: Losses, change: Change, authors: Authors, room: int) -> str:
    credit = change.credit
    turn = losses.turns.get(credit.turn or 0)
    if turn is None:
        return headline(caveat(credit) or credit.note or authors.description(credit.author), room)
    mark = " (inferred)" if credit.evidence.inferred and turn.kind is not TurnKind.MANUAL else ""
    return prompt_line(turn, room - len(mark)) + mark
