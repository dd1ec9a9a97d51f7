"""What installing the service means under any service manager."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, NamedTuple

from turnd.atomic_write import write_whole
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.service.environment import location_variables

ON_DEMAND = "turnd works without it: any command that needs the daemon starts it."

_PATIENCE_SECONDS = 60


class ServiceActivity(NamedTuple):
    pid: int | None = None
    enabled: bool = False  # It starts at login.
    failed: bool = False


class ServiceStatus(NamedTuple):
    manager: str | None  # None where there is none to talk to.
    path: Path
    installed: bool
    enabled: bool
    pid: int | None
    problem: str | None = None
    remedy: str | None = None


def template(name: str) -> bytes:
    """The wheel has the files inside this package; a checkout has them at its top."""
    here = Path(__file__).parent
    folder = here / "templates" if (here / "templates").is_dir() else here.parents[1] / "service"
    return (folder / name).read_bytes()


class Manager(ABC):
    name: ClassVar[str]
    program: ClassVar[str]
    log_hint: ClassVar[str]

    def __init__(self, locations: Locations, environment: Mapping[str, str], python: str) -> None:
        self._locations = locations
        self._environment = environment
        self._command = [python, "-P", "-m", "turnd", "serve"]

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def is_reachable(self) -> bool: ...

    @abstractmethod
    def _render(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def _runs(self, definition: bytes, command: Sequence[str], variables: Mapping[str, str]) -> bool:
        """Whether `definition` runs `command`, with at least `variables`."""

    @abstractmethod
    def _activity(self) -> ServiceActivity: ...

    @abstractmethod
    def _start(self) -> None:
        """Starts it afresh from the file, now and at each login."""

    @abstractmethod
    def _stop(self) -> None:
        """Stops it, now and for later logins, and removes the file."""

    def definition(self) -> bytes:
        # A service's own PATH may lack git, as with Homebrew or Nix.
        git = shutil.which("git", path=self._environment.get("PATH"))
        folders = [os.path.dirname(os.path.abspath(git))] if git else []
        search = os.pathsep.join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))
        return self._render(self._command, {**location_variables(self._locations), "PATH": search})

    def require(self) -> None:
        if not self.is_reachable():
            raise TurndError(
                f"There is no service manager here: {self.name} does not answer for you", ON_DEMAND
            )

    def install(self) -> None:
        """Leaves things as they were if the manager refuses."""
        self.require()
        before = self.path.read_bytes() if self.path.exists() else None
        definition = self.definition()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self.path, definition, 0o644)
        try:
            self._start()
        except TurndError:
            with suppress(TurndError):
                if before is None:
                    self._stop()
                else:
                    write_whole(self.path, before)
                    self._start()
            if before is None:
                self.path.unlink(missing_ok=True)
            raise

    def uninstall(self) -> None:
        if self.is_reachable():
            self._stop()
        else:
            self._remove_files()

    def status(self) -> ServiceStatus:
        reachable, installed = self.is_reachable(), self.path.exists()
        activity = self._activity() if reachable and installed else ServiceActivity()
        found = ServiceStatus(
            self.name if reachable else None, self.path, installed, activity.enabled, activity.pid
        )
        problem = self._problem(activity) if reachable and installed else None
        if problem is None:
            return found
        look = f"See why with {self.log_hint}. " if activity.failed else ""
        return found._replace(
            problem=problem, remedy=f"{look}Run `turnd service install` to start it afresh."
        )

    def _problem(self, activity: ServiceActivity) -> str | None:
        if not self._runs(self.path.read_bytes(), self._command, location_variables(self._locations)):
            return "The service runs another copy of turnd, or uses another TURND_HOME"
        if activity.pid is None:
            return "The service has failed" if activity.failed else "The service is stopped"
        return None if activity.enabled else "The service does not start at login"

    def _remove_files(self) -> None:
        self.path.unlink(missing_ok=True)

    def _ask(self, *arguments: str) -> str | None:
        """The output of the manager's program, or None if it failed."""
        with suppress(TurndError):
            return self._tell(*arguments)
        return None

    def _tell(self, *arguments: str) -> str:
        command = [self.program, *arguments]
        try:
            done = subprocess.run(
                command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
            if done.returncode == 0:
                return done.stdout.decode(errors="replace")
            reason = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
        except OSError as error:
            reason = error.strerror or str(error)
        except subprocess.TimeoutExpired:
            reason = f"no answer after {_PATIENCE_SECONDS} s"
        raise TurndError(f"`{' '.join(command)}` failed: {reason}", ON_DEMAND)
