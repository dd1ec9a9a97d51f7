"""Times `turnctl review` on a real pty, at three large sizes: python -m benchmarks.review_opening

Opening runs from the start of the process until the code is on the screen. A key's time runs from sending
it until the end of the frame that answers it. No daemon runs; the histories are written straight to a store.
"""

import inspect
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pexpect
import psutil

from tests.support.home import Home, Project
from tests.support.ledger import History
from turnd.store.store import Store

_RUNS = 5
_KEYS = 30
_MARKER = "freshly_written"
_END_OF_FRAME = "\x1b[?2026l"
_FRAMES_ARE_MARKED = "\x1b[?2026;2$y"  # A terminal's answer that it has synchronised output.

Files = dict[str, str]


def _source(lines: int) -> list[str]:
    sample = inspect.getsource(subprocess).splitlines(keepends=True)
    return (sample * (lines // len(sample) + 1))[:lines]


def long_file() -> tuple[Files, list[Files]]:
    """20,000 lines, with an edit in every 200."""
    lines = _source(20_000)
    edited = [f"{_MARKER} = {n}\n" if n % 200 == 100 else line for n, line in enumerate(lines)]
    return {"long.py": "".join(lines)}, [{"long.py": "".join(edited)}]


def wide_turn() -> tuple[Files, list[Files]]:
    text = "".join(_source(100))
    before = {f"part{n // 50}/file{n}.py": f"# {n}\n{text}" for n in range(2000)}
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


def one_run(project: Project, whole_file: bool) -> list[float]:
    """Seconds to the code and to the first mark, and for a key; each by the clock and then in CPU time."""
    start = time.perf_counter()
    screen = pexpect.spawn(
        sys.executable, ["-m", "turnctl", "review"], cwd=str(project.root), env=project.home.environment,
        dimensions=(50, 160), encoding="utf-8", timeout=120, maxread=1 << 16,
    )  # fmt: skip
    screen.delaybeforesend = None
    process = psutil.Process(screen.pid)

    def now() -> list[float]:
        return [time.perf_counter() - start, sum(process.cpu_times()[:4])]

    try:
        screen.expect_exact("\x1b[?2026$p")
        screen.send(_FRAMES_ARE_MARKED + "n" * whole_file)
        screen.expect_exact("keep hunk" if whole_file else _MARKER)
        figures = now()
        if "pending" not in screen.before:  # The marks may be in the same frame as the code.
            screen.expect_exact("pending")
        figures += now()
        keys = []
        for _ in range(_KEYS):
            while screen.expect([r"(?s).+", pexpect.TIMEOUT], timeout=0.03) == 0:
                pass
            sent = time.perf_counter()
            screen.send("\x06")  # A whole screen down, so that every row is new.
            screen.expect_exact(_END_OF_FRAME)
            keys.append(time.perf_counter() - sent)
        figures += [statistics.median(keys), (now()[1] - figures[-1]) / _KEYS]
        screen.send("q")
        screen.expect(pexpect.EOF)
    finally:
        screen.close(force=True)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="turnd-bench-") as folder:
        home = Home(Path(folder).resolve())
        print("ms".ljust(14) + "".join(f"{name:>8}{'(CPU)':>8}" for name in ("opening", "marks", "key")))
        for make in (long_file, wide_turn, long_history):
            project = build(home, make)
            runs = [one_run(project, whole_file=make is long_file) for _ in range(_RUNS)]
            medians = map(statistics.median, zip(*runs, strict=True))
            print(make.__name__.ljust(14) + "".join(f"{1000 * each:8.0f}" for each in medians), flush=True)
        print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
