"""The tree as it was at some turn, copied outside the workspace: for `export`, and for `bisect`."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from turnd.api.backend import Backend, in_snapshot
from turnd.api.shapes import Shape, change_shape
from turnd.api.work import Work, select, work_of
from turnd.bisect.copy import ScratchCopy
from turnd.bisect.export import check_destination, export_tree
from turnd.bisect.extras import LARGEST_EXTRA
from turnd.bisect.pythons import copied_installs
from turnd.bisect.search import Conclusion, Point, Result, Verdict, points_to_try, search
from turnd.errors import TurndError
from turnd.model import Skip, Version
from turnd.paths import folders_above, is_under
from turnd.store.reading import changes_between
from turnd.text import byte_size, counted, listed, printable
from turnd.views.log import overlapping_turns

__all__ = ["Bisected", "Bisection", "Export", "Result"]

_SKIP = 125
_NOT_STARTED = 127
_LAST_FAILURE = 127


@dataclass(frozen=True, eq=False)
class Export:
    folder: Path
    files: int
    left_out: Mapping[str, Skip]  # Why each was not captured.
    under_way: Sequence[int]  # Other turns that were open then. The tree includes their work so far.
    _tree: dict[str, Version] = field(repr=False)
    _backend: Backend = field(repr=False)

    def to_json(self) -> Shape:
        left_out = [{"path": path, "reason": reason} for path, reason in self.left_out.items()]
        return {
            "folder": str(self.folder),
            "files": self.files,
            "left_out": left_out,
            "under_way": self.under_way,
        }

    def _apply(self) -> Self:
        backend = self._backend
        check_destination(self.folder, backend.store, backend.git, backend.workspace.is_git)
        export_tree(backend.store, self._tree, self.folder)
        return self


def export_plan(backend: Backend, number: int, folder: Path, before: bool) -> Export:
    store = backend.store
    turn = store.turns.get(number)
    position = turn.start if before else turn.end
    if position is None:
        raise TurndError(f"Turn {number} is still open", "Wait for its end, or add `--before`.")
    folder = folder.resolve()
    check_destination(folder, store, backend.git, backend.workspace.is_git)
    tree = store.ledger.tree_at(position)
    left_out = {
        path: v.reason for path, v in sorted(tree.items()) if v.reason and v.reason is not Skip.IGNORED
    }
    under_way = [
        other.number
        for other in overlapping_turns(store, turn)
        if other.start < position and (other.end is None or position < other.end)
    ]
    return Export(folder, sum(version.known for version in tree.values()), left_out, under_way, tree, backend)


class Bisected(NamedTuple):
    conclusion: Conclusion
    runs: Sequence[Shape]
    work: Work | None  # What made the command fail, if that was found.
    failure: TurndError | None  # Why nothing was found, if `work` is None.

    def to_json(self) -> Shape:
        conclusion, turn = self.conclusion, self.conclusion.turn
        return {
            "turn": turn.number if turn else None,
            "prompt": turn.prompt if turn else None,
            "result": conclusion.result,
            "suspects": [suspect.number for suspect in conclusion.suspects],
            "outside": [change_shape(change) for change in conclusion.strays],
            "runs": self.runs,
        }


class Bisection:
    def __init__(
        self,
        backend: Backend,
        command: Sequence[str],
        good: int | None,
        bad: int | None,
        pinned: Sequence[str],
    ) -> None:
        backend.sync(sweep=True)
        self._backend, self._command = backend, command
        self._points = points_to_try(backend.store, good, bad)
        root, state = backend.workspace.root, backend.locations.data
        self._copy = ScratchCopy(backend.store, root, state, backend.environment, command, pinned)

    @in_snapshot
    def run(self, output: int, tell: Callable[[str], None], setup: str | None = None) -> Bisected:
        """The command writes to the descriptor `output`. `tell` gets a line at each step of the search.

        `setup` is a shell command that prepares the copy before each run.
        """
        backend, copy = self._backend, self._copy
        if setup is None:
            self._refuse_copied_installs()
        tell("\n".join(_preface(copy, self._points)))
        folder = backend.path(".", backend.folder.resolve())
        with copy:
            runner = _Runner(copy, self._command, folder, setup, output, tell)
            try:
                conclusion = search(backend.store, self._points, runner.test)
            finally:
                for warning in _warnings(copy):
                    tell(f"Warning: {warning}")
        if conclusion.result not in (Result.TURN, Result.OUTSIDE, Result.FORGOTTEN):
            return Bisected(conclusion, runner.runs, None, _no_culprit(conclusion, copy))
        turn = conclusion.turn
        work = select(backend, str(turn.number), ()) if turn else work_of(backend, conclusion.strays, "")
        return Bisected(conclusion, runner.runs, work, None)

    def _refuse_copied_installs(self) -> None:
        backend, first, last = self._backend, self._points[0].position, self._points[-1].position
        changed = {change.path for change in changes_between(backend.store, first, last)}
        root, here = backend.workspace.root, backend.folder.resolve()
        for environment, package, source in copied_installs(self._copy.environments, root):
            if any(is_under(path, [source]) for path in changed):
                python, folder = environment / "bin/python", os.path.relpath(root / source, here)
                setup = shlex.join([str(python), "-m", "pip", "install", "--no-deps", f"{folder}/"])
                raise TurndError(
                    f"{environment} has {package} installed as a copy, so every run would test the same code",
                    f"Reinstall it in each run: add `--setup {shlex.quote(setup)}`.",
                )


@dataclass
class _Runner:
    copy: ScratchCopy
    command: Sequence[str]
    folder: str
    setup: str | None
    output: int
    tell: Callable[[str], None]
    runs: list[Shape] = field(default_factory=list)

    def test(self, point: Point, left: int) -> Verdict:
        say, folder = self.tell, self.folder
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
            return self.copy.run(self.command, folder, self.output)
        except OSError as error:
            problem = f"Cannot run {self.command[0]}: {error.strerror}"
            if not self.runs:
                raise TurndError(problem, "Check its name. Shell syntax needs `sh -c '…'`.") from None
            self.tell(printable(problem))
            return _NOT_STARTED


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
