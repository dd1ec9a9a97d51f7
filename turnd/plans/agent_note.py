"""The note that tells an agent that its work was taken out, so that it does not write it again."""

from collections import defaultdict

from turnd.model import session_of
from turnd.plans.plan import Plan
from turnd.store.operations import Action, Operations
from turnd.store.store import Store
from turnd.text import listed

_MOST_PATHS = 8


def notes_for(store: Store, plan: Plan) -> dict[int, str]:
    """One line for each session concerned."""
    if plan.action is Action.REDO:
        undo = next(op for op in Operations(store).redoable() if op.id == plan.takes_back)
        files = listed((write.path for write in plan.writes), _MOST_PATHS)
        text = f"The user has taken back an earlier {undo.action}: your changes to {files} are back in place."
        return dict.fromkeys(undo.sessions if plan.writes else (), text)
    paths: dict[int, list[str]] = defaultdict(list)
    turns: dict[int, set[int]] = defaultdict(set)
    for write in plan.writes:
        for change in write.changes:
            if session := session_of(change.credit.author):
                paths[session].append(write.path)
                turns[session].update([change.credit.turn] if change.credit.turn else ())
    return {
        session: f"The user has deliberately undone changes that you made to "
        f"{listed(paths[session], _MOST_PATHS)}{_when(turns[session])}. Read these files again before you "
        "edit them, and do not redo those changes unless you are asked to."
        for session in paths
    }


def _when(numbers: set[int]) -> str:
    """No prompt is quoted: a model may take an old request for a new one."""
    if len(numbers) < 2:
        return "".join(f" in turn {number}" for number in numbers)
    return f" between turns {min(numbers)} and {max(numbers)}"
