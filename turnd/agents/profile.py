"""A profile: how one agent looks and behaves in a terminal, as data. docs/profiles.md explains each field."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from turnd.agents.profile_files import BUILT_IN, GENERIC, files_of, profile_files
from turnd.locations import Locations
from turnd.settings_file import read_toml, validate


def _compiled(value: object) -> re.Pattern[str]:
    if not isinstance(value, str):
        raise ValueError("must be a regular expression, in quotes")
    try:
        return re.compile(value or "(?!)", re.MULTILINE)  # An empty pattern switches a setting off.
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


Pattern = Annotated[re.Pattern[str], BeforeValidator(_compiled)]
Seconds = Annotated[float, Field(gt=0, le=86400)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CommandLine(_Section):
    """Read by turnd.agents.recognise, and only checked here."""

    programs: list[str] = []
    packages: list[str] = []
    one_shot: list[str] = []
    subcommands: list[str] = []
    prompt_options: list[str] = []
    prompt_argument: bool = False
    switches: list[str] = []
    list_options: list[str] = []


class Rule(_Section):
    name: str
    state: Literal["working", "approval", "idle"]
    title: Pattern | None = None
    screen: Pattern | None = None
    cursor: Pattern | None = None
    mode_on: int | None = None
    mode_off: int | None = None
    background: bool = False

    @model_validator(mode="after")
    def _has_one_signal(self) -> Self:
        if [self.title, self.screen, self.cursor, self.mode_on, self.mode_off].count(None) != 4:
            raise ValueError("a rule needs exactly one of title, screen, cursor, mode_on and mode_off")
        return self


class InputSettings(_Section):
    box: Pattern
    box_in: Literal["screen", "cursor"]
    margin: Pattern
    placeholder: Pattern
    pasted: Pattern
    sent: Pattern
    secret: Pattern
    secret_form: Pattern
    commands: Pattern
    own_commands: Pattern
    continuation: Pattern
    submit_keys: list[str]
    newline_keys: list[str]
    interrupt_keys: list[str]
    interrupt_presses: Annotated[int, Field(ge=1, le=5)]

    @model_validator(mode="after")
    def _box_has_text(self) -> Self:
        if "text" not in self.box.groupindex:
            raise ValueError("box needs a group named text: (?P<text>...)")
        return self


class QueueSettings(_Section):
    submit: Literal["steers", "queues"]
    keys: list[str]
    edit_keys: list[str]
    shown: Pattern
    taken_up: Pattern | None = None
    together: bool


class DialogSettings(_Section):
    question: Pattern
    about_change: Pattern
    offer: Pattern
    buttons: Pattern
    write_in: Pattern
    starts_on_first: bool


class Outcomes(_Section):
    message: Pattern
    interrupted: Pattern
    error: Pattern
    edited: Pattern


class TimingSettings(_Section):
    settle: Seconds
    quiet: Seconds
    stale: Seconds


class Profile(_Section):
    name: str
    command: CommandLine = CommandLine()
    rules: list[Rule] = []
    input: InputSettings
    queue: QueueSettings
    dialog: DialogSettings
    outcomes: Outcomes
    timing: TimingSettings


def profile_names(locations: Locations) -> list[str]:
    return sorted(profile_files(locations))


def load_profile(name: str, locations: Locations) -> Profile:
    """The generic profile's settings, overridden by the built-in file and then by the user's."""
    return _merged(name, files_of(name, locations))


@cache
def generic_profile() -> Profile:
    """What every profile falls back on."""
    return _merged(GENERIC, [_GENERIC_FILE])


_GENERIC_FILE = BUILT_IN / f"{GENERIC}.toml"


def _merged(name: str, paths: list[Path]) -> Profile:
    table = _table(_GENERIC_FILE) | {"rules": [], "name": name}
    for path in paths:
        for key, value in _table(path).items():
            table[key] = _overridden(key, table.get(key), value)
    return validate(Profile, table | {"name": name}, paths[-1])


def _table(path: Path) -> dict[str, Any]:
    """turnd's own profiles are known to be UTF-8."""
    return tomllib.loads(path.read_text("utf-8")) if path.parent == BUILT_IN else read_toml(path)


def _overridden(key: str, old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | new
    if key == "rules" and isinstance(new, list) and all(isinstance(rule, dict) for rule in new):
        # A rule replaces its namesake. Other rules go first, where they take precedence.
        names = [rule["name"] for rule in old]
        kept = [next((one for one in new if one.get("name") == rule["name"]), rule) for rule in old]
        return [rule for rule in new if rule.get("name") not in names] + kept
    return new
