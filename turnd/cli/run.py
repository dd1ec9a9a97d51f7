"""`turnd run`: start an agent, and record its turns."""

import os
import resource
import shlex
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from turnd.agents.profile_files import GENERIC
from turnd.agents.recognise import Recognised, recognise
from turnd.errors import BadInput, BadUsage, TurndError
from turnd.locations import SESSION_VARIABLE, Locations
from turnd.progress import ProgressBar
from turnd.terminal.direct import run_directly
from turnd.terminal.launch import Launch, hold_standard_descriptors
from turnd.terminal.outer import on_a_terminal, size_of, window_of
from turnd.text import printable
from turnd.workspace import Workspace, find_workspace
from turnd.wrapper.feed import Feed
from turnd.wrapper.link import DaemonLink
from turnd.wrapper.observer import Subject, start_observer
from turnd.wrapper.piped_prompt import piped_prompt
from turnd.wrapper.session import check_profile, live_wrapped_sessions

if TYPE_CHECKING:
    from turnd.wrapper.cast_file import CastFile

# How long our exit waits for an observer that has stopped responding. One that is merely slow finishes after
# we exit.
_PATIENCE_SECONDS = 4.0


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--agent", metavar="NAME", help="The profile to use, where the command does not tell.")
@click.option("--name", metavar="TEXT", help="A name for the session.")
@click.option("--no-hooks", is_flag=True, help="Do not give the agent turnd's hooks for this run.")
@click.option(
    "--record",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="Also write an asciicast for a bug report. It holds your keystrokes.",
)
@click.argument("command", nargs=-1, metavar="-- COMMAND...")
def run(
    agent: str | None, name: str | None, no_hooks: bool, record: Path | None, command: tuple[str, ...]
) -> NoReturn:
    """Run an agent, and record its turns.

    The agent's terminal, signals and exit status are as they would be without turnd. A command that takes
    no prompts, or has no terminal, is one turn.
    """
    if not command:
        raise BadUsage("There is no command to run", "Put the agent after `--`, as in `turnd run -- claude`.")
    hold_standard_descriptors()
    environment = _original_environment()
    locations = Locations.from_environment(environment)
    recognised = recognise(command, locations, agent, environment)
    launch = Launch.prepare(command, environment)
    workspace = find_workspace(_current_folder(), locations, environment)
    check_profile(recognised.agent, locations)

    terminal = on_a_terminal()
    subject = Subject(
        recognised.agent if terminal and not recognised.one_shot else None,
        shlex.join(command),
        piped_prompt() if recognised.reads_prompt else recognised.prompt,
        size_of(window_of(0)) if terminal else (0, 0),
    )
    cast = _open_cast(record, workspace, subject, recognised.agent) if record else None
    link = _open_session(locations, environment, workspace, recognised, name)
    if not (link or cast):
        launch.become()
    try:
        feed = start_observer(subject, locations, link, cast)
    except OSError as error:
        _say_unrecorded(error)
        launch.become()
    if link:
        launch = launch._replace(environment=environment | {SESSION_VARIABLE: link.key})
        if not no_hooks:
            launch = _with_hooks(launch, recognised, locations)
    if subject.profile or cast:
        _run_in_pty(launch, feed)
    _leave(run_directly(launch, feed.suspended), feed)


def _original_environment() -> dict[str, str]:
    """Our environment, less the locale that Python sets for itself where there is none."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        with suppress(OSError):
            entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
            del environment["LC_CTYPE"]
            for entry in entries:
                if entry.startswith("LC_CTYPE="):
                    environment["LC_CTYPE"] = entry.partition("=")[2]
    return environment


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise BadInput("The current folder no longer exists", "Change to a project's folder.") from None


def _open_cast(path: Path, workspace: Workspace, subject: Subject, agent: str) -> "CastFile":
    from turnd.wrapper.cast_file import CastFile

    if not on_a_terminal():
        raise BadUsage("--record needs a terminal", "Leave it out, or do not redirect stdin and stdout.")
    cast = CastFile(path, workspace.root, subject.size, agent, subject.command_line)
    say(f"{path} will hold your keystrokes and all that is shown. Read it before you share it.")
    return cast


def _open_session(
    locations: Locations,
    environment: Mapping[str, str],
    workspace: Workspace,
    recognised: Recognised,
    name: str | None,
) -> DaemonLink | None:
    """None if an outer `turnd run` already records this command, or if nothing can be recorded."""
    outer_key = environment.get(SESSION_VARIABLE)
    live = live_wrapped_sessions(locations, workspace.root) if outer_key else []
    outer = next((session for session in live if session.key == outer_key), None)
    # A wrapped shell or script is not itself an agent, though it may start one.
    may_be_agent = recognised.agent != GENERIC or on_a_terminal()
    if outer and (outer.profiled or outer.hooked or not may_be_agent):
        return None
    host = outer.key if outer else None
    link = DaemonLink(locations, environment, workspace, recognised.label, name, os.getpid(), host)
    try:
        open_with_progress(link)
    except (BadInput, BadUsage):
        raise
    except Exception as error:
        _say_unrecorded(error)
        return None
    return link


def open_with_progress(link: DaemonLink) -> int:
    """Returns the session's number."""
    with ProgressBar(sys.stderr) as bar:
        answer = link.open(bar.update if sys.stderr else None)
    for warning in answer["warnings"]:
        say(warning)
    return int(answer["session"])


def _with_hooks(launch: Launch, recognised: Recognised, locations: Locations) -> Launch:
    from turnd.agents.hooks.per_run import add_hooks

    try:
        command, environment = add_hooks(
            recognised.agent, list(launch.command), recognised.position, dict(launch.environment), locations
        )
    except (TurndError, OSError) as error:
        say(f"recording without hooks. {error}")
        return launch
    return launch._replace(command=command, environment=environment)


def _run_in_pty(launch: Launch, feed: Feed) -> NoReturn:
    from turnd.terminal.relay import Relay

    try:
        relay = Relay(launch, feed)
    except OSError as error:
        _say_unrecorded(TurndError(f"No pty could be made: {error}"))
        feed.abandon()
        launch.become()
    status = relay.run()
    _leave(status, feed, with_the_job=status == -signal.SIGINT and relay.interrupt_was_typed)


def _leave(status: int, feed: Feed, with_the_job: bool = False) -> NoReturn:
    """Ends as the command did, once its last changes are recorded.

    `with_the_job` passes on a Ctrl-C that only the pty saw, so that a script which started us stops too.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    shell_status = status if status >= 0 else 128 - status
    with suppress(KeyboardInterrupt):
        summary = feed.finish(shell_status, _PATIENCE_SECONDS)
        if summary and _is_in_view():
            say(summary)
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Our core dump would overwrite the command's.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(0 if with_the_job else os.getpid(), -status)
    os._exit(shell_status)


def _is_in_view() -> bool:
    """Whether stderr is the user's terminal, and we are its foreground job."""
    try:
        return os.isatty(1) and os.tcgetpgrp(2) == os.getpgrp()
    except OSError:
        return False


def _say_unrecorded(error: Exception) -> None:
    say(f"nothing is being recorded. {' '.join(str(error).split()) or type(error).__name__}")


def say(line: str) -> None:
    with suppress(OSError):
        click.echo(f"turnd: {printable(line)}", err=True)
