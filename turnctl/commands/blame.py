"""`turnctl blame`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.turns import prompt_line
from turnctl.selecting import catch_up_if_possible, line_numbers
from turnd.api.authors import caveat
from turnd.api.blame import LineOrigin, line_span
from turnd.model import TurnKind
from turnd.text import headline, printable


@command()
@click.argument("path")
@click.option("-w", "through_layout", is_flag=True, help="See through reindenting, rewrapping and requoting.")
@click.option("-L", "span", metavar="FIRST,LAST", help="Only these lines: 12,20 or 12,+9.")
@json_option
def blame(invocation: Invocation, path: str, through_layout: bool, span: str | None, as_json: bool) -> None:
    """Show the turn, agent and prompt behind each line of a file."""
    path = invocation.follow_path(path)
    numbers = None if span is None else line_numbers(span, alone=False)
    project, output = invocation.project, invocation.output
    if project.has_history or project.worktrees.recorded:
        project.begin_history()
        catch_up_if_possible(invocation)
    lines = project.blame(path, through_layout, with_notes=True, across_worktrees=True)
    if numbers:
        lines = [lines[number - 1] for number in line_span(path, len(lines), *numbers)]
    if as_json:
        output.json([line.to_json() for line in lines])
        return
    paint = invocation.paint
    prompt_width = 32 if output.width is None else max(12, min(40, output.width // 5))
    output.page(_lines(lines, prompt_width, Authors(project, paint), paint))


def _lines(
    lines: Sequence[LineOrigin],
    prompt_width: int,
    authors: Authors,
    paint: Painter,
) -> Iterator[str]:
    kinds = {(line.credit, line.noted, line.worktree): line for line in lines}
    cells = {kind: _cells(line, prompt_width, authors, paint) for kind, line in kinds.items()}
    number, label, prompt = (max((columns(row[i]) for row in cells.values()), default=0) for i in range(3))
    margins = {
        kind: f"{authors.painted(kind[0].author, f'{row[0]:>{number}} {padded(row[1], label)}')} "
        + paint(padded(row[2], prompt), Style.DIM)
        for kind, row in cells.items()
    }
    digits = len(str(lines[-1].line)) if lines else 0
    for line in lines:
        text = "(the whole file: it has no lines)" if line.text is None else line.text
        place = paint(f"{line.line:>{digits}} │", Style.DIM)
        yield f"{margins[line.credit, line.noted, line.worktree]} {place} {printable(text, keep=chr(9))}"


def _cells(line: LineOrigin, width: int, authors: Authors, paint: Painter) -> tuple[str, str, str]:
    credit = line.credit
    if line.noted:
        return (
            "",
            headline(line.noted.agent, 20),
            headline(f"{line.model or 'unknown model'} (git note)", max(width, 40)),
        )
    if credit.author is None:
        return "", "·", ""
    place = f"{printable(line.worktree.label)}/" if line.worktree else ""
    authors = Authors(authors.project.in_place(line.worktree), paint) if line.worktree else authors
    turn = line.turn_record
    unsure = caveat(credit) and not (turn and turn.kind is TurnKind.MANUAL)
    why = prompt_line(turn, width) if turn else headline(caveat(credit) or credit.note or "", width)
    return place + str(credit.turn or ""), authors.label(credit.author) + ("?" if unsure else ""), why
