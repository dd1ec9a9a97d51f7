"""Whether the daemon costs more as it goes on."""

import random
import subprocess
from statistics import median

import psutil

from benchmarks.harness import cpu_seconds, medians, megabytes, report, row
from benchmarks.recording import await_rest, forget
from tests.soak.agent import files_after
from tests.support.agents import Hooked, Wrapper

_TURNS_AN_HOUR = 600  # Of one session, at the pace of `make soak ARGS=endurance`.


def hot_file(bench):
    generator = random.Random(7)
    bench.home.kill_daemon()

    def after(turns):
        lines = [b"total += %d\n" % generator.getrandbits(60) for _ in range(1200)]
        untouched = generator.sample(range(1200), 1200)  # So that every turn replaces a committed line.
        project = bench.home.project(f"hot-{turns}", {"hot.py": b"".join(lines)})

        def turn():
            lines[untouched.pop()] = b"value = %d\n" % generator.getrandbits(32)
            project.turn({"hot.py": b"".join(lines)})

        def measure():
            daemon = bench.home.daemon_pid()
            began = cpu_seconds(daemon)
            turn()
            await_rest(bench)  # The audit follows the turn.
            return cpu_seconds(daemon) - began

        for _ in range(turns):
            turn()
        await_rest(bench)
        return measure

    times = medians(after(1000), after(100), rounds=15)
    report("The daemon's CPU for a turn on one file, after 1,000 turns", *times, "after 100", 1.3)


def memory_of_many_sessions(bench):
    """An hour's turns of 20 sessions in 5 workspaces, with no pause between them. Half have hooks."""
    projects = [bench.home.project(f"busy-{number}", {"README.md": "# Busy\n"}) for number in range(5)]
    forget(bench, projects[0])
    places = [(project, agent) for agent in ("claude", "claude", "aider", "aider") for project in projects]
    # Sessions that shared one process would also share their hooks.
    processes = [subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=place[0].root) for place in places]
    wrappers = [Wrapper(*place, pid=process.pid) for place, process in zip(places, processes, strict=True)]
    hooks = {wrapper: Hooked(wrapper.project, wrapper) for wrapper in wrappers[:10]}
    daemon, samples = psutil.Process(bench.home.daemon_pid()), []
    for number in range(_TURNS_AN_HOUR):
        for wrapper in wrappers:
            _play_turn(wrapper, hooks.get(wrapper), number)
        samples.append(daemon.memory_info().rss)
    for wrapper, process in zip(wrappers, processes, strict=True):
        wrapper.close()
        process.communicate()
    quarter = _TURNS_AN_HOUR // 4
    last, second = median(samples[-quarter:]), median(samples[quarter : 2 * quarter])
    quarters = (median(samples[n * quarter :][:quarter]) for n in range(4))
    row("The daemon's memory by quarter", ", ".join(map(megabytes, quarters)), "", "", "", None)
    what = "The daemon's memory in the last quarter of 12,000 turns in 20 sessions"
    report(what, last, second, "in the second", 1.05, megabytes)


def _play_turn(wrapper, hooked, number):
    project, prompt = wrapper.project, f"Step {number}"
    files = files_after(wrapper.key, number).items()
    wrapper.start(prompt)
    if hooked:
        hooked.prompt(prompt)
        call = hooked.begin("Bash", {"command": "make"})
    project.write_all({path: text for path, text in files if text or number})
    if hooked:
        hooked.finish(call)
        hooked.stop()
    wrapper.end()
