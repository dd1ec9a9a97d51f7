import sys
import time

_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME  # CLOCK_REALTIME_COARSE


def until(condition, what="the condition", seconds=30):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.01)
    return value


def later():
    """Returns once the file system's clock has moved on, so that the next write is plainly later."""
    now = time.time()
    until(lambda: time.clock_gettime(_FILE_CLOCK) > now + 0.02)
    return time.time()
