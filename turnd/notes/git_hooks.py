"""The git hooks behind `turnctl notes --auto`.

Each hook gets a marked block that runs a script in the repository's own git folder, if that is there. So a
folder of hooks that several repositories or a whole team share does nothing for those who did not ask.
The script returns at once, and the notes are written in the background.
"""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from turnd.atomic_write import write_whole
from turnd.errors import TurndError
from turnd.git.process import Git
from turnd.locations import Locations
from turnd.service.environment import location_variables, own_python

SCRIPT = "turnd-notes"
# A folder for hooks that cannot take our block. They keep their names, which some hooks depend on.
_ASIDE = "before-turnd"
_SHELL = re.compile(rb"#![ \t]*(?:\S*/env[ \t]+)?(?:\S*/)?(?:ba|da|k|z)?sh\b[^\r\n]*\n")
_BLOCK = re.compile(rb"(?ms)^# turnd: begin\b.*?^# turnd: end\n")
_SHEBANG = b"#!/bin/sh\n"
_CALL = f'sh "$(git rev-parse --git-common-dir)/{SCRIPT}"'
_BODIES = {
    "post-commit": f"{_CALL} post-commit </dev/null 2>/dev/null || true\n",
    # Git lists the rewritten commits on stdin, and the rest of the hook must get them too.
    "post-rewrite": (
        "turnd_rewritten=$(cat)\n"
        f'echo "$turnd_rewritten" | {_CALL} post-rewrite 2>/dev/null || true\n'
        "exec <<TURND\n$turnd_rewritten\nTURND\n"
    ),
}


class GitHooks(NamedTuple):
    folder: Path
    script: Path

    @classmethod
    def of(cls, git: Git) -> "GitHooks":
        asked = (("--git-path", "hooks"), ("--git-common-dir",))
        folder, common = (git.root / os.fsdecode(git.run("rev-parse", *words)[:-1]) for words in asked)
        return cls(folder.resolve(), common.resolve() / SCRIPT)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in _BODIES]

    @property
    def are_shared(self) -> bool:
        """Whether `core.hooksPath` puts them where other repositories or people may use them."""
        return not self.folder.is_relative_to(self.script.parent)

    def install(self, locations: Locations) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for path in self.paths:
                _add_block(path)
            write_whole(self.script, _script(locations), 0o644)
        except OSError as error:
            raise TurndError(
                f"Cannot write {error.filename}: {error.strerror}",
                "See where git looks for hooks with `git rev-parse --git-path hooks`.",
            ) from None

    def remove(self) -> None:
        self.script.unlink(missing_ok=True)
        for path in self.paths:
            _remove_block(path)
        with suppress(OSError):
            (self.folder / _ASIDE).rmdir()


def _script(locations: Locations) -> bytes:
    settings = [f"{name}={value}" for name, value in location_variables(locations).items()]
    update = shlex.join(["env", *settings, own_python(), "-P", "-m", "turnctl", "notes", "--from-hook"])
    return os.fsencode(
        "# Written by `turnctl notes --auto`. `turnctl notes --auto --off` removes it.\n"
        'case "$1 $GIT_REFLOG_ACTION" in\n'
        '    "post-commit rebase"* | "post-commit pull"*) exit ;;  # post-rewrite will name them all.\n'
        "    post-commit*) commits=$(git rev-parse HEAD) ;;\n"
        "    *) commits=$(cat) ;;\n"
        "esac\n"
        "unset GIT_DIR GIT_INDEX_FILE GIT_AUTHOR_DATE\n"
        f'(echo "$commits" | nohup nice {update}) >/dev/null 2>&1 &\n'
    )


def _block(name: str) -> bytes:
    return f"# turnd: begin (`turnctl notes --auto`)\n{_BODIES[name]}# turnd: end\n".encode()


def _chaining(name: str) -> bytes:
    return f'hook="$(dirname "$0")/{_ASIDE}/{name}"\n[ ! -x "$hook" ] || exec "$hook" "$@"\n'.encode()


def _add_block(path: Path) -> None:
    """The block goes first, since a hook may end in `exit` or `exec`."""
    is_plain = path.is_file() and not path.is_symlink() and os.access(path, os.X_OK)
    text = _BLOCK.sub(b"", path.read_bytes()) if is_plain else b""
    # Git gives a hook with no `#!` line to the shell.
    if is_plain and ((shell := _SHELL.match(text)) or not (text.startswith(b"#!") or b"\0" in text)):
        start = shell.end() if shell else 0
        write_whole(path, text[:start] + _block(path.name) + text[start:])
        return
    aside = path.parent / _ASIDE / path.name
    if os.path.lexists(path):
        if os.path.lexists(aside):
            raise TurndError(f"Both {path} and {aside} exist", "Remove the one that you no longer use.")
        aside.parent.mkdir(exist_ok=True)
        _move(path, aside)
    rest = _chaining(path.name) if os.path.lexists(aside) else b""
    write_whole(path, _SHEBANG + _block(path.name) + rest, 0o755)


def _remove_block(path: Path) -> None:
    if not (path.is_file() and _BLOCK.search(text := path.read_bytes())):
        return
    text, aside = _BLOCK.sub(b"", text), path.parent / _ASIDE / path.name
    if text not in (_SHEBANG, _SHEBANG + _chaining(path.name)):
        write_whole(path, text)
        return
    path.unlink()
    if os.path.lexists(aside):
        _move(aside, path)


def _move(source: Path, target: Path) -> None:
    """A relative link still leads where it did."""
    if source.is_symlink() and not (link := source.readlink()).is_absolute():
        target.symlink_to(os.path.relpath(source.parent / link, target.parent))
        source.unlink()
    else:
        source.rename(target)
