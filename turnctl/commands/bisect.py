"""`turnctl bisect`."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.diff import diff_lines
from turnctl.render.shapes import Shape, change_shape
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import turn_heading, turn_line
from turnctl.render.view import View
from turnd.bisect.copy import ScratchCopy
from turnd.bisect.extras import LARGEST_EXTRA
from turnd.bisect.pythons import copied_installs
from turnd.bisect.search import Conclusion, Point, Result, Verdict, points_to_try, search
from turnd.errors import BadUsage, TurndError
from turnd.history.diff import SelectionDiff
from turnd.history.selection import Selection, Selector, resolve
from turnd.model import Change
from turnd.paths import folders_above, is_under
from turnd.store.store import Store
from turnd.text import byte_size, counted, listed, printable

_SKIP = 125
_NOT_STARTED = 127
_LAST_FAILURE = 127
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

    It runs in a scratch copy. Exit status 0 passes, 125 skips that state, any other up to 127 fails,
    and a higher one stops the search.
    """
    if not invocation.rest:
        raise BadUsage(
            "There is no command to run", "Put it after `--`, as in `turnctl bisect -- pytest -x`."
        )
    root, output = invocation.workspace.root, invocation.output
    paths = [invocation.path(path) for path in pinned]
    for typed, path in zip(pinned, paths, strict=True):
        if not os.path.lexists(root / path):
            raise BadUsage(f"`--with {typed}` names nothing in the work tree")
    view = View(palette_for(invocation.environment, output.color), output.width, folding=None)
    invocation.catch_up(sweep=True)
    store = invocation.store
    points = points_to_try(store, good, bad)
    copy = ScratchCopy(store, root, invocation.locations.data, invocation.environment, invocation.rest, paths)
    if setup is None:
        _refuse_copied_installs(invocation, copy, points)
    output.say("\n".join(_preface(copy, points)))
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda number, _: sys.exit(128 + number))  # So that the copy is removed.
    with copy:
        runner = _Runner(invocation, copy, setup, subprocess.DEVNULL if quiet else sys.stderr.fileno())
        try:
            conclusion = search(store, points, runner.test)
        finally:
            for warning in _warnings(copy):
                output.say(f"Warning: {warning}")
    found = conclusion.result in (Result.TURN, Result.OUTSIDE, Result.FORGOTTEN)
    if as_json:
        output.json(_shape(conclusion, runner.runs))
    elif found or conclusion.result is Result.UNDECIDED:
        output.page(_lines(store, conclusion, Painter(output.color), view))
    if not found:
        raise _no_culprit(conclusion, copy)
    return 0


@dataclass
class _Runner:
    invocation: Invocation
    copy: ScratchCopy
    setup: str | None
    output: int
    runs: list[Shape] = field(default_factory=list)

    def test(self, point: Point, left: int) -> Verdict:
        say, folder = self.invocation.output.say, self.invocation.path(".")
        say(f"Run {len(self.runs) + 1} of about {len(self.runs) + 1 + left}: {point.label}")
        self.copy.go_to(point.position)
        if self.setup and (status := self.copy.run(["sh", "-c", self.setup], folder, self.output)):
            if not self.runs:
                raise TurndError(
                    f"The setup command exited with {status} {point.label}", "Correct `--setup`."
                )
            verdict, reason = Verdict.SKIPPED, f"the setup exited with {status}"
        else:
            status = self._status(folder)
            verdict = {0: Verdict.PASSES, _SKIP: Verdict.SKIPPED}.get(status, Verdict.FAILS)
            reason = f"exit status {status}"
        if status > _LAST_FAILURE:
            raise TurndError(
                f"The search stops: {reason} {point.label}",
                "To count a crash as a failure, use `sh -c 'COMMAND || exit 1'`.",
            )
        say(f"  {verdict} ({reason})")
        self.runs.append({"at": point.label, "status": status, "verdict": verdict})
        return verdict

    def _status(self, folder: str) -> int:
        try:
            return self.copy.run(self.invocation.rest, folder, self.output)
        except OSError as error:
            problem = f"Cannot run {self.invocation.rest[0]}: {error.strerror}"
            if not self.runs:
                raise TurndError(problem, "Check its name. Shell syntax needs `sh -c '…'`.") from None
            self.invocation.output.say(printable(problem))
            return _NOT_STARTED


def _refuse_copied_installs(invocation: Invocation, copy: ScratchCopy, points: Sequence[Point]) -> None:
    span = [points[0].position, points[-1].position]
    changed = {change.path for change in invocation.store.ledger.select("id > ? AND id <= ?", span)}
    root, here = invocation.workspace.root, invocation.folder.resolve()
    for environment, package, source in copied_installs(copy.environments, root):
        if any(is_under(path, [source]) for path in changed):
            python, folder = environment / "bin/python", os.path.relpath(root / source, here)
            setup = shlex.join([str(python), "-m", "pip", "install", "--no-deps", f"{folder}/"])
            raise TurndError(
                f"{environment} has {package} installed as a copy, so every run would test the same code",
                f"Reinstall it in each run: add `--setup {shlex.quote(setup)}`.",
            )


