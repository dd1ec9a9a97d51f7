"""The `turnd` program."""

from typing import NoReturn

import click

from turnd import __version__
from turnd.cli.program import Examples, LazyGroup, run_program

COMMANDS = {
    "Record": {"run": "run:run", "attach": "attach:attach", "demo": "demo:demo", "replay": "replay:replay"},
    "The daemon": {"serve": "serve:serve", "stop": "serve:stop", "service": "service:service"},
    "For agents": {"plugin": "plugin:plugin"},
}
EXAMPLES: Examples = {
    "run": {
        "-- claude": "work with Claude Code as usual",
        "--name tax -- npx @openai/codex": "name the session",
        "-- make fmt": "record one command as a turn",
    },
    "attach": {"%3": "record the agent in tmux's pane %3"},
    "demo": {"": "see what turnd does, with no agent installed"},
    "replay": {"take.cast --explain": "say why each turn was found"},
    "serve": {"": "run it in this terminal, to watch its log"},
    "stop": {"": "the next command that needs it starts it again"},
    "service install": {"": "keep watched folders recorded after a restart"},
    "service status": {"": "is it running?"},
    "service uninstall": {"": "start the daemon only on demand again"},
    "plugin": {"FOLDER": "what turnd's plugin for Claude Code runs by itself"},
}


@click.group(cls=LazyGroup, package="turnd.cli", sections=COMMANDS, examples=EXAMPLES)
@click.version_option(__version__, message="%(prog)s %(version)s")
def turnd() -> None:
    """Record what a terminal coding agent changes, turn by turn.

    Put `turnd run --` before the agent's command, then read the history with `turnctl`.
    """


def main() -> NoReturn:
    run_program(turnd, "turnd")
