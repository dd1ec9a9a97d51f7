"""A throwaway repository with a daemon of its own, and the stand-in agent under `turnd run` in it."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import pexpect

from turnd.daemon.client import connect_if_running
from turnd.data_folder import HOME_VARIABLE
from turnd.demo import agent
from turnd.demo.practice import stand_in_command
from turnd.errors import TurndError
from turnd.locations import SESSION_VARIABLE, Locations
from turnd.model import Outcome
from turnd.store.store import Store

_PATIENCE_SECONDS = 30
_STATE_REPORT = re.compile("\x1b]7501;state=([a-z]+).*?\x1b\\\\")
_HINT = "`turnctl doctor` looks for the cause."


class Stage:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.root = folder / "shop"
        self.environment = {
            name: value
            for name, value in environment.items()
            if not name.startswith("GIT_") and name != SESSION_VARIABLE
        }
        self.environment |= {
            HOME_VARIABLE: str(folder / "turnd"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._folder = folder
        self._locations = Locations.from_environment(self.environment)
        self._daemon: subprocess.Popen[bytes] | None = None
        self._terminal: pexpect.spawn[str] | None = None

    def start_daemon(self) -> None:
        """As our own child, so that it can be ended at any moment of its start."""
        daemon = self._daemon = subprocess.Popen(
            [*_program("turnd"), "serve"],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def is_listening() -> bool:
            if daemon.poll() is not None:
                raise TurndError("The demo's daemon could not start", _HINT)
            if connection := connect_if_running(self._locations):
                connection.close()
            return connection is not None

        _wait_until(is_listening, "the daemon to start")

    def start_agent(self, script: Mapping[str, list[agent.Step]]) -> None:
        command = [*_program("turnd"), "run", "--", *stand_in_command(self._folder / "bin", script)]
        self._terminal = pexpect.spawn(
            command[0], command[1:], cwd=str(self.root), env=self.environment, encoding="utf-8"
        )
        self._terminal.delaybeforesend = None

    def read_until_report(self) -> tuple[str, str]:
        """What the agent shows until it next reports its state, and that state."""
        assert self._terminal
        try:
            self._terminal.expect(_STATE_REPORT, timeout=_PATIENCE_SECONDS)
        except (pexpect.EOF, pexpect.TIMEOUT):
            raise TurndError(f"The stand-in agent stopped short: {self._terminal.before}", _HINT) from None
        assert isinstance(self._terminal.match, re.Match)
        return str(self._terminal.before).replace("\r\n", "\n"), self._terminal.match[1]

    def type(self, key: str) -> str:
        """Presses a key, and returns its echo."""
        assert self._terminal
        self._terminal.send(key)
        self._terminal.expect_exact("\r\n" if key == "\r" else key, timeout=_PATIENCE_SECONDS)
        return "\n" if key == "\r" else key

    def wait_for_turn(self, number: int) -> None:
        def has_ended() -> bool:
            store = Store.open_for_reading(self._locations.store(self.root))
            try:
                turn = store.turns.find(number)
            finally:
                store.close()
            return turn is not None and turn.outcome is not Outcome.OPEN

        _wait_until(has_ended, f"turn {number} to be recorded")

    def wait_for_exit(self) -> None:
        assert self._terminal
        self._terminal.expect(pexpect.EOF, timeout=_PATIENCE_SECONDS)

    def turnctl(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*_program("turnctl"), *arguments],
            cwd=self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def close(self) -> None:
        """Ends the wrapper first, since it would start the daemon again."""
        if terminal := self._terminal:
            with suppress(pexpect.ExceptionPexpect, OSError):
                if terminal.isalive():
                    terminal.kill(signal.SIGTERM)
                    terminal.expect(pexpect.EOF, timeout=_PATIENCE_SECONDS)
                terminal.close()
        if self._daemon:
            self._daemon.kill()  # All that it holds is about to be deleted.
            self._daemon.wait()


def _program(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", name]


def _wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TurndError(f"The demo waited {_PATIENCE_SECONDS} s for {what}", _HINT)
        time.sleep(0.02)
