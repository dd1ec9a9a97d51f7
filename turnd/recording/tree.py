"""The file set as it was last seen, and the walk that finds how the disk differs from it.

The walk reads no file. It goes level by level, so that git is asked once for each level about the names
that are new. A folder is watched before it is listed, so no write falls between the two.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from turnd.errors import BadInput
from turnd.recording.rules import Rules
from turnd.recording.spelling import folded
from turnd.recording.watcher import Watcher
from turnd.store.from_disk import fingerprint_at, fingerprint_of, identity_of

Wanted = dict[str, "Wanted | None"]  # Names to look at. None: the whole of what is there.
_Status = os.stat_result | None  # None: it is there, but was not examined, or cannot be.


class Folder:
    __slots__ = ("files", "folders", "ignored", "inode", "mode", "rules")

    def __init__(self) -> None:
        self.files: dict[str, int | None] = {}  # Name: fingerprint.
        self.folders: dict[str, Folder] = {}
        self.ignored: frozenset[str] | set[str] = frozenset()  # Folders' names end in a slash.
        self.inode: int | None = None
        self.mode: int | None = None
        self.rules: tuple[int | None, bool] | None = None  # Its .gitignore, and whether it has a .git.

    def knows(self, name: str) -> bool:
        if name in self.folders:
            return self.folders[name].inode is not None
        return name in self.files or name in self.ignored or f"{name}/" in self.ignored


@dataclass
class Findings:
    suspects: list[str] = field(default_factory=list)  # Files that may have changed.
    gone: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # Still there, but no longer in the file set.
    entered: set[str] = field(default_factory=set)  # Suspects that were there, outside the file set.
    new_folders: list[str] = field(default_factory=list)
    folder_modes: dict[str, int] = field(default_factory=dict)  # The modes that may have changed.
    arrived: dict[str, os.stat_result] = field(default_factory=dict)  # Folders made, moved in or swapped.
    ignored: dict[str, bool] = field(default_factory=dict)  # Path: is it now among the ignored?
    # The `identity_of` each ignored file or folder that is gone. None where that was never seen.
    ignored_vanished: set[int | None] = field(default_factory=set)
    # Ignored files that may have been written: the status of each, and whether it is new.
    ignored_written: dict[str, tuple[os.stat_result, bool]] = field(default_factory=dict)
    ignored_deleted: list[str] = field(default_factory=list)


class _FolderVisit(NamedTuple):
    path: str
    folder: Folder
    wanted: Wanted | None
    repository: str
    afresh: bool  # It may have been replaced or moved.
    rejudge: bool = False
    entered: bool = False


# A name to ask git about: its folder's visit, the name, its path, whether it is a folder, and its status.
_Question = tuple[_FolderVisit, str, str, bool, _Status]


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _is_folder(status: _Status) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


class FileSetTree:
    def __init__(self, root: Path, rules: Rules, watcher: Watcher, limit: int) -> None:
        self._root = str(root)
        self._rules = rules
        self._watcher = watcher
        self._limit = limit
        self._top = Folder()
        self._findings = Findings()
        self._hinted: set[str] = set()
        self._hinted_folders: set[str] = set()
        self._identities: dict[str, int] = {}  # The `identity_of` each ignored path.
        self._worktrees: set[str] = set()  # Folders that count as ignored, since each has its own history.
        self.count = 0
        self.unreadable: set[str] = set()  # Unreadable folders count as ignored while they stay so.

    def load(self, fingerprints: Iterable[tuple[str, int | None]], ignored: Iterable[str]) -> None:
        for path, fingerprint in fingerprints:
            self.remember(path, fingerprint)
        for path in ignored:
            above, _, name = path.removesuffix("/").rpartition("/")
            self._ignore(above, self._folder(above), name + "/" * path.endswith("/"))

    def remember(self, path: str, fingerprint: int | None) -> None:
        above, _, name = path.rpartition("/")
        files = self._folder(above).files
        self.count += name not in files
        files[name] = fingerprint

    def forget(self, path: str) -> None:
        above, _, name = path.rpartition("/")
        self._drop_file(above, self._folder(above), name, [])

    def scan(self, paths: Iterable[str], sweep: bool = False, afresh: bool = False) -> Findings:
        """Looks at `paths`, or with `sweep` at everything. `afresh` renews every watch too."""
        self._findings = Findings()
        paths = list(paths)
        for repository in self._rules.changed_repositories():
            self._folder(repository).rules = None
            paths.append(repository)
        wanted = _as_tree(paths)
        level = [_FolderVisit("", self._top, None if sweep else wanted, "", afresh or wanted is None)]
        self._hinted = set(paths)
        self._hinted_folders = {path.rpartition("/")[0] for path in paths}
        while level:
            questions: list[_Question] = []
            level = [below for visit in level for below in self._visit(visit, questions)]
            level += self._settle(questions)
            if self.count > self._limit:
                raise BadInput(
                    f"{self._root} holds more than {self._limit:,} files, the limit `limits.files`",
                    "Ignore some in .gitignore or with `files.exclude`, or raise the limit in config.toml.",
                )
        return self._findings

    def doubts(self) -> Iterator[list[str]]:
        """For each folder, the paths that differ from the disk. It changes nothing, so it needs no lock."""
        stack = [("", self._top)]
        while stack:
            path, folder = stack.pop()
            files, folders = dict(folder.files), dict(folder.folders)
            stack += [(_join(path, name), below) for name, below in folders.items()]
            try:
                found = self._list(path)
            except OSError:
                yield [path]
                continue
            names = [name for name in (*files, *folders) if name not in found]
            for name, status in found.items():
                if _is_folder(status):
                    known = name in folders or f"{name}/" in folder.ignored
                else:
                    known = name in folder.ignored or (bool(status) and files.get(name) == _mark(status))
                if not known and name != ".git":
                    names.append(name)
            yield [_join(path, name) for name in names]

    def _folder(self, path: str) -> Folder:
        folder = self._top
        for name in path.split("/") if path else ():
            folder = folder.folders.get(name) or folder.folders.setdefault(name, Folder())
        return folder

    def _list(self, path: str, names: Iterable[str] | None = None) -> dict[str, _Status]:
        place = f"{self._root}/{path}/"
        found: dict[str, _Status] = {}
        for name in os.listdir(place) if names is None else names:
            try:
                found[name] = os.lstat(place + name)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:
                found[name] = None
        return found

    def _list_new(self, path: str) -> dict[str, _Status]:
        """As `_list`, where no file is known: each will be read anyway, so only folders are examined."""
        with os.scandir(f"{self._root}/{path}/") as entries:
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        files: dict[str, _Status] = {name: None for name in is_folder if not is_folder[name]}
        return files | self._list(path, filter(is_folder.get, is_folder))

    def _may_be_misspelt(self, path: str, folder: Folder, found: Collection[str]) -> bool:
        """Whether a name may have been found only because the disk ignores case.

        A sweep lists each folder, so it never has this doubt.
        """
        doubtful = found if len(set(map(folded, found))) < len(found) else filterfalse(folder.knows, found)
        return any(
            not name.isascii() or os.path.lexists(f"{self._root}/{path}/{name.swapcase()}")
            for name in doubtful
        )

    def _as_listed(self, path: str, folder: Folder, wanted: Wanted) -> tuple[Wanted, dict[str, _Status]]:
        """`wanted` with its names' other spellings, past and present, and those that are really there."""
        listed, alike = set(os.listdir(f"{self._root}/{path}/")), set(map(folded, wanted))
        names = (*listed, *folder.files, *folder.folders, *(name.rstrip("/") for name in folder.ignored))
        wanted = dict.fromkeys(name for name in names if folded(name) in alike) | wanted
        return wanted, self._list(path, listed.intersection(wanted))

    def _visit(self, visit: _FolderVisit, questions: list[_Question]) -> list[_FolderVisit]:
        path, folder, wanted = visit[:3]
        if wanted is not None and (".gitignore" in wanted or ".git" in wanted):
            wanted = None
            visit = visit._replace(wanted=None)
        self._watcher.watch(path, visit.afresh)
        try:
            found = self._list_new(path) if wanted is None and not folder.files else self._list(path, wanted)
            if wanted is not None and self._may_be_misspelt(path, folder, found):
                wanted, found = self._as_listed(path, folder, wanted)
                visit = visit._replace(wanted=wanted)
        except OSError as error:
            if not path:
                raise
            self._lose_folder(path, unreadable=not isinstance(error, FileNotFoundError | NotADirectoryError))
            return []
        # A worktree that an earlier release recorded here stays recorded, or its turns could no longer be
        # undone.
        if ".git" in found and not (folder.files or folder.folders) and self._rules.is_own_worktree(path):
            above, _, name = path.rpartition("/")
            self._drop(above, self._folder(above), name, self._findings.left)
            self._ignore(above, self._folder(above), f"{name}/")
            self._worktrees.add(path)
            return []
        visit = self._under_its_rules(visit, found)
        found.pop(".git", None)
        ignored = (name.rstrip("/") for name in folder.ignored)
        for name in [*folder.files, *folder.folders, *ignored] if wanted is None else wanted:
            if name not in found:
                self._drop(path, folder, name, self._findings.gone)
                identity = self._identities.get(_join(path, name))
                entry = _join(path, name) + "/" * (f"{name}/" in folder.ignored)
                if self._unignore(path, folder, name) and _join(path, name) not in self._worktrees:
                    self._findings.ignored_vanished.add(identity)
                    self._findings.ignored_deleted.append(entry)
        if not (visit.rejudge or path in self._hinted_folders):
            known = folder.files.get  # In a sweep, this drops nearly every name.
            found = {
                n: status for n, status in found.items() if not status or known(n) != fingerprint_of(status)
            }
        below = (self._examine(visit, name, status, questions) for name, status in found.items())
        return [inner for inner in below if inner]

    def _under_its_rules(self, visit: _FolderVisit, found: dict[str, _Status]) -> _FolderVisit:
        """The visit with its repository, and whether its names must be judged again."""
        path, folder = visit.path, visit.folder
        if visit.wanted is not None:
            return visit._replace(repository=path) if path in self._rules.repositories else visit
        ignore_file = fingerprint_at(f"{self._root}/{path}/.gitignore") if ".gitignore" in found else None
        rules = (ignore_file, ".git" in found)
        repository = path if ".git" in found else visit.repository
        edited = _join(path, ".gitignore") in self._hinted or folder.rules not in (None, rules)
        if ".git" not in found:
            self._rules.leave(path)
        # Under a folder that is being judged again, git's list of tracked files is fresh already.
        if repository not in self._rules.repositories or (edited and not visit.rejudge):
            self._rules.enter(repository)
        rejudge, folder.rules = visit.rejudge or edited or folder.rules is None, rules
        return _FolderVisit(path, folder, None, repository, visit.afresh, rejudge, visit.entered)

    def _examine(
        self, visit: _FolderVisit, name: str, status: _Status, questions: list[_Question]
    ) -> _FolderVisit | None:
        folder = visit.folder
        if is_folder := _is_folder(status):
            self._drop_file(visit.path, folder, name, self._findings.gone)
            if name in folder.folders and not visit.rejudge:
                return self._below(visit, name, status)
            settled = f"{name}/" in folder.ignored and _join(visit.path, name) not in self.unreadable
        else:
            if name in folder.folders:
                self._drop(visit.path, folder, name, self._findings.gone)
            if name in folder.files and not visit.rejudge:
                self._compare(visit, name, status)
                return None
            settled = name in folder.ignored
        if visit.rejudge or not settled:
            questions.append((visit, name, _join(visit.path, name), is_folder, status))
        else:
            self._identify(_join(visit.path, name), status)
        return None

    def _below(
        self, visit: _FolderVisit, name: str, status: _Status, new: bool = False, entered: bool = False
    ) -> _FolderVisit:
        assert status
        path = _join(visit.path, name)
        wanted = None if new or visit.wanted is None else visit.wanted[name]
        afresh = visit.afresh or new or path in self._hinted
        folder = visit.folder.folders[name]
        if new or folder.inode not in (None, status.st_ino):
            self._findings.arrived[path] = status
        if folder.mode != status.st_mode:
            self._findings.folder_modes[path] = stat.S_IMODE(status.st_mode)
        folder.inode, folder.mode = status.st_ino, status.st_mode
        return _FolderVisit(path, folder, wanted, visit.repository, afresh, visit.rejudge, entered)

    def _compare(self, visit: _FolderVisit, name: str, status: _Status) -> None:
        known = visit.folder.files[name]
        # A write through a memory map may leave the times alone, so an event is reason enough to read.
        hinted = (
            self._hinted and status and status.st_size < 1 << 20 and _join(visit.path, name) in self._hinted
        )
        if hinted or known is None or known != _mark(status):
            self._findings.suspects.append(_join(visit.path, name))

    def _settle(self, questions: list[_Question]) -> list[_FolderVisit]:
        entries: dict[str, dict[str, bool]] = defaultdict(dict)
        for visit, _, path, is_folder, _ in questions:
            entries[visit.repository][path] = is_folder
        left_out = {path for where, asked in entries.items() for path in self._rules.left_out(where, asked)}
        visits = []
        for visit, name, path, is_folder, status in questions:
            folder = visit.folder
            identity, is_new = self._identities.get(path), not folder.knows(name)
            entered = (bool(folder.ignored) and self._unignore(visit.path, folder, name)) or visit.entered
            if path in left_out:
                if identity is not None:
                    self._identities[path] = identity
                self._drop(visit.path, folder, name, self._findings.left)
                self._ignore(visit.path, folder, name + "/" * is_folder)
                self._identify(path, status, is_new)
            elif is_folder:
                if new := name not in folder.folders:
                    folder.folders[name] = Folder()
                    self._findings.new_folders += [] if entered else [path]
                visits.append(self._below(visit, name, status, new, entered))
            elif name in folder.files:
                self._compare(visit, name, status)
            else:
                self.count += 1
                folder.files[name] = None
                self._findings.suspects.append(path)
                if entered:
                    self._findings.entered.add(path)
        return visits

    def _lose_folder(self, path: str, unreadable: bool) -> None:
        above, _, name = path.rpartition("/")
        parent = self._folder(above)
        self._drop(above, parent, name, self._findings.left if unreadable else self._findings.gone)
        if unreadable:
            self._ignore(above, parent, f"{name}/")
            self.unreadable.add(path)

    def _drop_file(self, above: str, parent: Folder, name: str, into: list[str]) -> None:
        if name in parent.files:
            del parent.files[name]
            self.count -= 1
            into.append(_join(above, name))

    def _drop(self, above: str, parent: Folder, name: str, into: list[str]) -> None:
        """Forgets the file or the folder `name`, and lists the files that this takes away."""
        self._drop_file(above, parent, name, into)
        top = parent.folders.pop(name, None)
        stack = [(_join(above, name), top)] if top else []
        while stack:
            path, folder = stack.pop()
            self._watcher.unwatch(path)
            self._rules.leave(path)
            self.count -= len(folder.files)
            into += [f"{path}/{file}" for file in folder.files]
            for entry in list(folder.ignored):
                if into is self._findings.gone and f"{path}/{entry.rstrip('/')}" not in self._worktrees:
                    self._findings.ignored_deleted.append(f"{path}/{entry}")
                self._unignore(path, folder, entry.rstrip("/"))
            stack += [(f"{path}/{inner}", below) for inner, below in folder.folders.items()]

    def _ignore(self, above: str, folder: Folder, entry: str) -> None:
        if not isinstance(folder.ignored, set):  # Most folders never need a set of their own.
            folder.ignored = set()
        folder.ignored.add(entry)
        self._findings.ignored[_join(above, entry)] = True

    def _identify(self, path: str, status: _Status, is_new: bool = False) -> None:
        with suppress(OSError):
            status = status or os.lstat(f"{self._root}/{path}")
            if self._identities.get(path) != identity_of(status) and not _is_folder(status):
                self._findings.ignored_written[path] = (status, is_new)
            self._identities[path] = identity_of(status)

    def _unignore(self, above: str, folder: Folder, name: str) -> bool:
        entries = folder.ignored and folder.ignored & {name, f"{name}/"}
        for entry in entries:
            self._findings.ignored[_join(above, entry)] = False
            self.unreadable.discard(_join(above, name))
            self._identities.pop(_join(above, name), None)
        if entries:
            folder.ignored -= entries
        return bool(entries)


def _mark(status: _Status) -> int | None:
    return fingerprint_of(status) if status else None


def _as_tree(paths: list[str]) -> Wanted | None:
    if "" in paths:
        return None
    top: Wanted = {}
    for path in paths:
        *above, name = path.split("/")
        node: Wanted | None = top
        for step in above:
            node = None if node is None else node.setdefault(step, {})
        if node is not None:
            node[name] = None
    return top
