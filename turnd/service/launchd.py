"""The service as a launchd agent."""

import os
import plistlib
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from turnd.errors import BadInput
from turnd.service.manager import ON_DEMAND, Manager, ServiceActivity, template

_LABEL = "turnd"
_EXIT_SECONDS = 35  # A little over the agent's ExitTimeOut.


class Launchd(Manager):
    name = "launchd"
    program = "launchctl"
    log_hint = "`turnd serve`"

    @property
    def path(self) -> Path:
        return self._locations.home / "Library/LaunchAgents" / f"{_LABEL}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{_LABEL}"

    def is_reachable(self) -> bool:
        return self._ask("print", self._domain) is not None

    def _render(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
        agent = plistlib.loads(template("turnd.plist"))
        try:
            return plistlib.dumps(agent | {"ProgramArguments": command, "EnvironmentVariables": variables})
        except ValueError:
            raise BadInput("launchd cannot take a path that holds a control character", ON_DEMAND) from None

    def _runs(self, definition: bytes, command: Sequence[str], variables: Mapping[str, str]) -> bool:
        try:
            agent = plistlib.loads(definition)
            same_folders = all(
                agent["EnvironmentVariables"][name] == value for name, value in variables.items()
            )
            return same_folders and agent["ProgramArguments"] == command
        except (ValueError, KeyError, TypeError, ExpatError):
            return False

    def _activity(self) -> ServiceActivity:
        shown = self._ask("print", self._target)
        pid = re.search(r"(?m)^\s*pid = (\d+)", shown or "")
        failed = re.search(r"(?m)^\s*last (exit code = [1-9]|terminating signal)", shown or "")
        return ServiceActivity(int(pid[1]) if pid else None, enabled=shown is not None, failed=bool(failed))

    def _start(self) -> None:
        self._unload()
        self._tell("enable", self._target)
        self._tell("bootstrap", self._domain, str(self.path))

    def _stop(self) -> None:
        self._unload()
        self._remove_files()

    def _unload(self) -> None:
        if not self._activity().enabled:
            return
        # `bootout` may return, even with an error, while the daemon is still leaving.
        self._ask("bootout", self._target)
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._activity().enabled and time.monotonic() < deadline:
            time.sleep(0.1)
        if self._activity().enabled:
            self._tell("bootout", self._target)
