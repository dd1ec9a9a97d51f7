"""What a command that writes is to act on: SEL, narrowed by `--hunk` or hunk by hunk with `-p`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import click

from turnctl.actions import catch_up, while_catching_up
from turnctl.invocation import Invocation
from turnctl.render.shapes import line_text
from turnctl.render.stats import file_name, file_summary
from turnctl.render.styles import Painter, Style
from turnctl.selecting import select
from turnd.errors import BadUsage, TurndError
from turnd.history.diff import SelectionDiff
from turnd.history.hunks import Sign
from turnd.history.selection import Selection, parse_selector, resolve
from turnd.history.work import require_known
from turnd.text import printable

_Function = TypeVar("_Function", bound=Callable[..., object])
_Plan = TypeVar("_Plan")
_STYLES = {Sign.KEPT: (), Sign.REMOVED: (Style.RED,), Sign.ADDED: (Style.GREEN,)}
_ANSWERS = "y: yes   n: no   a: this and the rest of the file   d: none of the rest of the file   q: no more"


def selection_parameters(function: _Function) -> _Function:
    """SEL, `--hunk` and `-p`, for `choose`."""
    function = click.option("--patch", "-p", "ask", is_flag=True, help="Choose hunks one by one.")(function)
    function = click.option(
        "--hunk",
        "numbers",
        type=int,
        multiple=True,
        metavar="N",
        help="Only hunk N of `show SEL`. Repeatable.",
    )(function)
    return click.argument("selector", metavar="SEL")(function)


class Choice(NamedTuple):
    selection: Selection  # As of now.
    hunks: Sequence[int] | None  # None is all of it.


def choose(invocation: Invocation, verb: str, selector: str, numbers: Sequence[int], ask: bool) -> Choice:
    return choose_and_plan(invocation, verb, selector, numbers, ask, Choice)


def choose_and_plan(
    invocation: Invocation,
    verb: str,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    plan: Callable[[Selection, Sequence[int] | None], _Plan],
) -> _Plan:
    """What `plan` makes of the choice. It may be called twice, so it must only read."""
    parse_selector(selector)
    if ask and numbers:
        raise BadUsage("`-p` cannot be combined with `--hunk`", "Choose one of them.")
    if not ask:
        return while_catching_up(
            invocation, lambda: plan(_selection(invocation, selector, numbers), numbers or None)
        )
    catch_up(invocation)
    selection = _selection(invocation, selector, numbers)
    numbers = _ask(invocation, verb, SelectionDiff(invocation.store, selection))
    if not numbers:
        raise TurndError("No hunk was chosen, so nothing was done")
    catch_up(invocation)  # Others may have gone on working meanwhile.
    return plan(selection, numbers)


def _selection(invocation: Invocation, selector: str, numbers: Sequence[int]) -> Selection:
    require_known(invocation.store, invocation.paths)
    selection = select(invocation, selector, for_writing=True)
    if numbers and selection.committed:  # `show` numbers all of an author's work, committed or not.
        return selection._replace(changes=resolve(invocation.store, selector, invocation.paths).changes)
    return selection


def _ask(invocation: Invocation, verb: str, diff: SelectionDiff) -> list[int]:
    chosen: list[int] = []
    standing_answers: dict[int, str] = {}
    for first, number, lines in _hunks(diff, Painter(invocation.output.color)):
        answer = standing_answers.get(first)
        if answer is None:
            invocation.output.say("\n".join(lines))
            answer = _answer(f"{verb} hunk {number}? [y,n,a,d,q,?] ")
        if answer == "q":
            break
        if answer in "ad":
            standing_answers[first] = answer
        chosen += [number] * (answer in "ya")
    return chosen


def _answer(question: str) -> str:
    while True:
        click.echo(question, nl=False, err=True)
        typed = sys.stdin.buffer.readline()
        if not (typed and sys.stdin.isatty()):
            click.echo(err=True)
        answer = typed.strip().lower()[:1].decode(errors="replace") if typed else "q"
        if answer and answer in "ynadq":
            return answer
        click.echo(_ANSWERS, err=True)


def _hunks(diff: SelectionDiff, paint: Painter) -> Iterator[tuple[int, int, list[str]]]:
    """The number of its file's first hunk, its own number, and its text."""
    for first, file in diff.numbered():
        heading = [
            "",
            f"{paint(file_name(file.path, file.old_path), Style.BOLD)}  {file_summary(file, paint)}",
        ]
        if not file.hunks:
            yield first, first, heading
        for number, hunk in enumerate(file.hunks, first):
            texts = ((line.sign, printable(line_text(line.text), keep="\t")) for line in hunk.lines)
            body = [paint(sign + text, *_STYLES[sign]) for sign, text in texts]
            yield first, number, [*heading, paint(hunk.header, Style.CYAN), *body]
