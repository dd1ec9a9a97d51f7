"""What the work tree holds beyond its file set, sorted by whether a scratch copy should have it."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from turnd.bisect.pythons import is_environment
from turnd.paths import folders_above_any

LARGEST_EXTRA = 200 << 20
_DEPENDENCIES = frozenset({
    ".bundle", ".pixi", ".yarn", "Pods", "__pypackages__", "bower_components", "deps", "node_modules",
    "vendor",
})  # fmt: skip
# Build output comes from today's code, and would be used in place of an earlier turn's.
_BUILT = frozenset({".next", ".nuxt", ".output", ".svelte-kit", "_build", "build", "dist", "out", "target"})
_CACHES = frozenset({
    ".cache", ".git", ".gradle", ".hg", ".jj", ".mypy_cache", ".nox", ".nx", ".parcel-cache", ".pytest_cache",
    ".ruff_cache", ".svn", ".tox", ".turbo", "__pycache__",
})  # fmt: skip
_COMPILED = (".pyc", ".o", ".class", ".tsbuildinfo")


@dataclass
class Extras:
    """Paths from the root."""

    dependencies: list[str] = field(default_factory=list)  # Folders to copy once.
    files: list[str] = field(default_factory=list)  # To put back before each run.
    folders: list[str] = field(default_factory=list)
    built: list[str] = field(default_factory=list)  # Left out.
    too_large: list[str] = field(default_factory=list)  # Left out.


def survey(root: Path, recorded: Collection[str], wanted: Collection[str], state: Path) -> Extras:
    """`recorded` is the file set. `wanted` paths are taken whatever they are, and turnd's `state` never."""
    extras, shared = Extras(), folders_above_any(recorded)
    toward_wanted = folders_above_any(wanted).union(wanted)

    def visit(folder: str, forced: bool) -> Iterator[tuple[str, int]]:
        """Sorts out a folder's entries, and yields the plain files to copy, with their sizes."""
        for entry in _entries(root / folder):
            path = f"{folder}/{entry.name}" if folder else entry.name
            asked = forced or path in wanted
            if path in recorded or Path(entry.path) == state:
                continue
            if path in shared:
                yield from visit(path, asked)
            elif entry.is_dir() and (entry.name in _DEPENDENCIES or is_environment(Path(entry.path))):
                extras.dependencies.append(path)
            elif path not in toward_wanted and (entry.name in _CACHES or entry.name.endswith(_COMPILED)):
                continue
            elif entry.name in _BUILT and not (asked or path in toward_wanted):
                extras.built.append(path)
            else:
                yield from within_limit(entry, path, asked)

    def within_limit(entry: os.DirEntry[str], path: str, asked: bool) -> list[tuple[str, int]]:
        if entry.is_dir(follow_symlinks=False):
            extras.folders.append(path)
            found = list(visit(path, asked))
        else:
            found = [(path, entry.stat(follow_symlinks=False).st_size)]
        if asked or path in toward_wanted or sum(size for _, size in found) <= LARGEST_EXTRA:
            return found
        extras.too_large.append(path)
        return []

    extras.files = [path for path, _ in visit("", False)]
    return extras


def changed_since(root: Path, moment: int, state: Path) -> list[str]:
    """What was written in the work tree, ignored or not, from a time in nanoseconds on."""

    def visit(folder: Path) -> Iterator[str]:
        inside: list[str] = []
        for entry in _entries(folder):
            if entry.name == ".git" or Path(entry.path) == state:
                continue
            if entry.is_dir(follow_symlinks=False):
                inside += visit(Path(entry.path))
            elif _change_time(entry.path) >= moment:
                inside.append(os.path.relpath(entry.path, root))
        # A deletion shows only on its folder.
        yield from inside or ([f"{os.path.relpath(folder, root)}/"] if _change_time(folder) >= moment else [])

    return list(visit(root))


def _change_time(path: str | Path) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
