"""What `turnd` and `turnctl` share as programs: lazy subcommands, and one way to fail."""

import gc
import os
import sqlite3
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NoReturn

import click

from turnd.errors import TurndError
from turnd.store.faults import explain
from turnd.text import printable


class LazyGroup(click.Group):
    """Imports a subcommand only to run it. `sections` maps a heading to `{name: "module:attribute"}`."""

    def __init__(
        self, *args: Any, package: str, sections: Mapping[str, Mapping[str, str]], **more: Any
    ) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **more)
        self._package = package
        self._sections = sections
        self._places = {name: place for section in sections.values() for name, place in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return None
        module, _, attribute = self._places[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"{self._package}.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self._places and not args[0].startswith("-") and not ctx.resilient_parsing:
            from rapidfuzz import fuzz, process

            close = process.extractOne(args[0], list(self._places), scorer=fuzz.ratio, score_cutoff=60)
            guess = f" Did you mean `{close[0]}`?" if close else ""
            ctx.fail(f"There is no command `{printable(args[0])}`.{guess}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            _drop_output()  # The reader has all that it wants.
            return 0
        return status

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, self._places))
        for heading, section in self._sections.items():
            commands = {name: self.get_command(ctx, name) for name in section}
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(widest), c.get_short_help_str(90)) for name, c in commands.items() if c]
                )


def report(error: TurndError) -> None:
    click.echo(f"Error: {printable(error.message, keep=chr(10))}", err=True)
    if error.hint:
        click.echo(f"Hint: {printable(error.hint, keep=chr(10))}", err=True)


def _drop_output() -> None:
    """Keeps the interpreter from flushing it again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fill_closed_streams() -> None:
    """As git does. A command that we run still finds them closed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _explained(error: OSError) -> TurndError:
    try:
        sys.stdout.flush()
    except OSError as failure:
        _drop_output()
        return TurndError(f"Cannot write the output: {failure.strerror}")
    problem = str(error.strerror or error)
    return TurndError(f"{problem}: {error.filename}" if error.filename else problem)


def run_program(program: click.Group, name: str) -> NoReturn:
    gc.set_threshold(20_000)  # Modules, weaves and captures are a great many small objects, and no garbage.
    _fill_closed_streams()
    try:
        status = program.main(prog_name=name, standalone_mode=False)
    except TurndError as error:
        report(error)
        status = error.exit_status
    except sqlite3.DatabaseError as error:
        report(explain(error))
        status = 1
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = 130
    except OSError as error:
        report(_explained(error))
        status = 1
    gc.freeze()  # Spares the exit a collection over every imported module.
    sys.exit(status if isinstance(status, int) else 0)
