"""turnd on this machine, whatever the workspace: the agents' lasting hooks, and the doctor."""

from typing import TYPE_CHECKING

from turnd.agents.hooks.install import AGENTS, HookState, HookStatus, LastingHooks, hook_statuses
from turnd.api.backend import Backend
from turnd.errors import BadInput

if TYPE_CHECKING:
    from turnd.doctor import Diagnosis

__all__ = ["AGENTS", "HookState", "Installation"]


class Installation:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def hooks(self, agent: str) -> LastingHooks:
        """Plans, installs and removes one agent's lasting hooks."""
        return LastingHooks(agent, self._backend.locations, self._backend.environment)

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
