"""Starting a command as its user's shell would have: same arguments, descriptors and signal state."""

import errno
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn, Self

from turnd.errors import TurndError
from turnd.text import printable

# Python ignores these two as it starts, and keeps no note of how it found them.
_IGNORED_BY_PYTHON = {signal.SIGPIPE, signal.SIGXFSZ}
_CATCHABLE = frozenset(signal.Signals) - {signal.SIGKILL, signal.SIGSTOP}


class NoSuchCommand(TurndError):
    exit_status = 127


class CannotExecute(TurndError):
    exit_status = 126


class Launch(NamedTuple):
    program: str
    command: Sequence[str]
    environment: Mapping[str, str]
    ignored: frozenset[int]
    blocked: frozenset[int]
    descriptors: tuple[int, ...]  # Inherited ones above stderr: `<(…)`, or make's job server.

    @classmethod
    def prepare(cls, command: Sequence[str], environment: Mapping[str, str]) -> Self:
        """Call it before this process changes its own signal handling."""
        ignored = {number for number in _CATCHABLE if signal.getsignal(number) is signal.SIG_IGN}
        return cls(
            find_program(command[0], environment),
            command,
            environment,
            frozenset(ignored - _IGNORED_BY_PYTHON),
            frozenset(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
            tuple(fd for fd in open_descriptors() if fd > 2 and os.get_inheritable(fd)),
        )

    def become(self) -> NoReturn:
        """Replaces this process with the command, or ends it as a shell's child would."""
        for number in _CATCHABLE:
            signal.signal(number, signal.SIG_IGN if number in self.ignored else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, self.blocked)
        try:
            try:
                os.execve(self.program, list(self.command), self.environment)
            except OSError as error:
                if error.errno != errno.ENOEXEC or _is_binary(self.program):
                    raise
                os.execve("/bin/sh", ["sh", self.program, *self.command[1:]], self.environment)
        except OSError as error:
            missing = error.errno == errno.ENOENT
            reason = "its interpreter is missing" if missing else error.strerror
            with suppress(OSError):
                os.write(2, f"Error: Cannot run {printable(self.command[0])}: {reason}\n".encode())
            os._exit(NoSuchCommand.exit_status if missing else CannotExecute.exit_status)


def find_program(name: str, environment: Mapping[str, str]) -> str:
    folders = [""] if "/" in name else os.get_exec_path(environment)
    found = [path for folder in folders if name and os.path.exists(path := os.path.join(folder, name))]
    files = [path for path in found if not os.path.isdir(path)]
    for path in files:
        if os.access(path, os.X_OK):
            return path if "/" in path else f"./{path}"
    if files:
        raise CannotExecute(f"Cannot run {files[0]}: it is not executable", "Allow it with `chmod +x`.")
    if found and "/" in name:
        raise CannotExecute(f"Cannot run {name}: it is a folder", "Name a program after `turnd run --`.")
    raise NoSuchCommand(
        f"There is no command `{name}`",
        "Check its spelling and your PATH. A shell's aliases and functions cannot be run.",
    )


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" in file.readline(256)


def open_descriptors() -> list[int]:
    try:
        candidates = sorted(map(int, os.listdir("/dev/fd")))
    except OSError:
        candidates = list(range(256))
    return [fd for fd in candidates if _is_open(fd)]


def _is_open(fd: int) -> bool:
    try:
        os.get_inheritable(fd)
    except OSError:
        return False
    return True


def hold_standard_descriptors() -> None:
    """Keeps our own files off a closed stdin, stdout or stderr. The command still finds it closed."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(fd)
