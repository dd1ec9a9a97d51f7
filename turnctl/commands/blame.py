"""`turnctl blame`."""

from collections.abc import Iterator, Mapping, Sequence

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors, caveat
from turnctl.render.shapes import Shape, line_text
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.turns import prompt_line
from turnctl.selecting import catch_up_if_possible
from turnd.history import blame as blaming
from turnd.history.blame import BlamedLine
from turnd.model import Credit, Evidence, Turn, TurnKind
from turnd.text import headline, printable

_OLDER = Credit(None, Evidence.NONE)


@command()
@click.argument("path")
@click.option("-w", "through_layout", is_flag=True, help="See through reindenting, rewrapping and requoting.")
@json_option
def blame(invocation: Invocation, path: str, through_layout: bool, as_json: bool) -> None:
    """Show the turn, agent and prompt behind each line of a file."""
    path = invocation.path(path)
    catch_up_if_possible(invocation)
    store, output = invocation.store, invocation.output
    lines = blaming.blame(store, path, through_layout)
    numbers = {line.change.credit.turn for line in lines if line.change}
    turns = {turn.number: turn for turn in map(store.turns.find, filter(None, numbers)) if turn}
    paint = Painter(output.color)
    authors = Authors(store, paint)
    if as_json:
        facts = {credit: _facts(credit, turns, authors) for credit in set(map(_credit, lines))}
        output.json([_shape(line) | facts[_credit(line)] for line in lines])
    else:
        prompt_width = 32 if output.width is None else max(12, min(40, output.width // 5))
        output.page(_lines(lines, turns, prompt_width, authors, paint))


def _credit(line: BlamedLine) -> Credit:
    return line.change.credit if line.change else _OLDER


def _lines(
    lines: Sequence[BlamedLine],
    turns: Mapping[int, Turn],
    prompt_width: int,
    authors: Authors,
    paint: Painter,
) -> Iterator[str]:
    cells = {credit: _cells(credit, turns, prompt_width, authors) for credit in set(map(_credit, lines))}
    number, label, prompt = (max((columns(row[i]) for row in cells.values()), default=0) for i in range(3))
    margins = {
        credit: f"{authors.painted(credit.author, f'{row[0]:>{number}} {padded(row[1], label)}')} "
        + paint(padded(row[2], prompt), Style.DIM)
        for credit, row in cells.items()
    }
    digits = len(str(len(lines)))
    for line in lines:
        text = "(the whole file: it has no lines)" if line.text is None else line_text(line.text)
        place = paint(f"{line.number:>{digits}} │", Style.DIM)
        yield f"{margins[_credit(line)]} {place} {printable(text, keep=chr(9))}"


def _cells(credit: Credit, turns: Mapping[int, Turn], width: int, authors: Authors) -> tuple[str, str, str]:
    if credit.author is None:
        return "", "·", ""
    turn = turns.get(credit.turn or 0)
    unsure = caveat(credit) and not (turn and turn.kind is TurnKind.MANUAL)
    why = prompt_line(turn, width) if turn else headline(caveat(credit) or credit.note or "", width)
    return str(credit.turn or ""), authors.label(credit.author) + ("?" if unsure else ""), why


def _shape(line: BlamedLine) -> Shape:
    return {
        "line": line.number,
        "text": None if line.text is None else line_text(line.text),
        "change": line.change.id if line.change else None,
    }


def _facts(credit: Credit, turns: Mapping[int, Turn], authors: Authors) -> Shape:
    turn = turns.get(credit.turn or 0)
    return {
        "author": credit.author,
        "turn": credit.turn,
        "agent": authors.agent(credit.author),
        "prompt": headline(turn.prompt, 200) if turn and turn.prompt else None,
        "evidence": credit.evidence if credit.author else None,
    }
