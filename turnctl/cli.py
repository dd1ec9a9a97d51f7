"""The `turnctl` program."""

from typing import NoReturn

import click

from turnctl.invocation import shared_options
from turnd import __version__
from turnd.cli.program import LazyGroup, run_program

COMMANDS = {
    "Read": {
        "status": "status:status",
        "log": "log:log",
        "show": "show:show",
        "diff": "diff:diff",
        "changes": "changes:changes",
        "blame": "blame:blame",
        "why": "why:why",
        "review": "review:review",
        "lsp": "lsp:lsp",
    },
    "Act": {
        "keep": "keep:keep",
        "undo": "undo:undo",
        "redo": "undo:redo",
        "restore": "restore:restore",
        "discard": "restore:discard",
        "stage": "stage:stage",
        "commit": "stage:commit",
    },
    "Audit": {
        "report": "report:report",
        "undone": "report:undone",
        "file": "file:file",
        "sessions": "sessions:sessions",
        "bisect": "bisect:bisect",
        "export": "export:export",
    },
    "Hand over": {
        "summary": "summary:summary",
        "notes": "notes:notes",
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
    },
    "Maintain": {
        "gc": "retention:gc",
        "forget": "retention:forget",
        "purge": "retention:purge",
        "reset": "retention:reset",
        "check": "check:check",
        "doctor": "doctor:doctor",
    },
}


@click.group(cls=LazyGroup, package="turnctl.commands", sections=COMMANDS, params=shared_options())
@click.version_option(__version__, message="%(prog)s %(version)s")
def turnctl() -> None:
    """Show, blame, undo, stage and audit the work that turnd has recorded.

    \b
    SEL selects work:
      7        a turn             s2        a session       c41      one change
      3..7     turns 3 to 7       s2.1      a subagent      outside  your own edits
      @        the latest turn    s2:3..7   both at once    pending  not yet reviewed
      2,4      a list             NAME      a session       main..   git's commits
    In another worktree: try-b/7. Paths after `--` narrow it.
    """


def main() -> NoReturn:
    run_program(turnctl, "turnctl")