def _preface(copy: ScratchCopy, points: Sequence[Point]) -> Iterator[str]:
    extras = copy.extras
    span = f"from {points[0].label} to {points[-1].label}"
    yield f"Bisecting {counted(len(points), 'state')} in a scratch copy, {span}."
    folders = set(extras.folders)
    tops = (next((f for f in folders_above(path) if f in folders), path) for path in extras.files)
    for words, paths in (
        ("Copying dependencies", [*extras.dependencies, *map(str, copy.outer_environments)]),
        ("Ignored, so taken as they are now in every run", list(tops)),
        ("Left out as build output (`--setup` can rebuild it)", extras.built),
        (f"Left out as over {byte_size(LARGEST_EXTRA)} (`--with` brings it)", extras.too_large),
    ):
        if paths:
            yield f"{words}: {listed(paths)}"


def _warnings(copy: ScratchCopy) -> Iterator[str]:
    if copy.uncaptured:
        yield f"not captured, so taken as they are now: {listed(sorted(copy.uncaptured))}"
    if written := copy.written_in_live_tree():
        yield f"the work tree was written to meanwhile, by the command or by someone else: {listed(written)}"


def _no_culprit(conclusion: Conclusion, copy: ScratchCopy) -> TurndError:
    if conclusion.result is Result.PASSES_AT_END and conclusion.good:
        return TurndError(
            f"The command passes at the end ({conclusion.good.label}), so there is no failure to find",
            "If it failed only for a while, name a turn of that time with `--bad N`.",
        )
    if conclusion.result is Result.FAILS_AT_START and conclusion.bad:
        rebuilding = " If it needs a build, add `--setup`." if copy.extras.built or copy.extras.files else ""
        return TurndError(
            f"The command already fails at the start ({conclusion.bad.label})",
            f"If its test is newer, add `--with PATH`; if it passed later, `--good N`.{rebuilding}",
        )
    return TurndError(
        "Skipped states hide the first failure" if conclusion.bad else "No state that could be tested fails",
        "Make the command skip less, or prepare each state with `--setup`.",
    )


def _lines(store: Store, conclusion: Conclusion, paint: Painter, view: View) -> Iterator[str]:
    authors, turn, strays = Authors(store, paint), conclusion.turn, conclusion.strays
    selection = None
    if turn:
        finding, selection = (
            f"Turn {turn.number} is the first after which the command fails.",
            resolve(store, str(turn.number)),
        )
    elif conclusion.result in (Result.OUTSIDE, Result.FORGOTTEN) and conclusion.good and conclusion.bad:
        span = f"it passes {conclusion.good.label} and fails {conclusion.bad.label}"
        finding = f"{_cause(strays)} made the command fail: {span}."
        selection = Selection(Selector(), "", strays, ())
    else:
        finding = "The first failure may lie in any of these."
    yield paint(finding, Style.BOLD)
    if selection and (conclusion.suspects or (turn and strays)):
        yield "Work that overlaps it may be the cause instead:"
    for suspect in conclusion.suspects:
        yield f"  turn {turn_line(suspect, authors, paint, view.width and view.width - 7)}"
    for change in strays[:_STRAYS_LISTED]:
        who = authors.painted(change.credit.author, None if change.credit.author else "forgotten")
        yield f"  c{change.id}  {who}  {printable(change.path)}"
    if len(strays) > _STRAYS_LISTED:
        yield f"  … and {counted(len(strays) - _STRAYS_LISTED, 'more change')}"
    if turn and selection:
        yield from ("", *turn_heading(store, turn, selection.changes, authors, paint))
    if selection:
        yield from diff_lines(SelectionDiff(store, selection), authors, paint, view)


def _cause(strays: Sequence[Change]) -> str:
    forgotten = [change.credit.author is None for change in strays]
    if not any(forgotten):
        return "A change outside any turn"
    return "Work that was forgotten" + ("" if all(forgotten) else ", or a change outside any turn,")


def _shape(conclusion: Conclusion, runs: Sequence[Shape]) -> Shape:
    turn = conclusion.turn
    return {
        "turn": turn.number if turn else None,
        "prompt": turn.prompt if turn else None,
        "result": conclusion.result,
        "suspects": [suspect.number for suspect in conclusion.suspects],
        "outside": [change_shape(change) for change in conclusion.strays],
        "runs": runs,
    }
