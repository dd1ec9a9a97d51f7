"""What people do inside a conversation: commands, questions, plans and pastes."""

import json
import re
import time

from tests.lab.everyday.case import CHECK, WITH_HOOKS, add, case, writes
from tests.lab.scenarios import does
from tests.lab.script import Reply, Tool

QUESTION = {
    "question": "Which rate applies?",
    "header": "Rate",
    "multiSelect": False,
    "options": [
        {"label": "Twenty", "description": "The full rate"},
        {"label": "Five", "description": "The reduced rate"},
    ],
}


def slow_model(u, seconds):
    """Requests that belong to no prompt (a summary) take as long as a real model's."""
    plain = u.model.next_reply

    def next_reply(texts):
        prompt, reply = plain(texts)
        return prompt, Reply("<summary>The shop got some modules.</summary>", wait=seconds) if reply.text in (
            "Noted.",
            "Shop changes",
        ) else reply

    u.model.next_reply = next_reply
    return lambda: setattr(u.model, "next_reply", plain)


@case(*WITH_HOOKS)
def lifecycle(u):
    """/compact, /clear, quit and continue, with the user's saves in between."""
    u.setup()
    u.start()
    add(u, "alpha")
    restore = slow_model(u, 4)
    u.enter({"gemini": "/compress"}.get(u.name, "/compact"), gap=2)
    u.write("README.md", "# Saved while it compacts\n")
    time.sleep(8 if u.name == "gemini" else 5)
    u.look("compacted")
    restore()
    add(u, "beta")
    u.enter({"opencode": "/new"}.get(u.name, "/clear"), gap=3)
    add(u, "gamma")
    u.quit()
    u.write("NOTES.md", "mine\n")
    if u.name == "codex":
        u.start("resume", "--last")
    else:
        u.start(
            *{"gemini": ["--resume", "latest"]}.get(u.name, ["--continue"]),
            ready={"opencode": "Written"}.get(u.name),
        )
    add(u, "delta")
    u.quit()


@case("claude", "gemini", "opencode")
def question(u):
    """The agent asks; the user saves a file, then picks an answer, types one, or dismisses it."""
    u.setup()
    u.start()
    tool = {
        "claude": Tool("AskUserQuestion", {"questions": [QUESTION]}),
        "gemini": Tool("ask_user", {"questions": [{**QUESTION, "type": "choice"}]}),
        "opencode": Tool("question", {"questions": [QUESTION]}),
    }[u.name]
    u.script("Add some tax", does("", tool), *writes("src/tax.py"))
    u.enter("Add some tax", gap=0)
    u.wait("The reduced rate")
    time.sleep(2)
    u.write("README.md", "# Saved during the question\n")
    time.sleep(3)
    u.keys("Enter")
    u.expect("Add some tax", ["src/tax.py"], ended=u.done("Add some tax"), dialogs=1)
    u.script("Add a duty", does("", tool), *writes("src/duty.py"))
    u.enter("Add a duty", gap=3)
    u.wait("The reduced rate")
    u.keys("Down", "Down")
    if u.name == "opencode":
        u.keys("Enter")
    u.enter("Seven percent please", gap=0)
    u.expect("Add a duty", ["src/duty.py"], ended=u.done("Add a duty"), dialogs=1)
    add(u, "omega")
    u.quit()


@case("claude")
def plan(u):
    """Claude Code's plan mode: a plan is sent back with feedback, then approved."""
    u.setup()
    u.start("--permission-mode", "plan", command=["claude"])
    u.script(
        "Plan the validation",
        does("Here is the plan.", Tool("ExitPlanMode", {}), wait=3),
        does("Revised.", Tool("ExitPlanMode", {})),
        does("", CHECK, wait=2),
        Reply("Validated."),
    )
    u.enter("Plan the validation", gap=0)
    named = u.until(
        lambda: re.search(r"/home/dev/\.claude/plans/[\w-]+\.md", json.dumps(u.model.requests)),
        "the plan's path",
    )
    u.write(named[0], "# Plan\n\n1. Check the email\n")
    u.wait(r"1\. Yes")
    time.sleep(3)
    u.keys("Down", "Down")
    u.enter("Be stricter", gap=4)
    u.wait(r"1\. Yes")
    time.sleep(2)
    u.show("turnctl status")
    u.keys("Enter", gap=5)
    if re.search("Do you want to", u.screen()):
        u.keys("Enter")
    u.expect("Plan the validation", ["src/checkout.py"], ended=u.done("Plan the validation"))
    u.quit()
    u.show("turnctl log; turnctl blame src/checkout.py; turnctl undo 1 --dry-run; turnctl undo @ --dry-run")


@case("codex")
def codex_plan(u):
    """Codex's plan mode: a question, a proposed plan, and "implement this plan"."""
    u.setup()
    u.start()
    u.keys("BTab", gap=1.5)
    ask = Tool(
        "request_user_input",
        {
            "questions": [
                {
                    "id": "rate",
                    "header": "Rate",
                    "question": QUESTION["question"],
                    "options": QUESTION["options"],
                }
            ]
        },
    )
    u.script(
        "Plan the tax",
        does("", ask),
        Reply("<proposed_plan>\n# Tax\n\n1. Add the module\n</proposed_plan>", wait=2),
    )
    u.enter("Plan the tax", gap=0)
    u.wait("The reduced rate")
    time.sleep(4)
    u.keys("Enter")
    u.expect("Plan the tax", ended=u.done("Plan the tax"), dialogs=1)
    u.wait("(?i)implement this plan")
    u.script("Implement the plan", *writes("src/tax.py"))
    u.keys("Enter")
    u.expect("Implement the plan.", ["src/tax.py"], ended=u.done("Implement the plan"))
    add(u, "omega")
    u.quit()


@case("claude", without_hooks=False)
def background_shell(u):
    """A background command writes after its turn; its notice then wakes the agent, which edits."""
    u.setup()
    u.start()
    u.script("task-notification", *writes("src/after.py"))
    run = Tool(
        "Bash",
        {"command": "sleep 8; echo built > gen.txt", "description": "Generate", "run_in_background": True},
    )
    u.script("Generate in the background", does("", run), Reply("It is running."))
    u.enter("Generate in the background", gap=0)
    u.done("Generate in the background", gap=1)
    u.done("task-notification")
    u.expect("Generate in the background", ["gen.txt", "src/after.py"])
    add(u, "omega")
    u.quit()


@case(*WITH_HOOKS)
def long_paste(u):
    """A paste that the agent folds into one token, with typed words before it."""
    u.setup()
    u.start()
    trace = "\n".join(
        f'  File "src/cart.py", line {n}, in total: it fails again and again' for n in range(40)
    )
    u.script("Mend this", *writes("src/mended.py"))
    u.type("Mend this:")
    u.paste(trace)
    u.keys("Enter", gap=0)
    u.expect(f"Mend this:{trace}", ["src/mended.py"], ended=u.done("Mend this"))
    u.quit()
