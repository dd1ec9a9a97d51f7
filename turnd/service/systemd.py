"""The service as a systemd user unit."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from turnd.service.manager import Manager, ServiceActivity, template

_UNIT = "turnd.service"
_NOT_PLAIN = re.compile(r"""["'\\\x00-\x1f\x7f\udc80-\udcff]""")


class Systemd(Manager):
    name = "systemd"
    program = "systemctl"
    log_hint = "`journalctl --user -u turnd`"

    @property
    def path(self) -> Path:
        config = Path(self._environment.get("XDG_CONFIG_HOME") or self._locations.home / ".config")
        return config / "systemd/user" / _UNIT

    def is_reachable(self) -> bool:
        return self._ask("--user", "show", "--property=Version") is not None

    def _render(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
        unit = Template(template(_UNIT).decode())
        return unit.substitute(command=_command_line(command), environment=_assignments(variables)).encode()

    def _runs(self, definition: bytes, command: Sequence[str], variables: Mapping[str, str]) -> bool:
        return all(part.encode() in definition for part in (_command_line(command), _assignments(variables)))

    def _activity(self) -> ServiceActivity:
        shown = self._ask("--user", "show", "--property=MainPID,Result,UnitFileState", _UNIT) or ""
        facts = dict(re.findall(r"(?m)^(\w+)=(.*)$", shown))
        pid = facts.get("MainPID", "")
        return ServiceActivity(
            pid=(int(pid) or None) if pid.isdecimal() else None,
            enabled=facts.get("UnitFileState") == "enabled",
            failed=facts.get("Result", "success") != "success",
        )

    def _start(self) -> None:
        self._tell("--user", "daemon-reload")
        self._ask("--user", "reset-failed", _UNIT)  # Or the limit on restarts may refuse this one.
        self._tell("--user", "enable", _UNIT)
        self._tell("--user", "restart", _UNIT)

    def _stop(self) -> None:
        self._tell("--user", "disable", "--now", _UNIT)
        self._remove_files()
        self._tell("--user", "daemon-reload")

    def _remove_files(self) -> None:
        (self.path.parent / "default.target.wants" / _UNIT).unlink(missing_ok=True)
        super()._remove_files()


def _command_line(command: Sequence[str]) -> str:
    # systemd refuses these characters in a program's name, however they are quoted, but not in its arguments.
    if _NOT_PLAIN.search(command[0]) or "$" in command[0]:
        command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    return " ".join(_quoted(word).replace("$", "$$") for word in command)


def _assignments(variables: Mapping[str, str]) -> str:
    return " ".join(_quoted(f"{name}={value}") for name, value in variables.items())


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:-]+", word, re.ASCII):
        return word
    spelled = _NOT_PLAIN.sub(lambda found: f"\\x{os.fsencode(found[0])[0]:02x}", word)
    return '"' + spelled.replace("%", "%%") + '"'
