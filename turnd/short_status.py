"""The line of `turnctl status --short`, which runs at every shell prompt.

Most of a command's time goes to imports, so this module does not import typing, pathlib or platformdirs. It
finds a history only in the simple cases, and leaves the rest to `Locations.store`.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence

from turnd.data_folder import plain_data_folder
from turnd.folder_marks import folder_mark, has_birth
from turnd.store import glance
from turnd.text import printable


def status_line(
    live: Sequence[tuple[str, str, int | None]],
    latest: glance.TurnRow | None,
    paint: Callable[[str], str] = str,
) -> str:
    """`live` has each session's agent, state and open turn. `paint` is given states, and a flag's `!`."""
    parts = [f"{printable(agent)} {paint(state)}" + f" #{turn}" * bool(turn) for agent, state, turn in live]
    if latest and not any(turn for *_, turn in live):
        parts.append(f"turn {latest[0]}" + paint("!") * latest[1])
    return " · ".join(parts)


def is_alive(pid: int | None) -> bool:
    """With no daemon to end it, a session whose process has gone is still open in the store."""
    try:
        if pid:
            os.kill(pid, 0)
    except OSError:  # Also a process of another user's, which has taken the number since.
        return False
    return True


def quick_status_line(folder: str, environment: Mapping[str, str]) -> str | None:
    """None where only the whole API can tell."""
    if environment.get("GIT_DIR") or environment.get("GIT_WORK_TREE") or not environment.get("HOME"):
        return None
    try:
        if not (data := plain_data_folder(environment)):
            return None
        around = list(_folders_around(os.path.realpath(folder, strict=True), environment["HOME"]))
        near = list(_histories_near(around, f"{data}/workspaces"))
        if not near:
            return ""
        root = next((place for place in around if _may_be_work_tree(place)), near[0][1])
        marks = [folder_mark(root), _git_mark(root)]
        ours = [store for store, place, its in near if (place, its) == (root, marks)]
        if len(ours) != 1 or not has_birth(marks[0] or "") or any(len(one[1]) > len(root) for one in near):
            return None
        if not (db := glance.open_to_glance(f"{ours[0]}/history.db")):
            return None
        live = [
            (agent, state, turn) for agent, state, pid, turn in glance.unended_sessions(db) if is_alive(pid)
        ]
        return status_line(live, glance.latest_turn(db))
    except (OSError, ValueError, LookupError, TypeError, sqlite3.Error):
        return None


def _folders_around(folder: str, home: str) -> Iterator[str]:
    if not os.path.isdir(folder):
        raise NotADirectoryError(folder)
    home = os.path.realpath(home)
    while folder != "/":
        if folder != home:
            yield folder
        folder = os.path.dirname(folder)


def _histories_near(around: list[str], stores: str) -> Iterator[tuple[str, str, list[str | None]]]:
    """The folder, root and marks of each history that has the path or the inode of one of `around`."""
    inodes = {str(os.stat(place).st_ino) for place in around}
    for name in os.listdir(stores) if os.path.exists(stores) else ():
        try:
            with open(f"{stores}/{name}/identity.json", "rb") as file:
                identity = json.load(file)
        except FileNotFoundError:  # Version 0.1 knew a folder only by its path.
            from hashlib import sha256

            if any(sha256(os.fsencode(place)).hexdigest()[:16] in name for place in around):
                raise
            continue
        root, marks = identity["root"], identity["marks"]
        if root in around or str(marks[0]).partition("@")[0] in inodes:
            yield f"{stores}/{name}", root, marks[:2]


def _may_be_work_tree(folder: str) -> bool:
    return os.path.isfile(f"{folder}/.git") or os.path.exists(f"{folder}/.git/HEAD")


def _git_mark(root: str) -> str | None:
    place = f"{root}/.git"
    if os.path.isfile(place):
        with open(place, "rb") as file:
            place = os.path.join(root, os.fsdecode(file.readline().strip()).removeprefix("gitdir: "))
    return folder_mark(place) if os.path.exists(f"{place}/HEAD") else None
