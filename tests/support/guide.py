"""Runs the commands of docs/guide.md. `python -m tests.support.guide` writes their output into it."""

import re
import tempfile
from contextlib import closing
from pathlib import Path

import pexpect

from tests.support.home import Home

GUIDE = Path(__file__).parents[2] / "docs/guide.md"
_BLOCK = re.compile(r"^(`{3,})console\n(.*?)^\1\n", re.MULTILINE | re.DOTALL)
_VARYING = re.compile(r"\w{3} +[\d-]+ \d\d:\d\d(:\d\d)?(, \d+s)?|\b[0-9a-f]{7,12}\b")
_AT_REST = r"\x1b\]7501;state=(idle|done|blocked)"


def comparable(text):
    """Without the times and commit names, which differ in each run."""
    return _VARYING.sub("*", text)


def replayed(home):
    """The guide, with the output that its commands give now. What is typed to the agent stays as it is."""
    folder = home.folder

    def run(command, shown):
        nonlocal folder
        if command.startswith("cd "):
            folder = (folder / command.removeprefix("cd ")).resolve()
            return ""
        if command.startswith("turnd run"):
            _converse(home, folder, command, shown.splitlines())
            return shown
        result = home.run("sh", "-c", f"exec 2>&1; {command}", cwd=folder)
        assert result.status == 0, f"{command}: {result.stdout}"
        return "".join(f"{line.rstrip()}\n" for line in result.stdout.splitlines())

    def block(match):
        steps = (step.partition("\n") for step in re.split(r"^\$ ", match[2], flags=re.MULTILINE)[1:])
        text = "".join(f"$ {command}\n{run(command, shown)}" for command, _, shown in steps)
        return f"{match[1]}console\n{text}{match[1]}\n"

    return _BLOCK.sub(block, GUIDE.read_text())


def _converse(home, folder, command, lines):
    with pexpect.spawn("sh", ["-c", command], cwd=str(folder), env=home.environment, timeout=60) as terminal:
        for line in lines:
            terminal.expect(_AT_REST)
            terminal.sendline(line.removeprefix("❯ ").rpartition("(y/n) ")[2])
        terminal.expect(pexpect.EOF)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place, closing(Home(Path(place).resolve())) as sealed:
        GUIDE.write_text(replayed(sealed))
