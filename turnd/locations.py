"""Where turnd keeps its state, configuration and socket."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from turnd.data_folder import HOME_VARIABLE, plain_data_folder
from turnd.identity import Identity, Marks

SESSION_VARIABLE = "TURND_SESSION"
DATABASE, LABEL = "history.db", "label.json"  # In a store's folder.


class Locations(NamedTuple):
    data: Path
    chosen_config: Path | None  # None is the usual place.
    home: Path  # The user's home folder.

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        home = Path(environment.get("HOME") or Path.home())
        if not (folder := plain_data_folder(environment)):
            import platformdirs

            folder = platformdirs.user_data_dir("turnd")
        return cls(Path(folder), Path(folder) if environment.get(HOME_VARIABLE) else None, home)

    @property
    def config(self) -> Path:
        if self.chosen_config:
            return self.chosen_config
        import platformdirs

        return platformdirs.user_config_path("turnd")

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

    @property
    def paths(self) -> Path:
        """Links to the stores, named by `path_digest`. They are hints, and all that the hook client reads."""
        return self.data / "paths"

    def store(self, root: Path, identities: dict[Path, Identity] | None = None) -> Path:
        """The folder that holds the history of what is at `root`, or that will hold it.

        Where nothing is at `root`, it is the history of what was there last. `identities` saves reading them
        again.
        """
        marks, named = Marks.of(root), self._store_named_after(root)
        for folder in (self._hinted_store(root), named):
            identity = folder and Identity.load(folder)
            if folder and identity and identity.is_folder(root, marks) and identity.goes_on_in(root, marks):
                return folder
        identities = self.identities() if identities is None else identities
        if marks.folder is None:
            found = [f for f, one in identities.items() if one.root == str(root)]
            found += [f for f, one in identities.items() if str(root) in one.former_roots]
        else:
            same = [f for f, one in identities.items() if one.is_folder(root, marks)]
            replaced = [f for f, one in identities.items() if one.root == str(root) and not one.moved_to()]
            found = [f for f in (*same, *replaced) if identities[f].goes_on_in(root, marks)]
        if found:
            return found[0]
        if named not in identities and not _is_older_than_worktree(named, marks):
            return named  # It is new, or from a release that knew a folder only by its path.
        others = (named.with_name(f"{named.name}.{number}") for number in count(2))
        return next(folder for folder in others if folder not in identities)

    def has_history(self, root: Path, identities: dict[Path, Identity] | None = None) -> bool:
        """Also where the database has been lost: its label remains."""
        folder = self.store(root, identities)
        return any((folder / name).exists() for name in (DATABASE, LABEL))

    def identities(self) -> dict[Path, Identity]:
        """The identities by store folder.

        The history that was most recently bound to its path comes first.
        """
        found = [(folder, one) for folder in self.stores.glob("*") if (one := Identity.load(folder))]
        return dict(sorted(found, key=lambda pair: -pair[1].bound))

    def bind(self, store: Path, identity: Identity) -> None:
        """Notes whose history `store` is. Only the daemon calls this."""
        identity.save(store)
        root = Path(identity.root)
        link = self.paths / path_digest(root)
        with suppress(OSError):
            if (self._hinted_store(root) or self._store_named_after(root)) != store:
                make_private_folder(self.paths)
                link.unlink(missing_ok=True)
                link.symlink_to(f"../{self.stores.name}/{store.name}")

    def _store_named_after(self, root: Path) -> Path:
        label = re.sub(r"[^A-Za-z0-9_-]+", "_", root.name)[:40]
        return self.stores / f"{label}-{path_digest(root)}"

    def _hinted_store(self, root: Path) -> Path | None:
        try:
            return self.stores / (self.paths / path_digest(root)).readlink().name
        except OSError:
            return None


def path_digest(root: Path) -> str:
    try:  # Python's own SHA-256, as `random` uses it: hashlib takes 3 ms to load OpenSSL.
        hashes = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:
        hashes = import_module("hashlib")
    return str(hashes.sha256(os.fsencode(root)).hexdigest()[:16])


def _is_older_than_worktree(store: Path, marks: Marks) -> bool:
    if marks.linked is None:
        return False
    try:
        return (
            max(part.stat().st_mtime for part in [*store.glob(DATABASE), *store.glob(LABEL)]) < marks.linked
        )
    except (OSError, ValueError):
        return False


def make_private_folder(folder: Path) -> None:
    """Creates `folder`, and whatever is missing above it, for this user alone."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
