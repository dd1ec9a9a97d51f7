"""Which processes have a file open for writing. What they write after it is replaced would be lost.

Only the user's own processes can be examined, unless the user is root.
"""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import psutil

from turnd.errors import Conflict
from turnd.text import printable

_LSOF_SECONDS = 20


class Holder(NamedTuple):
    path: str
    pid: int
    program: str


class HeldOpen(Conflict):
    def __init__(self, holder: Holder) -> None:
        super().__init__(
            f"{printable(holder.program)} (process {holder.pid}) has {holder.path} open for writing, "
            "and what it writes next would be lost; nothing was written",
            "Stop that program, or name the other paths after `--`.",
        )


def may_have_writer(descriptor: int) -> bool:
    """A quick way to rule out writers: Linux grants a read lease only on a file that nobody has open for
    writing."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease sends a fatal SIGIO.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            return False
    return True


def find_holders(files: Mapping[str, os.stat_result], platform: str = sys.platform) -> list[Holder]:
    """`files` has each path's status, by which a file is known under any name."""
    paths = {(status.st_dev, status.st_ino): path for path, status in files.items()}
    names = {path.rpartition("/")[2] for path in files}
    written_by = _written_by_proc if platform == "linux" else _written_by_lsof
    holders: set[Holder] = set()
    for pid in psutil.pids() if files else ():
        with suppress(OSError, psutil.Error):  # It has ended, or is another user's.
            held = paths.keys() & set(written_by(pid, names))
            holders.update(Holder(paths[file], pid, psutil.Process(pid).name()) for file in held)
    return sorted(holders)


def _written_by_proc(pid: int, names: set[str]) -> Iterator[tuple[int, int]]:
    """Only files with one of `names` are touched, since another may be on a network disk that hangs."""
    for number in os.listdir(f"/proc/{pid}/fd"):
        link = f"/proc/{pid}/fd/{number}"
        with suppress(OSError):
            # The link's own mode tells how the file was opened.
            if os.path.basename(os.readlink(link)) in names and os.lstat(link).st_mode & 0o200:
                yield _identity(link)
    with open(f"/proc/{pid}/maps", "rb") as maps:  # A shared map outlives its descriptor.
        mapped = {os.fsdecode(line[line.find(b"/") : -1]) for line in maps if b" rw-s " in line}
    for place in mapped:
        with suppress(OSError):
            if os.path.basename(place) in names:
                yield _identity(f"/proc/{pid}/root{place}")


def _written_by_lsof(pid: int, names: set[str]) -> Iterator[tuple[int, int]]:
    """psutil is quick to say which files are open, but only lsof says for what."""
    places = {file.fd: file.path for file in psutil.Process(pid).open_files()}
    places = {number: place for number, place in places.items() if os.path.basename(place) in names}
    for number in places.keys() - _read_only(pid) if places else ():
        with suppress(OSError):
            yield _identity(places[number])


def _read_only(pid: int) -> set[int]:
    """The descriptors that are known to be for reading alone. Without an answer, none is."""
    try:
        fields = subprocess.run(
            ["lsof", "-n", "-P", "-w", "-F", "fa", "-p", str(pid)],
            env={"PATH": "/usr/sbin:/usr/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LSOF_SECONDS,
        ).stdout.split(b"\n")
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return {int(file[1:]) for file, access in pairwise(fields) if access == b"ar" and file[1:].isdigit()}


def _identity(place: str) -> tuple[int, int]:
    status = os.stat(place)
    return status.st_dev, status.st_ino
