"""The user's other programs: the editor and the clipboard."""

import os
import shlex
import shutil
import subprocess
import termios
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from turnd.errors import BadInput
from turnd.text import headline

# How an editor is told the line. The rest take `+LINE FILE`, as vi does.
_GO_TO = ("--goto", "{file}:{line}")
_SUFFIX = ("{file}:{line}",)
_OPTION = ("--line", "{line}", "{file}")
_LINE_ARGUMENTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor", "windsurf"), _GO_TO),
    **dict.fromkeys(("hx", "helix", "subl", "zed"), _SUFFIX),
    **dict.fromkeys(("idea", "pycharm", "goland", "webstorm", "clion", "kate", "mate"), _OPTION),
}
# Each with the variable that says that it can work here.
_COPIERS = (
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("PATH", "pbcopy"),
    ("TMUX", "tmux load-buffer -w -"),
)


def editor_command(environment: Mapping[str, str], file: Path, line: int) -> list[str]:
    setting = environment.get("VISUAL") or environment.get("EDITOR") or "vi"
    try:
        program, *arguments = [setting] if os.path.isfile(setting) else shlex.split(setting)
    except ValueError:
        program, arguments = setting, []
    if not shutil.which(program, path=environment.get("PATH")):
        raise BadInput(f"Cannot find the editor `{headline(program)}`", "Set $EDITOR to one.")
    form = _LINE_ARGUMENTS.get(os.path.basename(program), ("+{line}", "{file}"))
    return [program, *arguments, *(word.format(file=file, line=line) for word in form)]


def copy(text: str, environment: Mapping[str, str]) -> str | None:
    """The program that took the text, if one did."""
    for variable, command in _COPIERS:
        with suppress(OSError, subprocess.SubprocessError):
            if environment.get(variable):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command.split(),
                    input=text.encode(),
                    env=environment,
                    stdout=quiet,
                    stderr=quiet,
                    timeout=3,
                    check=True,
                )
                return command.split()[0]
    return None


def await_enter() -> None:
    """Lets the user read what a program printed, before the screen covers it."""
    with suppress(OSError, termios.error):
        termios.tcflush(0, termios.TCIFLUSH)
        os.write(2, b"\nPress Enter to go back to the review. ")
        os.read(0, 4096)
