"""Choosing the work that a writing command acts on: SEL, narrowed by `--hunk`, or hunk by hunk with `-p`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from turnctl.invocation import Invocation
from turnctl.selecting import select
from turnd.api.selectors import parse_selector
from turnd.api.work import Work
from turnd.errors import BadUsage, TurndError

_Function = TypeVar("_Function", bound=Callable[..., object])
_Plan = TypeVar("_Plan")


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
    """Lets the user choose the work, and returns `plan` of it.

    `plan` may be called twice, so it must only read.
    """
    project = invocation.project
    if not project.has_history:  # Only the history tells a mistyped SEL from a session's name.
        parse_selector(selector)
    if ask and numbers:
        raise BadUsage("`-p` cannot be combined with `--hunk`", "Choose one of them.")
    if not ask:
        return project.synced(lambda: plan(_selected(invocation, selector, numbers)))
    from turnctl.picking import pick

    project.sync(sweep=True)
    work = _selected(invocation, selector, ())
    if not (chosen := pick(work.diff(), verb, invocation.output, invocation.paint)):
        raise TurndError("No hunk was chosen, so nothing was done")
    return plan(work.lines(chosen))


def _selected(invocation: Invocation, selector: str, numbers: Sequence[int]) -> Work:
    if invocation.paths:
        invocation.project.review.require_known(invocation.paths)
    work = select(invocation, selector)
    return (work.hunks(*numbers) if numbers else work).for_writing()
