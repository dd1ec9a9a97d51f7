"""`turnctl blame`."""

from collections.abc import Iterator, Mapping, Sequence

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.turns import prompt_line
from turnctl.selecting import catch_up_if_possible
from turnd.api.authors import caveat
from turnd.api.blame import LineOrigin
from turnd.model import Credit, Turn, TurnKind
from turnd.text import headline, printable


@command()
@click.argument("path")
@click.option("-w", "through_layout", is_flag=True, help="See through reindenting, rewrapping and requoting.")
@json_option
def blame(invocation: Invocation, path: str, through_layout: bool, as_json: bool) -> None:
    """Show the turn, agent and prompt behind each line of a file."""
    path = invocation.path(path)
    catch_up_if_possible(invocation)
    project, output = invocation.project, invocation.output
    lines = project.blame(path, through_layout)
    if as_json:
        output.json([line.to_json() for line in lines])
        return
    numbers = {line.turn for line in lines if line.turn}
    turns = {turn.number: turn for turn in map(project.turn, numbers) if turn}
    paint = Painter(output.color)
    prompt_width = 32 if output.width is None else max(12, min(40, output.width // 5))
    output.page(_lines(lines, turns, prompt_width, Authors(project, paint), paint))


def _lines(
    lines: Sequence[LineOrigin],
    turns: Mapping[int, Turn],
    prompt_width: int,
    authors: Authors,
    paint: Painter,
) -> Iterator[str]:
    cells = {
        credit: _cells(credit, turns, prompt_width, authors) for credit in {line.credit for line in lines}
    }
    number, label, prompt = (max((columns(row[i]) for row in cells.values()), default=0) for i in range(3))
    margins = {
        credit: f"{authors.painted(credit.author, f'{row[0]:>{number}} {padded(row[1], label)}')} "
        + paint(padded(row[2], prompt), Style.DIM)
        for credit, row in cells.items()
    }
    digits = len(str(len(lines)))
    for line in lines:
        text = "(the whole file: it has no lines)" if line.text is None else line.text
        place = paint(f"{line.line:>{digits}} │", Style.DIM)
        yield f"{margins[line.credit]} {place} {printable(text, keep=chr(9))}"


def _cells(credit: Credit, turns: Mapping[int, Turn], width: int, authors: Authors) -> tuple[str, str, str]:
    if credit.author is None:
        return "", "·", ""
    turn = turns.get(credit.turn or 0)
    unsure = caveat(credit) and not (turn and turn.kind is TurnKind.MANUAL)
    why = prompt_line(turn, width) if turn else headline(caveat(credit) or credit.note or "", width)
    return str(credit.turn or ""), authors.label(credit.author) + ("?" if unsure else ""), why
