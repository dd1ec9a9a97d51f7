"""The `turnctl` program."""

from typing import NoReturn

import click

from turnctl.examples import EXAMPLES
from turnctl.invocation import shared_options
from turnd import __version__
from turnd.cli.program import LazyGroup, run_program

COMMANDS = {
    "Everyday commands": {
        "status": "status:status",
        "log": "log:log",
        "show": "show:show",
        "blame": "blame:blame",
        "why": "why:why",
        "review": "review:review",
        "keep": "keep:keep",
        "undo": "undo:undo",
        "redo": "undo:redo",
        "commit": "stage:commit",
        "summary": "summary:summary",
    },
    "Work with git": {
        "changes": "changes:changes",
        "diff": "diff:diff",
        "stage": "stage:stage",
        "notes": "notes:notes",
    },
    "Go back": {"restore": "restore:restore", "discard": "restore:discard"},
    "Audit": {
        "report": "report:report",
        "undone": "report:undone",
        "file": "file:file",
        "sessions": "sessions:sessions",
        "bisect": "bisect:bisect",
        "export": "export:export",
    },
    "Mark turns": {
        "start": "turns:start",
        "end": "turns:end",
        "cancel": "turns:cancel",
        "mode": "turns:mode",
        "merge": "turns:merge",
        "assign": "assign:assign",
    },
    "Set up": {
        "watch": "watch:watch",
        "hooks": "hooks:hooks",
        "completion": "completion:completion",
        "lsp": "lsp:lsp",
    },
    "Maintain": {
        "doctor": "doctor:doctor",
        "check": "check:check",
        "gc": "retention:gc",
        "forget": "retention:forget",
        "purge": "retention:purge",
        "reset": "retention:reset",
    },
}

_EPILOG = """\b
Commands take a selection of work, SEL. Paths after `--` narrow it.
  7     a turn            s2       a session      pending  not yet reviewed
  3..7  turns 3 to 7      s2.1     a subagent     outside  your own edits
  2,4   a list            c41      one change     main..   git's commits
  @     the latest turn   NAME     a session      try-b/7  in another worktree

\b
To take something back in your files (`redo` reverses each of these):
  undo     one turn or hunk, and no other work
  restore  whole files, to how they were before or after a turn
  discard  whole files, to what git's index holds

\b
To take something out of the history, for good (no file changes):
  cancel   the open turn
  forget   some turns, with their prompts
  purge    every past version of one file, such as a leaked secret
  reset    everything
"""


@click.group(
    cls=LazyGroup,
    package="turnctl.commands",
    sections=COMMANDS,
    described=1,
    examples=EXAMPLES,
    params=shared_options(),
    epilog=_EPILOG,
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def turnctl() -> None:
    """Show, blame, undo and commit the work that `turnd run -- AGENT` has recorded."""


def main() -> NoReturn:
    run_program(turnctl, "turnctl")
