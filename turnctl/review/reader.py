"""A thread for reading the history, and its eye for changes.

Each job has a read transaction of its own. None stays open in between, since that would keep `purge` and
`gc` from emptying the write-ahead log.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from turnctl.invocation import Invocation
from turnctl.review.comments import COMMENTS_FILE
from turnd.errors import TurndError
from turnd.history.live import live_sessions
from turnd.locations import DATABASE
from turnd.store.faults import explain
from turnd.store.store import Store
from turnd.workspace import git_dir_of

_Result = TypeVar("_Result")
_GIT_FILES = ("index", "HEAD", "logs/HEAD")


@contextmanager
def explained() -> Iterator[None]:
    """What would end a command with a message must not end the screen."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise explain(error) from None
    except OSError as error:
        raise TurndError(f"{error.strerror}: {error.filename}" if error.filename else str(error)) from None


class Reader:
    def __init__(self, invocation: Invocation) -> None:
        self.folder = invocation.locations.store(invocation.workspace.root)
        self.store = Store.temporary()  # Empty, until there is a history.
        git_dir = invocation.workspace.git_dir or git_dir_of(invocation.workspace.root)
        self._git_files = [git_dir / name for name in _GIT_FILES if git_dir]
        self.git_stamp: object = None  # It changes when the index or the last commit does.
        self._inode: int | None = None
        self._seen: object = None
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # Not an executor's, which would make quitting wait for a long job that nobody wants any more.
        Thread(target=self._serve, name="reader", daemon=True).start()

    async def ask(self, job: Callable[[], _Result]) -> _Result:
        """Raises only `TurndError`, bugs aside."""
        future: Future[_Result] = Future()
        self._jobs.put((job, future))
        return await asyncio.wrap_future(future)

    def run(self, job: Callable[[], _Result]) -> _Result:
        try:
            with explained():
                self.store.db.execute("BEGIN")
                return job()
        finally:
            self.store.db.rollback()

    def has_changed(self) -> bool:
        """A job. It follows the database when that first appears, or is replaced by `reset`."""
        found = _stamp(self.folder / DATABASE)
        if (inode := found[0] if found else None) != self._inode:
            fresh = Store.open_for_reading(self.folder) if found else Store.temporary()
            self.store.close()
            self.store, self._inode = fresh, inode
        version = self.store.db.execute("PRAGMA data_version").fetchone()
        self.git_stamp, comments = list(map(_stamp, self._git_files)), _stamp(self.folder / COMMENTS_FILE)
        before, self._seen = self._seen, (inode, version, self.git_stamp, comments, live_sessions(self.store))
        if self._seen != before:
            self.store.blobs.drop_cache()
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
        self.store.close()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns
