"""The ways in which people start and set up their agents."""

import json
import subprocess
import time

from tests.lab.everyday.case import WITH_HOOKS, add, add_hook, case, writes
from tests.lab.isolation import CHECKOUT, HOME, REPO
from tests.lab.scenarios import ROUND, does
from tests.lab.script import Edit, Reply, Shell


@case(*WITH_HOOKS)
def headless(u):
    """No interface: a prompt as an argument, then one on stdin, with the output in a pipe."""
    u.setup()
    command = {
        "claude": "claude --permission-mode acceptEdits -p",
        "codex": "codex exec",
        "gemini": "gemini --approval-mode yolo -p",
        "opencode": "opencode run",
    }[u.name]
    u.script("Add the alpha module", *writes("src/alpha.py"))
    u.shell(f"{u.wrap} {command} 'Add the alpha module'")
    u.done("Add the alpha module", 0, 90)
    u.back()
    u.expect("Add the alpha module", ["src/alpha.py"], agent=u.name)
    u.script("Add the beta module", *writes("src/beta.py"))
    u.shell(f"echo 'Add the beta module' | {u.wrap} {command.replace('yolo -p', 'yolo')} | cat")
    u.done("Add the beta module", 0, 90)
    u.back()
    u.expect("Add the beta module", ["src/beta.py"], agent=u.name)
    u.script("This request fails", Reply("The request was refused.", status=400))
    u.shell(f"{u.wrap} {command} 'This request fails'")
    u.done("This request fails", 0, 90)
    u.back()
    u.expect("This request fails", outcome="error")


@case("claude", "codex", "gemini", without_hooks=False)
def stop_hook(u):
    """The user's own hooks: a slow Stop hook that sends the agent back once, then one that formats a file."""
    u.setup()
    u.write(
        HOME / "stop.sh",
        "#!/bin/sh\ncat > /dev/null\nsleep 3\n"
        "if [ ! -e ~/blocked ]; then touch ~/blocked; echo 'The tests fail, go on' >&2; exit 2; fi\n"
        "if [ -e src/beta.py ]; then echo '# formatted' >> src/beta.py; fi\n",
    )
    add_hook(u.name, "AfterAgent" if u.name == "gemini" else "Stop", f"sh {HOME}/stop.sh")
    u.start()
    u.script("The tests fail, go on", *writes("src/more.py", wait=3))
    u.script("Add the alpha module", *writes("src/alpha.py"))
    u.enter("Add the alpha module", gap=0)
    u.done("The tests fail, go on", gap=6)
    u.expect("Add the alpha module", ["src/alpha.py", "src/more.py"])
    u.script("Add the beta module", *writes("src/beta.py"))
    u.enter("Add the beta module", gap=0)
    u.done("Add the beta module", gap=6)
    u.expect("Add the beta module", ["src/beta.py"])
    u.quit()
    u.show("turnctl blame src/beta.py; turnctl undo @; cat src/beta.py")
    u.check(
        not (REPO / "src/beta.py").exists(),
        "undo left the file that the turn made and its Stop hook formatted",
    )


@case("claude", "codex")
def nested(u):
    """`alias claude='turnd run -- claude'` in a script, and `turnd run` around it."""
    u.setup()
    u.start(wrap=f"turnd run -- {u.wrap}")
    add(u, "alpha", agent=u.name)
    u.ask("What does total return", Reply("The sum."))
    u.quit()


@case("claude", without_hooks=False)
def two_vendors_tests(u):
    """Codex (no hooks, as installed) edits while Claude Code runs a test suite that writes nothing."""
    v = u.other("codex")
    u.setup()
    v.setup()
    u.start()
    v.start()
    u.script(
        "Run the tests", does("", Shell("python3 -c 'import time; time.sleep(12)'")), Reply("They pass.")
    )
    v.script(
        "Codex rounds",
        does("", Edit("src/cart.py", ROUND, "    return round(amount, 3)\n"), wait=3),
        Reply("Done."),
    )
    u.enter("Run the tests", gap=0)
    v.enter("Codex rounds", gap=0)
    v.expect("Codex rounds", ["src/cart.py"], ended=v.done("Codex rounds", 0), agent="codex")
    u.expect("Run the tests", ended=u.done("Run the tests"), agent="claude")
    u.show("turnctl undo 2 --dry-run; turnctl undo 1 --dry-run; turnctl status")
    u.quit()
    v.quit()


@case("claude", "codex")
def wrapped_shell(u):
    """`turnd run` typed in a shell that is itself wrapped, as an alias gives."""
    u.setup()
    u.shell("turnd run -- bash --norc")
    time.sleep(2)
    u.start()
    add(u, "alpha", agent=u.name)
    u.ask("What does total return", Reply("The sum."), agent=u.name)
    u.quit()
    u.enter("exit")
    u.back()


@case("claude", without_hooks=False)
def plugin(u):
    """The plugin from the repository's marketplace, with no wrapper and no history yet; then with both."""
    u.setup()
    u.show(f"claude plugin validate --strict {CHECKOUT} || echo failed > {HOME}/invalid")
    u.check(not (HOME / "invalid").exists(), "the marketplace is not valid")
    u.show(f"claude plugin marketplace add {CHECKOUT} && claude plugin install turnd@turnd")
    u.start(wrap="")
    add(u, "alpha")
    add(u, "beta")
    for command in ("log", "undo 2"):
        u.script(f"`turnctl {command}", Reply("Here it is."))
        u.enter(f"/turnd:{command}", gap=0)
        u.expect(f"/turnd:{command}", ended=u.done(f"`turnctl {command}"))
    u.check("A src/beta.py" in json.dumps(u.model.requests), "/turnd:log did not give the model the log")
    u.check(not (REPO / "src/beta.py").exists(), "/turnd:undo left the file")
    u.ask("What have you changed", does("", Shell(f"turnctl show self > {HOME}/self")), Reply("Alpha."))
    u.check("src/alpha.py" in u.sh(f"cat {HOME}/self"), "`self` is not the calling session")
    u.check("turnd:history" in json.dumps(u.model.requests), "the model was not offered the skill")
    u.quit()
    u.start()
    add(u, "gamma")
    u.quit()
    u.show("turnctl hooks install claude")
    u.start(wrap="")
    add(u, "delta")
    u.quit()


@case("claude", without_hooks=False)
def managed_policy(u):
    """An organisation forbids `--plugin-dir`. The policy's /etc is this run's alone."""
    layers = f"lowerdir=/etc,upperdir={HOME}/etc,workdir={HOME}/etc-work"
    subprocess.run(
        f"mkdir {HOME}/etc {HOME}/etc-work && mount -t overlay -o {layers} etc /etc", shell=True, check=True
    )
    u.write("/etc/claude-code/managed-settings.json", '{"disableSideloadFlags": true}')
    u.setup()
    u.start()
    add(u, "alpha")
    u.quit()
    u.check("disableSideloadFlags" in u.notes.taps[0].read_text(), "turnd did not say why there are no hooks")
