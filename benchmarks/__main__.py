"""`make bench`: turnd beside its peers, interleaved in one run. docs/performance.md has the method."""

import argparse
import os
import platform
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import endurance, large_work, reading, recording, review, terminal, worktrees
from benchmarks.harness import Bench, Stopwatch

GROUPS = {
    "snapshot": recording.first_snapshot,
    "worktree": worktrees.second_worktree,
    "turn": recording.closing_a_turn,
    "hook": recording.hook_call,
    "mac-hook": recording.hook_call_with_the_macos_watcher,
    "hot": endurance.hot_file,
    "memory": endurance.memory_of_many_sessions,
    "commit": large_work.commit,
    "added": large_work.added_files,
    "idle": recording.idle_daemon,
    "large": recording.large_turns,
    "growth": reading.much_edited_file,
    "history": reading.long_history,
    "review": review.review_screen,
    "start": terminal.starting,
    "echo": terminal.key_echo,
    "flood": terminal.flood,
}


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=…", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000], metavar="FILES")
    parser.add_argument("--cpu", action="store_true", help="time the processor's work, for a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")

    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| What | turnd | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="turnd-bench-")).resolve()
    try:
        with closing(Bench(folder, arguments.sizes)) as bench:
            Stopwatch.cpu_of = bench.home if arguments.cpu else None
            for name in arguments.groups or GROUPS:
                GROUPS[name](bench)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


main()
