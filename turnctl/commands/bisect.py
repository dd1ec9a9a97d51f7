"""`turnctl bisect`."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.diff import diff_lines
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import turn_heading, turn_line
from turnctl.render.view import View
from turnd.api.bisecting import Bisected, Result
from turnd.errors import BadUsage
from turnd.model import Change
from turnd.text import counted, printable

_STRAYS_LISTED = 6


@command(rest="-- COMMAND...")
@click.option("--setup", metavar="COMMAND", help="A shell command that prepares the copy before each run.")
@click.option("--with", "pinned", metavar="PATH", multiple=True, help="Use PATH as it is now in every run.")
@click.option("--good", type=click.IntRange(1), metavar="N", help="Start after turn N.")
@click.option("--bad", type=click.IntRange(1), metavar="N", help="End after turn N.")
@click.option("--quiet", "-q", is_flag=True, help="Hide the command's output.")
@json_option
def bisect(
    invocation: Invocation,
    setup: str | None,
    pinned: tuple[str, ...],
    good: int | None,
    bad: int | None,
    quiet: bool,
    as_json: bool,
) -> int:
    """Find the first turn after which a command fails.

    The command runs in a scratch copy of the files. Its exit status 0 means pass, 125 means skip this state,
    any other up to 127 means fail, and a higher one stops the search.
    """
    if not invocation.rest:
        raise BadUsage(
            "There is no command to run", "Put it after `--`, as in `turnctl bisect -- pytest -x`."
        )
    root, output = invocation.project.root, invocation.output
    paths = [invocation.path(path) for path in pinned]
    for typed, path in zip(pinned, paths, strict=True):
        if not os.path.lexists(root / path):
            raise BadUsage(f"`--with {typed}` names nothing in the work tree")
    view = View(palette_for(invocation.environment, output.color), output.width, folding=None)
    bisection = invocation.project.bisection(invocation.rest, good, bad, paths)
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda number, _: sys.exit(128 + number))  # So that the copy is removed.
    found = bisection.run(subprocess.DEVNULL if quiet else sys.stderr.fileno(), output.say, setup)
    if as_json:
        output.json(found.to_json())
    elif found.work or found.conclusion.result is Result.UNDECIDED:
        paint = invocation.paint
        output.page(_lines(found, Authors(invocation.project, paint), paint, view))
    if found.failure:
        raise found.failure
    return 0


def _lines(found: Bisected, authors: Authors, paint: Painter, view: View) -> Iterator[str]:
    conclusion, work = found.conclusion, found.work
    turn, strays = conclusion.turn, conclusion.strays
    if turn:
        finding = f"Turn {turn.number} is the first after which the command fails."
    elif work and conclusion.good and conclusion.bad:
        span = f"it passes {conclusion.good.label} and fails {conclusion.bad.label}"
        finding = f"{_cause(strays)} made the command fail: {span}."
    else:
        finding = "The first failure may lie in any of these."
    yield paint(finding, Style.BOLD)
    if work and (conclusion.suspects or (turn and strays)):
        yield "Work that overlaps it may be the cause instead:"
    for suspect in conclusion.suspects:
        yield f"  turn {turn_line(suspect, authors, paint, view.width and view.width - 7)}"
    for change in strays[:_STRAYS_LISTED]:
        who = authors.painted(change.credit.author, None if change.credit.author else "forgotten")
        yield f"  c{change.id}  {who}  {printable(paint.path(change.path))}"
    if len(strays) > _STRAYS_LISTED:
        yield f"  … and {counted(len(strays) - _STRAYS_LISTED, 'more change')}"
    if turn and work:
        yield from ("", *turn_heading(turn, work.changes, authors, paint))
    if work:
        yield from diff_lines(work.diff(), authors, paint, view)


def _cause(strays: Sequence[Change]) -> str:
    forgotten = [change.credit.author is None for change in strays]
    if not any(forgotten):
        return "A change outside any turn"
    return "Work that was forgotten" + ("" if all(forgotten) else ", or a change outside any turn,")
