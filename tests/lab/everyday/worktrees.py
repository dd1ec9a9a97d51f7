"""Work outside the folder in which the agent was started."""

import os

from tests.lab.everyday.case import case, writes
from tests.lab.isolation import HOME, REPO
from tests.lab.scenarios import ORDER, STRICT, does
from tests.lab.script import Edit, Reply, Shell, Tool, Write


@case("claude")
def worktree(u):
    """`claude --worktree`."""
    u.setup()
    u.start("--worktree", "feat")
    tree = REPO / ".claude/worktrees/feat"
    u.script(
        "Validate the email",
        does("", Edit(str(tree / "src/checkout.py"), ORDER, STRICT + ORDER)),
        does("", Shell("echo n > notes.txt")),
        Reply("Validated."),
    )
    u.enter("Validate the email", gap=0)
    u.done("Validate the email")
    assert (tree / "notes.txt").exists(), u.screen()
    u.expect(
        "Validate the email", [".claude/worktrees/feat/notes.txt", ".claude/worktrees/feat/src/checkout.py"]
    )
    u.show("turnctl log; turnctl status; turnctl blame src/checkout.py", tree)
    u.check(
        "Validate the email" in u.sh("turnctl log", tree),
        "inside the worktree, where the agent works, turnctl log shows no turn",
    )
    u.enter("/exit")
    u.keys("Enter", gap=2)
    u.show("turnctl log; git status --short")


@case("claude")
def worktree_ignored(u):
    """The same with `.claude/worktrees/` in .gitignore, as Claude Code's documentation advises."""
    u.sh("echo .claude/worktrees/ >> .gitignore && git commit -qam ignore")
    worktree(u)


@case("claude")
def subagent_worktree(u):
    """A subagent with `isolation: worktree`, whose work the parent then merges."""
    u.setup()
    u.start()
    u.script(
        "Write the discount",
        does("", Shell("echo 'D = 1' > src/discount.py && git add -A && git commit -qm discount")),
        Reply("Committed."),
    )
    agent = Tool(
        "Agent",
        {
            "description": "Add discounts",
            "prompt": "Write the discount",
            "subagent_type": "general-purpose",
            "isolation": "worktree",
            "run_in_background": False,
        },
    )
    u.script(
        "Delegate it in a worktree",
        does("", agent),
        does("", Shell("git merge $(git branch --format='%(refname:short)' | grep -v main)"), wait=5),
        Reply("Merged."),
    )
    u.enter("Delegate it in a worktree", gap=0)
    u.done("Delegate it in a worktree", gap=5)
    u.expect("Delegate it in a worktree", ["src/discount.py"])
    u.quit()
    u.show("git log --oneline; git status --short; turnctl blame src/discount.py; turnctl undo 1 --dry-run")


@case("claude")
def add_dir(u):
    """An edit in a second repository."""
    u.setup()
    other = HOME / "lib"
    u.sh("git init -q ../lib && cd ../lib && echo 'v = 1' > lib.py && git add -A && git commit -qm start")
    u.start("--add-dir", str(other))
    if "Yes, add it" in u.screen():
        u.keys("Down", "Enter", gap=1.5)
    u.ask(
        "Bump both",
        does("", Edit(str(other / "lib.py"), "v = 1\n", "v = 2\n")),
        *writes("src/uses.py"),
        files=["src/uses.py"],
    )
    assert "v = 2" in (other / "lib.py").read_text()
    u.quit()
    said = u.show("turnctl show 1; turnctl report; turnctl status; turnctl undo 1") + u.show(
        "turnctl log", other
    )
    u.check("lib.py" in said, "nothing tells that the turn also edited ../lib/lib.py")


@case("codex")
def own_worktree(u):
    """`codex --worktree`, which makes one under its own home folder."""
    u.setup()
    u.start("--worktree")
    u.script(
        "Add the alpha module",
        does("", Write("src/alpha.py", "x = 1\n")),
        does("", Shell("echo n > notes.txt")),
        Reply("Written."),
    )
    u.enter("Add the alpha module", gap=0)
    u.done("Add the alpha module")
    [written] = HOME.glob(".codex/**/src/alpha.py")
    tree = os.path.relpath(written.parents[1], REPO)
    u.expect("Add the alpha module", [f"{tree}/notes.txt", f"{tree}/src/alpha.py"])
    u.show("turnctl log; turnctl status; turnctl blame src/alpha.py", written.parents[1])
    u.show("turnctl log; turnctl log --all; turnctl undo 1")
    u.check(not written.exists(), "undo has left the file in the worktree")
