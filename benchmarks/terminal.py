"""What the wrapper costs the agent's terminal."""

import os
import select
import shlex
import statistics
import sys
import threading
import time
from contextlib import suppress

import psutil

from benchmarks.harness import DEFAULT_SIZE, MB, medians, report, report_amount, row, seconds, timed
from benchmarks.recording import await_rest, forget
from tests.support.terminal import Terminal

WRAPPED = ["turnd", "run", "--"]
SIZE = (200, 50)

# Echoes each key as a NUL byte, and redraws a coloured screen of 12 KB thirty times a second.
REDRAWING = r"""
import os, select, time, tty
tty.setraw(0)
os.write(1, b"ready")
due, frame = 0, 0
while True:
    if select.select([0], [], [], max(0, due - time.monotonic()))[0]:
        os.read(0, 64)
        os.write(1, b"\0")
    else:
        due, frame = time.monotonic() + 1 / 30, frame + 1
        row = b"\x1b[38;2;%d;90;200m%s\x1b[0m\x1b[K" % (frame % 256, b"%9d " % frame * 20)
        os.write(1, b"".join(b"\x1b[%d;1H%s" % (number + 1, row) for number in range(50)))
"""
FLOODING = r"""
import os, sys, tty
tty.setraw(0)
os.write(1, b"ready")
os.read(0, 1)
block = b"".join(b"\x1b[32m%7d\x1b[0m %s\r\n" % (n, b"output " * 15 + b"line") for n in range(512))
for _ in range(int(sys.argv[1]) // len(block) + 1):
    sys.stdout.buffer.write(block)
sys.stdout.buffer.write(b"\0")
sys.stdout.flush()
os.read(0, 1)
"""


def starting(bench):
    project = bench.project()
    project.sync()

    def on_a_terminal():
        began = time.perf_counter()
        with Terminal([*WRAPPED, "true"], project.root, bench.environment) as terminal:
            assert terminal.process.wait() == 0
            return time.perf_counter() - began

    bench.against_python(
        project, "`turnd run -- true`, piped", lambda: bench.process(project, *WRAPPED, "true"), 5
    )
    bench.against_python(project, "`turnd run -- true`, on a terminal", on_a_terminal, 5)


def _read_to_nul(terminal):
    while select.select([terminal.master], [], [], 60)[0]:
        if b"\0" in os.read(terminal.master, 1 << 20):
            return
    raise TimeoutError


def key_echo(bench):
    project, other = bench.project(), bench.project(max(*bench.sizes, DEFAULT_SIZE))
    forget(bench, other)
    project.sync()
    samples = {"direct": [], "wrapped": []}
    measured = threading.Event()

    def keep_the_daemon_busy():
        while not measured.is_set():
            other.ask("sync", sweep=True)  # The first of these is its whole baseline.

    for _ in range(4):
        for kind, wrapper in (("direct", []), ("wrapped", WRAPPED)):
            with Terminal.in_project(
                project, *wrapper, sys.executable, "-c", REDRAWING, size=SIZE
            ) as terminal:
                terminal.expect("ready")
                measured.clear()
                load = threading.Thread(target=keep_the_daemon_busy)
                load.start()
                samples[kind] += [_echo(terminal) for _ in range(400)]
                measured.set()
                load.join()
    for what, index, target in (("median", 49, 0.001), ("p99", 98, 0.005)):
        direct, wrapped = (statistics.quantiles(samples[kind], n=100)[index] for kind in samples)
        more = f"{(wrapped - direct) * 1000:+.2f} ms"
        row(
            f"Key echo, {what}",
            seconds(wrapped),
            f"direct: {seconds(direct)}",
            more,
            f"≤ +{seconds(target)}",
            wrapped - direct <= target,
        )


def _echo(terminal):
    pause_ends = time.monotonic() + 0.007
    while (left := pause_ends - time.monotonic()) > 0:
        if select.select([terminal.master], [], [], left)[0]:
            os.read(terminal.master, 1 << 20)
    return timed(lambda: (os.write(terminal.master, b"k"), _read_to_nul(terminal)))


def flood(bench):
    project = bench.project()
    project.sync()
    await_rest(bench)

    def pour(wrapper, amount, then=lambda terminal: None):
        program = [sys.executable, "-c", FLOODING, str(amount)]
        command = (
            [*WRAPPED, *program]
            if wrapper == "turnd"
            else ["script", "-qc", shlex.join(program), "/dev/null"]
        )
        with Terminal.in_project(project, *command, size=SIZE) as terminal:
            terminal.expect("ready")
            time.sleep(1)  # Past the start, which is measured apart.
            terminal.send("\r")
            rate = amount / timed(lambda: _read_to_nul(terminal))
            then(terminal)
            return rate

    def weigh(terminal):
        relay = psutil.Process(terminal.process.pid)
        ours = [relay]
        for process in psutil.process_iter():
            with suppress(psutil.Error):  # The observer is a fork, and no longer a child.
                if process != relay and process.cmdline() == relay.cmdline():
                    ours.append(process)
        what = f"The wrapper's memory after 1 GB of output ({len(ours)} processes, PSS)"
        report_amount(what, sum(process.memory_full_info().pss for process in ours), 50 * MB)

    rates = medians(lambda: pour("turnd", 100 * MB), lambda: pour("script", 100 * MB), rounds=5)
    report("Output throughput", *rates, "`script`", 0.7, lambda rate: f"{rate / MB:.0f} MB/s", at_least=True)
    pour("turnd", 1024 * MB, weigh)
