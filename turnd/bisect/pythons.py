"""Python environments, and the ways in which they point at a project."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

_POINTERS = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")


def is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _package_folders(environment: Path) -> list[Path]:
    return sorted(environment.glob("lib/*/site-packages"))


def pointers(environment: Path) -> Iterator[Path]:
    """The files by which installed packages lead to their source."""
    for folder in _package_folders(environment):
        for pattern in _POINTERS:
            yield from folder.glob(pattern)


def outer_environments(root: Path, command: Sequence[str], variables: Mapping[str, str]) -> list[Path]:
    """Those outside the tree that the command may use, and that the project is installed in."""
    programs = [*variables.get("PATH", "").split(os.pathsep), *map(os.path.dirname, command)]
    named = [variables.get("VIRTUAL_ENV", ""), *(os.path.dirname(f.rstrip("/")) for f in programs)]
    folders = dict.fromkeys(Path(os.path.realpath(name)) for name in named if name.startswith("/"))
    return [
        folder
        for folder in folders
        if os.path.exists(folder / "pyvenv.cfg")
        and not folder.is_relative_to(root)
        and not root.is_relative_to(folder)
        and any(_mentions(pointer, root) for pointer in pointers(folder))
    ]


def _mentions(pointer: Path, root: Path) -> bool:
    with suppress(OSError):
        content = pointer.read_bytes()
        return os.fsencode(root) in content or root.as_uri().encode() in content
    return False


def copied_installs(environments: Iterable[Path], root: Path) -> Iterator[tuple[Path, str, str]]:
    """The environment, name and source folder of each package that was installed by copying the tree's."""
    for environment in environments:
        for record in (pointer for pointer in pointers(environment) if pointer.suffix == ".json"):
            with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                origin = json.loads(record.read_bytes())
                source = Path(os.path.realpath(unquote(urlsplit(origin["url"]).path)))
                if not origin["dir_info"].get("editable"):
                    yield environment, record.parent.stem, "/".join(source.relative_to(root).parts)
