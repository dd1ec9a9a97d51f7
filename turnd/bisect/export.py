"""Writing recorded versions into a folder."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from turnd.errors import TurndError
from turnd.git.process import Git
from turnd.model import Kind, Version
from turnd.store.store import Store


def write_file(place: Path, content: bytes, mode: int) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with open(place, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(content)
        os.fchmod(file.fileno(), mode)


def write_link(place: Path, target: str) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(target)


def remove(place: Path) -> None:
    """Removes whatever is there, even folders that a command made read-only. No symlink is followed."""
    if not stat.S_ISDIR(place.lstat().st_mode):
        place.unlink()
        return
    place.chmod(0o700)
    for folder, folders, _ in os.walk(place):
        for inner in (Path(folder, name) for name in folders):
            if not inner.is_symlink():
                inner.chmod(0o700)
    shutil.rmtree(place)


def check_destination(folder: Path, store: Store, git: Git, is_git: bool) -> None:
    """Refuses a folder that holds anything, or whose files would be recorded as someone's work."""
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        problem = "is not empty" if folder.is_dir() else "is not a folder"
        raise TurndError(f"{folder} {problem}", "Name a new folder, or an empty one.")
    if not folder.is_relative_to(git.root):
        return
    inside = f"{folder.relative_to(git.root).as_posix()}/"
    if ".git" in inside.split("/"):
        raise TurndError(f"{folder} is inside git's own folder", "Name a folder outside the work tree.")
    if any(top.endswith("/") and inside.startswith(top) for top in store.files.ignored()):
        return
    if not (is_git and git.run("check-ignore", "--", f"./{inside}", accept=(0, 1, 128))):
        raise TurndError(
            f"{folder} is inside the work tree, where its files would be recorded as new",
            "Name a folder outside the work tree, or one that git ignores.",
        )


def export_tree(store: Store, tree: Mapping[str, Version], folder: Path) -> None:
    """Writes the captured versions into a new or empty folder. A failure leaves it as it was."""
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Symlinks go last, so that nothing can be written through one.
        for path, version in sorted(tree.items(), key=lambda entry: entry[1].kind is Kind.SYMLINK):
            if version.kind is Kind.FILE:
                write_file(folder / path, store.ledger.content(version), version.mode)
            elif version.kind is Kind.SYMLINK:
                write_link(folder / path, os.fsdecode(store.ledger.content(version)))
    except BaseException:
        for top in {path.partition("/")[0] for path in tree}:
            if os.path.lexists(folder / top):
                remove(folder / top)
        for place in made:
            place.rmdir()
        raise
