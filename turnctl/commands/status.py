"""`turnctl status`."""

from collections.abc import Iterator
from contextlib import suppress

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import prompt_line, turn_line, warning_lines
from turnd.api import Project
from turnd.api.selectors import HOW_TO_BEGIN
from turnd.api.status import ProjectStatus, RunningSession
from turnd.errors import BadInput
from turnd.model import State
from turnd.short_status import status_line
from turnd.text import counted, listed, printable

_STATES = {
    State.IDLE: ("idle", Style.DIM),
    State.WORKING: ("working", Style.GREEN),
    State.QUIET: ("quiet", Style.GREEN),
    State.APPROVAL: ("waiting for approval", Style.YELLOW),
}
_SKIPPED_LISTED = 10


@command()
@click.option("--short", "-s", is_flag=True, help="One line for a prompt or a status bar; nothing if idle.")
@json_option
def status(invocation: Invocation, short: bool, as_json: bool) -> None:
    """Show the live sessions, and anything that needs attention."""
    project, output = invocation.project, invocation.output
    paint = invocation.paint
    if short and not as_json:
        with suppress(BadInput):  # A shell prompt runs this in every folder, even the home folder.
            output.lines(_short(project, paint) if project.has_history else [])
        return
    found = project.status()
    if found.refusal:
        output.say(printable(found.refusal))
    if as_json:
        output.json(found.to_json())
    else:
        output.lines(_long(found, Authors(project, paint), paint, output.width))


def _short(project: Project, paint: Painter) -> list[str]:
    def painted(word: str) -> str:
        return paint(word, Style.YELLOW if word == "!" else _STATES[State(word)][1])

    live = [(one.agent, one.state, turn.number if turn else None) for one, turn in project.live_sessions()]
    latest = project.turn()
    line = status_line(live, (latest.number, bool(latest.warnings)) if latest else None, painted)
    return [line] if line else []


def _long(found: ProjectStatus, authors: Authors, paint: Painter, width: int | None) -> Iterator[str]:
    def row(heading: str, text: str) -> str:
        return paint(f"{heading:<11}", Style.DIM) + text

    root, pid, latest, skipped = found.root, found.daemon_pid, found.latest_turn, found.skipped
    files = counted(found.files or 0, "file") + (", watched" if found.watched else "")
    place = f"{printable(str(root))} ({'nothing recorded yet' if found.files is None else files})"
    yield row("Workspace", place if root else "none")
    yield row("Daemon", f"running as process {pid}" if pid else "not running; it starts when needed")
    sessions = [line for live in found.sessions for line in _session_lines(live, authors, paint)]
    for worktree, theirs in found.worktrees:
        there, place = Authors(authors.project.in_place(worktree), paint), f"{printable(worktree.label)}/"
        sessions += [line for live in theirs for line in _session_lines(live, there, paint, place)]
    for index, line in enumerate(sessions or ["none live"]):
        yield row("" if index else "Sessions", line)
    if others := [one.worktree.label + " (removed)" * (not one.worktree.present) for one in found.worktrees]:
        yield row("Worktrees", f"{listed(others)}; `turnctl log --all` lists their turns")
    for turn in dict.fromkeys([*found.flagged_turns, *([latest] if latest else [])]):
        yield row(
            "Latest" if turn == latest else "Flagged", turn_line(turn, authors, paint, width and width - 11)
        )
        yield from (row("", line) for line in warning_lines(turn, paint))
    if (pending := found.pending) and pending.files:
        files = "at least " * (not pending.exact) + counted(pending.files, "file")
        turns = f", from {counted(pending.turns, 'turn')}" * bool(pending.turns)
        yield row("Pending", f"{files} to review{turns}. Run `turnctl review pending`.")
    for index, path in enumerate(sorted(skipped)[:_SKIPPED_LISTED]):
        yield row("" if index else "Skipped", f"{printable(paint.path(path))} ({skipped[path]})")
    if len(skipped) > _SKIPPED_LISTED:
        yield row("", f"and {len(skipped) - _SKIPPED_LISTED:,} more, which `--json` lists")
    for warning in found.warnings:
        yield row("Warning", paint(printable(warning), Style.YELLOW))
    if root and latest is None and not (sessions or found.worktrees):
        yield from ("", HOW_TO_BEGIN)


def _session_lines(live: RunningSession, authors: Authors, paint: Painter, place: str = "") -> Iterator[str]:
    session, turn = live
    traits = [
        *(["hooks" if session.wrapped or live.is_visitor else "hooks only"] if session.hooked else []),
        *(["started elsewhere"] if live.is_visitor else []),
        *(["manual mode"] if session.manual else []),
    ]
    state = paint(*_STATES[session.state]) + (f" in turn {place}{turn.number}" if turn else "")
    about = authors.description(session.author) or (prompt_line(turn, 60) if turn else "")
    line = (
        f"{authors.painted(session.author, place + authors.label(session.author))}  {state}  {about}".rstrip()
    )
    yield line + (paint(f"  ({', '.join(traits)})", Style.DIM) if traits else "")
    if session.notice:
        yield paint(f"! {printable(session.notice)}", Style.YELLOW)
