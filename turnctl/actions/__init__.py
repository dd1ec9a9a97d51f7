"""What the commands and the review screen do to recorded work. Nothing here prints.

Each function takes an `Invocation`, and returns what it did or raises a `TurndError`. Where other work is in
the way, that is `turnd.history.clashes.Entangled`, with its `clashes` and `turns`. `hunks` are numbered as
`show` numbers them, and None means all of the selection.

- `reviewing`: `keep`, and `standings` (pending, kept, staged, committed, undone).
- `undoing`: `undo`, `redo`, and `carry_out` for any plan.
- `staging`: `stage`, `commit` and `offered_message`.
"""

from collections.abc import Collection

from turnctl.invocation import Invocation
from turnd.history.selection import Selection
from turnd.history.work import Work


def catch_up(invocation: Invocation) -> None:
    """Makes `invocation.store` show the disk as it is now."""
    invocation.catch_up(sweep=True)
    invocation.store.refresh()


def work_of(invocation: Invocation, selection: Selection, hunks: Collection[int] | None = None) -> Work:
    return Work(invocation.store, lambda: invocation.git, selection, hunks)
