"""A summary as the description of a pull request.

Users' text stands only in code spans and fenced blocks. There it cannot become markup, mention a person, or
close an issue.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from turnd.api.summary import (
    CheckRun,
    Summary,
    SummaryCommit,
    SummaryLine,
    SummaryTurn,
    WriterKind,
    line_ranges,
)
from turnd.text import counted, headline, printable

MOST_BYTES = 65_000  # GitHub takes 65,536 characters.
_COLUMNS = 100  # A fenced block does not wrap by itself.


class _Room(NamedTuple):
    prompt: int  # Characters.
    answer: int
    turns: int  # For each commit.
    items: int  # In any other list.


_ROOMS = (
    _Room(2000, 1500, 100, 100),
    _Room(600, 300, 50, 50),
    _Room(200, 0, 20, 40),
    _Room(100, 0, 3, 30),
    _Room(80, 0, 1, 15),
    _Room(40, 0, 1, 4),
)


def markdown(summary: Summary) -> str:
    """With as much detail as fits."""
    for room in _ROOMS:
        text = "\n\n".join(_blocks(summary, room)) + "\n"
        if len(text.encode()) <= MOST_BYTES:
            break
    return text


def overview(summary: Summary) -> str:
    """Who wrote the added lines. It holds no text of a user's."""
    lines = [line for file in summary.files for line in file.added]
    words = {
        WriterKind.AGENT: "by agents",
        WriterKind.HAND: "by hand",
        WriterKind.LAYOUT: "only laid out anew",
        WriterKind.UNKNOWN: "of unknown origin",
    }
    shares = ((sum(line.writer is writer for line in lines), how) for writer, how in words.items())
    parts = ", ".join(f"{count:,} {how}" for count, how in shares if count)
    total = f"{counted(len(lines), 'added line')} in {counted(len(summary.files), 'file')}"
    return f"{total}: {parts}." if parts else f"{total}."


def check_outcome(check: CheckRun) -> str:
    if check.status is None:
        outcome = "no exit status was recorded"
    elif check.is_compound:
        outcome = f"its last part exited with {check.status}"
    else:
        outcome = f"failed with exit status {check.status}" if check.status else "passed"
    failures = f", after {counted(check.earlier_failures, 'failure')}" if check.earlier_failures else ""
    return f"{outcome} in turn {check.turn}{failures}" + "; files changed after that turn" * check.is_stale


def no_checks(summary: Summary) -> str:
    if any(turn.commands is None for turn in summary.turns.values()) or not summary.turns:
        return "None is recorded, but turnd does not know all the commands that were run."
    return "The agents ran no test, lint or build command that turnd recognises."


def is_by_hand(line: SummaryLine) -> bool:
    return line.writer is WriterKind.HAND and bool(line.text.strip())


def is_unreviewed(line: SummaryLine) -> bool:
    return line.writer is WriterKind.AGENT and not line.reviewed


def places(summary: Summary, wanted: Callable[[SummaryLine], bool]) -> list[tuple[str, str]]:
    """Each file that has such lines, and their numbers."""
    found = ((file.path, [x.number for x in file.added if x.number and wanted(x)]) for file in summary.files)
    return [
        (path, f"line{'s' * (len(numbers) > 1)} {headline(line_ranges(numbers).replace(',', ', '), 200)}")
        for path, numbers in found
        if numbers
    ]


def _blocks(summary: Summary, room: _Room) -> Iterator[str]:
    yield overview(summary)
    if summary.commits:
        yield "## Commits"
    for commit in summary.commits[: room.items]:
        yield from _commit_blocks(summary, commit, room)
    yield from _more(summary.commits, room.items, "commit")
    yield "## Checks"
    marks = {None: "❔", 0: "✅"}
    checks = [
        f"{marks.get(None if c.is_compound else c.status, '❌')} {_code(c.command, 200)}: {check_outcome(c)}"
        for c in summary.checks
    ]
    yield from _list(checks[::-1], room) if checks else [no_checks(summary)]
    if dropped := [turn for turn in summary.turns.values() if turn.dropped]:
        yield "## Tried and dropped"
        yield from _list([_dropped_item(turn, room) for turn in dropped], room)
    if by_hand := places(summary, is_by_hand):
        yield from ("## By hand", "These lines were written outside any agent's turn.")
        yield from _list([f"{_code(path, 200)}: {lines}" for path, lines in by_hand], room)
    yield "## Not reviewed"
    if unreviewed := places(summary, is_unreviewed):
        yield "Nobody has marked these lines of the agents' as reviewed, or approved them in a dialog."
        yield from _list([f"{_code(path, 200)}: {lines}" for path, lines in unreviewed], room)
    else:
        yield "No line that an agent is known to have written is unreviewed."
    shortened = " It is shortened to fit; `turnctl summary --html` has it all." * (room is not _ROOMS[0])
    yield f"<sub>Made by `turnctl summary` from turnd's record, and not by a model.{shortened}</sub>"


def _commit_blocks(summary: Summary, commit: SummaryCommit, room: _Room) -> Iterator[str]:
    yield f"### {commit.id[:12]} {_code(commit.subject, 100)}" if commit.id else "### Not committed"
    if not commit.turns:
        yield "No recorded turn is behind it."
    for turn in (summary.turns[number] for number in commit.turns[: room.turns]):
        who = " ".join(_code(name, 60) for name in (turn.agent, turn.model) if name)
        paths = ", ".join(_code(path, 100) for path in turn.paths[:3])
        more = f" and {len(turn.paths) - 3:,} more" * (len(turn.paths) > 3)
        yield f"**Turn {turn.number}** · {who} · {paths}{more}"
        if turn.earlier_prompt:
            yield _fenced(turn.earlier_prompt, room.prompt)
            yield f"and then {_code(turn.prompt or '', 100)}"
        else:
            yield _fenced(turn.prompt, room.prompt) if turn.prompt else "Its prompt is not recorded."
        if turn.answer and room.answer:
            yield f"<details><summary>Answer</summary>\n\n{_fenced(turn.answer, room.answer)}\n\n</details>"
    yield from _more(commit.turns, room.turns, "turn")


def _dropped_item(turn: SummaryTurn, room: _Room) -> str:
    prompt = turn.earlier_prompt or turn.prompt
    return f"Turn {turn.number}, {turn.dropped}" + (
        f": {_code(prompt, min(200, room.prompt))}" if prompt else ""
    )


def _list(items: Sequence[str], room: _Room) -> Iterator[str]:
    yield "\n".join(f"- {item}" for item in items[: room.items])
    yield from _more(items, room.items, "item")


def _more(items: Sequence[object], shown: int, noun: str) -> list[str]:
    return [f"… and {counted(len(items) - shown, f'more {noun}')}."] if len(items) > shown else []


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, width: int) -> str:
    line = headline(text, width) or " "
    ticks, gap = _ticks(line, 1), " " * ("`" in line)
    return f"{ticks}{gap}{line}{gap}{ticks}"


def _fenced(text: str, most: int) -> str:
    text = printable(text.strip()[: most + 1].replace("\r\n", "\n"), keep="\n\t")
    lines = (text if len(text) <= most else text[: most - 1] + "…").split("\n")
    wrapped = (row for line in lines for row in textwrap.wrap(line, _COLUMNS, break_on_hyphens=False) or [""])
    fence = _ticks(text, 3)
    return "\n".join([f"{fence}text", *wrapped, fence])
