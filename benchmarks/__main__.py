"""`make bench`: turnd beside its peers, interleaved in one run. docs/performance.md has the method."""

import argparse
import os
import platform
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import reading, recording, terminal
from benchmarks.harness import Bench

GROUPS = {
    "snapshot": recording.first_snapshot,
    "turn": recording.closing_a_turn,
    "hook": recording.hook_call,
    "idle": recording.idle_daemon,
    "large": recording.large_turns,
    "growth": reading.much_edited_file,
    "history": reading.long_history,
    "start": terminal.starting,
    "echo": terminal.key_echo,
    "flood": terminal.flood,
}


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=…", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000], metavar="FILES")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")

    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| What | turnd | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    folder = Path(tempfile.mkdtemp(prefix="turnd-bench-")).resolve()
    try:
        with closing(Bench(folder, arguments.sizes)) as bench:
            for name in arguments.groups or GROUPS:
                GROUPS[name](bench)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


main()
