"""Where turnd keeps its state, configuration and socket."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

HOME_VARIABLE = "TURND_HOME"
SESSION_VARIABLE = "TURND_SESSION"
DATABASE, LABEL = "history.db", "label.json"  # In a store's folder.


class Locations(NamedTuple):
    data: Path
    config: Path
    home: Path  # The user's home folder.

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        home = Path(environment.get("HOME") or Path.home())
        if folder := environment.get(HOME_VARIABLE):
            return cls(Path(folder).absolute(), Path(folder).absolute(), home)
        import platformdirs

        return cls(platformdirs.user_data_path("turnd"), platformdirs.user_config_path("turnd"), home)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def profiles(self) -> Path:
        return self.config / "profiles"

    @property
    def run(self) -> Path:
        # Not XDG_RUNTIME_DIR: it differs between a login, cron and an IDE, and one store needs one daemon.
        return self.data / "run"

    @property
    def socket(self) -> Path:
        return self.run / "turnd.sock"

    @property
    def lock(self) -> Path:
        return self.run / "turnd.lock"

    @property
    def log(self) -> Path:
        return self.data / "turnd.log"

    @property
    def stores(self) -> Path:
        return self.data / "workspaces"

    def store(self, root: Path) -> Path:
        """The folder that holds a workspace's history."""
        label = re.sub(r"[^A-Za-z0-9_-]+", "_", root.name)[:40]
        return self.stores / f"{label}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"

    def has_history(self, root: Path) -> bool:
        """Also where the database has been lost: its label remains."""
        return any((self.store(root) / name).exists() for name in (DATABASE, LABEL))


def make_private_folder(folder: Path) -> None:
    """Creates `folder`, and whatever is missing above it, for this user alone."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
