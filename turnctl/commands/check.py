"""`turnctl check`: finding damage in the store, and mending it."""

import sys

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnd.progress import ProgressBar
from turnd.store.check import Damage, Problem, Report, check_folder
from turnd.text import counted, printable

_MOST_TURNS = 8


@command()
@click.option("--repair", is_flag=True, help="Mend what can be mended, and name what is lost.")
@dry_run_option
@json_option
def check(invocation: Invocation, repair: bool, dry_run: bool, as_json: bool) -> int:
    """Verify the history's contents, chains and reference counts.

    It only reads, unless told to repair, and exits with 1 if there is damage. No file of the work tree is
    ever written.
    """
    invocation.require_history()
    output = invocation.output
    found = left = _checked(invocation)
    done = None
    if not as_json:
        output.lines(map(_described, found.problems))
    if found.problems and repair and not dry_run:
        done = invocation.ask_daemon("repair")
        left = _checked(invocation)
    if as_json:
        problems = [problem._asdict() for problem in found.problems]
        output.json(left._asdict() | {"ok": not left.problems, "problems": problems, "repair": done})
        return int(bool(left.problems))
    if done:
        output.lines(printable(f"Mended: {line}") for line in done["mended"])
        output.lines(f"Lost: {_described(Problem(*lost))}" for lost in done["lost"])
        output.lines([printable(f"The damaged database is kept in {done['aside']}")] if done["aside"] else [])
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


def _checked(invocation: Invocation) -> Report:
    with ProgressBar(sys.stderr, "turnctl: checking") as bar:

        def progress(done: int, total: int) -> None:
            if done % 500 == 499:
                bar.update(done, total)

        return check_folder(invocation.locations.store(invocation.workspace.root), progress)


def _described(problem: Problem) -> str:
    if problem.kind == Damage.TURN:
        return printable(problem.message)
    numbers = ", ".join(map(str, problem.turns[:_MOST_TURNS])) + ", …" * (len(problem.turns) > _MOST_TURNS)
    turns = f" (turn{'s' * (len(problem.turns) > 1)} {numbers})" if problem.turns else ""
    return printable((f"{problem.path}: " if problem.path else "") + problem.message + turns)
