"""A stand-in for a coding agent: it takes prompts at a terminal, and does what its script says.

    agent.py SCRIPT.json

The script maps each prompt to its steps:

    ["say", text]   ["write", path, text]   ["replace", path, old, new]   ["wait", seconds]
    ["ask", question]   shows a dialog; any answer but `y` ends the turn

Ctrl-C interrupts a turn, and `/exit` or Ctrl-D ends the program. It reports its state with OSC 7501. This is
a program of its own, which imports nothing from turnd so that it starts at once.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

PROMPT = "❯ "
CHOICES = "(y/n) "

Step = list[Any]


def show(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def report(state: str) -> None:
    show(f"\x1b]7501;state={state}:app=stand-in\x1b\\")


def work(steps: list[Step]) -> bool:
    """Says whether it got to the end."""
    for step in steps:
        match step:
            case ["say", text]:
                show(f"  {text}\n")
            case ["write", path, text]:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_text(text, encoding="utf-8")
                show(f"  \x1b[32m●\x1b[0m Write {path}\n")
            case ["replace", path, old, new]:
                text = Path(path).read_text(encoding="utf-8")
                Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")
                show(f"  \x1b[32m●\x1b[0m Edit {path}\n")
            case ["wait", seconds]:
                time.sleep(seconds)
            case ["ask", question]:
                if not ask(question):
                    return False
            case _:
                raise ValueError(f"unknown step {step!r}")
    return True


def ask(question: str) -> bool:
    show(f"  \x1b[33m{question}\x1b[0m {CHOICES}")
    report("blocked:kind=permission")
    approved = sys.stdin.readline().strip() == "y"
    if approved:
        report("working")
    return approved


def converse(script: dict[str, list[Step]]) -> None:
    state = "idle"
    while True:
        try:
            show(f"\x1b[1;36m{PROMPT}\x1b[0m")
            report(state)
            line = sys.stdin.readline()
            if not line or line.strip() == "/exit":
                return
            if prompt := line.strip():
                report("working")
                finished = work(
                    script.get(prompt, [["say", f"That is not in my script. Try: {'; '.join(script)}"]])
                )
                state = "done" if finished else "idle"
        except KeyboardInterrupt:
            show("\n  Interrupted.\n")
            state = "idle"


if __name__ == "__main__":
    converse(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    report("clear")
