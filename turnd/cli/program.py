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

# For each command, some arguments with what they do. A command inside a group is named as in "hooks install".
Examples = Mapping[str, Mapping[str, str]]


class LazyGroup(click.Group):
    """Imports a subcommand only to run it. `sections` maps a heading to `{name: "module:attribute"}`.

    The help describes the commands of the first `described` sections, and only names the others.
    """

    def __init__(
        self,
        *args: Any,
        package: str,
        sections: Mapping[str, Mapping[str, str]],
        examples: Examples,
        described: int | None = None,
        **more: Any,
    ) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **more)
        self._examples = examples
        self._described = described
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
        self._add_examples(cmd_name, command)
        return command

    def _add_examples(self, name: str, command: click.Command) -> None:
        for inner_name, inner in command.commands.items() if isinstance(command, click.Group) else ():
            self._add_examples(f"{name} {inner_name}", inner)
        examples = self._examples.get(name, {})
        lines = {f"{self.name} {name} {words}".rstrip(): what for words, what in examples.items()}
        width = max(map(len, lines), default=0)
        rows = (f"{line:{width}}  # {what}" for line, what in lines.items())
        command.epilog = "\n".join(["\b", f"Example{'s' * (len(lines) > 1)}:", *rows]) if lines else None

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
            _drop_output()  # The reader closed the pipe, as `head` does.
            return 0
        return status

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come first, since they are what a newcomer looks for."""
        sections = list(self._sections.items())
        for heading, section in sections[: self._described]:
            commands = {name: self.get_command(ctx, name) for name in section}
            with formatter.section(heading):
                formatter.write_dl([(name, c.get_short_help_str(150)) for name, c in commands.items() if c])
        if self._described is not None:
            with formatter.section(f"More commands (`{self.name} COMMAND --help` explains each)"):
                formatter.write_dl([(name, ", ".join(names)) for name, names in sections[self._described :]])
        click.Command.format_options(self, ctx, formatter)


def report(error: TurndError) -> None:
    click.echo(f"Error: {printable(error.message, keep=chr(10))}", err=True)
    if error.hint:
        click.echo(f"Hint: {printable(error.hint, keep=chr(10))}", err=True)


def _drop_output() -> None:
    """Discards unwritten output, so that the interpreter does not try to flush it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fill_closed_streams() -> None:
    """Opens /dev/null on any closed standard stream, as git does. Our children still find it closed."""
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
    # Modules, weaves and captures make many small objects that stay in use, so collect less often.
    gc.set_threshold(20_000)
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
