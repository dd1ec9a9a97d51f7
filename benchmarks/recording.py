"""What recording costs: the first snapshot, a turn, a hook, and doing nothing."""

import json
import os
import random
import shutil
import time
from contextlib import nullcontext

import psutil

from benchmarks.harness import (
    DEFAULT_SIZE,
    MB,
    disk_use,
    label,
    medians,
    megabytes,
    report,
    report_amount,
    timed,
)
from benchmarks.peers import Jujutsu, ShadowGit
from benchmarks.repositories import edit, path_of, source_text
from tests.macos import simulation
from tests.support.waiting import until
from turnd.agents.hooks.per_run import add_hooks


def await_rest(bench):
    """Returns once the daemon uses no processor, so that its sweep does not slow a peer down."""
    daemon = psutil.Process(bench.home.daemon_pid())
    until(lambda: daemon.cpu_percent(0.4) == 0, "the daemon to rest", 120)


def forget(bench, project):
    """Leaves a warm daemon running that knows nothing of the project."""
    bench.home.kill_daemon()
    shutil.rmtree(project.store_folder, ignore_errors=True)
    bench.project(10).sync()
    os.sync()


def first_snapshot(bench):
    for size in bench.sizes:
        _first_snapshot(bench, bench.project(size), size)


def _first_snapshot(bench, project, size):
    shadow = ShadowGit(project)

    def ours():
        forget(bench, project)
        return timed(project.sync)

    def theirs():
        shadow.empty()
        os.sync()
        return shadow.snapshot()

    large = size >= DEFAULT_SIZE
    report(f"First snapshot, {label(size)}", *medians(ours, theirs, rounds=3), "shadow git", large and 0.25)
    await_rest(bench)
    used = disk_use(project.store_folder), disk_use(shadow.folder)
    report(f"Its disk, {label(size)}", *used, "shadow git", large and 0.5, megabytes)


def closing_a_turn(bench):
    for size in bench.sizes:
        project = bench.project(size)
        with Jujutsu(project) if Jujutsu.installed else nullcontext() as jujutsu:
            _closing_a_turn(bench, project, size, jujutsu)


def _closing_a_turn(bench, project, size, jujutsu):
    shadow, generator = ShadowGit(project), random.Random(1)
    shadow.snapshot()

    def turn(close):
        project.ask("start_turn")
        edit(project, generator, size)
        spent = close()
        await_rest(bench)
        return spent

    def peer(tool):
        tool.snapshot()  # So that it, too, has three edits to find.
        edit(project, generator, size)
        return tool.snapshot()

    request, process, git, *jj = medians(
        lambda: turn(lambda: timed(lambda: project.ask("end_turn"))),
        lambda: turn(lambda: bench.process(project, "turnctl", "end")),
        lambda: peer(shadow),
        *([lambda: peer(jujutsu)] if jujutsu else []),
        rounds=9,
    )
    what = f"Closing a turn of 3 edits, {label(size)}"
    report(what, request, git, "shadow git", {10_000: 0.25, 100_000: 0.05}.get(size))
    if jj:
        report(what, request, jj[0], "jj")
    report(f"The same as `turnctl end`, {label(size)}", process, git, "shadow git", {100_000: 0.35}.get(size))
    if size == DEFAULT_SIZE:
        bench.against_python(
            project, "`turnctl end`", lambda: turn(lambda: bench.process(project, "turnctl", "end")), 2.5
        )


def hook_call(bench):
    for size in bench.sizes:
        _hook_call(bench, bench.project(size), size)


def hook_call_with_the_macos_watcher(bench):
    size, usual = max(bench.sizes), dict(bench.home.environment)
    bench.home.kill_daemon()
    simulation.extend_to(bench.home, "watcher")
    _hook_call(bench, bench.project(size), size, "The same with the macOS watcher")
    bench.home.kill_daemon()
    bench.home.environment = usual


