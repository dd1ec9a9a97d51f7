"""One run of a `turnctl` command: where it is, and how it reaches the store, the daemon and the user."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from turnctl.output import Output
from turnd.errors import BadInput, BadUsage, NoHistory, TurndError
from turnd.locations import Locations
from turnd.store.operations import Operations
from turnd.store.store import Store
from turnd.workspace import Workspace, find_workspace

if TYPE_CHECKING:
    from turnd.daemon.client import Message
    from turnd.git.process import Git


class Invocation:
    def __init__(
        self, folder: Path, environment: dict[str, str], output: Output, rest: Sequence[str]
    ) -> None:
        self.folder = folder
        self.environment = environment
        self.output = output
        self.rest = tuple(rest)  # The words after `--`, as typed.
        self.locations = Locations.from_environment(environment)

    @cached_property
    def workspace(self) -> Workspace:
        if self.folder_is_gone:
            if self.folder.is_absolute():
                raise BadUsage(f"There is no folder {self.folder}", "Correct `-C`.")
            raise BadInput("The current folder no longer exists", "Change to a project's folder.")
        return find_workspace(self.folder, self.locations, self.environment)

    @property
    def folder_is_gone(self) -> bool:
        """`folder` is relative only where the current folder was deleted."""
        return not (self.folder.is_absolute() and self.folder.exists())

    @property
    def has_history(self) -> bool:
        return Store.exists(self.locations.store(self.workspace.root))

    @cached_property
    def store(self) -> Store:
        """The workspace's history, for reading."""
        self.require_history()
        store = Store.open_for_reading(self.locations.store(self.workspace.root))
        if Operations(store).unfinished():  # The daemon finishes it, or takes it back.
            self.catch_up()
            store.refresh()
        return store

    def require_history(self) -> None:
        if not self.has_history:
            raise NoHistory(
                f"Nothing has been recorded in {self.workspace.root}",
                "Start an agent with `turnd run -- claude`, or a turn of your own with `turnctl start`.",
            )

    @cached_property
    def git(self) -> "Git":
        from turnd.git.process import Git

        return Git(self.workspace, self.environment)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The words after `--`, as paths from the root. The root itself is the empty path."""
        return tuple(map(self.path, self.rest))

    def path(self, typed: str) -> str:
        """A path as typed in the current folder, from the root. A symlink names itself, not its target."""
        root = self.workspace.root
        refuse_empty(typed)
        place = Path(os.path.normpath(self.folder.resolve() / typed))
        if not place.is_relative_to(root):
            place = place.parent.resolve() / place.name
        if not place.is_relative_to(root):
            raise BadUsage(f"{typed} is outside the workspace {root}")
        return "/".join(place.relative_to(root).parts)

    def ask_daemon(self, op: str, **fields: Any) -> "Message":
        """Makes a request about this workspace, starting the daemon if need be."""
        from turnd.daemon.client import request
        from turnd.progress import ProgressBar

        with ProgressBar(sys.stderr) as bar:
            workspace = self.workspace.to_wire()
            return request(self.locations, self.environment, op, bar.update, workspace=workspace, **fields)

    def catch_up(self, sweep: bool = False) -> None:
        """Brings the ledger up to the disk. `sweep` distrusts file events, as anything that writes must."""
        self.require_history()
        self.ask_daemon("sync", sweep=sweep)

    def await_audit(self) -> None:
        """Makes sure that a turn which has only just ended has its warnings."""
        if self.has_history and self.store.turns.unaudited():
            with suppress(TurndError):
                self.ask_daemon("audit")
                self.store.refresh()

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
        return ctx.invoke(self.callback, invocation_of(ctx), **ctx.params)


PATHS = "[-- PATH...]"


def command(name: str | None = None, rest: str | None = None) -> Callable[[Callable[..., Any]], Command]:
    """Declares a command. A function that returns an integer exits with it."""
    return click.command(name, cls=Command, rest=rest)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", "-n", is_flag=True, help="Say what would happen, and do nothing.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
