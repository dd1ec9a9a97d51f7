"""Everyday use of real agents. A case is a function of a `User`, who types, and says what to expect."""

from tests.lab.everyday import conversation, features, handover, setups, worktrees  # noqa: F401 (they add their cases)
from tests.lab.everyday.case import CASES

__all__ = ["CASES"]
