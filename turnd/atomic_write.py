"""Replacing a small file so that no reader, and no crash, ever sees half of it."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, content: bytes, new_mode: int = 0o600) -> bool:
    """False if `path` held `content` already. A symlink stays one, and a file keeps its mode and owner."""
    target = Path(os.path.realpath(path))
    try:
        before = target.stat()
        if target.read_bytes() == content:
            return False
    except FileNotFoundError:
        before = None
    draft = target.with_name(f".turnd-{os.urandom(6).hex()}")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        error.filename = str(target)  # The draft's name means nothing to the user.
        raise
    try:
        with open(descriptor, "wb") as file:
            if before:
                with suppress(PermissionError):
                    os.fchown(descriptor, before.st_uid, before.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(before.st_mode) if before else new_mode)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return True
