"""What the plans for the work tree and for git have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.api.shapes import Shape, change_shape
from turnd.model import Change
from turnd.plans.clashes import Entangled, HasDependencies, HasDependents, describe, maker
from turnd.plans.plan import Clash, LeftOut
from turnd.views.file_diff import Status

__all__ = [
    "Clash", "Entangled", "HasDependencies", "HasDependents", "LeftOut", "PlannedFile", "describe",
    "maker", "plan_shape",
]  # fmt: skip


class PlannedFile(NamedTuple):
    path: str
    old_path: str
    status: Status  # What the plan does to the file.
    changes: Sequence[Change]  # The changes that the plan takes out or puts in, wholly or in part.

    def to_json(self) -> Shape:
        return self._asdict() | {"changes": [change.id for change in self.changes]}


def plan_shape(
    action: str,
    subject: str,
    files: Sequence[PlannedFile],
    left_out: Sequence[LeftOut],
    taken_along: Sequence[Change],
) -> Shape:
    return {
        "action": action,
        "subject": subject,
        "files": [file.to_json() for file in files],
        "left_out": [each._asdict() for each in left_out],
        "taken_along": [change_shape(change) for change in dict.fromkeys(taken_along)],
    }
