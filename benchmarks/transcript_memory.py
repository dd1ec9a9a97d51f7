"""Measures the peak memory of `turnctl report --transcripts` on a generated transcript.

Usage: python benchmarks/transcript_memory.py [MEGABYTES]
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

FILES, LINES, EDITS_A_TURN = 200, 200, 10


def records(root: Path) -> Iterator[dict[str, object]]:
    """Turns of reads and one-line edits. A fifth of the edits go over an earlier one."""
    chance = random.Random(1)

    def line() -> str:
        return f"    value_{chance.getrandbits(40):x} = compute({chance.getrandbits(40)})\n"

    def call(key: str, name: str, arguments: object, result: object, text: str) -> list[dict[str, object]]:
        use = {"type": "tool_use", "id": key, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": key, "content": text}
        return [
            {"type": "assistant", "message": {"content": [use]}},
            {"type": "user", "message": {"content": [answer]}, "toolUseResult": result},
        ]

    files = [[line() for _ in range(LINES)] for _ in range(FILES)]
    for number in count():
        if number % EDITS_A_TURN == 0:
            yield {"type": "user", "message": {"content": f"Task {number}"}, "permissionMode": "acceptEdits"}
        index = chance.randrange(FILES)
        lines, path = files[index], str(root / f"src/module_{index}.py")
        original, place = "".join(lines), 0 if chance.random() < 0.2 else chance.randrange(LINES)
        old, lines[place] = lines[place], line()
        yield from call(f"r{number}", "Read", {"file_path": path}, {"file": {"content": original}}, original)
        arguments = {"file_path": path, "old_string": old, "new_string": lines[place]}
        result = {"originalFile": original, "oldString": old, "newString": lines[place]}
        yield from call(f"e{number}", "Edit", arguments, result, "Updated.")


def generate(config: Path, root: Path, size: int) -> None:
    folder = config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(root))
    folder.mkdir(parents=True)
    with (folder / "session.jsonl").open("w") as file:
        for number, record in enumerate(records(root)):
            when = datetime.fromtimestamp(1_700_000_000 + number, UTC).isoformat()
            envelope = {"uuid": f"u{number}", "sessionId": "session", "cwd": str(root), "timestamp": when}
            size -= file.write(json.dumps(record | envelope) + "\n")
            if size <= 0:
                return


def main() -> None:
    megabytes = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        (root := home / "project").mkdir()
        generate(home / ".claude", root, megabytes << 20)
        began = time.monotonic()
        with (home / "report.json").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "turnctl", "report", "--transcripts", "--json"],
                cwd=root,
                env={"HOME": str(home), "TURND_HOME": str(home / "turnd"), "PATH": os.defpath},
                stdout=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("turnctl failed")
        seconds, report = time.monotonic() - began, json.loads((home / "report.json").read_bytes())
    peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(
        f"{megabytes} MB, {report['routes']['auto']['changes']:,} edits, {len(report['undone']):,} findings: "
        f"{peak:.0f} MB at the peak, {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)"
    )


if __name__ == "__main__":
    main()
