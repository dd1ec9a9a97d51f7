"""A tmux pane: what runs in it, what it shows, and a pipe of its output."""

import os
import select
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from turnd.errors import TurndError

_ANSWER_SECONDS = 10
_PANE_FORMAT = "#{pane_id} #{pane_pid} #{pane_pipe} #{pane_dead} #{pane_tty}"
_SCREEN_FORMAT = "#{alternate_on} #{cursor_flag} #{cursor_x} #{cursor_y} #{pane_title}"
_LIST_HINT = "List the panes with `tmux list-panes -a`."


class TmuxPane(NamedTuple):
    id: str
    pid: int
    piped: bool
    dead: bool
    tty: str


class Tmux:
    """The server that `tmux` would talk to in `environment`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def panes(self) -> list[TmuxPane]:
        lines = self._run("list-panes", "-a", "-F", _PANE_FORMAT).splitlines()
        return list(dict.fromkeys(map(_read_pane, lines)))  # A window may be linked into several sessions.

    def pane(self, target: str) -> TmuxPane:
        if target.endswith(";"):
            raise TurndError(f"There is no pane {target}", _LIST_HINT)
        self._run("has-session", "-t", target)  # display-message takes a wrong target for the current pane.
        return _read_pane(self._run("display-message", "-p", "-t", target, _PANE_FORMAT).strip())

    def redrawing(self, pane: TmuxPane) -> bytes:
        """Output that would make an empty terminal show what the pane shows."""
        shown = self._run(
            "display-message", "-p", "-t", pane.id, _SCREEN_FORMAT, ";", "capture-pane", "-p", "-t", pane.id
        )
        state, *rows = shown.removesuffix("\n").split("\n")
        alternate, cursor, column, row, title = state.split(" ", 4)
        return "".join(
            [
                "\x1b[?1049h" if alternate == "1" else "",
                "\r\n".join(rows),
                f"\x1b[{int(row) + 1};{int(column) + 1}H",
                "" if cursor == "1" else "\x1b[?25l",
                f"\x1b]0;{title}\x07",
            ]
        ).encode()

    def open_pipe(self, pane: TmuxPane, fifo: Path) -> int:
        """A non-blocking descriptor that gets the pane's output, by way of a passing FIFO at `fifo`."""
        os.mkfifo(fifo, 0o600)
        reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        # Hold the FIFO open until tmux has, or a read would see end of file.
        writer = os.open(fifo, os.O_WRONLY)
        try:
            command = f"{{ printf .; exec cat; }} > {shlex.quote(str(fifo))}"
            self._run("pipe-pane", "-t", pane.id, command.replace("#", "##").replace("%", "%%"))
            if not select.select([reader], [], [], _ANSWER_SECONDS)[0]:
                self.close_pipe(pane)
                raise TurndError(f"tmux could not pipe pane {pane.id} to {fifo}", "Use `turnd run` instead.")
            os.read(reader, 1)
        finally:
            os.close(writer)
            fifo.unlink()
        return reader

    def close_pipe(self, pane: TmuxPane) -> None:
        with suppress(TurndError):  # The pane may have gone with its agent.
            self._run("pipe-pane", "-t", pane.id)

    def _run(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["tmux", "-u", *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_ANSWER_SECONDS,
            )
        except OSError as error:
            raise TurndError(
                f"Cannot run tmux: {error.strerror}", "Outside tmux, start the agent with `turnd run --`."
            ) from None
        except subprocess.TimeoutExpired:
            raise TurndError(f"tmux did not answer in {_ANSWER_SECONDS} s", _LIST_HINT) from None
        if done.returncode != 0:
            raise TurndError(f"tmux says: {done.stderr.decode(errors='replace').strip()}", _LIST_HINT)
        return done.stdout.decode(errors="replace")


def _read_pane(line: str) -> TmuxPane:
    pane_id, pid, piped, dead, tty = [*line.split(" ", 4), ""][:5]
    return TmuxPane(pane_id, int(pid), piped == "1", dead == "1", tty)
