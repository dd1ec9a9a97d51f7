"""All that a front end imports. Nothing here prints, asks or exits; see docs/python-api.md.

`Project` has the methods. The values that they return are defined beside their job: `work`, `diffs`, `log`,
`blame`, `changes`, `audit`, `status`, `undoing`, `staging`, `recording`, `storage` and so on. Those modules
are imported on first use, so that a quick command pays only for what it runs.
"""

from turnd.api.project import Project
from turnd.errors import Conflict, NoHistory, StalePlan, TurndError

__all__ = ["Conflict", "NoHistory", "Project", "StalePlan", "TurndError"]
