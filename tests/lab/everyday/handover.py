"""From a prompt to a pull request: what a turn keeps of its conversation, and what a reviewer is given."""

import json
import shutil
import sys
from pathlib import Path

import click

from tests.lab.everyday.case import WITH_HOOKS, case, writes
from tests.lab.isolation import HOME, REPO
from tests.lab.scenarios import does
from tests.lab.script import Edit, Reply, Shell, Write


@case(*WITH_HOOKS, without_hooks=False)
def answers(u):
    """The scripted model counts 100 tokens in and 20 out for each response."""
    u.hooks = u.name in ("codex", "gemini")
    u.setup()
    u.start()
    steps = [does("Checking.", Shell("echo fine")), does("", Shell("echo broken; exit 3"))]
    steps += [does("", Write("src/tax.py", "RATE = 2\n")), Reply("One check fails.\n\nI added a rate.")]
    u.ask("Check the cart", *steps, files=["src/tax.py"])
    u.ask("Thanks", Reply("You are welcome."))
    ran = [{"command": "echo fine", "status": 0}, {"command": "echo broken; exit 3", "status": 3}]
    for number, answer, commands, responses in ((1, steps[-1].text, ran, 4), (2, "You are welcome.", [], 1)):
        shown = json.loads(u.sh(f"turnctl show {number} --json"))
        tokens = {"input": 100 * responses, "cached": 0, "output": 20 * responses}
        found = [shown[name] for name in ("answer", "commands", "tokens")]
        u.check(found == [answer, commands, tokens], f"turn {number} has {found}")
        u.check(shown["model"] and shown["resume"], f"turn {number} has no model, or no way to resume it")
    u.show("turnctl show 1")
    u.quit()


@case("claude", "codex", without_hooks=False)
def handover(u):
    """In a clone of click's sources: turns, a fix by hand, a formatter, `commit --current` and a rebase."""
    upstream, utils = HOME / "upstream", "src/click/utils.py"
    shutil.copytree(
        Path(click.__file__).parent, upstream / "src/click", ignore=shutil.ignore_patterns("*.pyc")
    )
    (upstream / ".gitignore").write_text("__pycache__/\n")
    u.sh("git init -qb main; git add -A; git commit -qm 'Import click'", upstream)
    u.sh(f"git remote add origin {upstream}; git fetch -q; git checkout -qfB main origin/main")
    u.sh("git checkout -qb plural; turnctl notes --auto")
    u.hooks = u.name == "codex"
    u.setup()
    u.start()
    anchor, check = "def echo(", Shell(f"{sys.executable} -m compileall -q src")
    plural = "def plural(count,word):\n    return f'{count} {word}'+('s' if count>1 else '')\n\n\n"
    u.ask("Messages say 1 files. What would you do", Reply("I would add a `plural` helper. Shall I?"))
    line = next(line for line in (REPO / utils).read_text().splitlines(True) if line.startswith(anchor))
    edit = does("", Edit(utils, line, plural + line))
    u.ask("yes please", edit, does("", check), Reply("I added `plural` to utils."), files=[utils])
    u.ask("Cache it", *writes("src/click/cache.py"), files=["src/click/cache.py"])
    u.show("turnctl undo 3")
    test = "import unittest\nfrom click.utils import plural\nclass Plural(unittest.TestCase):\n"
    test += "    def test_zero(self): self.assertEqual(plural(0,'file'),'0 files')\n"
    run = Shell(f"PYTHONPATH=src {sys.executable} -m unittest -q test_plural")
    steps = [does("", Write("test_plural.py", test)), does("", run), Reply("The test of zero fails.")]
    u.ask("Test it, with TOKEN=swordfish", *steps, files=["test_plural.py"])
    u.write(utils, (REPO / utils).read_text().replace("count>1", "count!=1"))
    u.show(f"turnctl changes; ruff format --no-cache {utils} test_plural.py")
    u.ask("Run the tests again", does("", run), Reply("They pass now."))
    u.ask("Start a changelog", *writes("CHANGES.md"), files=["CHANGES.md"])
    u.quit()
    u.show("turnctl status; turnctl keep 4; turnctl commit 2,4 --current -m 'Add plural'")
    u.sh(f"sed -i '1i # Utilities.' {utils}; git commit -qam 'Say what utils is'", upstream)
    u.show("git fetch -q; git rebase -q --autostash origin/main; git status --short")
    u.until(lambda: "test_plural.py" in u.sh("git notes --ref=ai show"), "the note")
    u.show("git notes --ref=ai show")

    number = (REPO / utils).read_text().split("def plural")[0].count("\n") + 1
    u.show(f"turnctl why {utils}:{number}-{number + 1}")
    heading, fixed = json.loads(u.sh(f"turnctl why {utils}:{number}-{number + 1} --json"))
    head = u.sh("git rev-parse HEAD").strip()
    u.check(
        (heading["turn"], heading["earlier"]["turn"], heading["commit"]) == (2, 1, head), f"why: {heading}"
    )
    u.check((fixed["author"], fixed["commit"]) == ("outside", head), f"why: {fixed}")
    states = [turn["state"] for turn in json.loads(u.sh("turnctl log --json"))]
    u.check(states == [None, "committed", "undone", "committed", None, "pending"], f"the states are {states}")
    summary = u.show("turnctl summary origin/main..")
    for wanted in ("What would you do", "passed in turn 5, after 1 failure", "Turn 3, undone", "## By hand"):
        u.check(wanted in summary, f"the summary lacks {wanted!r}")
    u.check("swordfish" not in summary and "changelog" not in summary, "the summary says too much")
    u.show(f"turnctl summary origin/main.. --html {u.notes.out / 'summary.html'}")
