"""One run of a `turnctl` command: where it is, and how it reaches the project and the user."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from turnctl.output import Output
from turnctl.render.styles import Painter
from turnd.api import Project
from turnd.errors import BadUsage, Conflict, TurndError
from turnd.progress import ProgressBar


class Invocation:
    def __init__(
        self, folder: Path, environment: dict[str, str], output: Output, rest: Sequence[str]
    ) -> None:
        self.folder = folder
        self.environment = environment
        self.output = output
        self.rest = tuple(rest)  # The words after `--`, as typed.
        self.project = Project.at(folder, environment, lambda label: ProgressBar(sys.stderr, label))

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The words after `--`, as paths from the root. The root itself is the empty path."""
        return tuple(map(self.path, self.rest))

    def path(self, typed: str) -> str:
        """A path as typed in the current folder, from the root."""
        refuse_empty(typed)
        return self.project.path(typed)

    def open_again(self) -> Project:
        """The same project for another thread, which draws no progress."""
        return self.project.again()

    @property
    def paint(self) -> Painter:
        """It spells paths from the current folder."""
        try:
            return Painter(self.output.color, str(self.project.root), str(self.folder.resolve()))
        except TurndError:  # There is no workspace, and so no path to spell.
            return Painter(self.output.color)

    def follow_selector(self, text: str) -> str:
        """Given `try-b/3`, switches to the worktree `try-b`, and returns `3`.

        A branch's name is returned unchanged.
        """
        from turnd.api.selectors import is_own_word

        label, _, rest = text.rpartition("/")
        worktree = self.project.worktrees.find(label) if label and rest else None
        if worktree is None or not (is_own_word(rest) or self.project.git.resolve(text) is None):
            return text
        self.project = self.project.in_place(worktree)
        return rest

    def follow_path(self, typed: str) -> str:
        """Like `path`, but for a file of another worktree it switches to that worktree."""
        refuse_empty(typed)
        if worktree := self.project.worktrees.holding(typed):
            self.project = self.project.in_place(worktree)
        return self.path(typed)

    def confirm(self, question: str, yes: bool) -> None:
        """Returns only if the user agrees."""
        if yes:
            return
        if not sys.stdin.isatty():
            raise BadUsage(f"{question} There is no terminal to ask on", "Add `--yes` to go ahead.")
        if not click.confirm(question, err=True):
            raise TurndError("Nothing was done")


def refuse_empty(path: str) -> None:
    """An unset variable must not come to mean the whole folder."""
    if not path:
        raise BadUsage("The path is empty", "Name a file, or `.` for all of this folder.")


def shared_options() -> list[click.Parameter]:
    """The options that may stand before or after any command."""

    def remember(context: click.Context, option: click.Parameter, value: object) -> None:
        if value == "":
            raise click.BadParameter("the path is empty")
        if value:
            context.meta[f"turnctl.{option.name}"] = value

    common: dict[str, Any] = {"expose_value": False, "callback": remember}
    return [
        click.Option(
            ["-C", "folder"],
            type=click.Path(file_okay=False),
            metavar="DIR",
            help="Run as if started in DIR.",
            **common,
        ),
        click.Option(
            ["--color"], type=click.Choice(["auto", "always", "never"]), help="Use colour.", **common
        ),
        click.Option(["--no-pager"], is_flag=True, help="Do not page the output.", **common),
    ]


def invocation_of(context: click.Context) -> Invocation:
    environment = dict(os.environ)
    meta = context.meta
    output = Output(environment, meta.get("turnctl.color", "auto"), not meta.get("turnctl.no_pager"))
    folder = Path(meta.get("turnctl.folder", ""))
    with suppress(FileNotFoundError):  # Not every command needs a workspace.
        folder = folder.absolute()
    return Invocation(folder, environment, output, meta.get("turnctl.rest", ()))


class Command(click.Command):
    """Gives its function an `Invocation` first. It takes words after `--` if `rest` names them."""

    def __init__(self, *args: Any, rest: str | None = None, **more: Any) -> None:
        super().__init__(*args, **more)
        self.rest = rest
        self.params += shared_options()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.rest and "--" in args:
            cut = args.index("--")
            args, ctx.meta["turnctl.rest"] = args[:cut], args[cut + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), *([self.rest] if self.rest else [])]

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        for path in ctx.meta.get("turnctl.rest", ()) if self.rest == PATHS else ():
            refuse_empty(path)
        invocation = invocation_of(ctx)
        for name in ctx.params.keys() & {"selector", "selection"}:
            if isinstance(ctx.params[name], str) and "/" in ctx.params[name]:
                ctx.params[name] = invocation.follow_selector(ctx.params[name])
        with invocation.project.snapshot():
            try:
                return ctx.invoke(self.callback, invocation, **ctx.params)
            except Conflict as conflict:
                conflict.respell(invocation.paint.path)
                raise


PATHS = "[-- PATH...]"


def command(name: str | None = None, rest: str | None = None) -> Callable[[Callable[..., Any]], Command]:
    """Declares a command. A function that returns an integer exits with it."""
    return click.command(name, cls=Command, rest=rest)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", "-n", is_flag=True, help="Say what would happen, and do nothing.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
transcripts_option = click.option(
    "--transcripts", is_flag=True, help="Read Claude Code's transcripts instead of turnd's history."
)
