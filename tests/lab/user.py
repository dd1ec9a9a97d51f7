"""A user at a shell prompt in tmux, for the cases of everyday/. This runs inside the lab's isolation."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.lab.agent import load_agent
from tests.lab.driver import tmux
from tests.lab.isolation import HOME, REPO
from tests.lab.model import Model
from tests.lab.script import Reply


@dataclass
class Notes:
    """What a case expects, and what it has found wrong. All of its terminals share them."""

    out: Path
    hook: Path | None = None  # A command that logs hooks.
    turns: list[dict] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    taps: list[Path] = field(default_factory=list)  # One for each start of an agent.
    size: tuple[int, int] = (100, 30)


class User:
    def __init__(self, name: str, notes: Notes, hooks: bool = False, wrap: str = "turnd run --") -> None:
        self.name = name
        self.notes = notes
        self.hooks = hooks
        self.wrap = wrap
        self.agent = load_agent(name)
        self.model = Model(self.agent, [])
        self.command: list[str] = []
        self._window = f"w{id(self)}"

    def setup(self, ask: bool = False, size: tuple[int, int] = (100, 30)) -> None:
        """Writes the agent's settings, and opens a terminal with a shell."""
        self.command, variables = self.agent.launch(self.model.url, ask, self.notes.hook)
        os.environ.update(variables)
        if self.hooks and self.agent.has_hooks:
            self.sh(f"turnctl hooks install {self.name}")
            self.agent.review_hooks()
        self.notes.size = size
        variables |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "PS1": "SH$ "}
        settings = [f"{name}={value}" for name, value in (variables | {"PATH": os.environ["PATH"]}).items()]
        shell = ["env", "-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM", *settings, "bash", "--norc"]
        columns, rows = map(str, size)
        tmux("new-session", "-d", "-s", self._window, "-x", columns, "-y", rows, "-c", str(REPO), *shell)
        self.wait(r"SH\$")

    def other(self, name: str, **options) -> "User":
        """The same user in a second terminal."""
        return User(name, self.notes, **options)

    # Files and commands, outside the terminal.

    def sh(self, command: str, cwd: Path = REPO) -> str:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, shell=True, cwd=cwd, text=True, **pipes).stdout

    def show(self, command: str, cwd: Path = REPO) -> str:
        text = self.sh(command, cwd)
        print(f"$ {command}\n{text.rstrip()}", flush=True)
        return text

    def write(self, path: str | Path, text: str) -> None:
        (REPO / path).parent.mkdir(parents=True, exist_ok=True)
        (REPO / path).write_text(text)

    # The screen.

    def screen(self) -> str:
        return tmux("capture-pane", "-p", "-t", self._window)

    def look(self, label: str) -> None:
        with (self.notes.out / "screens.txt").open("a") as file:
            print(f"===== {time.time():.1f} {label}", file=file)
            print(re.sub(r"\n{3,}", "\n\n", self.screen()).rstrip(), file=file)

    def until(self, condition: Callable, what: str, seconds: float = 45):
        deadline = time.time() + seconds
        while not (result := condition()):
            if time.time() > deadline:
                raise TimeoutError(f"waited in vain for {what}; the screen:\n{self.screen().rstrip()}")
            time.sleep(0.1)
        return result

    def wait(self, pattern: str, seconds: float = 45) -> None:
        self.until(lambda: re.search(pattern, self.screen()), pattern, seconds)
        self.look(pattern)

    # The keyboard.

    def keys(self, *keys: str, gap: float = 0.5) -> None:
        for key in keys:
            tmux("send-keys", "-t", self._window, key)
            time.sleep(gap)
        self.look(" ".join(keys))

    def type(self, text: str) -> None:
        for word in re.findall(r"\S+\s*|\s+", text):
            tmux("send-keys", "-t", self._window, "-l", "--", word)
            time.sleep(0.06)
        time.sleep(0.6)

    def paste(self, text: str) -> None:
        tmux("load-buffer", "-", stdin=text)
        tmux("paste-buffer", "-p", "-t", self._window)
        time.sleep(0.8)

    def enter(self, text: str, gap: float = 2.5) -> None:
        self.type(text)
        self.keys("Enter", gap=gap)

    def shell(self, line: str) -> None:
        self.keys("C-l", gap=0.1)
        tmux("send-keys", "-t", self._window, "-l", "--", line)
        self.keys("Enter", gap=0.3)

    # The agent.

    def start(self, *arguments: str, wrap: str | None = None, ready: str | None = None, command=None) -> None:
        self.notes.taps.append(log := HOME / f"tap-{len(self.notes.taps)}.jsonl")
        tap = shlex.join([sys.executable, "-I", str(Path(__file__).with_name("tap.py")), str(log)])
        words = shlex.join([*(command or self.command), *arguments])
        self.shell(f"{tap} {self.wrap if wrap is None else wrap} {words}")
        self.wait(ready or self.agent.ready, 90)
        time.sleep(2)

    def back(self) -> None:
        self.until(lambda: self.screen().rstrip().endswith("SH$"), "the shell")
        self.look("shell")

    def quit(self) -> None:
        self.keys(*self.agent.keys_for("quit"), gap=0.6)
        self.back()

    def script(self, key: str, *replies: Reply) -> None:
        """The model answers with `replies` once a user's message holds `key`."""
        self.model.load(key, replies)

    def done(self, key: str, gap: float = 2.5, seconds: float = 60) -> float:
        """Waits for the last reply to `key`, and returns when it was sent."""
        ended = self.until(lambda: self.model.finished(key), f"the last reply to {key!r}", seconds)
        time.sleep(gap)
        self.look(f"after {key}")
        return ended

    def ask(self, text: str, *replies: Reply, files=(), gap: float = 2.5, **more) -> None:
        self.script(text, *replies)
        self.enter(text, gap=0)
        self.expect(text, files, ended=self.done(text, gap), **more)

    # What turnd must have recorded.

    def expect(self, prompt: str, files=(), outcome="completed", ended: float | None = None, **more) -> None:
        """`more` holds other fields of `turnctl log --json`; for `dialogs`, their number."""
        turn = {"prompt": prompt, "files": sorted(files), "outcome": outcome, "ended": ended}
        self.notes.turns.append(turn | more)

    def check(self, good: object, fault: str) -> None:
        if not good:
            self.notes.faults.append(fault)