def _hook_call(bench, project, size, what="A hook call with its capture"):
    """The command line that Claude Code would run, through a shell, after an edit."""
    home = bench.home
    words, _ = add_hooks("claude", ["claude"], 0, home.environment, home.locations)
    with open(f"{words[1].partition('=')[2]}/hooks/hooks.json") as file:
        command = json.load(file)["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
    target = project.root / path_of(0)

    def fire(event, **fields):
        payload = {"session_id": f"bench{size}", "cwd": str(project.root), "hook_event_name": event, **fields}
        return bench.process(project, "/bin/sh", "-c", command, stdin=json.dumps(payload).encode())

    def after_an_edit():
        old = target.read_text(errors="replace").partition("\n")[0]
        change = {"file_path": str(target), "old_string": old, "new_string": f"# {time.time()}"}
        call = {"tool_name": "Edit", "tool_input": change, "tool_use_id": change["new_string"]}
        fire("PreToolUse", **call)
        target.write_bytes(target.read_bytes().replace(old.encode(), change["new_string"].encode(), 1))
        return fire("PostToolUse", **call)

    project.sync()
    fire("UserPromptSubmit", prompt="Edit")
    await_rest(bench)
    bench.against_python(project, f"{what}, {label(size)}", after_an_edit, 1.25)
    assert project.changes()[-1].credit.evidence == "tool"
    fire("SessionEnd")


def idle_daemon(bench):
    for size in bench.sizes:
        project = bench.project(size)
        forget(bench, project)
        project.ask("watch", on=True)
        project.turn({"idle.txt": str(time.time())})
        daemon = psutil.Process(bench.home.daemon_pid())
        time.sleep(5)  # Past the first look at retention.
        until(lambda daemon=daemon: daemon.cpu_percent(1) == 0, "the daemon to rest", 120)
        threads = [psutil.Process(thread.id) for thread in daemon.threads()]
        before = sum(sum(thread.num_ctx_switches()) for thread in threads)
        time.sleep(15)
        wakes = sum(sum(thread.num_ctx_switches()) for thread in threads) - before
        limit = {10_000: 80 * MB, 100_000: 200 * MB}.get(size)
        report_amount(f"Idle daemon's memory, {label(size)}", daemon.memory_info().rss, limit)
        report_amount(f"Its wake-ups in 15 s, {label(size)}", wakes, 0, str)
        project.ask("watch", on=False)


def large_turns(bench):
    project, generator = bench.project(), random.Random(2)
    shadow = ShadowGit(project)
    packages = [f'"pkg-{n // 5}"\nversion = "{n % 7}.{n % 13}"\n'.encode() for n in range(25_000)]
    project.write("packages.lock", b"".join(packages))

    def many_files():
        for number in range(5000):
            target = project.root / path_of(number)
            lines = target.read_bytes().splitlines(keepends=True)
            for place in range(0, len(lines), 20):
                lines[place] = source_text(generator, 1).rstrip() + b"  # %d\n" % generator.getrandbits(20)
            target.write_bytes(b"".join(lines))

    def lock_file():
        for place in generator.sample(range(len(packages)), 2500):
            packages[place] = f'"pkg-{place // 5}"\nversion = "{generator.getrandbits(16)}"\n'.encode()
        project.write("packages.lock", b"".join(packages))

    for what, rewrite in (("5,000 files", many_files), ("a 50,000-line lock file", lock_file)):
        shadow.snapshot()

        def ours(rewrite=rewrite):
            project.ask("start_turn")
            rewrite()
            spent = timed(lambda: project.ask("end_turn")) + bench.process(
                project, "turnctl", "show", "--stat"
            )
            await_rest(bench)
            return spent

        times = medians(ours, lambda: shadow.snapshot() + shadow.stat(), rounds=5)
        report(f"Rewriting {what}: close, `show --stat`", *times, "shadow git", 1.5)
