"""Hooks that stay in an agent's own configuration, and so record runs that are not wrapped.

A receipt in turnd's folder notes what installing had to create, so that uninstalling can take just that away.
It holds none of the user's settings.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from turnd.agents.hooks import jsonc, launcher, opencode_config, settings
from turnd.agents.hooks.fields import Fields
from turnd.atomic_write import write_whole
from turnd.errors import BadInput, Conflict
from turnd.locations import Locations

AGENTS = ("claude", "codex", "gemini", "opencode")

_MOST_BYTES = 4 << 20
_PLUGIN_MARK = f"/{launcher.LAUNCHER_NAME}".encode()


class HookState(StrEnum):
    ABSENT = "absent"
    INSTALLED = "installed"
    OUTDATED = "outdated"  # Incomplete, or set up by another copy of turnd.
    DISABLED = "disabled"  # The agent's settings turn all hooks off.
    UNREADABLE = "unreadable"


class HookStatus(NamedTuple):
    agent: str
    path: Path
    state: HookState
    problem: str | None = None
    remedy: str | None = None


class SettingsChange(NamedTuple):
    """One file's content before and after. None is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    blanks: settings.Blanks | None = None  # Known when hooks are added.

    @property
    def changes(self) -> bool:
        return self.before != self.after


def hook_statuses(locations: Locations, environment: Mapping[str, str]) -> list[HookStatus]:
    return [InstalledHooks(agent, locations, environment).status() for agent in AGENTS]


