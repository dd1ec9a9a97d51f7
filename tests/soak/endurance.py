"""Runs many sessions for a long time, and watches what the daemon and the wrappers hold."""

import random
import time
from contextlib import ExitStack
from statistics import median

import psutil

from tests.soak.user import User, prompting

_SAMPLES = 60
# What the last quarter of the run may hold beyond the second. The daemon's bounded tables fill slowly.
_SLACK = {"MB": 0.1, "threads": 0.05, "descriptors": 0.05}


def run_endurance(home, seconds, seed, workspaces=5, sessions=4):
    """Asserts that use is flat, and returns the run's figures."""
    chance = random.Random(seed)
    projects = [home.project(f"shop{n}", {"README.md": "# Shop\n"}) for n in range(workspaces)]
    with ExitStack() as stack:
        users = [
            stack.enter_context(User(project, f"{project.root.name}-{n}", hooked=n % 2 == 0))
            for project in projects
            for n in range(sessions)
        ]
        daemon = psutil.Process(home.daemon_pid())
        groups = {"daemon": [daemon], "wrappers": [p for user in users for p in _wrapper(user, daemon)]}
        samples = []
        with prompting(users, lambda user: chance.uniform(3, 9)):
            for _ in range(_SAMPLES):
                time.sleep(seconds / _SAMPLES)
                samples.append(_sample(groups))
        assert home.daemon_pid() == daemon.pid, "the daemon was replaced"
        busy = sum(daemon.cpu_times()[:2])
        for user in users:
            user.leave()
    figures = {"sessions": len(users), "prompts": sum(user.prompts for user in users), "turns recorded": 0}
    for project in projects:
        project.turnctl("check")
        with project.store() as store:
            figures["turns recorded"] += len(store.turns.select())
    figures["daemon CPU seconds"] = round(busy, 1)
    quarter, grown = _SAMPLES // 4, []
    for group, unit in samples[0]:
        values = [median(s[group, unit] for s in samples[n * quarter :][:quarter]) for n in range(4)]
        figures[f"{group} {unit}, by quarter"] = ", ".join(f"{value:.4g}" for value in values)
        if values[3] > values[1] * (1 + _SLACK[unit]):
            grown.append(f"{group} {unit}")
    assert not grown, f"{', '.join(grown)} grew: {figures}"
    return figures


def _wrapper(user, daemon):
    """The relay and its observer."""
    relay = psutil.Process(user.terminal.process.pid)
    return [relay, *(child for child in relay.children() if child != daemon and "run" in child.cmdline())]


def _sample(groups):
    sample = {}
    for group, processes in groups.items():
        sample[group, "MB"] = sum(process.memory_info().rss for process in processes) / 2**20
        sample[group, "threads"] = sum(process.num_threads() for process in processes)
        sample[group, "descriptors"] = sum(process.num_fds() for process in processes)
    return sample
