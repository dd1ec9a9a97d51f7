"""Reading one path of the work tree, and telling from its metadata that it need not be read."""

import errno
import os
import stat
import sys
import time
from typing import NamedTuple

from turnd.model import ABSENT, Kind, Skip, Version, not_captured
from turnd.store.blobs import digest_of

# File times come from a clock that ticks up to every 10 ms; some file systems keep only even seconds.
FINE_TICK = 0.02
_COARSE_TICK = 2.1
_CLOCK_REALTIME_COARSE = 5
_KERNEL_TICK = time.clock_getres(_CLOCK_REALTIME_COARSE) if sys.platform == "linux" else 0.001
_WORTH_WAITING_FOR = 1 << 20
_ATTEMPTS = 3
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Reading(NamedTuple):
    version: Version
    content: bytes | None = None
    fingerprint: int | None = None  # None where equal metadata would prove nothing.
    status: os.stat_result | None = None


def fingerprint_of(status: os.stat_result) -> int:
    # A program can reset mtime, but not ctime. Hashes of integers are the same in every run.
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode))


def identity_of(status: os.stat_result) -> int:
    """A value that a rename leaves unchanged. The inode alone would not do, since inodes are soon reused."""
    return hash((status.st_ino, status.st_mtime_ns))


def fingerprint_at(path: str | os.PathLike[str]) -> int | None:
    try:
        return fingerprint_of(os.stat(path))
    except OSError:
        return None


def latest_write(status: os.stat_result) -> float:
    """The Unix time by which the file had last been written."""
    return status.st_ctime + (_KERNEL_TICK if _tick_of(status) == FINE_TICK else _COARSE_TICK)


def _tick_of(status: os.stat_result) -> float:
    return FINE_TICK if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK


def read_path(path: str, size_limit: int) -> Reading:
    """What is at `path`. A folder counts as absent, and nothing but a regular file is opened."""
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            return _read_file(path, status, size_limit)
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(path))
            version = Version(Kind.SYMLINK, digest_of(target), 0, len(target))
            return Reading(version, target, _trusted(status, time.time()), status)
        return Reading(ABSENT if stat.S_ISDIR(status.st_mode) else not_captured(Skip.SPECIAL))
    except (FileNotFoundError, NotADirectoryError):
        return Reading(ABSENT)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise  # Our trouble, not the file's.
        return Reading(not_captured(Skip.UNREADABLE))


def _read_file(path: str, status: os.stat_result, size_limit: int) -> Reading:
    for _ in range(_ATTEMPTS):
        if status.st_size > size_limit:
            return Reading(not_captured(Skip.TOO_LARGE, status.st_size), status=status)
        if status.st_size > _WORTH_WAITING_FOR and abs(time.time() - status.st_ctime) < FINE_TICK:
            time.sleep(FINE_TICK)  # Cheaper than reading it a second time.
        began = time.time()
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            content = _read_all(descriptor, status.st_size)
            before, status = status, os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if steady := fingerprint_of(before) == fingerprint_of(status):
            break
    # A file that keeps changing is recorded as we read it, and read again next time.
    version = Version(Kind.FILE, digest_of(content), stat.S_IMODE(status.st_mode), len(content))
    return Reading(version, content, _trusted(status, began) if steady else None, status)


def _read_all(descriptor: int, size: int) -> bytes:
    content = os.read(descriptor, size + 1)
    while len(content) < size and (more := os.read(descriptor, size - len(content))):
        content += more
    return content


def _trusted(status: os.stat_result, read_at: float) -> int | None:
    """The fingerprint, or None if the file changed within one clock tick of the read: a second write in that
    tick would leave the metadata unchanged."""
    return fingerprint_of(status) if abs(read_at - status.st_ctime) >= _tick_of(status) else None
