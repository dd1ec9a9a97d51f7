"""Which agent a command line starts, and how. This runs before the agent does, so its imports are light."""

import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from turnd.agents.profile_files import GENERIC, files_of, profile_files
from turnd.errors import BadInput
from turnd.locations import Locations

_MAX_SCRIPT_BYTES = 16384  # A longer file is a program of its own, not a wrapper.
_MAX_DEPTH = 3
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish"})
# Programs that run another, each with those of its options that take a value.
_LAUNCHERS = {
    "env": "-u --unset -C --chdir", "exec": "-a", "command": "", "time": "", "nice": "-n", "nohup": "",
    "sudo": "-u -g", "doas": "-u", "caffeinate": "-t -w", "stdbuf": "-i -o -e",
    "npx": "-p --package", "bunx": "-p --package", "pnpx": "--package", "npm": "-p --package",
    "pnpm": "--package", "yarn": "-p --package", "bun": "", "deno": "", "node": "-r --require",
    "uvx": "--from --with -w -p --python --index", "uv": "--from --with -w -p --python --project --directory",
    "pipx": "--spec --python", "poetry": "", "pdm": "", "python": "-X -W",
}  # fmt: skip
_LAUNCHER_VERBS = frozenset({"run", "exec", "x", "dlx", "tool"})
_SHELL_KEYWORDS = frozenset({"then", "else", "do", "{"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

Table = dict[str, Any]  # A profile's [command] table.


class Recognised(NamedTuple):
    agent: str  # A profile's name.
    label: str  # What the log shows.
    position: int | None  # The agent's own flags may be put after this word of the command.
    one_shot: bool  # It takes no prompts.
    prompt: str | None  # Given on the command line.
    reads_prompt: bool = False  # It has none there, and would take one from a redirected stdin.


class _Found(NamedTuple):
    agent: str
    position: int | None
    arguments: Sequence[str]


def recognise(
    command: Sequence[str], locations: Locations, agent: str | None, environment: Mapping[str, str]
) -> Recognised:
    files = profile_files(locations) if agent is None else {agent: files_of(agent, locations)}
    tables = {name: _command_table(paths) for name, paths in files.items() if name != GENERIC}
    found = _Search(tables, environment.get("PATH", os.defpath)).find(command, _MAX_DEPTH)
    if found:
        arguments = _read_arguments(tables[found.agent], found.arguments)
        return Recognised(found.agent, found.agent, found.position, *arguments)
    if agent not in (None, GENERIC):
        return Recognised(str(agent), str(agent), None, False, None)
    program = command[_program_at(command)] if command else GENERIC
    return Recognised(GENERIC, os.path.basename(_unversioned(program)) or GENERIC, None, False, None)


def _command_table(paths: list[Path]) -> Table:
    table: Table = {}
    for path in paths:
        try:
            more = tomllib.loads(path.read_text("utf-8")).get("command")
        except (OSError, ValueError):
            # Only an unusual or broken file pays for the full reader.
            from turnd.settings_file import read_toml

            more = None
            with suppress(BadInput):  # Loading the profile reports it, and other agents still run.
                more = read_toml(path).get("command")
        table |= more if isinstance(more, dict) else {}
    return table


def _words(table: Table, key: str) -> list[str]:
    value = table.get(key)
    return [word for word in value if isinstance(word, str)] if isinstance(value, list) else []


def _unversioned(word: str) -> str:
    return re.sub(r"(?<=\w)(?:@|[=>~]=|\[)[^/]*$", "", word)


def _program_at(command: Sequence[str]) -> int:
    """The index of the program that is run in the end, past any launchers."""
    options: list[str] | None = None
    skip = False
    for index, word in enumerate(command):
        name = re.sub(r"(?<=^python)[\d.]+$", "", os.path.basename(word))
        if skip or _ASSIGNMENT.match(word) or word in _SHELL_KEYWORDS:
            skip = False
        elif options is not None and (word.startswith("-") or word in _LAUNCHER_VERBS):
            skip = word in options
        elif name in _LAUNCHERS:
            options = _LAUNCHERS[name].split()
        else:
            return index
    return 0


class _Search(NamedTuple):
    tables: dict[str, Table]
    path: str

    def find(self, command: Sequence[str], depth: int) -> _Found | None:
        if not command or not depth:
            return None
        at = _program_at(command)
        word, rest = command[at], command[at + 1 :]
        if agent := self._named(word):
            # npm takes flags for itself wherever they stand, unless `--` came first.
            taken = "npm" in map(os.path.basename, command[:at]) and "--" not in command[:at]
            return _Found(agent, None if taken else at, rest)
        if os.path.basename(word) in _SHELLS:
            for index, argument in enumerate(rest):
                if re.fullmatch(r"-[a-z]*c[a-z]*", argument) and rest[index + 1 :]:
                    return self._in_script(rest[index + 1], rest[index + 3 :], depth)
                if not argument.startswith("-"):
                    return self._in_file(argument, rest[index + 1 :], depth)
            return None
        if not (file := shutil.which(word, path=self.path)):
            return None
        if agent := self._named(os.path.realpath(file)):
            return _Found(agent, at, rest)
        return self._in_file(file, rest, depth)

    def _named(self, word: str) -> str | None:
        word = _unversioned(word).removeprefix("npm:")
        program = re.sub(r"\.(?:[cm]?js|exe)$", "", os.path.basename(word))
        # The user's own profiles come last, and win.
        for name, table in reversed(self.tables.items()):
            packages = _words(table, "packages")
            if word in packages or any(f"/node_modules/{package}/" in word for package in packages):
                return name
            if program in (_words(table, "programs") or [name]) and not word.startswith("@"):
                return name
        return None

    def _in_file(self, file: str, arguments: Sequence[str], depth: int) -> _Found | None:
        try:
            if not os.path.isfile(file) or os.path.getsize(file) > _MAX_SCRIPT_BYTES:
                return None
            script = os.fsdecode(Path(file).read_bytes())
        except OSError:
            return None
        if "\0" in script or (script.startswith("#!") and not re.match(r"#!.*sh\b", script)):
            return None
        return self._in_script(script, arguments, depth)

    def _in_script(self, script: str, arguments: Sequence[str], depth: int) -> _Found | None:
        for words in _simple_commands(script):
            spread = [one for word in words for one in (arguments if word in ("$@", "${@}") else [word])]
            if found := self.find(spread, depth - 1):
                # What the shell would put in a variable's place is not known.
                return _Found(found.agent, None, ["" if "$" in word else word for word in found.arguments])
        return None


def _simple_commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            continue
        words: list[str] = []
        for token in [*tokens, ";"]:
            if token.strip(";&|()<>"):
                words.append(token)
            elif token:
                if token[0] in "<>" and words and words[-1].isdigit():
                    words.pop()  # The 2 of `2>log`.
                # `command -v claude` asks after a program, and runs none.
                if words and words[:2] != ["command", "-v"]:
                    yield words
                words = []


def _read_arguments(table: Table, arguments: Sequence[str]) -> tuple[bool, str | None, bool]:
    """The last three fields of `Recognised`.

    An option that the profile does not list is taken to have a value, so a value is never called a prompt.
    """
    one_shot, prompt, plain = False, None, []
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        if word == "--":
            plain += rest
            break
        if not word.startswith("-"):
            plain.append(word)
            continue
        option, equals, value = word.partition("=")
        one_shot |= option in _words(table, "one_shot")
        wanted = len(rest) if option in _words(table, "list_options") else 1
        while (
            wanted and not equals and option not in _words(table, "switches") and rest and rest[0][:1] != "-"
        ):
            value, wanted = rest.pop(0), wanted - 1
        if option in _words(table, "prompt_options"):
            prompt = value
    verb = plain[0] if plain else None
    if verb in _words(table, "one_shot"):
        if verb not in _words(table, "prompt_options"):
            return True, None, False  # What `codex login` reads from stdin is a key.
        one_shot, prompt = True, " ".join(plain[1:])
    elif verb in _words(table, "subcommands"):
        return one_shot, prompt or None, False
    elif table.get("prompt_argument"):
        prompt = prompt or " ".join(plain)
    prompt = None if prompt == "-" else prompt or None
    # A word that is not understood may be a subcommand that is newer than the profile.
    return one_shot, prompt, not prompt and (not plain or verb in _words(table, "prompt_options"))
