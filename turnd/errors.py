"""Failures that a user can act on. Anything else is a bug, and keeps its traceback."""

from collections.abc import Callable


class TurndError(Exception):
    """Says what happened; `hint` says what to type next."""

    code = "failed"
    exit_status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class BadUsage(TurndError):
    code = "usage"
    exit_status = 2


class BadInput(TurndError):
    """The user's own setting or choice is at fault, so carrying on without turnd would hide it."""

    code = "bad-input"


class Conflict(TurndError):
    """The request clashes with other work, and nothing was written."""

    code = "conflict"
    exit_status = 3

    def respell(self, spell: Callable[[str], str]) -> None:
        """Rewrites any paths that the error lists with `spell`, to show them from another folder."""


class OpenTurnInTheWay(Conflict):
    code = "open-turn"


class StalePlan(Conflict):
    """What a plan would write has changed since it was made, and nothing was written."""

    code = "stale-plan"


class NoHistory(TurndError):
    code = "no-history"


class StoreFault(TurndError):
    """The store cannot be read or written as it is."""

    code = "store-fault"


class DamagedStore(StoreFault):
    code = "damaged-store"

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(
            message, hint or "Run `turnctl check` to see the damage, then `turnctl check --repair`."
        )


class DaemonUnavailable(TurndError):
    code = "no-daemon"


class OutdatedDaemon(DaemonUnavailable):
    code = "outdated-daemon"


_BY_CODE = {
    kind.code: kind
    for kind in (
        BadUsage, BadInput, Conflict, OpenTurnInTheWay, NoHistory, StoreFault, DamagedStore,
        DaemonUnavailable, OutdatedDaemon, StalePlan,
    )
}  # fmt: skip


def rebuild(code: str, message: str, hint: str | None) -> TurndError:
    """The error that the daemon raised, on the client's side of the socket."""
    return _BY_CODE.get(code, TurndError)(message, hint)
