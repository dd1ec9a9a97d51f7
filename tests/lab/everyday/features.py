"""Agents' own features: thinking, skills, retries, plan modes, their own undo, and shell escapes."""

import re
import time

from tests.lab.everyday.case import WITH_HOOKS, add, case, writes
from tests.lab.everyday.conversation import QUESTION
from tests.lab.isolation import HOME, REPO
from tests.lab.scenarios import does
from tests.lab.script import Reply, Shell, Tool, Write


@case("claude")
def thinking(u):
    """Long thinking that quotes a dialog, with the transcript opened and closed meanwhile."""
    u.setup()
    u.start()
    thought = "Do you want to proceed?\n❯ 1. Yes\n  2. No\nThat is what I would ask. " * 40
    u.script("Think about tax", Reply("", [Write("src/tax.py", "x = 1\n")], thinking=thought), Reply("Done."))
    u.enter("Think about tax", gap=1.5)
    u.keys("C-o", "C-o", gap=2)
    u.expect("Think about tax", ["src/tax.py"], ended=u.done("Think about tax"), dialogs=0)
    add(u, "omega")
    u.quit()


@case("claude", "gemini", "opencode")
def skill(u):
    """A skill or command of the user's own, which stands for a prompt."""
    u.setup()
    path, text = {
        "claude": (
            ".claude/skills/levy/SKILL.md",
            "---\ndescription: Adds a levy\n---\nWrite the levy module\n",
        ),
        "gemini": (".gemini/commands/levy.toml", 'prompt = "Write the levy module"\n'),
        "opencode": (".config/opencode/commands/levy.md", "Write the levy module\n"),
    }[u.name]
    u.write(HOME / path, text)
    u.start()
    add(u, "alpha")  # Gemini CLI takes prompts before it has loaded its commands.
    u.script("Write the levy module", *writes("src/levy.py"))
    u.enter("/levy now", gap=0)
    u.expect("/levy now", ["src/levy.py"], ended=u.done("Write the levy module"))
    add(u, "omega")
    u.quit()


@case(*WITH_HOOKS)
def retry(u):
    """The model is overloaded twice in the middle of a turn, and the agent waits and tries again."""
    u.setup()
    u.start()
    busy = Reply("Overloaded", status=503)
    replies = (writes("src/alpha.py")[0], busy, busy, *writes("src/beta.py"))
    u.ask("Add two modules", *replies, files=["src/alpha.py", "src/beta.py"])
    add(u, "omega")
    u.quit()


@case(*WITH_HOOKS)
def narrow_dialog(u):
    """A pane of 44 columns, a prompt that wraps, and a save while the dialog waits."""
    u.setup(ask=True, size=(44, 24))
    u.start()
    prompt = "Generate the table of rates for every country that the shop sells to"
    u.script(prompt, does("", Shell("sleep 1; echo 20 > rates.txt")), Reply("Generated."))
    u.enter(prompt, gap=0)
    u.wait(r"1\. (Yes|Allow)|Allow once")
    time.sleep(2)
    u.write("README.md", "# Saved during the dialog\n")
    time.sleep(3)
    u.keys("Enter")
    u.expect(prompt, ["rates.txt"], ended=u.done(prompt), dialogs=1)
    u.quit()


@case("claude", "opencode")
def own_undo(u):
    """The agent's own undo takes a turn's file away. That is the user's doing, and no turn."""
    u.setup()
    u.start()
    add(u, "alpha")
    add(u, "beta")
    u.enter({"claude": "/rewind", "opencode": "/undo"}[u.name], gap=2)
    if u.name == "claude":
        u.keys("Up", "Enter", "Enter", gap=1.5)
    u.until(lambda: not (REPO / "src/beta.py").exists(), "the undo")
    time.sleep(2)
    u.keys("C-e", "C-u")
    add(u, "omega")
    u.quit()


@case("gemini", "opencode")
def other_plan(u):
    """A turn in plan mode, a switch of mode by its key, and the turn that carries the plan out."""
    u.setup()
    u.start(command={"gemini": ["gemini", "--approval-mode", "plan"], "opencode": ["opencode"]}[u.name])
    if u.name == "opencode":
        u.keys("Tab")
    u.ask("Plan the tax", Reply("The plan:\n\n1. Yes, add the module\n2. No change to the cart"), dialogs=0)
    u.keys(*{"gemini": ["BTab", "BTab"], "opencode": ["Tab"]}[u.name], gap=1)
    add(u, "tax")
    u.quit()


@case(*WITH_HOOKS)
def shell_escape(u):
    """`!command` is the user's own, between two turns."""
    u.setup()
    u.start()
    add(u, "alpha")
    u.type("!")
    u.enter("sleep 2; echo mine > mine.txt", gap=0)
    u.until((REPO / "mine.txt").exists, "the command")
    time.sleep(3)
    if u.name == "gemini":
        u.keys("Escape", gap=1)
    add(u, "omega")
    u.quit()


@case("claude")
def two_questions(u):
    """Two questions in one dialog, answered by digits; then a question that is dismissed."""
    u.setup()
    u.start()
    second = {**QUESTION, "question": "And for books?", "header": "Books"}
    asks = Tool("AskUserQuestion", {"questions": [QUESTION, second]})
    u.script("Add some tax", does("", asks), *writes("src/tax.py"))
    u.enter("Add some tax", gap=0)
    u.wait("The reduced rate")
    u.keys("1", "2", gap=2)
    u.write("README.md", "# Saved before the answers are sent\n")
    time.sleep(1)
    u.keys("Enter")
    u.expect("Add some tax", ["src/tax.py"], ended=u.done("Add some tax"))
    u.script("Add a duty", does("", Tool("AskUserQuestion", {"questions": [QUESTION]})))
    u.enter("Add a duty", gap=3)
    u.wait("The reduced rate")
    u.keys("Escape", gap=3)
    u.expect("Add a duty", outcome="denied", dialogs=1)
    add(u, "omega")
    u.quit()


@case("claude", "codex", "gemini")
def editor_prompt(u):
    """The prompt is written in $EDITOR, in which time the user also saves a file of the project."""
    u.write(
        HOME / "editor", f"#!/bin/sh\nsleep 2\necho mine > {REPO}/NOTES.md\necho 'Add the levy' > \"$1\"\n"
    )
    (HOME / "editor").chmod(0o755)
    u.setup()
    u.shell(f"export EDITOR={HOME}/editor VISUAL={HOME}/editor")
    u.start()
    add(u, "alpha")
    u.script("Add the levy", *writes("src/levy.py"))
    u.keys("C-g", gap=4)
    u.wait("Add the levy")
    u.keys("Enter", gap=0)
    u.expect("Add the levy", ["src/levy.py"], ended=u.done("Add the levy"))
    u.quit()


@case(*WITH_HOOKS)
def killed_daemon(u):
    """The daemon is killed between two edits of one turn."""
    u.setup()
    u.start()
    u.script("Add two modules", writes("src/alpha.py")[0], *writes("src/beta.py", wait=1.5))
    u.enter("Add two modules", gap=0)
    u.until((REPO / "src/alpha.py").exists, "the first edit")
    u.sh("kill -9 " + re.search(r"process (\d+)", u.sh("turnctl status"))[1])
    u.expect("Add two modules", ["src/alpha.py", "src/beta.py"], ended=u.done("Add two modules", gap=4))
    add(u, "omega")
    u.quit()
