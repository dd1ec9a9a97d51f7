"""What tells a folder from any other, also after a move: its inode and its time of birth."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache

_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


def folder_mark(folder: str | os.PathLike[str]) -> str | None:
    """A folder's inode and time of birth, since inodes alone are soon reused.

    The device is left out, because its number may change at a boot.
    """
    try:
        status = os.stat(folder)
    except OSError:
        return None
    birth = getattr(status, "st_birthtime", None) or _birth_on_linux(folder)
    return f"{status.st_ino}@{birth}" if birth else str(status.st_ino)


def has_birth(mark: str) -> bool:
    return "@" in mark


def _birth_on_linux(folder: str | os.PathLike[str]) -> int | None:
    answer = _statx()(os.fsencode(folder)) if sys.platform == "linux" else None
    if not (answer and struct.unpack_from("I", answer)[0] & _STATX_BTIME):
        return None
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)


@cache
def _statx() -> Callable[[bytes], bytes | None]:
    import ctypes

    call = getattr(ctypes.CDLL(None), "statx", None)

    def statx(path: bytes) -> bytes | None:
        answer = ctypes.create_string_buffer(_STATX_BYTES)
        return answer.raw if call and call(_AT_FDCWD, path, 0, _STATX_BTIME, answer) == 0 else None

    return statx
