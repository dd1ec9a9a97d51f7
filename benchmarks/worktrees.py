"""What a repository's second worktree costs, beside its first."""

import os
import shutil

from benchmarks.harness import DEFAULT_SIZE, label, medians, megabytes, report, timed
from benchmarks.recording import await_rest, forget
from tests.support.home import Project


def second_worktree(bench):
    first = bench.project(DEFAULT_SIZE)
    second = Project(bench.home, bench.home.folder / "second")
    first.git("worktree", "add", "-q", "--detach", str(second.root))

    def start_first():
        bench.home.kill_daemon()
        shutil.rmtree(second.store_folder, ignore_errors=True)
        forget(bench, first)
        return timed(first.sync)

    def start_second():
        await_rest(bench)
        os.sync()
        return timed(second.sync)

    theirs, ours = medians(start_first, start_second, rounds=5)
    report(f"First snapshot of a second worktree, {label(DEFAULT_SIZE)}", ours, theirs, "the first", 1)
    await_rest(bench)
    alone, both = _disk_use(first), _disk_use(first, second)
    report(f"The disk that it adds, {label(DEFAULT_SIZE)}", both - alone, alone, "the first", 0.2, megabytes)
    bench.home.kill_daemon()
    shutil.rmtree(second.store_folder)
    first.git("worktree", "remove", "--force", str(second.root))


def _disk_use(*projects):
    files = (path.lstat() for project in projects for path in project.store_folder.rglob("*"))
    return sum({status.st_ino: status.st_blocks * 512 for status in files}.values())
