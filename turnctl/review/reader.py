"""A thread that reads the history, and notices when it changes.

Each job has a read transaction of its own. None stays open in between, since that would keep `purge` and `gc`
from emptying the write-ahead log.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from turnctl.invocation import Invocation
from turnd.errors import TurndError

_Result = TypeVar("_Result")


@contextmanager
def explained() -> Iterator[None]:
    """What would end a command with a message must not end the screen."""
    try:
        yield
    except OSError as error:
        raise TurndError(f"{error.strerror}: {error.filename}" if error.filename else str(error)) from None


class Reader:
    def __init__(self, invocation: Invocation) -> None:
        self.project = invocation.open_again()
        self._seen: object = None
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # A plain daemon thread: an executor would make quitting wait for a long job that nobody wants any
        # more.
        Thread(target=self._serve, name="reader", daemon=True).start()

    async def ask(self, job: Callable[[], _Result]) -> _Result:
        """Raises only `TurndError`, bugs aside."""
        future: Future[_Result] = Future()
        self._jobs.put((job, future))
        return await asyncio.wrap_future(future)

    def run(self, job: Callable[[], _Result]) -> _Result:
        with explained(), self.project.snapshot():
            return job()

    def has_changed(self) -> bool:
        """Whether the history has changed. Run it as a job on the reader's thread."""
        before, self._seen = self._seen, self.project.revision()
        return self._seen != before

    def close(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        for job, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self.run(job))
                except Exception as error:
                    future.set_exception(error)
        self.project.close()
