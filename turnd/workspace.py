"""Which workspace a folder belongs to."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from turnd.errors import BadInput
from turnd.git_dirs import git_dir_of
from turnd.locations import Locations


class Workspace(NamedTuple):
    root: Path
    git_dir: Path | None = None  # Set only where `GIT_DIR` puts it out of the root's sight.

    @property
    def is_git(self) -> bool:
        return self.git_dir is not None or has_repository(self.root)

    def to_wire(self) -> dict[str, str | None]:
        """As the daemon, whose locale is UTF-8, would spell the paths."""
        return {
            name: os.fsencode(path).decode(errors="surrogateescape") if path else None
            for name, path in (("root", self.root), ("git_dir", self.git_dir))
        }


def has_repository(folder: Path) -> bool:
    return git_dir_of(folder) is not None


def find_workspace(folder: Path, locations: Locations, environment: Mapping[str, str]) -> Workspace:
    """The git work tree around `folder`; else the nearest plain folder with a history; else `folder`."""
    folder = folder.resolve()
    too_wide = {Path("/"), locations.home.resolve()}
    if environment.get("GIT_DIR") or environment.get("GIT_WORK_TREE"):
        workspace = _ask_git(folder, environment)
    else:
        # A repository of dotfiles at the home folder does not swallow the plain folders under it.
        around = [place for place in (folder, *folder.parents) if place not in too_wide]
        root = next((place for place in around if has_repository(place)), None)
        workspace = Workspace(root or _nearest_with_history(around, locations) or folder)
    refuse_if_too_wide(workspace.root, locations)
    return workspace


def find_recorded(folder: Path, locations: Locations, environment: Mapping[str, str]) -> Workspace:
    """As `find_workspace`, for reading: the workspace whose history has the files of `folder`.

    That differs in an ignored folder in which an agent was started, and in a repository that has no history
    but lies in a plain folder that has.
    """
    workspace, folder = find_workspace(folder, locations, environment), folder.resolve()
    inside = [place for place in (folder, *folder.parents) if workspace.root in place.parents]
    identities = locations.identities() if inside else {}
    ignored = {store: identity for store, identity in identities.items() if identity.ignored}
    for place in inside if ignored else ():
        if locations.store(place, identities) in ignored:
            return Workspace(place)
    if has_repository(workspace.root) and not locations.has_history(workspace.root):
        above = [
            place for place in workspace.root.parents if place not in (Path("/"), locations.home.resolve())
        ]
        outer = _nearest_with_history(above, locations)
        if outer and not has_repository(outer):
            return Workspace(outer)
    return workspace


def _nearest_with_history(folders: list[Path], locations: Locations) -> Path | None:
    identities = locations.identities()
    return next((folder for folder in folders if locations.has_history(folder, identities)), None)


def refuse_if_too_wide(root: Path, locations: Locations) -> None:
    if str(root) in ("/", os.path.realpath(locations.home)):
        what = "The root folder" if str(root) == "/" else "Your home folder"
        raise BadInput(
            f"{what} cannot be a workspace: turnd would copy everything in it",
            "Change to a project's folder, and run the command there.",
        )


def _ask_git(folder: Path, environment: Mapping[str, str]) -> Workspace:
    import subprocess

    def ask(question: str) -> Path:
        done = subprocess.run(
            ["git", "rev-parse", question], cwd=folder, env=environment, capture_output=True
        )
        if done.returncode != 0:
            raise BadInput(
                f"GIT_DIR or GIT_WORK_TREE names no work tree: {os.fsdecode(done.stderr).strip()}",
                "Correct or unset them.",
            )
        return Path(os.fsdecode(done.stdout.removesuffix(b"\n"))).resolve()

    root, git_dir = ask("--show-toplevel"), ask("--absolute-git-dir")
    visible = git_dir_of(root)
    return Workspace(root, None if visible and visible.resolve() == git_dir else git_dir)
