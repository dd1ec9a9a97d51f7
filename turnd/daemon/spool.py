"""Hooks' events that could not reach a daemon. The client writes each as a file in the store's folder.

A file's name is its event's id, which begins with its time, so the names sort in the order of the events.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from turnd.atomic_write import write_whole
from turnd.config import RecordingSettings

_FOLDER = "spool"
_POLICY = "spool-policy.json"


class HookMessage(BaseModel, frozen=True, defer_build=True):
    agent: str
    token: str | None = None
    payload: dict[str, Any]
    id: Annotated[str, Field(pattern=r"^\d{1,20}-\d{1,10}$")] | None = None  # An older client sends none.

    @property
    def time(self) -> float | None:
        """When the hook began, as a Unix time."""
        return int(self.id.partition("-")[0]) / 1e9 if self.id else None


class Spool:
    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / _FOLDER
        self._policy = store_folder / _POLICY

    def waiting(self) -> list[str]:
        try:
            names = os.listdir(self._folder) if self._folder.exists() else []
        except OSError:
            return []
        return sorted(name for name in names if not name.startswith("."))

    def read(self, names: list[str]) -> Iterator[HookMessage]:
        for name in names:
            with suppress(OSError, ValueError, RecursionError, ValidationError):
                message = HookMessage.model_validate(json.loads((self._folder / name).read_bytes()))
                if message.id == name:
                    yield message

    def remove(self, names: list[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self._folder / name).unlink()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def set_policy(self, recording: RecordingSettings, config_file: Path, config_time: int | None) -> None:
        """Tells the client, which reads no configuration, whether prompts and answers may be written down.

        The policy is valid only until the configuration file is modified.
        """
        keeps = {"prompts": recording.prompts, "conversation": recording.keeps_conversation}
        content = json.dumps({**keeps, "config": str(config_file), "time": config_time}).encode()
        with suppress(OSError):  # Without a policy, the client leaves prompts out.
            if not self._policy.exists() or self._policy.read_bytes() != content:
                write_whole(self._policy, content, 0o600)
