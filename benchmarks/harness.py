"""Timing things in turn, and printing the results."""

import statistics
import subprocess
import sys
import time

from benchmarks.repositories import generate
from tests.support.home import Home

MB = 1 << 20
DEFAULT_SIZE = 10_000


class Bench:
    def __init__(self, folder, sizes):
        self.home = Home(folder)
        # The timed processes find turnd's folder as a user's would, through platformdirs.
        self.environment = {k: v for k, v in self.home.environment.items() if k != "TURND_HOME"}
        ask = "import platformdirs; print(platformdirs.user_data_dir('turnd'))"
        self.home.environment["TURND_HOME"] = self.home.run(sys.executable, "-c", ask).stdout.strip()
        self.home.configure("[daemon]\nidle_seconds = 3600\n")
        self.sizes = sizes
        self._projects = {}

    def close(self):
        self.home.close()

    def project(self, size=DEFAULT_SIZE):
        if size not in self._projects:
            self._projects[size] = generate(self.home, size)
        return self._projects[size]

    def process(self, project, *command, stdin=b""):
        """Seconds for a whole process, with its output piped."""
        options = {"cwd": project.root, "env": self.environment, "input": stdin, "capture_output": True}
        return timed(lambda: subprocess.run(command, check=True, **options))

    def against_python(self, project, what, measure, target):
        """Compares `measure()` with P, the time that Python takes to start and import two modules."""
        ours, python = medians(
            measure, lambda: self.process(project, sys.executable, "-c", "import json, sqlite3"), rounds=21
        )
        report(what, ours, python, "P", target)


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(*measures, rounds):
    """Runs each measure in turn, `rounds` times over, so that a change of load falls on all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def label(size):
    return f"{size // 1000}k"


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def megabytes(value):
    return f"{value / MB:.3g} MB"


def report(what, ours, theirs, peer, target=None, show=seconds, at_least=False):
    ratio = ours / theirs
    wanted = f"{'≥' if at_least else '≤'} {target}×" if target else ""
    met = target and (ratio >= target if at_least else ratio <= target)
    row(
        what,
        show(ours),
        f"{peer}: {show(theirs)}",
        f"{ratio:.2g}×" if ratio < 1 else f"{ratio:.2f}×",
        wanted,
        met,
    )


def report_amount(what, ours, target, show=megabytes):
    row(
        what,
        show(ours),
        "",
        "",
        "" if target is None else f"≤ {show(target)}",
        target is not None and ours <= target,
    )


def row(what, ours, peer, ratio, target, met):
    print(
        f"| {what} | {ours} | {peer} | {ratio} | {target} | {('yes' if met else 'NO') if target else ''} |",
        flush=True,
    )


def disk_use(folder):
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
