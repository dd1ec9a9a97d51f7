"""`turnd attach`: record an agent that is already running in a tmux pane."""

import os
import sys
import time
from collections.abc import Mapping
from typing import NoReturn

import click

from turnd.agents.profile import load_profile
from turnd.cli.run import open_with_progress
from turnd.errors import BadUsage, TurndError
from turnd.locations import Locations
from turnd.model import State
from turnd.text import printable
from turnd.turns.events import EventKind, TerminalEvent
from turnd.workspace import Workspace, find_workspace
from turnd.wrapper.link import DaemonLink
from turnd.wrapper.observer import Subject, leave_terminal, start_observer
from turnd.wrapper.pane import Occupant, find_occupant, follow, processes_of, size_of_pane
from turnd.wrapper.session import live_wrapped_sessions
from turnd.wrapper.tmux import Tmux

_PATIENCE_SECONDS = 60.0
_UNKNOWN_AGENT = (
    "This agent has no profile, and tmux shows no keys, so a brief or silent turn may be missed."
    " Mark turns with `turnctl start` and `end`, or start the agent with `turnd run --`."
)


@click.command()
@click.argument("target", metavar="[PANE]", required=False)
@click.option("--agent", metavar="NAME", help="The profile to use, where the pane's processes do not tell.")
@click.option("--name", metavar="TEXT", help="A name for the session.")
def attach(target: str | None, agent: str | None, name: str | None) -> None:
    """Record an agent that is already running in a tmux pane.

    PANE is any tmux target, such as %3 or work:1.0. Without it, turnd takes the agent in this pane, or else
    the only one in any pane. Recording goes on in the background until the agent ends.
    """
    environment = dict(os.environ)
    locations = Locations.from_environment(environment)
    tmux = Tmux(environment)
    pane = tmux.pane(target) if target else _choose(tmux, locations, environment).pane
    occupant = find_occupant(pane, locations, agent, environment)
    if occupant is None:
        raise TurndError(f"No agent is running in pane {pane.id}", "Start one with `turnd run -- COMMAND`.")
    load_profile(occupant.recognised.agent, locations)
    # Our own GIT_DIR says nothing of the pane's repository.
    workspace = find_workspace(occupant.folder, locations, {})
    _refuse_if_taken(occupant, workspace, locations)

    # The daemon matches a hook to its session by the hook's ancestor processes. We are not one of them, so we
    # give the agent's process instead.
    link = DaemonLink(
        locations, environment, workspace, occupant.recognised.label, name, occupant.process.pid
    )
    session = open_with_progress(link)
    subject = Subject(occupant.recognised.agent, size=size_of_pane(pane))
    shown = tmux.redrawing(pane)
    pipe = tmux.open_pipe(pane, locations.run / f"pane-{link.key}")
    sys.stdout.flush()
    if os.fork() == 0:
        _record(tmux, occupant, pipe, shown, subject, locations, link)
    where = printable(f"{occupant.recognised.label} in pane {pane.id}, in {workspace.root}")
    click.echo(f"Recording {where}, as session s{session}", err=True)


def _choose(tmux: Tmux, locations: Locations, environment: Mapping[str, str]) -> Occupant:
    occupants = [find_occupant(pane, locations, None, environment) for pane in tmux.panes()]
    agents = [occupant for occupant in occupants if occupant and occupant.is_known]
    here = [occupant for occupant in agents if occupant.pane.id == environment.get("TMUX_PANE")]
    choices = here or [occupant for occupant in agents if not occupant.pane.piped] or agents
    if not choices:
        raise TurndError(
            "No pane runs an agent that turnd knows",
            "Name the pane, as in `turnd attach %3`; `tmux list-panes -a` lists them.",
        )
    if len(choices) > 1:
        listed = "".join(f"\n  {one.pane.id}  {one.recognised.label}  {one.folder}" for one in choices)
        raise BadUsage(
            f"Several panes run agents:{listed}", f"Name one, as in `turnd attach {choices[0].pane.id}`."
        )
    return choices[0]


def _refuse_if_taken(occupant: Occupant, workspace: Workspace, locations: Locations) -> None:
    pane = occupant.pane
    pids = {process.pid for process in processes_of(pane)}
    for session in live_wrapped_sessions(locations, workspace.root):
        if session.pid in pids:
            raise TurndError(
                f"Pane {pane.id} is being recorded already, as session {session.author}",
                "See its turns with `turnctl log`.",
            )
    if pane.piped:
        raise TurndError(
            f"Pane {pane.id} is already piped to another program, and tmux allows only one",
            f"End that pipe with `tmux pipe-pane -t {pane.id}`, then try again.",
        )


def _record(
    tmux: Tmux,
    occupant: Occupant,
    pipe: int,
    shown: bytes,
    subject: Subject,
    locations: Locations,
    link: DaemonLink,
) -> NoReturn:
    try:
        leave_terminal()
        if not occupant.is_known:
            link.report(TerminalEvent(EventKind.NOTICE, time.monotonic(), State.IDLE, _UNKNOWN_AGENT))
        feed = start_observer(subject, locations, link, None)
        feed.spawned(occupant.process.pid)
        feed.output(shown)
        if follow(occupant, pipe, feed):
            tmux.close_pipe(occupant.pane)
        feed.finish(0, _PATIENCE_SECONDS)  # Only the agent's parent learns its status.
    finally:
        os._exit(0)
