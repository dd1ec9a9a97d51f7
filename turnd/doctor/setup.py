"""What the examinations look at. Each part is opened once, on first use."""

import sqlite3
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from turnd.config import Config, load_config
from turnd.daemon.client import Message, ping
from turnd.errors import BadInput, TurndError
from turnd.locations import Locations
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.workspace import Workspace

_PING_SECONDS = 5


class Setup:
    def __init__(
        self, locations: Locations, environment: Mapping[str, str], workspace: Workspace | None
    ) -> None:
        self.locations = locations
        self.environment = environment
        self.workspace = workspace
        self.root = workspace.root if workspace else None

    def close(self) -> None:
        if store := vars(self).get("store"):
            store.close()

    @cached_property
    def ping(self) -> Message | None:
        return ping(self.locations, self.environment, _PING_SECONDS)

    @cached_property
    def folder(self) -> Path | None:
        folder = self.root and self.locations.store(self.root)
        return folder if folder and Store.exists(folder) else None

    @cached_property
    def store(self) -> Store | None:
        """None also where it cannot be read, which `workspace` reports."""
        try:
            store = Store.open_for_reading(self.folder) if self.folder else None
            return store if store and store.meta(MetaKey.ROOT) else None
        except (TurndError, sqlite3.DatabaseError, OSError):
            return None

    @cached_property
    def config(self) -> Config:
        try:
            return load_config(self.locations, self.root)
        except BadInput:
            return Config()
