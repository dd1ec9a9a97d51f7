"""The user's corrections to what was recorded: merging turns, and assigning authors."""

from typing import Annotated

from pydantic import Field

from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Number, WorkspaceRequest, route
from turnd.errors import BadUsage, TurndError
from turnd.model import Credit, Evidence, Outcome, Turn, session_of
from turnd.store.reach import Reach
from turnd.store.store import Store
from turnd.store.weaves import link_now


class MergeTurns(WorkspaceRequest):
    first: Number
    last: Number
    session: Number | None = None
    dry_run: bool = False


@route
def merge_turns(context: Context, request: MergeTurns) -> Message:
    with context.holding(request) as (recorder, (store, _, sessions)):
        first, *rest = turns = _neighbours(store, request)
        if not request.dry_run:
            with recorder.writing():
                store.turns.save(_joined(turns))
                for turn in rest:
                    store.ledger.move_turn(turn.number, first.number)
                    store.conversations.merge(turn.number, first.number)
                    Reach(store).merge(turn.number, first.number)
                    store.turns.delete(turn.number)
                    sessions.move_turn(turn.number, first.number)
        return {"turns": [turn.number for turn in turns]}


def _neighbours(store: Store, request: MergeTurns) -> list[Turn]:
    first, last = store.turns.get(request.first), store.turns.get(request.last)
    if first.number >= last.number:
        raise BadUsage("Merging needs two turns or more, the earlier first", "Write a range, as in `3..5`.")
    if first.session != last.session or request.session not in (None, first.session):
        raise TurndError(
            f"Turns {first.number} and {last.number} are not of one session",
            "Merge turns of one session, or change an author with `turnctl assign`.",
        )
    turns = store.turns.select(
        "number BETWEEN ? AND ? AND session IS ?", [first.number, last.number, first.session]
    )
    if still_open := next((turn for turn in turns if turn.outcome is Outcome.OPEN), None):
        raise TurndError(f"Turn {still_open.number} is still open", "Wait for it, or run `turnctl end`.")
    return turns


def _joined(turns: list[Turn]) -> Turn:
    return turns[0]._replace(
        prompt="\n\n".join(turn.prompt for turn in turns if turn.prompt) or None,
        outcome=turns[-1].outcome,
        ended=turns[-1].ended,
        end=max(turn.end or 0 for turn in turns),
        dialogs=tuple(dialog for turn in turns for dialog in turn.dialogs),
        warnings=tuple(dict.fromkeys(warning for turn in turns for warning in turn.warnings)),
    )


class Assign(WorkspaceRequest):
    changes: list[Number]
    author: Annotated[str, Field(pattern=r"^(outside|git|s\d{1,9}(\.\d{1,9})?)$")]
    turn: Number | None = None


@route
def assign(context: Context, request: Assign) -> Message:
    with context.holding(request) as (recorder, (store, capturer, _)), recorder.writing():
        session = session_of(request.author)
        assigned = []
        link_now(store, changes := store.ledger.among(request.changes))
        for change in changes:
            turn = request.turn or (_turn_around(store, session, change.id) if session else None)
            credit = Credit(request.author, Evidence.ASSIGNED, turn, note=change.credit.note)
            store.ledger.recredit(change.halves, credit)
            assigned.append(change._replace(credit=credit))
        capturer.stretch_turns(assigned)
        return {"turns": sorted({change.credit.turn for change in assigned if change.credit.turn})}


def _turn_around(store: Store, session: int, change_id: int) -> int | None:
    around = 'session = ? AND start < ? AND ("end" IS NULL OR "end" >= ?)'
    return next(
        (turn.number for turn in store.turns.select(around, [session, change_id, change_id], 1)), None
    )
