"""OpenCode's configuration folders, and whether a plugin would hold up its start.

With any plugin, OpenCode draws nothing until it has installed its plugin library in each of these folders.
Without a network it would wait for ever.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from turnd.agents.hooks.fields import Fields

_LIBRARY = "@opencode-ai/plugin"
_DEPENDENCY_KINDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


def global_folder(environment: Mapping[str, str], home: Path) -> Path:
    return Path(environment.get("XDG_CONFIG_HOME") or home / ".config") / "opencode"


def plugin_could_stall(projects: Iterable[Path], environment: Mapping[str, str], home: Path) -> bool:
    if any(name.lower() == "npm_config_offline" and value == "true" for name, value in environment.items()):
        return False
    nearby = {home, *(place for project in projects for place in (project, *project.parents))}
    folders = [global_folder(environment, home)]
    folders += [place / ".opencode" for place in nearby if os.path.isdir(place / ".opencode")]
    if chosen := environment.get("OPENCODE_CONFIG_DIR"):
        folders.append(Path(chosen))
    # With a plugin of the user's, it waits just as long without ours.
    return not (any(folders[0].glob("plugin*/*.[jt]s")) or all(map(_needs_no_install, folders)))


def _needs_no_install(folder: Path) -> bool:
    if folder.is_dir() and not os.access(folder, os.W_OK):
        return True
    wanted = _dependencies(_read(folder / "package.json")) | {_LIBRARY}
    locked = _dependencies(_read(folder / "package-lock.json")["packages"][""])
    return (folder / "node_modules").exists() and wanted <= locked


def _dependencies(package: Fields) -> set[str]:
    return {name for kind in _DEPENDENCY_KINDS for name in package[kind].raw}


def _read(path: Path) -> Fields:
    try:
        return Fields(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return Fields(None)
