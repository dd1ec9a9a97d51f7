"""What the commands and the review screen do to recorded work. Nothing here prints.

Each function takes an `Invocation`, and returns what it did or raises a `TurndError`. Where other work is in
the way, that is `turnd.history.clashes.Entangled`, with its `clashes` and `turns`. `hunks` are numbered as
`show` numbers them, and None means all of the selection.

- `reviewing`: `keep`, and `standings` (pending, kept, staged, committed, undone).
- `undoing`: `undo`, `redo`, and `carry_out` for any plan.
- `staging`: `stage`, `commit` and `offered_message`.
"""

from collections.abc import Callable, Collection
from typing import TypeVar

from turnctl.invocation import Invocation
from turnd.daemon.client import connect
from turnd.errors import TurndError
from turnd.history.selection import Selection
from turnd.history.work import Work

_Result = TypeVar("_Result")


def catch_up(invocation: Invocation) -> None:
    """Makes `invocation.store` show the disk as it is now."""
    invocation.catch_up(sweep=True)
    invocation.store.refresh()


def while_catching_up(invocation: Invocation, think: Callable[[], _Result]) -> _Result:
    """As `catch_up` and then `think`, but it thinks during the sweep, and again if that finds a change."""
    invocation.catch_up()
    store, workspace = invocation.store, invocation.workspace.to_wire()
    with connect(invocation.locations, invocation.environment) as connection:
        connection.send("sync", workspace=workspace, sweep=True)
        store.refresh()
        position = store.ledger.position()
        try:
            result = think()
        except TurndError:
            if connection.reply()["position"] == position:
                raise
        else:
            if connection.reply()["position"] == position:
                store.refresh()
                return result
    store.refresh()
    return think()


def work_of(invocation: Invocation, selection: Selection, hunks: Collection[int] | None = None) -> Work:
    return Work(invocation.store, lambda: invocation.git, selection, hunks)
