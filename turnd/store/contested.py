"""The changes that one of several agents made, where it is not known which."""

from collections.abc import Sequence

from turnd.model import OUTSIDE, Change
from turnd.store.store import Store


def contested_changes(store: Store, paths: Sequence[str] = ()) -> list[Change]:
    """Oldest first, and of a rename only the second half."""
    condition = "author = ? AND instr(candidates, ' ') AND (partner IS NULL OR before_kind = 'absent')"
    return [c for c in store.ledger.select(condition, [OUTSIDE], paths) if not c.crosses_file_set]
