"""Whether an agent is running something, which a silent terminal does not show."""

import sys
import time
from contextlib import suppress

_CLOCK_TICK_SECONDS = 0.02  # Start times are rounded down to the kernel's tick.


def has_children_since(pid: int, moment: float) -> bool:
    """Whether a live descendant of `pid` began after `moment`, on the monotonic clock."""
    import psutil

    if sys.platform == "linux":  # psutil counts from a boot time in whole seconds.
        now = psutil.boot_time() + time.clock_gettime(time.CLOCK_BOOTTIME)
    else:
        now = time.time()
    earliest = now - (time.monotonic() - moment) - _CLOCK_TICK_SECONDS
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.create_time() >= earliest and child.status() != psutil.STATUS_ZOMBIE:
                    return True
    return False
