"""Running a command so that nothing of it outlives the run, however the run ends."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and its like until the end."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def run_to_end(command: Sequence[str], folder: Path, variables: Mapping[str, str], output: int) -> int:
    """The exit status, in a shell's terms."""
    with ExitStack() as cleanup:
        with uninterrupted():
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS),
            )
            cleanup.callback(_end_group, process)
        status = process.wait()
    return 128 - status if status < 0 else status


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    # A server that it left running would answer the next run with this state's code.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
