"""`turnctl check`: finding damage in the store, and mending it."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnd.api.storage import Damage, Problem
from turnd.text import counted, printable

_MOST_TURNS = 8


@command()
@click.option("--repair", is_flag=True, help="Mend what can be mended, and name what is lost.")
@dry_run_option
@json_option
def check(invocation: Invocation, repair: bool, dry_run: bool, as_json: bool) -> int:
    """Check the history for damage.

    This verifies the stored contents, each file's chain of versions and the reference counts, and exits with
    1 if there is damage. Only --repair changes the history, and your files are never written.
    """
    storage, output = invocation.project.storage, invocation.output
    found = left = storage.check()
    done = None
    if not as_json:
        output.lines(map(_described, found.problems))
    if found.problems and repair and not dry_run:
        done = storage.repair()
        left = storage.check()
    if as_json:
        problems = found.to_json()["problems"]
        output.json(left.to_json() | {"problems": problems, "repair": done and done.to_json()})
        return int(bool(left.problems))
    if done:
        output.lines(printable(f"Mended: {line}") for line in done.mended)
        output.lines(f"Lost: {_described(lost)}" for lost in done.lost)
        output.lines([printable(f"The damaged database is kept in {done.aside}")] if done.aside else [])
    if not left.problems:
        amounts = (
            counted(left.turns, "turn"),
            counted(left.changes, "change"),
            counted(left.contents, "content"),
        )
        output.lines([f"The history is sound: {', '.join(amounts)}."])
        return 0
    output.say(f"The history is damaged: {counted(len(left.problems), 'problem')}.")
    remedy = "`turnctl reset` starts it afresh" if done else "`turnctl check --repair` mends what it can"
    output.say(f"Hint: {remedy}, and touches no file of yours.")
    return 1


def _described(problem: Problem) -> str:
    if problem.kind == Damage.TURN:
        return printable(problem.message)
    numbers = ", ".join(map(str, problem.turns[:_MOST_TURNS])) + ", …" * (len(problem.turns) > _MOST_TURNS)
    turns = f" (turn{'s' * (len(problem.turns) > 1)} {numbers})" if problem.turns else ""
    return printable((f"{problem.path}: " if problem.path else "") + problem.message + turns)
