"""`turnd plugin`: what the installed Claude Code plugin runs at the start of a session."""

import json
import os
from pathlib import Path

import click

from turnd.agents.hooks import launcher
from turnd.agents.hooks.install import HookState, InstalledHooks
from turnd.daemon import client
from turnd.errors import BadInput, TurndError
from turnd.locations import Locations
from turnd.workspace import find_workspace


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def plugin(folder: Path) -> None:
    """Prepare for a session of Claude Code. Its plugin runs this.

    It writes the hooks' script into FOLDER, and begins a history of the git repository that it is run in.
    A problem is printed as a hook's message to the user.
    """
    locations = Locations.from_environment(os.environ)
    try:
        files = launcher.launcher_files(locations)
        # With hooks in the settings too, each event would come twice.
        state = InstalledHooks("claude", locations, os.environ).status().state
        doubled = state in (HookState.INSTALLED, HookState.OUTDATED)
        script = b"" if doubled else files[launcher.launcher_path(locations)]
        launcher.write_private({**files, folder / launcher.LAUNCHER_NAME: script})
        _begin_history(locations)
    except (TurndError, OSError) as error:
        click.echo(json.dumps({"systemMessage": f"turnd: nothing is being recorded. {error}"}))


def _begin_history(locations: Locations) -> None:
    try:
        workspace = find_workspace(Path.cwd(), locations, os.environ)
    except BadInput:
        return  # As in the home folder, where people start agents for other things than code.
    if workspace.is_git:
        client.request(locations, os.environ, "sync", workspace=workspace.to_wire())
