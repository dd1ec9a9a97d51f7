"""The work that did not survive."""

from turnd.history.undone.destruction import destroyed_work
from turnd.history.undone.fates import Fate, Finding, findings

__all__ = ["Fate", "Finding", "destroyed_work", "findings"]
