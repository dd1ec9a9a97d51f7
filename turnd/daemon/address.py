"""A name for the daemon's socket that fits the kernel's limit of about 100 bytes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LONGEST = 100


@contextmanager
def short_address(socket: Path) -> Iterator[str]:
    if len(os.fsencode(socket)) <= _LONGEST:
        yield str(socket)
    elif sys.platform == "linux":
        folder = os.open(socket.parent, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield f"/proc/self/fd/{folder}/{socket.name}"
        finally:
            os.close(folder)
    else:
        import tempfile

        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            os.symlink(socket.parent, f"{short}/run")
            yield f"{short}/run/{socket.name}"
