"""Where each live session stands, kept in the store so that the next daemon can go on from there.

What is saved has none of the user's words: those are read back from the turns, which `forget` covers.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from turnd.daemon.effects import monotonic_of
from turnd.model import Session, Turn, TurnKind
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.turns.records import DialogRecord, SubagentRecord, TurnRecord
from turnd.turns.standpoint import Standpoint

# Seconds. A standpoint's times are monotonic, so they mean nothing after a reboot, and little after a sleep
# or a jump of the clock.
_CLOCK_DRIFT = 2


def turn_id(number: int | None) -> str | None:
    return f"#{number}" if number else None


def turn_numbers(standpoint: Standpoint) -> dict[str | None, int | None]:
    """The number of each turn that a loaded standpoint refers to."""
    names = [span.turn for span in standpoint.spans.values()] + [turn.id for turn in standpoint.turns]
    names += [call.turn for call in standpoint.calls.values()] + [
        s.turn for s in standpoint.subagents.values()
    ]
    return {name: int(name[1:]) for name in names if name}


def saved_form(now: Standpoint, numbers: Mapping[str | None, int | None]) -> Standpoint:
    """The standpoint without the fields that change at every event, so that most hooks need no write."""

    def number(name: str | None) -> str | None:
        return turn_id(numbers.get(name))

    def bare(turn: TurnRecord) -> TurnRecord:
        dialogs = tuple(dialog._replace(text="", reply=None) for dialog in turn.dialogs[-2:])
        return turn._replace(id=number(turn.id) or "", prompt=None, dialogs=dialogs)

    return replace(
        now,
        event="",
        now=0.0,
        retracted=None,
        turns=[bare(turn) for turn in now.turns[-2:] if number(turn.id)],
        spans={
            name: span._replace(turn=number(span.turn), question=None)
            for name, span in now.spans.items()
            if span.end > now.now
        },
        calls={
            call.id: call._replace(turn=number(call.turn))
            for call in now.open_calls()
            if call.runs_command or call.waiting
        },
        subagents={
            key: SubagentRecord(key, key, number(one.turn), working=True)
            for key, one in now.subagents.items()
            if one.working
        },
        question=None,
        displaced=None,
    )


def save(store: Store, session: int, standpoint: Standpoint | None) -> None:
    """None is for a session that has ended."""
    saved = _all_saved(store)
    saved.pop(str(session), None)
    if standpoint:
        saved[str(session)] = {"epoch": time.time() - time.monotonic(), "standpoint": vars(standpoint)}
    store.set_meta(MetaKey.LIVE_SESSIONS, json.dumps(saved))


def load(store: Store, row: Session, horizon: float) -> Standpoint:
    """The standpoint as it was saved, or else rebuilt from the rows.

    The ledger is up to date as of `horizon`.
    """
    standpoint = _as_saved(store, row) or _from_rows(store, row, horizon)
    known = {
        one.key: SubagentRecord(one.key, one.key, turn_id(one.turn))
        for one in store.sessions.subagents(row.number)
    }
    standpoint.subagents = known | standpoint.subagents
    return standpoint


def _all_saved(store: Store) -> dict[str, Any]:
    saved: dict[str, Any] = json.loads(store.meta(MetaKey.LIVE_SESSIONS, "{}"))
    return saved


@cache
def _reader() -> TypeAdapter[Standpoint]:
    return TypeAdapter(Standpoint)


def _as_saved(store: Store, row: Session) -> Standpoint | None:
    saved = _all_saved(store).get(str(row.number))
    if not saved or abs(time.time() - time.monotonic() - saved["epoch"]) > _CLOCK_DRIFT:
        return None
    try:
        standpoint = _reader().validate_python(saved["standpoint"])
    except ValidationError:  # Another release saved it.
        return None
    for place, record in enumerate(standpoint.turns):
        turn = store.turns.find(int(record.id[1:]))
        if turn is None or turn.outcome is not record.outcome:  # A repair has changed or lost the turn.
            return None
        texts = [dialog.text for dialog in turn.dialogs[len(turn.dialogs) - len(record.dialogs) :]]
        dialogs = tuple(
            dialog._replace(text=text) for dialog, text in zip(record.dialogs, texts, strict=False)
        )
        standpoint.turns[place] = record._replace(prompt=turn.prompt, dialogs=dialogs)
    return standpoint


def _from_rows(store: Store, row: Session, horizon: float) -> Standpoint:
    standpoint = Standpoint(
        "restored", hooked=row.hooked, manual=row.manual, reliable=row.profiled and not row.notice
    )
    if turn := store.turns.open_in(row.number) or store.turns.latest(row.number):
        standpoint.turns = [_record_of(turn, row)]
        standpoint.proceed(max(standpoint.turns[0].started, horizon))
    return standpoint


def _record_of(turn: Turn, row: Session) -> TurnRecord:
    unanswered = [dialog for dialog in turn.dialogs[-1:] if dialog.answered is None]
    heard = row.hooked and turn.kind is TurnKind.DETECTED
    return TurnRecord(
        f"#{turn.number}",
        turn.kind,
        turn.prompt,
        monotonic_of(turn.started),
        turn.outcome,
        turn.ended and monotonic_of(turn.ended),
        tuple(
            DialogRecord(dialog.text, monotonic_of(dialog.shown), seen=row.wrapped) for dialog in unanswered
        ),
        seen=row.wrapped,
        heard=heard,
        stopped=turn.outcome if heard and turn.ended else None,
    )
