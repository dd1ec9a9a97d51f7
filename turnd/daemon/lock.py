"""The lock that makes one daemon the only one. The kernel frees it however that daemon ends."""

import fcntl
import os

from turnd.locations import Locations, make_private_folder


class DaemonLock:
    def __init__(self, locations: Locations) -> None:
        make_private_folder(locations.run)
        self._descriptor = os.open(locations.lock, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self._descriptor)
