"""What a command that writes is to act on: SEL, narrowed by `--hunk` or hunk by hunk with `-p`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import click

from turnctl.invocation import Invocation
from turnctl.render.stats import file_name, file_summary
from turnctl.render.styles import Painter, Style
from turnctl.selecting import select
from turnd.api.diffs import Sign
from turnd.api.selectors import parse_selector
from turnd.api.shapes import line_text
from turnd.api.work import Diff, Work
from turnd.errors import BadUsage, TurndError
from turnd.text import printable

_Function = TypeVar("_Function", bound=Callable[..., object])
_Plan = TypeVar("_Plan")
_STYLES = {Sign.KEPT: (), Sign.REMOVED: (Style.RED,), Sign.ADDED: (Style.GREEN,)}
_ANSWERS = "y: yes   n: no   a: this and the rest of the file   d: none of the rest of the file   q: no more"


def selection_parameters(function: _Function) -> _Function:
    """SEL, `--hunk` and `-p`, for `choose_and_plan`."""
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


def choose_and_plan(
    invocation: Invocation,
    verb: str,
    selector: str,
    numbers: Sequence[int],
    ask: bool,
    plan: Callable[[Work], _Plan],
) -> _Plan:
    """What `plan` makes of the choice. It may be called twice, so it must only read."""
    parse_selector(selector)
    project = invocation.project
    if ask and numbers:
        raise BadUsage("`-p` cannot be combined with `--hunk`", "Choose one of them.")
    if not ask:
        return project.synced(lambda: plan(_selected(invocation, selector, numbers)))
    project.sync(sweep=True)
    work = _selected(invocation, selector, ())
    if not (numbers := _ask(invocation, verb, work.diff())):
        raise TurndError("No hunk was chosen, so nothing was done")
    return plan(work.hunks(*numbers))


def _selected(invocation: Invocation, selector: str, numbers: Sequence[int]) -> Work:
    invocation.project.review.require_known(invocation.paths)
    work = select(invocation, selector)
    return (work.hunks(*numbers) if numbers else work).for_writing()


def _ask(invocation: Invocation, verb: str, diff: Diff) -> list[int]:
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


def _hunks(diff: Diff, paint: Painter) -> Iterator[tuple[int, int, list[str]]]:
    """The number of its file's first hunk, its own number, and its text."""
    for numbers, file in diff.numbered():
        first = numbers[0]
        heading = [
            "",
            f"{paint(file_name(file.path, file.old_path), Style.BOLD)}  {file_summary(file, paint)}",
        ]
        if not file.hunks:
            yield first, first, heading
        for number, hunk in zip(numbers, file.hunks, strict=False):
            texts = ((line.sign, printable(line_text(line.text), keep="\t")) for line in hunk.lines)
            body = [paint(sign + text, *_STYLES[sign]) for sign, text in texts]
            yield first, number, [*heading, paint(hunk.header, Style.CYAN), *body]
