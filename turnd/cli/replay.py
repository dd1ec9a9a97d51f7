"""`turnd replay`: the turns that detection finds in a recorded terminal session."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path

import click

from turnd.agents.profile import load_profile, profile_names
from turnd.agents.recognise import recognise
from turnd.errors import BadInput
from turnd.locations import Locations
from turnd.terminal.cast import Header, read_cast
from turnd.text import headline, printable
from turnd.turns.detector import Detector
from turnd.turns.events import EventKind
from turnd.turns.replay import Decision, ReplayedTurn, decisions, turns_of


@click.command()
@click.argument("cast", type=click.Path(path_type=Path, readable=False))
@click.option("--agent", metavar="NAME", help="The profile to use. By default, the one that the cast names.")
@click.option("--json", "as_json", is_flag=True, help="Print the turns as JSON.")
@click.option(
    "--explain", is_flag=True, help="Also print each change of state, with the rule that caused it."
)
def replay(cast: Path, agent: str | None, as_json: bool, explain: bool) -> None:
    """Find the turns in an asciicast, as `turnd run` would have.

    CAST is an asciicast of version 2 or 3, such as `turnd run --record` makes. Nothing is recorded.
    """
    locations = Locations.from_environment(os.environ)
    try:
        with cast.open("rb") as file:
            header, events = read_cast(file, str(cast))
            detector, name = _detector(header, agent, locations)
            decided = list(decisions(detector, events))
    except OSError as error:
        raise BadInput(f"Cannot read {cast}: {error.strerror}", "Give the path of a .cast file.") from None
    if explain:
        click.echo("\n".join([f"Profile: {printable(name)}", *map(_explained, decided), ""]), err=as_json)
    else:
        for _, event in decided:
            if event.kind is EventKind.NOTICE:
                click.echo(f"Warning: {printable(event.text or '')}", err=True)
    turns = turns_of(decided)
    if as_json:
        click.echo(json.dumps([asdict(turn) for turn in turns], indent=2))
    elif turns:
        click.echo(f"{'Turn':>4}  {'Started':>8}  {'Ended':>8}  {'Outcome':<11}  Prompt")
        click.echo("\n".join(_row(number, turn) for number, turn in enumerate(turns, start=1)))
    else:
        click.echo(f"The {printable(name)} profile finds no turns in {printable(str(cast))}", err=True)


def _detector(header: Header, agent: str | None, locations: Locations) -> tuple[Detector, str]:
    try:
        command = shlex.split(header.command or "")
    except ValueError:
        command = []
    if agent is None and header.agent in profile_names(locations):
        agent = header.agent
    # The cast may come from another machine, so this one's PATH says nothing about it.
    found = recognise(command, locations, agent, {"PATH": ""})
    profile = load_profile(found.agent, locations)
    return Detector(
        profile, header.columns, header.rows, 0.0, header.command or "", found.prompt
    ), found.agent


def _row(number: int, turn: ReplayedTurn) -> str:
    prompt = headline(turn.prompt, 60) if turn.prompt else "(unknown)"
    return f"{number:>4}  {turn.started:>8.2f}  {turn.ended or 0:>8.2f}  {turn.outcome:<11}  {prompt}"


def _explained(decision: Decision) -> str:
    when, event = decision
    details = [str(event.outcome)] if event.outcome else []
    if event.kind is EventKind.DIALOG_ANSWERED:
        details.append({True: "approved", False: "refused", None: "answer unknown"}[event.approved])
    elif event.text:
        details.append(
            printable(event.text) if event.kind is EventKind.NOTICE else f'"{headline(event.text, 48)}"'
        )
    if abs(when - event.time) >= 0.005:
        details.append(f"as of {event.time:.2f}")
    if event.rule:
        details.append(f"[{printable(event.rule)}]")
    return f"{when:8.2f}  {event.state:<8}  {event.kind:<15}  {' '.join(details)}"
