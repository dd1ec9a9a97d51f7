"""Timing things in turn, and printing the results."""

import resource
import statistics
import subprocess
import sys
import time

import psutil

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

    def peak_memory(self, project, *command):
        """A small launcher asks, since on Linux a child's peak starts at its parent's size."""
        ask = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(project.run(sys.executable, "-c", ask, *command, check=True).stdout)
        return peak * (1024 if sys.platform == "linux" else 1)

    def against_python(self, project, what, measure, target):
        """Compares `measure()` with P, the time that Python takes to start and import two modules."""
        ours, python = medians(
            measure, lambda: self.process(project, sys.executable, "-c", "import json, sqlite3"), rounds=21
        )
        report(what, ours, python, "P", target)


class Stopwatch:
    """Times by the wall's clock, or by the processor time of a home's daemon and of all that we run."""

    cpu_of = None


def timed(action):
    daemon = Stopwatch.cpu_of and Stopwatch.cpu_of.daemon_pid()

    def now():
        if not Stopwatch.cpu_of:
            return time.perf_counter()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + (cpu_seconds(daemon) if daemon else 0)

    began = now()
    action()
    return now() - began


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    # psutil counts in hundredths. Linux has a fine clock for each process, as in clock_getcpuclockid(3).
    own = time.clock_gettime(~pid << 3 | 2) if sys.platform == "linux" else times.user + times.system
    return own + times.children_user + times.children_system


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
