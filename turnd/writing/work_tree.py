"""Single steps on the work tree, none of which follows a symlink or enters a `.git`.

Each path is walked from the root through directory descriptors, so a folder that becomes a symlink stops
the step instead of redirecting it.

A disk that ignores case answers to `Button.js` with `button.js`. Where an operation has both, a name counts
as there only if its folder lists it in that very spelling.
"""

import errno
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from turnd.errors import StalePlan
from turnd.model import ABSENT, Kind, Version
from turnd.recording.spelling import folded, twin_names
from turnd.store.blobs import digest_of
from turnd.store.from_disk import fingerprint_of
from turnd.writing.attributes import copy_attributes
from turnd.writing.open_files import Holder, find_holders, may_have_writer

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class ChangedMeanwhile(StalePlan):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} changed after the plan was made, so nothing was written", "Run the command again."
        )


def is_writable_path(path: str) -> bool:
    return "\0" not in path and not any(name.lower() in ("", ".", "..", ".git") for name in path.split("/"))


class WorkTree:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        """`paths` are all those that the operation touches."""
        self._root = root
        self._twins = twin_names(paths)

    def status(self, path: str) -> os.stat_result | None:
        """None if nothing is there, or if only a symlink leads there."""
        with self._if_there(), self._at(path) as (folder, name):
            return os.lstat(name, dir_fd=folder)
        return None

    def other_spelling(self, path: str) -> str | None:
        """The path that the disk has in place of `path`, and takes for the same."""
        with self._if_there(), self._above(path) as (folder, name):
            os.lstat(name, dir_fd=folder)
            names = os.listdir(folder)
            for other in names if name not in names else ():
                if folded(other) == folded(name):
                    return path.removesuffix(name) + other
        return None

    def holders(self, paths: Iterable[str]) -> list[Holder]:
        """The processes that have any of `paths` open for writing."""
        files: dict[str, os.stat_result] = {}
        for path in paths:
            with suppress(OSError), self._at(path) as (folder, name):
                if stat.S_ISREG((status := os.lstat(name, dir_fd=folder)).st_mode):
                    with _opened(folder, name) as descriptor:
                        files |= {path: status} if may_have_writer(descriptor) else {}
        return find_holders(files)

    def is_folder(self, path: str) -> bool:
        status = self.status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def names_in(self, path: str) -> list[str]:
        with self._folder(path) as folder:
            return os.listdir(folder)

    def holds(self, path: str, version: Version) -> bool:
        """Whether exactly `version` is there. A folder counts as absent."""
        with self._if_there(), self._at(path) as (folder, name):
            return _holds(folder, name, version)
        return version == ABSENT

    def write_draft(self, draft: str, version: Version, content: bytes, like: str) -> None:
        """Makes a new file, durably, with the owner and extended attributes of the file `like`."""
        with self._above(draft) as (folder, name):
            if version.kind is Kind.SYMLINK:
                os.symlink(content, name, dir_fd=folder)
                return
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            self._copy_attributes(like, descriptor)
            os.fchmod(descriptor, version.mode)
            os.fsync(descriptor)

    def replace(self, path: str, expected: Version, draft: str) -> None:
        with self._above(draft) as (source, draft_name), self._above(path) as (folder, name):
            # The rename would replace a file of any spelling, so "absent" must be true of every spelling.
            if not _holds(folder, name, expected) or (expected.exists and self._is_misspelt(folder, name)):
                raise ChangedMeanwhile(path)
            os.rename(draft_name, name, src_dir_fd=source, dst_dir_fd=folder)

    def delete(self, path: str, expected: Version) -> None:
        with self._above(path) as (folder, name):
            if self._is_misspelt(folder, name) or not _holds(folder, name, expected):
                raise ChangedMeanwhile(path)
            os.unlink(name, dir_fd=folder)

    def drop_draft(self, draft: str) -> None:
        with self._if_there(), self._above(draft) as (folder, name):
            os.lstat(name, dir_fd=folder)  # A read-only disk refuses even to unlink nothing.
            os.unlink(name, dir_fd=folder)

    def make_folder(self, path: str) -> bool:
        """False if it was there. A new one is private until `set_mode`; one spelt otherwise is renamed."""
        if self.is_folder(path):
            return False
        other = self.other_spelling(path)
        with self._above(path) as (folder, name):
            if other and self.is_folder(other):
                os.rename(other.rpartition("/")[2], name, src_dir_fd=folder, dst_dir_fd=folder)
            else:
                os.mkdir(name, 0o700, dir_fd=folder)
        return True

    def set_mode(self, path: str, mode: int, inherit: bool) -> None:
        """Of a folder. With `inherit` it keeps a set-group-ID bit that it got from the folder above."""
        with self._if_there(), self._folder(path) as folder:
            os.fchmod(folder, mode | (os.fstat(folder).st_mode & stat.S_ISGID if inherit else 0))

    def prune(self, folders: Iterable[str]) -> None:
        """Removes those of `folders` that are empty, or that this empties."""
        for path in sorted(folders, reverse=True):
            with suppress(OSError), self._at(path) as (folder, name):
                os.rmdir(name, dir_fd=folder)

    def sync(self, folders: Iterable[str]) -> None:
        for path in folders:
            with self._if_there(errno.EINVAL), self._folder(path) as folder:  # Some cannot sync a folder.
                os.fsync(folder)

    def _copy_attributes(self, path: str, target: int) -> None:
        with suppress(OSError), self._above(path) as (folder, name):
            if not stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
                return
            with _opened(folder, name) as source:
                copy_attributes(source, target)

    def _is_misspelt(self, folder: int, name: str) -> bool:
        return name in self._twins and name not in os.listdir(folder)

    def _require(self, folder: int, name: str) -> None:
        if self._is_misspelt(folder, name):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    @contextmanager
    def _at(self, path: str) -> Iterator[tuple[int, str]]:
        """As `_above`, for what must be there already."""
        with self._above(path) as (folder, name):
            self._require(folder, name)
            yield folder, name

    @contextmanager
    def _if_there(self, *also: int) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (*_NO_FOLDER, *also):
                raise

    @contextmanager
    def _above(self, path: str) -> Iterator[tuple[int, str]]:
        assert is_writable_path(path), path
        above, _, name = path.rpartition("/")
        with self._folder(above) as folder:
            yield folder, name

    @contextmanager
    def _folder(self, path: str) -> Iterator[int]:
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in path.split("/") if path else ():
                self._require(descriptor, name)
                above, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
                os.close(above)
            yield descriptor
        finally:
            os.close(descriptor)


@contextmanager
def _opened(folder: int, name: str) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _holds(folder: int, name: str, version: Version) -> bool:
    try:
        status = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return version == ABSENT
    if stat.S_ISDIR(status.st_mode):
        return version == ABSENT
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(name, dir_fd=folder))
        return (version.kind, version.digest) == (Kind.SYMLINK, digest_of(target))
    outline = (Kind.FILE, stat.S_IMODE(status.st_mode), status.st_size)
    if not stat.S_ISREG(status.st_mode) or outline != (version.kind, version.mode, version.size):
        return False
    with _opened(folder, name) as descriptor, open(descriptor, "rb", closefd=False) as file:
        same = digest_of(file.read()) == version.digest
    # A write may land while a large file is being read, so check its metadata again.
    return same and fingerprint_of(os.lstat(name, dir_fd=folder)) == fingerprint_of(status)
