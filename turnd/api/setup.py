"""turnd on this machine, whatever the workspace: the agents' installed hooks, and the doctor."""

from typing import TYPE_CHECKING

from turnd.agents.hooks.install import AGENTS, HookState, HookStatus, InstalledHooks, hook_statuses
from turnd.api.backend import Backend
from turnd.errors import BadInput

if TYPE_CHECKING:
    from turnd.doctor import Diagnosis

__all__ = ["AGENTS", "HookState", "Installation"]


class Installation:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def hooks(self, agent: str) -> InstalledHooks:
        """Plans, installs and removes one agent's installed hooks."""
        return InstalledHooks(agent, self._backend.locations, self._backend.environment)

    def hook_statuses(self) -> list[HookStatus]:
        return hook_statuses(self._backend.locations, self._backend.environment)

    def diagnose(self) -> "list[Diagnosis]":
        """What keeps turnd from working. Nothing is written, and no daemon is started."""
        from turnd.doctor import diagnose

        try:
            workspace = self._backend.workspace
        except BadInput:
            workspace = None
        return diagnose(self._backend.locations, self._backend.environment, workspace)
