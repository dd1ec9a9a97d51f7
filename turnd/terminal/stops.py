"""Job control: we stop when the command stops, and resume when either the shell or the command continues."""

import os
import select
import signal
from collections.abc import Callable
from functools import partial

from turnd.terminal.companion import companion

_FIRST_POLL_SECONDS = 0.005
_SLOWEST_POLL_SECONDS = 0.25


def stop_like(command: int, number: int, suspended: Callable[[bool], None]) -> None:
    """Stops by the signal that stopped `command`, so that the shell takes the terminal back.

    Returns once we are continued, or the command is continued or killed by its own pid.
    """
    # To `kill`, -1 is every process, and 0 is a group that began outside our pid namespace.
    stopped = -os.getpgrp() if number != signal.SIGSTOP and os.getpgrp() > 1 else os.getpid()
    suspended(True)
    with companion(partial(_wake_with, command, stopped)):
        _stop(number)
        suspended(False)  # Before the wait for the companion: the command may be writing already.


def _stop(number: int) -> None:
    if number == signal.SIGSTOP:
        os.kill(os.getpid(), number)
        return
    handler = signal.signal(number, signal.SIG_DFL)
    os.killpg(0, number)  # A terminal stops the whole job, and a script that started us is part of it.
    # Unblocked only now, so that one which was pending already does not stop us a second time.
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    signal.signal(number, handler)


def _wake_with(command: int, stopped: int, lifeline: int) -> None:
    """Wakes us when the command resumes.

    It polls, since only a parent is told of a process's state, and it repeats, since a wake-up may come
    before we have stopped.
    """
    pause = _FIRST_POLL_SECONDS
    while not select.select([lifeline], [], [], pause)[0]:
        if not _is_stopped(command):
            os.kill(stopped, signal.SIGCONT)
        pause = min(1.1 * pause, _SLOWEST_POLL_SECONDS)


def _is_stopped(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True
