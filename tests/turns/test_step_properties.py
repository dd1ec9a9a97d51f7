"""Random sessions, in which the two witnesses need not agree."""

import random
from itertools import pairwise

import pytest

from tests.support.witnesses import Replay, shuffled
from turnd.agents import events as told
from turnd.model import Outcome
from turnd.turns import session_events as events
from turnd.turns.events import EventKind, TerminalEvent
from turnd.turns.machine import STATES, Cue, Phase, advance
from turnd.turns.records import CallRecord, SpanRecord

OUTCOMES = [Outcome.COMPLETED, Outcome.COMPLETED, Outcome.INTERRUPTED, Outcome.DENIED, Outcome.ERROR]


def moments(chance, count):
    now = 0
    for _ in range(count):
        yield (now := now + chance.choice([0.01, 0.3, 2]) * (0.1 + chance.random()))


def terminal(chance):
    phase = Phase.WAITING
    for n, now in enumerate(moments(chance, 60)):
        phase, kind = advance(phase, chance.choice([*Cue, Cue.WORK, Cue.SUBMIT, Cue.FINISH]))
        if kind:
            outcome = chance.choice(OUTCOMES) if kind is EventKind.ENDED else None
            answer = chance.choice([True, False, None])
            event = TerminalEvent(kind, now, STATES[phase], chance.choice("ab"), outcome, approved=answer)
            yield events.SessionEvent(f"seen {n}", now, events.Seen(event, now + 0.5, reliable=True))


def hooks(chance):
    for n, now in enumerate(moments(chance, 50)):
        key, subagent = chance.choice("xyz"), chance.choice([None, None, "helper"])
        call = told.ToolCall(
            key, "Tool", list(told.ToolKind)["xyz".index(key)], background=chance.random() < 0.2
        )
        choices = [
            told.PromptSubmitted(chance.choice("ab"), steers=chance.random() < 0.2),
            told.WorkStopped(chance.choice(OUTCOMES), inferred=chance.random() < 0.2),
            told.ToolStarted(call, subagent),
            told.ToolEnded(call, subagent, seconds=chance.choice([None, 0.1]), refused=chance.random() < 0.1),
        ] * 3
        choices += [
            told.DialogOpened(key, "May I?"),
            told.DialogAnswered(key, True),
            told.BackgroundEnded(key, True),
        ]
        choices += [
            told.SubagentSeen("helper"),
            told.SubagentEnded("helper"),
            told.WorkResumed(),
            told.PromptDisowned(),
        ]
        yield events.SessionEvent(f"heard {n}", now, events.Heard(chance.choice(choices)))


@pytest.mark.parametrize("seed", range(60))
def test_any_order_of_arrival_gives_the_same_turns_and_they_never_overlap(seed):
    chance = random.Random(seed)
    seen, heard = list(terminal(chance)), list(hooks(chance))
    exit = [events.SessionEvent("exit", 1000, events.Exited())]

    replay = Replay(sorted(seen + heard, key=lambda event: event.time) + exit)

    assert Replay(shuffled(seen, heard, chance) + exit).records == replay.records
    assert all(turn.started <= turn.ended and not turn.is_open for turn in replay.turns)
    assert all(first.ended <= second.started for first, second in pairwise(replay.turns))
    assert all(span.end <= 1000 for span in replay.all(SpanRecord))
    assert all(call.ended is not None for call in replay.all(CallRecord))
