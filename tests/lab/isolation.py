"""The only place where real agents run: their own network, processes, home and environment.

The network is loopback alone, and /home is a new, empty one. What the lab itself needs from the old /home
(the checkout, its Python) is put back read-only. Nothing leaves, and nothing is left.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

HOME = Path("/home/dev")
REPO = HOME / "shop"
CHECKOUT = Path(__file__).resolve().parents[2]

_AGENTS = HOME / ".agents"
_MARK = HOME / ".lab"
# Codex names its server's socket here after its home, which is the same in every run.
_CODEX_SOCKETS = "/tmp/codex-daemon-0"
_PACKAGES = ["@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "opencode-ai"]


class LabUnavailable(Exception):
    pass


def agents_folder() -> Path:
    return Path(os.environ.get("LAB_AGENTS") or Path(tempfile.gettempdir(), "agents")).resolve()


def install_agents() -> None:
    folder = agents_folder()
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PATH": f"{folder}/node22/bin:{os.environ['PATH']}"}

    def run(*command: str) -> None:
        subprocess.run(command, cwd=folder, env=environment, check=True)

    if not (folder / "node22/bin/node").exists():
        _require("micromamba")
        run("micromamba", "create", "-y", "-q", "-p", f"{folder}/node22", "-c", "conda-forge", "nodejs=22")
    if not (folder / "package.json").exists():
        run("npm", "init", "-y")
    run("npm", "install", *_PACKAGES)
    if not (folder / "aider/bin/aider").exists():
        run(sys.executable, "-m", "venv", "aider")
        run(f"{folder}/aider/bin/pip", "-q", "install", "aider-chat")


def check_requirements() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise LabUnavailable("The lab needs Linux and root, to give each run its own namespaces.")
    _require("unshare", "ip", "tmux", "git")
    if not (agents_folder() / "node_modules").is_dir():
        raise LabUnavailable(f"There are no agents in {agents_folder()}. Run `python -m tests.lab install`.")


def run_isolated(
    command: Sequence[str], reads: Iterable[Path] = (), writes: Iterable[Path] = (), **options
) -> subprocess.CompletedProcess:
    """Runs `command` from the checkout. `reads` and `writes` stay in reach even if they are under /home."""
    check_requirements()
    python = [Path(sys.prefix), Path(sys.base_prefix, "bin"), Path(sys.base_prefix, "lib")]
    if Path(sys.executable).is_symlink():
        python.append(Path(os.path.realpath(sys.executable)).parent)
    path = [Path(sys.executable).parent, _AGENTS / "node_modules/.bin", _AGENTS / "node22/bin"]
    variables = {
        "HOME": HOME,
        "USER": "dev",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TMPDIR": HOME / "tmp",
        "PYTHONDONTWRITEBYTECODE": 1,
        "PATH": ":".join([*map(str, path), "/usr/local/bin:/usr/bin:/bin"]),
    }
    with tempfile.TemporaryDirectory(prefix="turnd-lab-") as stage:
        steps = [
            ["ip", "link", "set", "lo", "up"],
            *_new_home(Path(stage), [CHECKOUT, *python, *reads], writes),
            ["mkdir", "-p", "-m", "700", _CODEX_SOCKETS],
            ["mount", "-t", "tmpfs", "-o", "mode=700", "sockets", _CODEX_SOCKETS],
            ["cd", CHECKOUT],
            ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *command],
        ]
        # The shell stays as process 1, to reap orphans.
        script = "".join(f"{shlex.join(map(str, step))}\n" for step in steps) + "exit"
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        return subprocess.run(["unshare", *namespaces, "bash", "-ec", script], **options)


def require_isolation() -> None:
    """Playing a scenario overwrites agents' settings in the home folder, so it must be the lab's own."""
    if not (Path.home() == HOME and _MARK.exists()):
        raise LabUnavailable("This runs only inside the lab. Use `python -m tests.lab record`.")


def _new_home(stage: Path, reads: Iterable[Path], writes: Iterable[Path]) -> list[list]:
    """The commands that build a /home at `stage`, while the old one can be seen, and then swap it in."""

    def staged(path: Path) -> Path:
        return stage / path.relative_to("/home")

    def bind(source: Path, target: Path, mode: str) -> list[list]:
        return [["mkdir", "-p", staged(target)], ["mount", "--bind", "-o", mode, source, staged(target)]]

    steps = [["mount", "-t", "tmpfs", "home", stage], ["mkdir", "-p", staged(HOME / "tmp")]]
    steps += [["touch", staged(_MARK)], *bind(agents_folder(), _AGENTS, "rw")]
    for folders, mode in ((reads, "ro"), (writes, "rw")):
        for folder in sorted({folder for folder in folders if folder.is_relative_to("/home")}):
            if len(folder.parts) <= 3:
                raise LabUnavailable(f"The lab will not show all of {folder} to an agent. Use a subfolder.")
            steps += bind(folder, folder, mode)
    return [*steps, ["mount", "--rbind", stage, "/home"]]


def _require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise LabUnavailable(f"The lab needs {', '.join(missing)} on the PATH.")