class InstalledHooks:
    def __init__(self, agent: str, locations: Locations, environment: Mapping[str, str]) -> None:
        self.agent = agent
        self.path = _settings_path(agent, environment, locations.home).absolute()
        self._locations = locations
        self._receipts = launcher.hooks_folder(locations) / "receipts.json"

    def status(self) -> HookStatus:
        try:
            installed, wanted = self.plan_uninstall().changes, self.plan_install()
        except BadInput as error:
            return HookStatus(self.agent, self.path, HookState.UNREADABLE, error.message, error.hint)
        if not installed:
            return HookStatus(self.agent, self.path, HookState.ABSENT)
        files, start = launcher.launcher_files(self._locations), launcher.launcher_path(self._locations)
        remedy = f"Run `turnctl hooks install {self.agent}`."
        # The client beside the launcher is renewed whenever a daemon starts.
        launches = _read(start) == files[start] and all(path.exists() for path in files)
        if not launches or (wanted.changes and not self._are_from_an_earlier_release(wanted)):
            problem = "The hooks are incomplete, or another copy of turnd set them up"
            return HookStatus(self.agent, self.path, HookState.OUTDATED, problem, remedy)
        if switch := self._off_switch(wanted.after or b""):
            problem, remedy = f"`{switch}` turns all hooks off", f"Remove it from {self.path}."
            return HookStatus(self.agent, self.path, HookState.DISABLED, problem, remedy)
        if wanted.changes:
            note = "An earlier turnd installed the hooks. They work, and newer ones would tell it more"
            return HookStatus(self.agent, self.path, HookState.INSTALLED, note, remedy)
        return HookStatus(self.agent, self.path, HookState.INSTALLED)

    def _are_from_an_earlier_release(self, wanted: SettingsChange) -> bool:
        before, after = wanted.before or b"", wanted.after or b""
        if self.agent == "opencode":  # The first line has the command.
            return before.partition(b"\n")[0] == after.partition(b"\n")[0]
        newest = settings.handlers(_decoded(after)).items()
        earlier = {event: handlers for event, handlers in newest if event not in launcher.LATER_EVENTS}
        return settings.handlers(_decoded(before)) == earlier

    def plan_install(self) -> SettingsChange:
        before = _read(self.path)
        _check_links(self.path)
        if self.agent == "opencode":
            if before is not None and _PLUGIN_MARK not in before:
                raise BadInput(f"{self.path} is not turnd's plugin", "Rename that file, then try again.")
            return SettingsChange(self.path, before, launcher.opencode_plugin("lasting", self._locations), {})
        events, group = (
            launcher.EVENTS[self.agent],
            launcher.hook_group(self.agent, "lasting", self._locations),
        )
        try:
            text = _decoded(before or b"")
            text = text if text.strip("\ufeff \t\r\n") else text + "{}\n"
            if settings.handlers(text) == dict.fromkeys(events, group["hooks"]):
                return SettingsChange(self.path, before, before)
            text, blanks = settings.with_hooks(settings.without_hooks(text, self._blanks()), events, group)
        except ValueError as error:
            raise self._broken(error) from None
        return SettingsChange(self.path, before, text.encode(errors="surrogateescape"), blanks)

    def plan_uninstall(self) -> SettingsChange:
        before = _read(self.path)
        if before is None or self.agent == "opencode":
            return SettingsChange(self.path, before, None if _PLUGIN_MARK in (before or b"") else before)
        try:
            text = _decoded(before)
            if not (text.strip("\ufeff \t\r\n") and settings.handlers(text)):
                return SettingsChange(self.path, before, before)
            text = settings.without_hooks(text, self._blanks())
        except ValueError as error:
            raise self._broken(error) from None
        receipt = self._receipt()
        if receipt.flag("was_missing") and text == "{}\n":
            return SettingsChange(self.path, before, None)
        if receipt.flag("was_blank") and text.lstrip("\ufeff \t\r\n") == "{}\n":
            text = text.removesuffix("{}\n")
        return SettingsChange(self.path, before, text.encode(errors="surrogateescape"))

    def install(self, plan: SettingsChange) -> None:
        launcher.write_private(launcher.launcher_files(self._locations))
        if not plan.changes:
            return
        self._check(plan)
        receipt = self._receipt().raw if self.plan_uninstall().changes else {}
        receipt = receipt or {
            "was_missing": plan.before is None,
            "was_blank": not _decoded(plan.before or b"").strip("\ufeff \t\r\n"),
            "new_folders": sum(not folder.exists() for folder in self.path.parents),
        }
        self._keep_receipt({**receipt, "blanks": plan.blanks})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self.path, plan.after or b"")

    def uninstall(self, plan: SettingsChange) -> None:
        if not plan.changes:
            return
        self._check(plan)
        if plan.after is not None:
            write_whole(self.path, plan.after)
        else:
            self.path.resolve().unlink()
            new_folders = self._receipt().raw.get("new_folders")
            with suppress(OSError):  # The agent has put files of its own there since.
                for folder in self.path.parents[: new_folders if isinstance(new_folders, int) else 0]:
                    folder.rmdir()
        if self._receipt().raw:
            self._keep_receipt({})

    def _check(self, plan: SettingsChange) -> None:
        if _read(self.path) != plan.before:
            raise Conflict(f"{self.path} has just been changed by another program", "Try again.")
        target = self.path.resolve()
        if plan.before is not None and not (os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)):
            raise BadInput(f"{target} is read-only", "Make it and its folder writable, then try again.")

    def _off_switch(self, content: bytes) -> str | None:
        if self.agent == "opencode":
            return None
        fields = Fields(jsonc.parse(_decoded(content)).value)
        if fields.flag("disableAllHooks"):
            return "disableAllHooks"
        return "hooksConfig.enabled" if fields["hooksConfig"].raw.get("enabled") is False else None

    def _broken(self, error: ValueError) -> BadInput:
        where = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
        return BadInput(f"{self.path} is not valid: {where}", "Correct the file, then try again.")

    def _all_receipts(self) -> Fields:
        try:
            return Fields(json.loads(self._receipts.read_bytes()))
        except (OSError, ValueError):
            return Fields(None)

    def _receipt(self) -> Fields:
        return self._all_receipts()[str(self.path)]

    def _blanks(self) -> settings.Blanks:
        return {place: text for place, text in self._receipt()["blanks"].raw.items() if isinstance(text, str)}

    def _keep_receipt(self, receipt: Mapping[str, object]) -> None:
        receipts = {**self._all_receipts().raw, str(self.path): receipt}
        kept = {path: entry for path, entry in receipts.items() if entry}
        launcher.write_private({self._receipts: json.dumps(kept).encode()})


def _settings_path(agent: str, environment: Mapping[str, str], home: Path) -> Path:
    match agent:
        case "claude":
            return Path(environment.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "settings.json"
        case "codex":
            return Path(environment.get("CODEX_HOME") or home / ".codex") / "hooks.json"
        case "gemini":
            return Path(environment.get("GEMINI_CLI_HOME") or home) / ".gemini/settings.json"
    folder = environment.get("OPENCODE_CONFIG_DIR") or opencode_config.global_folder(environment, home)
    return Path(folder) / "plugins/turnd.js"


def _read(path: Path) -> bytes | None:
    hint = "Correct that, then try again."
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file", hint)
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", hint) from None
    if len(content) > _MOST_BYTES:
        raise BadInput(f"{path} is larger than 4 MB, the limit for an agent's settings", hint)
    return content


def _check_links(path: Path) -> None:
    """Refuses a symlink into a missing folder.

    That may be a checkout or a disk that is not there yet, so we must not create it.
    """
    for link in filter(Path.is_symlink, (path, *path.parents)):
        target = link.resolve()
        if not (folder := target.parent if link == path else target).is_dir():
            raise BadInput(
                f"{link} is a link to {target}, and there is no folder {folder}",
                "Make that folder or correct the link, then try again.",
            )


def _decoded(content: bytes) -> str:
    """A text that encodes back to the same bytes, byte order mark included."""
    return content.decode(errors="surrogateescape")
