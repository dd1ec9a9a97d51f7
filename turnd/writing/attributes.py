"""Giving a new file the owner and the extended attributes of the one that it replaces."""

import os
import sys
from contextlib import suppress

_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4  # macOS, from <copyfile.h>.


def copy_attributes(source: int, target: int) -> None:
    status = os.fstat(source)
    with suppress(PermissionError):
        os.fchown(target, status.st_uid, status.st_gid)
    if sys.platform == "linux":
        for key in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(target, key, os.getxattr(source, key))
    else:  # Python has no calls for them there.
        import ctypes

        ctypes.CDLL(None).fcopyfile(source, target, None, _COPYFILE_ACL | _COPYFILE_XATTR)
