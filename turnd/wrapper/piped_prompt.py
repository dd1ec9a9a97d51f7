"""The prompt in `echo PROMPT | codex exec`, read without taking a byte of it from the agent."""

import os
import stat
import sys

_MOST_BYTES = 1 << 16
_SPLICE_F_NONBLOCK = 2


def piped_prompt() -> str | None:
    """What stdin holds by now, if it is a file, or on Linux a pipe."""
    try:
        mode = os.fstat(0).st_mode
        if stat.S_ISREG(mode):
            waiting = os.pread(0, _MOST_BYTES, os.lseek(0, 0, os.SEEK_CUR))
        else:
            waiting = _copy_of_pipe() if stat.S_ISFIFO(mode) and sys.platform == "linux" else b""
    except OSError:
        return None
    text = waiting.decode("utf-8-sig", errors="replace").strip()
    return None if text.startswith("{") else text or None  # JSON is a program speaking the agent's protocol.


def _copy_of_pipe() -> bytes:
    import ctypes

    reader, writer = os.pipe()
    try:
        size = ctypes.CDLL(None).tee(0, writer, ctypes.c_size_t(_MOST_BYTES), _SPLICE_F_NONBLOCK)
        return os.read(reader, size) if size > 0 else b""
    finally:
        os.close(reader)
        os.close(writer)
