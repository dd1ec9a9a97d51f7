"""A scratch copy of the workspace, which can be taken to any position and run in.

Dependencies are copied, not linked, so what a command writes to them is lost with the copy. Before each run
all else that the last one left is removed, so no build of another state survives. It is no sandbox: a command
that works out the live tree's path can still reach it.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from turnd.bisect import pythons
from turnd.bisect.export import remove, write_file, write_link
from turnd.bisect.extras import Extras, changed_since, survey
from turnd.bisect.process import run_to_end, uninterrupted
from turnd.bisect.redirection import Redirection
from turnd.bisect.shims import with_shims
from turnd.errors import TurndError
from turnd.locations import SESSION_VARIABLE
from turnd.model import Kind, Skip, Version
from turnd.paths import folders_above, folders_above_any
from turnd.store.store import Store

_DROPPED_VARIABLES = frozenset({
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "PYTHONPYCACHEPREFIX", SESSION_VARIABLE,
})  # fmt: skip
_TOOL_CACHES = (".cache", ".vite", ".vitest", ".tmp")  # Inside `node_modules`.
_LARGEST_SCRIPT = 1 << 20

_Source = Version | None  # None: as the live tree has it.


class ScratchCopy:
    def __init__(
        self,
        store: Store,
        root: Path,
        state: Path,
        variables: Mapping[str, str],
        command: Sequence[str],
        pinned: Sequence[str] = (),
    ) -> None:
        """`pinned` paths are as they are now at every position. `state` is turnd's own folder."""
        self._store = store
        self._root = root
        self._state = state.resolve()
        self._variables = variables
        self._pinned = pinned
        recorded = {
            path for path, version in store.files.tree().items() if version.reason is not Skip.IGNORED
        }
        self.extras: Extras = survey(root, recorded, pinned, self._state)
        self.outer_environments = pythons.outer_environments(root, command, variables)
        self.uncaptured: set[str] = set()  # Taken from the live tree, for want of their past content.
        self._placed: dict[str, tuple[_Source, tuple[int, ...]]] = {}

    @property
    def environments(self) -> list[Path]:
        inner = (self._root / path for path in self.extras.dependencies)
        return [*filter(pythons.is_environment, inner), *self.outer_environments]

    def __enter__(self) -> Self:
        places = (Path(folder).resolve() for folder in (self._variables.get("TMPDIR") or "/tmp", "/var/tmp"))
        parent = next(place for place in places if not place.is_relative_to(self._root))
        self._folder = Path(tempfile.mkdtemp(prefix="turnd-bisect-", dir=parent))
        self._began = self._folder.stat().st_ctime_ns
        self.tree = self._folder / "tree" / self._root.name
        self._guard = self._folder / "guard"
        self._dependencies = {self._root / path: self.tree / path for path in self.extras.dependencies}
        for index, environment in enumerate(self.outer_environments):
            self._dependencies[environment] = self._folder / f"env{index}"
        # A dependency may be a symlink to a folder elsewhere, which knows itself by its real name.
        aliases = {live.resolve(): copy for live, copy in self._dependencies.items()}
        outer = {live: copy for live, copy in aliases.items() if not live.is_relative_to(self._root)}
        # The shell's spelling of the root may have spaces, which hide a symlink's name in text.
        here = Path(self._variables.get("PWD") or "/")
        spellings = [name for name in (here, *here.parents) if os.path.realpath(name) == str(self._root)]
        roots = dict.fromkeys([self._root, *filter(Path.is_absolute, spellings)], self.tree)
        self._redirection = Redirection(roots | outer)
        return self

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not leave half of it behind.
        with uninterrupted():
            remove(self._folder)

    def written_in_live_tree(self) -> list[str]:
        """By the command or by anyone else, since the copy was begun."""
        return changed_since(self._root, self._began, self._state)

    def go_to(self, position: int) -> None:
        wanted = self._wanted(position)
        folders = folders_above_any([*wanted, *self.extras.dependencies])
        self.tree.mkdir(parents=True, exist_ok=True)
        self._clear("", wanted, folders)
        for live, copy in self._dependencies.items():
            if not os.path.lexists(copy):
                self._copy_dependency(live, copy)
            for cache in (copy / name for name in _TOOL_CACHES if copy.name == "node_modules"):
                if os.path.lexists(cache):
                    remove(cache)
        for path, source in wanted.items():
            if not os.path.lexists(self.tree / path):
                self._place(path, source)
        for folder in self.extras.folders:
            if wanted.keys().isdisjoint([folder, *folders_above(folder)]):
                (self.tree / folder).mkdir(parents=True, exist_ok=True)

    def run(self, command: Sequence[str], folder: str, output: int) -> int:
        """The exit status, in a shell's terms. Raises OSError if the command cannot be started."""
        place = self.tree / folder
        place.mkdir(parents=True, exist_ok=True)
        if not self._guard.exists():
            write_file(
                self._guard / "sitecustomize.py",
                Path(__file__).with_name("python_guard.py").read_bytes(),
                0o644,
            )
        words, variables = list(map(self._redirection.word, command)), self._environment
        status = run_to_end(words, place, variables | {"PWD": str(place)}, output)
        if (word := self._guard / "strayed").exists():
            raise TurndError(
                f"The command imports {os.fsdecode(word.read_bytes())} from the live tree, "
                "so it would not test the earlier code",
                "Remove the absolute path that leads there, or install the project afresh with `--setup`.",
            )
        return status

    @cached_property
    def _environment(self) -> dict[str, str]:
        variables = {
            name: self._redirection.word(value)
            for name, value in self._variables.items()
            if name not in _DROPPED_VARIABLES
        }
        if "PATH" in variables:
            variables["PATH"] = with_shims(variables["PATH"], self._redirection, self._folder / "shims")
        return variables | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self._guard), variables.get("PYTHONPATH")])),
            "GIT_CEILING_DIRECTORIES": str(self._folder),
            "TMPDIR": str(self._folder.parent),
            "TURND_LIVE_TREE": str(self._root),
            "TURND_SCRATCH_TREE": str(self.tree),
        }

    def _wanted(self, position: int) -> dict[str, _Source]:
        tree = self._store.ledger.tree_at(position)
        if self._pinned:
            for path in self._store.ledger.tree_at(position, self._pinned):
                del tree[path]
            tree |= self._store.files.tree(self._pinned)
        dependencies = tuple(f"{path}/" for path in self.extras.dependencies)
        wanted: dict[str, _Source] = {
            path: version if version.known else None
            for path, version in tree.items()
            if not f"{path}/".startswith(dependencies)
        }
        self.uncaptured |= {p for p in wanted if tree[p].reason not in (None, Skip.IGNORED, Skip.SPECIAL)}
        folders = folders_above_any(wanted)
        for path in self.extras.files:
            if path not in folders and wanted.keys().isdisjoint([path, *folders_above(path)]):
                wanted[path] = None
        return wanted

    def _clear(self, folder: str, wanted: Mapping[str, _Source], folders: set[str]) -> None:
        """Removes all that is not wanted just as it is."""
        for entry in list(os.scandir(self.tree / folder)):
            path = f"{folder}/{entry.name}" if folder else entry.name
            if path in self.extras.dependencies:
                continue
            if path in folders and entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o755)
                self._clear(path, wanted, folders)
            elif path not in wanted or self._placed.get(path) != (wanted[path], _stamp(Path(entry.path))):
                remove(Path(entry.path))

    def _place(self, path: str, source: _Source) -> None:
        place = self.tree / path
        if source is None:
            place.parent.mkdir(parents=True, exist_ok=True)
            self._copy_file(self._root / path, place)
            self._redirect([place])
        elif source.kind is Kind.SYMLINK:
            target = os.fsdecode(self._store.ledger.content(source))
            write_link(place, self._redirection.link(self._root / path, target))
        else:
            write_file(place, self._redirection.content(self._store.ledger.content(source)), source.mode)
        if os.path.lexists(place):
            self._placed[path] = (source, _stamp(place))

    def _copy_file(self, live: Path, copy: Path) -> None:
        """Keeps its time, so that a build finds it older than the sources."""
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            mode = live.lstat().st_mode
            if stat.S_ISLNK(mode):
                copy.symlink_to(self._redirection.link(live, os.readlink(live)))
            elif stat.S_ISREG(mode):
                shutil.copy2(live, copy)

    def _copy_dependency(self, live: Path, copy: Path) -> None:
        if (real := live.resolve()) != live and real.is_relative_to(self._root):
            write_link(copy, str(self._redirection.place(str(real))))
            return
        for folder, folders, files in os.walk(real):
            source = Path(folder)
            target = copy / source.relative_to(real)
            target.mkdir(parents=True)
            links = [name for name in folders if (source / name).is_symlink()]
            # The bytecode of editable installs' finders has the live tree's path in it.
            stale = {"node_modules": _TOOL_CACHES, "site-packages": ("__pycache__",)}.get(source.name, ())
            folders[:] = [name for name in folders if name not in stale]
            for name in (*files, *links):
                self._copy_file(source / name, target / name)
            if source.name in ("bin", ".bin"):
                self._redirect(target / name for name in files)
            if "pyvenv.cfg" in files:
                self._redirect([target / "pyvenv.cfg"])
        self._redirect(pythons.pointers(copy))

    def _redirect(self, files: Iterable[Path]) -> None:
        for file in files:
            if not file.is_file() or file.resolve() != file or file.stat().st_size > _LARGEST_SCRIPT:
                continue
            content, mode = file.read_bytes(), stat.S_IMODE(file.stat().st_mode)
            if (redirected := self._redirection.content(content)) != content:
                file.unlink()
                write_file(file, redirected, mode)


def _stamp(place: Path) -> tuple[int, ...]:
    facts = place.lstat()
    return facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
