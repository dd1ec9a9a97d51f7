"""The user's configuration: defaults, then config.toml, then its table for one workspace."""

import re
from pathlib import Path
from typing import Annotated, Any

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from turnd.locations import Locations
from turnd.settings_file import read_toml, validate

MB = 1 << 20


def _checked(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except re.error as error:
            raise ValueError(f"`{pattern}` is not a valid pattern: {error.msg}") from None
    return patterns


Patterns = Annotated[list[str], AfterValidator(_checked)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class FileSettings(_Table):
    exclude: Patterns = []
    include: Patterns = []


class Limits(_Table):
    lines_mb: Amount = 8
    file_mb: Annotated[Amount, Field(le=900)] = 100  # SQLite holds no value over 1 GB.
    files: Annotated[int, Field(gt=0)] = 500_000


class Retention(_Table):
    days: Amount = 30
    size_mb: Amount = 2048


class RecordingSettings(_Table):
    prompts: bool = True
    conversation: bool = True
    tell_agent_of_undo: bool = True
    burst_quiet_seconds: Amount = 5

    @property
    def keeps_conversation(self) -> bool:
        """An answer often repeats its prompt, so answers are kept only if prompts are."""
        return self.prompts and self.conversation


class RunSettings(_Table):
    summary: bool = True


class Daemon(_Table):
    idle_seconds: Amount = 60


class Config(_Table):
    files: FileSettings = FileSettings()
    limits: Limits = Limits()
    retention: Retention = Retention()
    recording: RecordingSettings = RecordingSettings()
    run: RunSettings = RunSettings()
    daemon: Daemon = Daemon()


class _ConfigFile(Config):
    workspaces: dict[str, Config] = {}


def load_config(locations: Locations, root: Path | None = None) -> Config:
    path = locations.config_file
    if not path.exists():
        return Config()
    table = read_toml(path)
    validate(_ConfigFile, table, path)
    overrides: dict[str, dict[str, Any]] = table.pop("workspaces", {})
    for folder, override in overrides.items():
        if (locations.home / folder.removeprefix("~/")).resolve() == root:
            table |= {name: table.get(name, {}) | values for name, values in override.items()}
    return validate(Config, table, path)
