"""Stand-ins for the commands on PATH that are symlinks into the live tree, as `npm link` makes."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from turnd.bisect.export import write_file
from turnd.bisect.redirection import Redirection


def with_shims(search_path: str, redirection: Redirection, home: Path) -> str:
    """PATH, with a new folder under `home` just before each of its folders that has such links."""
    folders = []
    for index, folder in enumerate(search_path.split(os.pathsep)):
        for name, copy in _linked_commands(folder, redirection).items():
            # A symlink would dangle in a state that lacks the command, and the live one would be found.
            script = f'#!/bin/sh\nexec {shlex.quote(str(copy))} "$@"\n'
            write_file(home / str(index) / name, os.fsencode(script), 0o755)
        if (home / str(index)).exists():
            folders.append(str(home / str(index)))
        folders.append(folder)
    return os.pathsep.join(folders)


def _linked_commands(folder: str, redirection: Redirection) -> dict[str, Path]:
    with suppress(OSError):
        links = [entry for entry in os.scandir(folder) if entry.is_symlink()] if os.path.isabs(folder) else []
        return {link.name: copy for link in links if (copy := redirection.target_of(link.path))}
    return {}
