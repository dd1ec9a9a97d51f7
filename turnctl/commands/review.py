"""`turnctl review`."""

import gc
import sys

import click

from turnctl.invocation import PATHS, Invocation, command
from turnctl.selecting import select
from turnd.errors import BadUsage, TurndError
from turnd.text import counted


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@click.option("--comments", is_flag=True, help="Print your comments as a prompt, and open no screen.")
def review(invocation: Invocation, selector: str | None, comments: bool) -> None:
    """Read, keep, undo and stage work on a screen that follows the agents.

    Without SEL the screen lists the whole history, and opens at the latest turn. Press ? for the keys.
    """
    if comments:
        _print_comments(invocation)
        return
    if (
        not (sys.stdin.isatty() and invocation.output.is_terminal)
        or invocation.environment.get("TERM") == "dumb"
    ):
        raise BadUsage(
            "`turnctl review` needs a terminal", "In a script or a pipe, use `turnctl show` or `turnctl log`."
        )
    scope = None
    if selector is not None:
        scope = select(invocation, selector)
    invocation.project.close()  # The screen has connections of its own, and holds no snapshot for long.
    sys.setswitchinterval(0.001)  # Drawing should not wait for the threads that read.
    gc.set_threshold(200_000, 50)  # Textual and a long file make many small objects that all stay in use.
    from turnctl.review.app import ReviewApp

    gc.freeze()
    app = ReviewApp(invocation, selector, scope)
    while label := app.run():
        elsewhere = invocation.project.in_place(invocation.project.worktrees.named(label))
        invocation = Invocation(elsewhere.root, invocation.environment, invocation.output, ())
        invocation.project = elsewhere
        app = ReviewApp(invocation)
    if app.return_code:
        raise TurndError("The review screen stopped on an error of its own")
    if kept := len(app.state.viewer.comments):
        invocation.output.say(
            f"Kept {counted(kept, 'comment')}. `turnctl review --comments` prints the prompt."
        )


def _print_comments(invocation: Invocation) -> None:
    comments = invocation.project.comments
    if not comments.load():
        raise TurndError("There are no comments", "Press c on a line in `turnctl review` to write one.")
    invocation.output.lines([comments.prompt()])
