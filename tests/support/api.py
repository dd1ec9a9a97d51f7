"""The API over a store that a test keeps by hand, with no daemon."""

from pathlib import Path

from turnd.api import Project
from turnd.api.backend import Backend
from turnd.store.links import marks_from_json
from turnd.store.marks import KeptMarks
from turnd.workspace import Workspace


class _WithoutDaemon(Backend):
    def synced(self, think):
        return think()

    def ask(self, op, **fields):
        if op == "set_marks":
            KeptMarks(self.store).set(marks_from_json(fields["marks"]))
        return {}


def project_over(store, root=Path("/nowhere"), environment=None):
    backend = _WithoutDaemon(root, {"TURND_HOME": "/nowhere", **(environment or {})}, store=store)
    backend.workspace = Workspace(root)
    return Project(backend)
