"""Running a command on the very stdin, stdout and stderr that we were given, with no pty between.

It shares our process group, so a terminal's signals reach it unaided. A signal sent to our whole group
by a program cannot be told from one sent to us alone, so the command gets that one twice.
"""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial

from turnd.terminal.companion import companion
from turnd.terminal.launch import Launch
from turnd.terminal.stops import stop_like

_FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP}
_FORWARDED = _FROM_KEYBOARD | {signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM}
_AWAITED = _FORWARDED | {signal.SIGCHLD}


def run_directly(launch: Launch, suspended: Callable[[bool], None]) -> int:
    """Returns the command's exit status, or minus the signal that killed it."""
    signal.signal(signal.SIGCHLD, lambda *_: None)  # With no handler, some systems discard it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    try:
        child = os.fork()
        if child == 0:
            launch.become()
        with companion(partial(_kill_with_us, child)):
            return _wait_for(child, suspended)
    finally:
        for number in _FORWARDED:
            signal.signal(number, signal.SIG_IGN)  # What is pending was meant for the command.
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _kill_with_us(child: int, lifeline: int) -> None:
    """Kills the command if we die.

    SIGKILL cannot be forwarded, and whoever sends it to us means the command.
    """
    os.read(lifeline, 1)
    os.kill(child, signal.SIGKILL)


def _wait_for(child: int, suspended: Callable[[bool], None]) -> int:
    while True:
        number, typed = _next_signal()
        if number != signal.SIGCHLD:
            if not typed:
                os.kill(child, number)
            continue
        pid, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
        if pid and not os.WIFSTOPPED(status):
            return os.waitstatus_to_exitcode(status)
        if pid and _foreground_group() is not None:
            stop_like(child, os.WSTOPSIG(status), suspended)
            os.kill(child, signal.SIGCONT)


def _next_signal() -> tuple[int, bool]:
    """A signal, and whether a key raised it, so that the command has it already."""
    if sys.platform == "linux":
        info = signal.sigwaitinfo(_AWAITED)
        return info.si_signo, info.si_signo in _FROM_KEYBOARD and info.si_code > 0
    number = signal.sigwait(_AWAITED)
    return number, number in _FROM_KEYBOARD and _foreground_group() == os.getpgrp()


def _foreground_group() -> int | None:
    """None where there is no controlling terminal, and so no job control."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno())
    except OSError:
        return None
