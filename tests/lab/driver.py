"""Plays the user's part in a scenario, in a real terminal (tmux), and notes what truly happened.

The notes come from the driver's own clock, the model server and the disk. Only dialogs, and the ends of an
agent that works after its last reply, are read from the screen.
"""

import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tests.lab.agent import Agent
from tests.lab.isolation import HOME, REPO
from tests.lab.model import Model
from tests.lab.script import Keys, Prompt, Resize, Scenario, UserEdit

TAP_LOG = HOME / "tap.jsonl"
TMUX_SETTINGS = "set -g status off\nset -s escape-time 0\nset -g remain-on-exit on\n"


def tmux(*arguments: str, stdin: str | None = None) -> str:
    command = ["tmux", "-u", "-S", str(HOME / "tmux.sock"), *arguments]  # /tmp is shared with other runs.
    return subprocess.run(command, capture_output=True, text=True, input=stdin).stdout


def screen() -> str:
    return tmux("capture-pane", "-p")


def wait_for(condition: Callable, what: str, seconds: float = 90):
    deadline = time.time() + seconds
    while not (result := condition()):
        if time.time() > deadline:
            raise TimeoutError(f"waited in vain for {what}; the screen:\n{screen()}")
        time.sleep(0.05)
    return result


def make_repository(files: dict[str, str]) -> None:
    (HOME / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
    for name, text in files.items():
        (REPO / name).parent.mkdir(parents=True, exist_ok=True)
        (REPO / name).write_text(text)
    subprocess.run(
        "git init -qb main && git add -A && git commit -qm start", shell=True, cwd=REPO, check=True
    )


def read_tree() -> dict[str, str]:
    listed = subprocess.run(["git", "ls-files", "-coz", "--exclude-standard"], cwd=REPO, capture_output=True)
    tree = {}
    for name in filter(None, os.fsdecode(listed.stdout).split("\0")):
        with suppress(OSError):
            tree[name] = (REPO / name).read_bytes().decode(errors="replace")
    return tree


def difference(before: dict[str, str], after: dict[str, str]) -> dict[str, str | None]:
    return {path: after.get(path) for path in sorted(before | after) if before.get(path) != after.get(path)}


def watch_files(writes: list[dict]) -> None:
    """Adds each write to `writes`, for ever. It is dated by the file, and a deletion by when it is seen."""
    seen = read_tree()
    while True:
        time.sleep(0.1)
        now = read_tree()
        for path, text in difference(seen, now).items():
            moment = time.time()
            with suppress(OSError):
                moment = (REPO / path).stat().st_ctime
            writes.append({"t": moment, "path": path, "text": text})
        seen = now


class Driver:
    def __init__(self, agent: Agent, scenario: Scenario) -> None:
        self.agent = agent
        self.scenario = scenario
        self.model = Model(agent, scenario.prompts)
        self.started = time.time()
        self.turns: list[dict] = []
        self.user_edits: list[dict] = []
        self.writes: list[dict] = []
        self.screens: list[dict] = []
        self.resizes: list[list] = []

    def play(self, command: list[str]) -> None:
        """Starts `command`, plays every step, and quits it."""
        threading.Thread(target=watch_files, args=(self.writes,), daemon=True).start()
        self._start(command)
        wait_for(lambda: re.search(self.agent.ready, screen()), "the agent's first prompt")
        time.sleep(2)
        self._look("idle")
        for step in self.scenario.steps:
            self._play_step(step)
        self._press_slowly(self.agent.keys_for("quit"))
        wait_for(lambda: tmux("display", "-p", "#{pane_dead}").strip() == "1", "the exit", 30)

    def _start(self, command: list[str]) -> None:
        (HOME / ".tmux.conf").write_text(TMUX_SETTINGS)
        plain_terminal = "env -u TMUX -u TMUX_PANE -u TERM_PROGRAM TERM=xterm-256color COLORTERM=truecolor"
        tap = [sys.executable, "-I", str(Path(__file__).with_name("tap.py")), str(TAP_LOG)]
        columns, rows = map(str, self.scenario.size)
        self.started = time.time()
        line = f"{plain_terminal} {shlex.join([*tap, *command])}"
        tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", str(REPO), line)

    def _look(self, state: str) -> None:
        self.screens.append({"t": time.time(), "state": state, "text": screen()})

    def _press(self, action: str) -> None:
        tmux("send-keys", *self.agent.keys_for(action))

    def _press_slowly(self, actions: list[str], pause: float = 0.4) -> None:
        for action in actions:
            self._press(action)
            time.sleep(pause)

    def _play_step(self, step: Prompt | UserEdit | Keys | Resize) -> None:
        match step:
            case Prompt():
                self._play_prompt(step)
            case UserEdit(path, text):
                (REPO / path).write_text(text)
                self.user_edits.append({"t": time.time(), "path": path, "text": text})
                time.sleep(1.5)
            case Keys(keys, gap):
                self._press_slowly(keys)
                time.sleep(gap)
                self._look("idle")
            case Resize(columns, rows):
                self.resizes.append([time.time(), "r", f"{columns}x{rows}"])
                tmux("resize-window", "-x", str(columns), "-y", str(rows))
                time.sleep(1.5)

    def _play_prompt(self, prompt: Prompt) -> None:
        before = read_tree()
        turn = {"prompt": prompt.text, "submitted": self._submit(prompt), "outcome": "completed"}
        self.turns.append(turn)
        if prompt.queue:
            time.sleep(1.5)
            turn["queued"] = {"prompt": prompt.queue.text, "submitted": self._submit(prompt.queue)}
        turn["approvals"] = [self._answer(prompt, answer) for answer in prompt.answers]
        turn |= self._ending(prompt, turn)
        time.sleep(prompt.gap)
        self._look("idle")
        if turn["outcome"] in ("completed", "error"):  # Retries and subagents outlast the script.
            turn["ended"] = max(turn["ended"], *(event["t"] for event in self.model.events))
        turn["changes"] = difference(before, read_tree())
        if turn["outcome"] == "interrupted":
            self._press("clear")

    def _submit(self, prompt: Prompt) -> float:
        if prompt.paste:
            tmux("load-buffer", "-", stdin=prompt.text)
            tmux("paste-buffer", "-p")
        else:
            for word in re.findall(r"\S+\s*", prompt.text):
                tmux("send-keys", "-l", "--", word)
                time.sleep(0.06)
        time.sleep(0.6)
        submitted = time.time()
        self._press("submit")
        return submitted

    def _answer(self, prompt: Prompt, answer: str) -> dict:
        wait_for(lambda: re.search(self.agent.dialog, screen()), "an approval dialog")
        shown = time.time()
        time.sleep(prompt.hesitate)
        self._look("approval")
        answered = time.time()
        self._press(answer)
        time.sleep(0.5)
        return {"shown": shown, "answered": answered, "answer": answer}

    def _ending(self, prompt: Prompt, turn: dict) -> dict:
        if prompt.interrupt_after is not None:
            time.sleep(max(0, turn["submitted"] + prompt.interrupt_after - time.time()))
            self._look("working")
            ended = time.time()
            self._press_slowly(self.agent.keys_for("interrupt"), pause=0.2)
            return {"outcome": "interrupted", "ended": ended}
        if "deny" in prompt.answers:
            return {"outcome": "denied", "ended": turn["approvals"][-1]["answered"]}
        last = prompt.queue or prompt
        ended = wait_for(lambda: self.model.finished(last.text), "the last reply")
        if self.agent.idle:
            wait_for(lambda: re.search(self.agent.idle, screen()), "the prompt to come back")
            ended = time.time()
        return {"outcome": "completed" if last.replies[-1].status == 200 else "error", "ended": ended}
