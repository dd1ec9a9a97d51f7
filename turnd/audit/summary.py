"""What a reviewer needs to know of some work, as plain values. Credentials are masked in all but paths."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from turnd.conversation import ShellCommand
from turnd.credentials import mask_credentials
from turnd.git.commits import Commit
from turnd.git.process import Git
from turnd.model import OUTSIDE, Approval, Change, Evidence, Turn, session_of
from turnd.paths import is_under
from turnd.store.marks import KeptMarks
from turnd.store.store import Store
from turnd.views.blame import layout_sources, writers_of
from turnd.views.commits import CommitContents
from turnd.views.diff import file_diffs
from turnd.views.file_diff import FileDiff
from turnd.views.hunks import DiffLine, Sign, cut_hunks, lines_between
from turnd.views.prompts import turn_agreed_to
from turnd.views.selection import Selection
from turnd.views.turn_states import TurnFate, TurnState, TurnStates
from turnd.weave.cells import Line
from turnd.weave.replay import Weave

_CHECK = re.compile(
    r"""(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*  # At the start of a command,
    (?:(?:\S*/)?(?:(?:uv|poetry|pdm|hatch|pipenv)\ run|(?:bundle|pnpm)\ exec|npx|bunx|uvx|timeout\ \S+|time
        |python[\d.]*(?:\ -m)?|(?:ba)?sh)\s+)*(?:\S*/)?  # after whatever only starts another:
    (?:pytest|unittest|tox|nox|mypy|pyright|pylint|flake8|compileall|py_compile|tsc|eslint|jest|vitest|mocha|rspec
        |rubocop|phpunit|ctest|shellcheck|golangci-lint|pre-commit\ run|playwright\ test|node\ --test
        |(?:ruff|biome|black|prettier)\b[^;&|\n]*?(?:\ |--)check
        |(?:make|just|task|npm|pnpm|yarn|bun|deno|cargo|go|mvn|mvnw|gradlew?|dotnet|mix|rake|swift|bazel|manage\.py)
            (?:\ [^;&|\n]*?)?\ (?:test|check|lint|build|vet|clippy|verify|typecheck|nextest|ci)[\w:-]*
        |(?:run[_-]?)?(?:test|check)\w*\.(?:sh|py|js))(?![\w.-])""",
    re.VERBOSE,
)
_PIPED = re.compile(r"\||;|\n")
_NEIGHBOURS = 30  # Turns of a session that are looked at on each side of the selected ones.


class WriterKind(StrEnum):
    AGENT = "agent"
    HAND = "hand"  # A person, or any program that is no agent.
    LAYOUT = "layout"  # An older line laid out anew, or a blank one that no agent added.
    UNKNOWN = "unknown"


class SummaryLine(NamedTuple):
    sign: str
    text: str
    number: int | None  # In the new version.
    writer: WriterKind | None = None  # Of an added line.
    turn: int | None = None
    reviewed: bool = False


class SummaryFile(NamedTuple):
    path: str
    hunks: Sequence[Sequence[SummaryLine]]  # There are none where lines mean nothing.

    @property
    def added(self) -> list[SummaryLine]:
        return [line for hunk in self.hunks for line in hunk if line.sign == Sign.ADDED]


class SummaryTurn(NamedTuple):
    number: int
    agent: str | None
    model: str | None
    prompt: str | None
    earlier_prompt: str | None  # What the prompt says "yes" to.
    answer: str | None
    commands: Sequence[ShellCommand] | None
    paths: Sequence[str]
    files: Sequence[SummaryFile]  # Only where they were asked for.
    dropped: str | None  # How, if it was.


class SummaryCommit(NamedTuple):
    id: str | None  # None for the group of work that is in no commit.
    subject: str
    turns: Sequence[int]


class CheckRun(NamedTuple):
    """A test, lint or build command, as it last ended."""

    command: str
    status: int | None
    turn: int
    earlier_failures: int
    is_stale: bool  # The work went on after the turn that ran it.
    is_compound: bool  # The status is only that of its last part.


class Summary(NamedTuple):
    description: str
    commits: Sequence[SummaryCommit]
    turns: dict[int, SummaryTurn]
    checks: Sequence[CheckRun]
    files: Sequence[SummaryFile]  # All of the work together.


def summarise(store: Store, git: Git, selection: Selection, with_diffs: bool) -> Summary:
    own = [turn for turn in selection.turns if turn.session]
    nearby = _nearby(store, own)
    fates = TurnStates(store, git, min((t.started for t in nearby), default=0)).of_turns(
        [t.number for t in nearby]
    )
    changed = {turn.number: file_diffs(store, store.ledger.of_turn(turn.number)) for turn in nearby}
    numbers = {turn.number for turn in own}
    dropped = {n: how for n in fates if changed[n] and (how := _dropped(fates[n], n in numbers))}
    turns = _with_neighbours(own, nearby, {n for n in fates if not changed[n] or n in dropped})
    diffs = {turn.number: _share(store, selection, turn) if turn.number in numbers else [] for turn in turns}
    return Summary(
        selection.description,
        list(_commits(store, git, selection, [t.number for t in own if diffs[t.number]], fates, dropped)),
        {
            t.number: _turn(store, t, diffs[t.number] or changed[t.number], dropped.get(t.number))._replace(
                files=[_shown(file, selection) for file in diffs[t.number]] if with_diffs else ()
            )
            for t in turns
        },
        _checks(store, turns, selection.changes),
        list(_files(store, git, selection)),
    )


def _nearby(store: Store, own: Sequence[Turn]) -> list[Turn]:
    found = {turn.number: turn for turn in own}
    for session in {turn.session for turn in own}:
        numbers = [turn.number for turn in own if turn.session == session]
        before = store.turns.select("session = ? AND number < ?", [session, numbers[0]], _NEIGHBOURS)
        rest = store.turns.select("session = ? AND number > ?", [session, numbers[0]])
        reach = sum(turn.number <= numbers[-1] for turn in rest) + _NEIGHBOURS
        found |= {turn.number: turn for turn in (*before, *rest[:reach])}
    return sorted(found.values())


def _dropped(fate: TurnFate, is_selected: bool) -> str | None:
    if TurnState.UNDONE in fate.parts:
        return "undone" if len(fate.parts) == 1 else "partly undone" if is_selected else None
    return None if fate.parts or is_selected else "replaced by later work"


def _with_neighbours(own: Sequence[Turn], nearby: Sequence[Turn], idle: set[int]) -> list[Turn]:
    """With the turns beside them that left no work: those that only talked, ran checks, or were dropped."""
    found = {turn.number: turn for turn in own}
    for turn in own:
        session = [other for other in nearby if other.session == turn.session]
        at = session.index(turn)
        for side in (session[at + 1 :], reversed(session[:at])):
            found |= {other.number: other for other in takewhile(lambda other: other.number in idle, side)}
    return sorted(found.values())


def _share(store: Store, selection: Selection, turn: Turn) -> list[FileDiff]:
    return file_diffs(store, [change for change in selection.changes if change.credit.turn == turn.number])


def _commits(
    store: Store,
    git: Git,
    selection: Selection,
    working: Sequence[int],
    fates: dict[int, TurnFate],
    dropped: dict[int, str],
) -> Iterator[SummaryCommit]:
    holding: dict[Commit, set[int | None]] = defaultdict(set)
    turns = {change.id: change.credit.turn for change in selection.changes}
    if selection.commits is None:
        for number in working:
            for commit in fates[number].commits:
                holding[commit].add(number)
    else:
        contents = CommitContents(store, git, selection.commits)
        for commit in selection.commits:
            holding[commit] = {
                turns.get(atom.change) for file in contents.files(commit) for atom in file.work
            }
    for commit in holding if selection.commits else sorted(holding, key=lambda commit: commit.time):
        yield SummaryCommit(
            commit.id, mask_credentials(commit.subject), [n for n in working if n in holding[commit]]
        )
    waiting = [n for n in working if fates[n].parts & {TurnState.PENDING, TurnState.KEPT}]
    if waiting and selection.commits is None:
        yield SummaryCommit(None, "", waiting)


def _masked(text: str | None) -> str | None:
    return text and mask_credentials(text)


def _turn(store: Store, turn: Turn, files: Sequence[FileDiff], dropped: str | None) -> SummaryTurn:
    talk, earlier = store.conversations.of_turn(turn.number), turn_agreed_to(store, turn)
    return SummaryTurn(
        turn.number,
        store.sessions.get(turn.session or 0).agent,
        talk.model,
        _masked(turn.prompt),
        _masked(earlier.prompt) if earlier else None,
        _masked(talk.answer),
        talk.commands
        and [ShellCommand(mask_credentials(command), status) for command, status in talk.commands],
        [file.path for file in files],
        (),
        dropped,
    )


def _checks(store: Store, turns: Sequence[Turn], changes: Sequence[Change]) -> list[CheckRun]:
    checks: dict[str, CheckRun] = {}
    latest = max((change.id for change in changes), default=0)
    for turn in turns:
        for command, status in store.conversations.of_turn(turn.number).commands or ():
            if found := _CHECK.search(command):
                last = checks.pop(command, None)
                failures = last.earlier_failures + bool(last.status) if last else 0
                is_stale = turn.end is not None and turn.end < latest
                is_compound = bool(_PIPED.search(command[found.end() :].strip()))
                checks[command] = CheckRun(
                    mask_credentials(command), status, turn.number, failures, is_stale, is_compound
                )
    return list(checks.values())


def _shown(file: FileDiff, selection: Selection) -> SummaryFile:
    """A turn's diff, without the hunks that have no part in the selection."""
    hunks = file.hunks
    if selection.marks is not None:
        weave = file.work()[0]
        chosen = weave.expand(selection.marks)
        hunks = [hunk for n, hunk in enumerate(hunks) if not chosen.isdisjoint(file.work({n: None})[1])]
    return SummaryFile(file.path, [[_line(line) for line in hunk.lines] for hunk in hunks])


def _line(line: DiffLine) -> SummaryLine:
    return SummaryLine(
        line.sign, mask_credentials(line.text.decode(errors="replace").rstrip("\r\n")), line.new
    )


def _files(store: Store, git: Git, selection: Selection) -> Iterator[SummaryFile]:
    if selection.commits is None:
        for diff in file_diffs(store, selection.changes, selection.marks):
            weave, after = diff.new_lines()
            sources = layout_sources(weave)
            origins = [sources.get(line, line) for line in after]
            writers = dict(enumerate(zip(origins, writers_of(store, weave, origins), strict=True)))
            own = {change.id for change in diff.changes}
            yield _blamed(store, diff.path, weave, diff.lines or [], after, writers, own)
    elif selection.commits:
        contents = CommitContents(store, git, selection.commits)
        for file in contents.files():
            if is_under(file.path, selection.paths):
                has_lines = not (file.before.whole or file.after.whole)
                lines = lines_between(file.before, file.after, file.gaps) if has_lines else []
                writers = contents.writers(selection.commits[-1], file)
                own = {atom.change for atom in file.work}
                yield _blamed(store, file.path, file.weave, lines, file.after.lines, writers, own)


def _blamed(
    store: Store,
    path: str,
    weave: Weave,
    lines: Sequence[DiffLine],
    after: Sequence[Line],
    writers: dict[int, tuple[Line, Change | None]],
    own: Iterable[int],
) -> SummaryFile:
    kept, own = weave.touched(KeptMarks(store).atoms(weave)), set(own)

    def blamed(line: DiffLine) -> SummaryLine:
        if line.sign is not Sign.ADDED or not line.new:
            return _line(line)
        now = after[line.new - 1]
        source, change = writers.get(line.new - 1, (now, None))
        if source is not now and not (change and change.id in own):
            return _line(line)._replace(writer=WriterKind.LAYOUT)
        if change is None:
            return _line(line)._replace(writer=WriterKind.UNKNOWN)
        credit = change.credit
        if credit.author == OUTSIDE and now.is_blank:
            return _line(line)._replace(writer=WriterKind.LAYOUT)
        was_shown = credit.approval is Approval.DECIDED and credit.evidence is Evidence.TOOL
        reviewed = was_shown or change.id in kept.get(source, ()) or now.owner in kept.get(now, ())
        return _line(line)._replace(writer=_writer(change), turn=credit.turn, reviewed=reviewed)

    return SummaryFile(path, [[blamed(line) for line in hunk.lines] for hunk in cut_hunks(lines)])


def _writer(change: Change) -> WriterKind:
    credit = change.credit
    if session_of(credit.author) or len(credit.candidates) > 1:
        return WriterKind.AGENT
    return WriterKind.HAND if credit.author == OUTSIDE and not credit.candidates else WriterKind.UNKNOWN
