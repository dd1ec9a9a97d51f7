"""Following an agent that is already running in a tmux pane.

tmux gives a pane's output and not its keys, so turns are told from the screen alone.
"""

import os
import select
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from turnd.agents.profile_files import GENERIC
from turnd.agents.recognise import Recognised, recognise
from turnd.locations import Locations
from turnd.terminal.outer import size_of, window_of
from turnd.wrapper.feed import Feed
from turnd.wrapper.tmux import TmuxPane

_SHELLS = frozenset({"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "nu", "tcsh", "zsh"})
_POLL_SECONDS = 0.25


class Occupant(NamedTuple):
    pane: TmuxPane
    process: psutil.Process
    recognised: Recognised
    folder: Path

    @property
    def is_known(self) -> bool:
        return self.recognised.agent != GENERIC


def processes_of(pane: TmuxPane) -> list[psutil.Process]:
    """The outermost first."""
    with suppress(psutil.Error):
        top = psutil.Process(pane.pid)
        return [] if pane.dead else [top, *top.children(recursive=True)]
    return []


def find_occupant(
    pane: TmuxPane, locations: Locations, agent: str | None, environment: Mapping[str, str]
) -> Occupant | None:
    """The outermost known agent in a pane, or else its outermost program that is not the user's shell."""
    ranked = []
    for process in processes_of(pane):
        with suppress(psutil.Error):
            command = process.cmdline()
            if process.pid == os.getpid() or not command or _is_users_shell(process):
                continue
            # `sh -c 'claude; sh'` outlives its agent, so it is the last choice.
            rank = (
                _is_shell_line(command),
                recognise(command, locations, None, environment).agent == GENERIC,
            )
            recognised = recognise(command, locations, agent, environment)
            ranked.append((rank, Occupant(pane, process, recognised, Path(process.cwd()))))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _is_shell(command: list[str]) -> bool:
    return bool(command) and os.path.basename(command[0]).lstrip("-") in _SHELLS


def _is_users_shell(process: psutil.Process) -> bool:
    """An interactive shell, or the `sh -c` or `login` that started one."""
    command = process.cmdline()
    if _is_shell_line(command) or command[:1] == ["login"]:
        return any(map(_is_users_shell, process.children()))
    return _is_shell(command) and all(word.startswith("-") for word in command[1:])


def _is_shell_line(command: list[str]) -> bool:
    return _is_shell(command) and any(word[:1] == "-" and word.endswith("c") for word in command[1:-1])


def size_of_pane(pane: TmuxPane) -> tuple[int, int]:
    # Not held open: tmux tells that a pane has ended by the last close of its terminal.
    fd = os.open(pane.tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        return size_of(window_of(fd))
    finally:
        os.close(fd)


def follow(occupant: Occupant, pipe: int, feed: Feed) -> bool:
    """Copies the pane's output to `feed` while the agent runs. Says whether the pipe is still ours."""
    size, stopped = None, False
    while True:
        readable = select.select([pipe], [], [], min(feed.flush() or _POLL_SECONDS, _POLL_SECONDS))[0]
        with suppress(OSError):  # A new size must come before the output that was drawn for it.
            if (latest := size_of_pane(occupant.pane)) != size:
                feed.resize(*(size := latest))
        data = os.read(pipe, 1 << 16) if readable else None
        if data == b"":
            return False
        status = _status_of(occupant.process)
        if stopped != (status == psutil.STATUS_STOPPED):
            feed.suspended(stopped := not stopped)
            # The shell's line editor sends this as it runs `fg`, and from the agent it would mean work.
            data = data and data.replace(b"\x1b[?2004l", b"")
        if data and not stopped:  # Otherwise it is the shell's.
            feed.output(data)
        if status in (None, psutil.STATUS_ZOMBIE):
            return True


def _status_of(process: psutil.Process) -> str | None:
    try:
        return process.status() if process.is_running() else None
    except psutil.Error:
        return None
