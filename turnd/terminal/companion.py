"""A process that acts for us while we cannot, because we are stopped or have been killed."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def companion(work: Callable[[int], None]) -> Iterator[None]:
    """Runs `work` in a fork until the block ends. It gets a descriptor that becomes readable if we die."""
    with ExitStack() as cleanups:
        with suppress(OSError):  # Out of processes or descriptors, the command still has to be served.
            lifeline, held = os.pipe()
            cleanups.callback(os.close, lifeline)
            cleanups.callback(os.close, held)
            pid = _fork(work, lifeline, held)
            cleanups.callback(_end, pid)
            os.setpgid(pid, pid)  # What stops our job must not stop it.
        yield


def _fork(work: Callable[[int], None], lifeline: int, held: int) -> int:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if (pid := os.fork()) == 0:
            try:
                os.close(held)
                work(lifeline)
            finally:
                os._exit(0)
        return pid
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _end(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
