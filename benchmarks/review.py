"""`turnctl review` on a real pty, over large histories that are written straight to a store."""

import inspect
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pexpect
import psutil

from benchmarks.harness import Stopwatch, cpu_seconds, medians, report, row, seconds
from tests.support.home import Home, Project
from tests.support.ledger import History
from turnd.store.store import Store

_ROUNDS = 5
_REST_SECONDS = 0.5  # It is at rest once it has used under a tenth of this much time.
_KEYS = 30
_MARKER = "freshly_written"
_END_OF_FRAME = "\x1b[?2026l"
_FRAMES_ARE_MARKED = "\x1b[?2026;2$y"  # A terminal's answer that it has synchronised output.

Files = dict[str, str]


def _source(lines: int) -> list[str]:
    sample = inspect.getsource(subprocess).splitlines(keepends=True)
    return (sample * (lines // len(sample) + 1))[:lines]


def long_file() -> tuple[Files, list[Files]]:
    """50,000 lines, with an edit in every 200."""
    lines = _source(50_000)
    edited = [f"{_MARKER} = {n}\n" if n % 200 == 100 else line for n, line in enumerate(lines)]
    return {"long.py": "".join(lines)}, [{"long.py": "".join(edited)}]


def wide_turn() -> tuple[Files, list[Files]]:
    text = "".join(_source(100))
    before = {f"part{n // 50}/file{n}.py": f"# {n}\n{text}" for n in range(5000)}
    return before, [{path: f"{_MARKER} = 1\n{text}" for path, text in before.items()}]


def long_history() -> tuple[Files, list[Files]]:
    """10,000 turns over 200 files."""
    text = "".join(_source(100))
    before = {f"file{n}.py": text for n in range(200)}
    return before, [{f"file{n % 200}.py": f"{_MARKER} = {n}\n{text}"} for n in range(10_000)]


def build(home: Home, make: Callable[[], tuple[Files, list[Files]]]) -> Project:
    before, turns = make()
    project = home.project(make.__name__, before)
    store = Store.open_for_writing(project.store_folder, project.root)
    with store.transaction():
        history = History(before, store)
        for number, files in enumerate(turns, 1):
            history.turn(files, f"Make change {number}")
    store.close()
    project.write_all({path: text for files in turns for path, text in files.items()})
    return project


@contextmanager
def opened(project: Project, keys: str) -> Iterator[pexpect.spawn]:
    screen = pexpect.spawn(
        sys.executable, ["-m", "turnctl", "review"], cwd=str(project.root), env=project.home.environment,
        dimensions=(50, 160), encoding="utf-8", timeout=120, maxread=1 << 16,
    )  # fmt: skip
    screen.delaybeforesend = None
    try:
        screen.expect_exact("\x1b[?2026$p")
        screen.send(_FRAMES_ARE_MARKED + keys)
        screen.expect_exact("keep hunk" if keys else _MARKER)
        yield screen
    finally:
        screen.close(force=True)


def drain(screen: pexpect.spawn) -> None:
    while screen.expect([r"(?s).+", pexpect.TIMEOUT], timeout=0.02) == 0:
        pass


def until_rest(project: Project, keys: str) -> float:
    """Seconds from the start of the process until it has its marks on screen and has stopped working."""
    start = time.perf_counter()
    with opened(project, keys) as screen:
        if "pending" not in screen.before:  # The marks may be in the same frame as the code.
            screen.expect_exact("pending")
        busy_until, spent = time.perf_counter(), cpu_seconds(screen.pid)
        while time.perf_counter() - busy_until < _REST_SECONDS:
            drain(screen)
            if (now := cpu_seconds(screen.pid)) - spent > _REST_SECONDS / 10:
                busy_until, spent = time.perf_counter(), now
        return sum(psutil.Process(screen.pid).cpu_times()[:4]) if Stopwatch.cpu_of else busy_until - start


def scrolling(project: Project, keys: str) -> float:
    """Seconds from a key that scrolls a whole screen until the end of the frame that answers it."""
    times = []
    with opened(project, keys) as screen:
        clock = partial(cpu_seconds, screen.pid) if Stopwatch.cpu_of else time.perf_counter
        for _ in range(_KEYS):
            drain(screen)
            sent = clock()
            screen.send("\x06")
            screen.expect_exact(_END_OF_FRAME)
            times.append(clock() - sent)
    return statistics.median(times)


def review_screen(bench):
    cases = (
        ("a 50,000-line file with 250 hunks, opened whole", long_file, "n"),
        ("a turn of 5,000 files", wide_turn, ""),
        ("10,000 turns", long_history, ""),
    )
    for name, make, keys in cases:
        project = build(bench.home, make)
        python = partial(bench.process, project, sys.executable, "-c", "import json, sqlite3")
        times = medians(partial(until_rest, project, keys), python, rounds=_ROUNDS)
        report(f"The review screen at rest: {name}", *times, "P", 40)
        row("A key that scrolls it", seconds(scrolling(project, keys)), "", "", "", None)
