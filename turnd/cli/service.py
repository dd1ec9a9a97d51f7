"""`turnd service`: keeping the daemon running, under systemd or launchd."""

import json
import os

import click

from turnd.locations import Locations
from turnd.service.launchd import Launchd
from turnd.service.manager import ON_DEMAND, Manager, ServiceStatus
from turnd.service.managers import system_manager
from turnd.service.privacy import PRIVACY_REMEDY, PRIVACY_WARNING, is_protected
from turnd.text import printable

_dry_run_option = click.option("--dry-run", "-n", is_flag=True, help="Say what would happen, and do nothing.")


def _manager() -> Manager:
    return system_manager(Locations.from_environment(os.environ), os.environ)


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


@click.group()
def service() -> None:
    """Keep the daemon running from login, under systemd or launchd.

    Only watched workspaces need this. Otherwise, any command that needs the daemon starts it.
    """


@service.command()
@_dry_run_option
def install(dry_run: bool) -> None:
    """Start the daemon now and at each login, and again if it fails."""
    manager = _manager()
    if dry_run:
        _say(f"Would write this to {manager.path}")
        click.echo(manager.definition(), nl=False)
        manager.require()
        _warn_of_privacy(manager)
        return
    manager.install()
    _say(f"Installed {manager.path}")
    _say(f"{manager.name} runs the daemon now, and at each login.")
    _warn_of_privacy(manager)


def _warn_of_privacy(manager: Manager) -> None:
    if not isinstance(manager, Launchd):
        return
    from turnd.store.label import workspace_of

    locations = Locations.from_environment(os.environ)
    _say(f"Warning: {PRIVACY_WARNING}")
    for workspace in filter(None, map(workspace_of, sorted(locations.stores.glob("*")))):
        if is_protected(workspace.root, locations.home):
            _say(f"  This may end the recording of {workspace.root}")
    _say(f"Hint: {PRIVACY_REMEDY}")


@service.command()
@_dry_run_option
def uninstall(dry_run: bool) -> None:
    """Stop and remove the service. The history stays."""
    manager = _manager()
    if not manager.path.exists():
        _say("The service is not installed.")
    elif dry_run:
        _say(f"Would stop the service and remove {manager.path}")
    else:
        manager.uninstall()
        _say(f"Removed {manager.path}")
        _say(ON_DEMAND)


@service.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Say whether the service is installed and running."""
    found = _manager().status()
    if as_json:
        click.echo(json.dumps({**found._asdict(), "path": str(found.path)}))
    else:
        click.echo("\n".join(map(printable, _described(found))))


def _described(found: ServiceStatus) -> list[str]:
    installed = (
        f"The service is installed: {found.path}" if found.installed else "The service is not installed."
    )
    if found.manager is None:
        return [installed, "There is no service manager here to run it.", ON_DEMAND]
    if not found.installed:
        return [installed, ON_DEMAND]
    running = [f"{found.manager} runs the daemon as process {found.pid}"] if found.pid else []
    return [installed, *running, *([f"{found.problem}. {found.remedy}"] if found.problem else [])]
