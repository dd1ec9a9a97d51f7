"""`turnctl status`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import prompt_line, turn_line, warning_lines
from turnd.errors import BadInput, DaemonUnavailable
from turnd.history.live import live_sessions
from turnd.history.selection import HOW_TO_BEGIN
from turnd.locations import Locations
from turnd.model import Session, Skip, State, Turn
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.text import byte_size, counted, printable

_STATES = {
    State.IDLE: ("idle", Style.DIM),
    State.WORKING: ("working", Style.GREEN),
    State.QUIET: ("quiet", Style.GREEN),
    State.APPROVAL: ("waiting for approval", Style.YELLOW),
}
_RECENT_TURNS = 20
_SKIPPED_LISTED = 10
_PING_SECONDS = 2


class _Daemon(NamedTuple):
    pid: int | None = None
    trouble: str | None = None


@command()
@click.option("--short", "-s", is_flag=True, help="One line for a prompt or a status bar; nothing if idle.")
@json_option
def status(invocation: Invocation, short: bool, as_json: bool) -> None:
    """Show the live sessions, and anything that needs attention."""
    output = invocation.output
    paint = Painter(output.color)
    if short and not as_json:
        with suppress(BadInput):  # A prompt runs it in every folder, the home folder too.
            output.lines(_short(invocation.store, paint) if invocation.has_history else [])
        return
    try:
        root: Path | None = invocation.workspace.root
    except BadInput as refusal:  # The daemon can still be asked about.
        output.say(printable(refusal.message))
        root = None
    if root:
        invocation.await_audit()
    daemon = _ask_daemon(invocation.locations, root)
    store = invocation.store if root and invocation.has_history else Store.temporary()
    if as_json:
        output.json(_shape(root, store, daemon))
    else:
        output.lines(_long(root, store, daemon, paint, output.width))


def _ask_daemon(locations: Locations, root: Path | None) -> _Daemon:
    from turnd.daemon.client import connect_if_running

    connection = connect_if_running(locations)
    if connection is None:
        return _Daemon()
    with connection:
        connection.channel.settimeout(_PING_SECONDS)
        try:
            reply = connection.request("ping")
        except DaemonUnavailable as error:
            return _Daemon(None, f"{error.message}. {error.hint}")
    message, hint = reply["workspaces"].get(str(root)) or (None, None)
    return _Daemon(reply["pid"], message and f"Not recording: {message}. {hint or ''}".rstrip())


def _short(store: Store, paint: Painter) -> list[str]:
    parts = []
    for session in live_sessions(store):
        turn = store.turns.open_in(session.number)
        state = paint(session.state, _STATES[session.state][1])
        parts.append(f"{printable(session.agent)} {state}" + (f" #{turn.number}" if turn else ""))
    latest = store.turns.latest()
    if latest and not any("#" in part for part in parts):
        parts.append(f"turn {latest.number}" + (paint("!", Style.YELLOW) if latest.warnings else ""))
    return [" · ".join(parts)] if parts else []


def _skipped(store: Store) -> dict[str, str]:
    skipped = {
        f"{folder}/": str(Skip.UNREADABLE)
        for folder in json.loads(store.meta(MetaKey.UNREADABLE_FOLDERS, "[]"))
    }
    for path, version in store.files.skipped().items():
        skipped[path] = f"{version.reason}" + (f": {byte_size(version.size)}" if version.size else "")
    return skipped


def _warnings(store: Store, daemon: _Daemon) -> list[str]:
    warnings = [daemon.trouble, store.meta(MetaKey.RETENTION_WARNING)]
    if trouble := store.meta(MetaKey.WATCH_TROUBLE):
        warnings.append(
            f"File events are missing ({trouble}), so turnd sweeps instead. See `turnctl doctor`."
        )
    if daemon.pid is None and not daemon.trouble and store.meta(MetaKey.WATCHED):
        warnings.append("This workspace is watched, but no daemon runs. Run `turnctl watch` to start one.")
    return [warning for warning in warnings if warning]


def _flagged_turns(store: Store) -> list[Turn]:
    return [turn for turn in store.turns.select(last=_RECENT_TURNS) if turn.warnings]


def _shape(root: Path | None, store: Store, daemon: _Daemon) -> dict[str, Any]:
    latest = store.turns.latest()
    return {
        "daemon": {"pid": daemon.pid} if daemon.pid else None,
        "sessions": [_session_shape(store, session) for session in live_sessions(store)],
        "workspace": root and str(root),
        "watched": bool(store.meta(MetaKey.WATCHED)),
        "latest_turn": latest and latest.number,
        "flagged_turns": [{"number": t.number, "warnings": t.warnings} for t in _flagged_turns(store)],
        "skipped": [{"path": path, "reason": reason} for path, reason in _skipped(store).items()],
        "warnings": _warnings(store, daemon),
    }


def _session_shape(store: Store, session: Session) -> dict[str, Any]:
    turn = store.turns.open_in(session.number)
    return {
        "session": session.author,
        "agent": session.agent,
        "name": session.name,
        "state": session.state,
        "turn": turn and turn.number,
        "mode": "manual" if session.manual else "auto",
        "wrapped": session.wrapped,
        "hooks": session.hooked,
        "started": session.started,
        "notice": session.notice,
    }


def _long(
    root: Path | None, store: Store, daemon: _Daemon, paint: Painter, width: int | None
) -> Iterator[str]:
    def row(heading: str, text: str) -> str:
        return paint(f"{heading:<11}", Style.DIM) + text

    authors = Authors(store, paint)
    files = counted(store.files.count(), "file") + (", watched" if store.meta(MetaKey.WATCHED) else "")
    place = f"{printable(str(root))} ({files if store.folder else 'nothing recorded yet'})"
    yield row("Workspace", place if root else "none")
    yield row(
        "Daemon", f"running as process {daemon.pid}" if daemon.pid else "not running; it starts when needed"
    )
    sessions = [line for one in live_sessions(store) for line in _session_lines(store, one, authors, paint)]
    for index, line in enumerate(sessions or ["none live"]):
        yield row("" if index else "Sessions", line)
    latest = store.turns.latest()
    for turn in dict.fromkeys([*_flagged_turns(store), *([latest] if latest else [])]):
        yield row(
            "Latest" if turn == latest else "Flagged", turn_line(turn, authors, paint, width and width - 11)
        )
        yield from (row("", line) for line in warning_lines(turn, paint))
    skipped = _skipped(store)
    for index, path in enumerate(sorted(skipped)[:_SKIPPED_LISTED]):
        yield row("" if index else "Skipped", f"{printable(path)} ({skipped[path]})")
    if len(skipped) > _SKIPPED_LISTED:
        yield row("", f"and {len(skipped) - _SKIPPED_LISTED:,} more, which `--json` lists")
    for warning in _warnings(store, daemon):
        yield row("Warning", paint(printable(warning), Style.YELLOW))
    if root and latest is None and not sessions:
        yield from ("", HOW_TO_BEGIN)


def _session_lines(store: Store, session: Session, authors: Authors, paint: Painter) -> Iterator[str]:
    turn = store.turns.open_in(session.number)
    traits = [
        *(["hooks" if session.wrapped else "hooks only"] if session.hooked else []),
        *(["manual mode"] if session.manual else []),
    ]
    state = paint(*_STATES[session.state]) + (f" in turn {turn.number}" if turn else "")
    about = authors.description(session.author) or (prompt_line(turn, 60) if turn else "")
    line = f"{authors.painted(session.author)}  {state}  {about}".rstrip()
    yield line + (paint(f"  ({', '.join(traits)})", Style.DIM) if traits else "")
    if session.notice:
        yield paint(f"! {printable(session.notice)}", Style.YELLOW)
