"""The `turnd` program."""

from typing import NoReturn

import click

from turnd import __version__
from turnd.cli.program import LazyGroup, run_program

COMMANDS = {
    "Record": {"run": "run:run", "attach": "attach:attach", "demo": "demo:demo", "replay": "replay:replay"},
    "The daemon": {"serve": "serve:serve", "stop": "serve:stop", "service": "service:service"},
    "For agents": {"plugin": "plugin:plugin"},
}


@click.group(cls=LazyGroup, package="turnd.cli", sections=COMMANDS)
@click.version_option(__version__, message="%(prog)s %(version)s")
def turnd() -> None:
    """Record what a terminal coding agent changes, turn by turn.

    Put `turnd run --` before the agent's command, then read the history with `turnctl`.
    """


def main() -> NoReturn:
    run_program(turnd, "turnd")
