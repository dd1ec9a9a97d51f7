"""What hooks' events do to a session, given that events come in the order of their times."""

import re
from typing import Any

from turnd.agents import events as told
from turnd.model import Approval, Outcome, TurnKind
from turnd.recording.timeline import Activity
from turnd.turns.records import CallRecord, DialogRecord, TurnRecord
from turnd.turns.standpoint import Standpoint

_CUT_SHORT = (Outcome.INTERRUPTED, Outcome.DENIED)
_ANSWER_LAG = 0.2  # The allowed command may start before the hook that tells of the answer.
# The longest delay between an event and its hook: the agent has to start the hook client.
_HOOK_LAG = 0.5
_LAST_WRITE_SECONDS = 1.0  # A background command that ends this soon after a write has most likely made it.
_MOST_CALLS = 200
_QUOTE = re.compile(r'\\?"')  # `opencode run` puts quotes round its arguments, which are not the user's.
_OUTPUT_FILE = re.compile(r"""(?:(?<![-=<>])>>?|\btee(?: +-a)? )\s*['"]?(?:\./)?([\w./+-]+)""")


def apply_heard(at: Standpoint, event: told.HookEvent) -> None:
    if not at.hooked:
        at.hooked = True
        if at.detecting:
            at.pause(at.now)
    match event:
        case told.SubagentSeen():
            _subagent_seen(at, event)
        case told.SubagentEnded(key) if key in at.subagents:
            _subagent_ended(at, key)
        case told.ToolStarted():
            _tool_started(at, event)
        case told.ToolEnded():
            _tool_ended(at, event)
        case told.BackgroundEnded():
            _background_ended(at, event)
        case told.DialogOpened():
            _dialog_opened(at, event)
        case told.DialogAnswered(key, approved, reply):
            _answer_dialog(at, key, at.now, approved, reply)
            at.answer_call(key, approved, at.now - _ANSWER_LAG)
        case _ if at.detecting:
            _follow_work(at, event)


def _follow_work(at: Standpoint, event: told.HookEvent) -> None:
    match event:
        case told.SessionEnded():
            at.close_spans(at.now, Activity.WORKING)
        case told.PromptSubmitted():
            _prompt(at, event)
        case told.PromptDisowned() if at.previous and at.previous.kind is TurnKind.DETECTED:
            _join_last_two(at, stopped=None)
        case told.WorkResumed():
            _resume(at)
        case told.WorkStopped():
            _stopped(at, event)


# Turns.


def _prompt(at: Standpoint, event: told.PromptSubmitted) -> None:
    turn, previous = at.latest, at.previous
    if event.steers and turn and (turn.is_open or turn.heard):
        at.set_prompt(_resume(at), event.text, joins=at.turns[-1].prompt != event.text)
    elif previous and turn and _is_unheard(previous) and previous.prompt == event.text != turn.prompt:
        # A queued prompt whose turn was cut short before any hook reported it.
        _claim(at, previous, event.text)
    elif turn and _is_unheard(turn) and _may_be_its_prompt(turn, event.text, at.now):
        _claim(at, at.resume(at.now), event.text)
    else:
        if at.open_turn and not at.open_turn.stopped and not at.in_dialog:
            at.finish(Outcome.INTERRUPTED)  # The one ending for which no hook fires.
        at.begin(event.text, TurnKind.DETECTED, at.now, heard=True, prompt_hook=at.event)


def _is_unheard(turn: TurnRecord) -> bool:
    return turn.kind is TurnKind.DETECTED and not turn.heard


def _may_be_its_prompt(turn: TurnRecord, text: str, now: float) -> bool:
    return turn.ended is None or turn.prompt == text or now - turn.ended < _HOOK_LAG


def _claim(at: Standpoint, turn: TurnRecord, prompt: str) -> None:
    turn = at.alter(turn, heard=True, prompt_hook=at.event)
    # A hook may give the prompt as the model gets it, and the user's own words are the better label.
    typed = turn.prompt or ""
    expanded = typed.startswith("/") and not prompt.startswith("/")
    if not (expanded or _QUOTE.sub("", typed) == _QUOTE.sub("", prompt)):
        at.set_prompt(turn, prompt)


def _mend_split(at: Standpoint) -> None:
    """The agent works on, and no hook reported an end or a prompt.

    So the terminal was wrong to see a new turn.
    """
    turn, first = at.latest, at.previous
    unended = first and first.heard and not first.stopped and first.outcome is Outcome.COMPLETED
    if turn and first and unended and _is_unheard(turn):
        _join_last_two(at)


def _join_last_two(at: Standpoint, **fields: Any) -> None:
    first, last = at.turns[-2], at.turns.pop()
    at.retracted = last.id
    at.alter(first, outcome=last.outcome, ended=last.ended, dialogs=first.dialogs + last.dialogs, **fields)
    at.repoint(last.id, first.id)


def _resume(at: Standpoint) -> TurnRecord:
    _mend_split(at)
    turn = at.open_turn
    return at.alter(turn if turn and not turn.stopped else at.resume(at.now), heard=True)


def _stopped(at: Standpoint, event: told.WorkStopped) -> None:
    outcome = event.outcome
    if not event.inferred and outcome is Outcome.COMPLETED:
        _mend_split(at)
    turn, previous = at.latest, at.previous
    if turn is None or turn.kind is not TurnKind.DETECTED or (event.inferred and not turn.heard):
        return
    if not turn.heard and previous and previous.heard and not previous.stopped and outcome in _CUT_SHORT:
        at.correct_outcome(at.alter(previous, stopped=outcome), outcome)
        return
    if turn.is_open:
        if outcome not in _CUT_SHORT:
            _move_on(at, None)
        denied = outcome is Outcome.INTERRUPTED and at.in_dialog
        at.stop(Outcome.DENIED if denied else outcome, at.now, at.now)
    elif not event.inferred:
        at.correct_outcome(turn, outcome)
        # A second stop: the user's own hook had sent the agent back to work, so the turn ends now. If the
        # agent was idle in between, it has only commented on a `!` command.
        if turn.stopped is outcome is Outcome.COMPLETED and (at.shows_work or not turn.seen):
            at.alter(turn, ended=at.now)
    turn = at.alter(turn, heard=True, stopped=outcome)
    # The user's own hooks run now, and the terminal shows work until they are done.
    if turn.outcome is Outcome.COMPLETED and at.shows_work and at.reliable and not at.is_timed:
        at.add_span(Activity.WORKING, at.now)


# Tool calls.


def _tool_started(at: Standpoint, event: told.ToolStarted) -> None:
    turn = at.latest
    # A call may be on its way as the user interrupts.
    overtaken = turn and turn.outcome in _CUT_SHORT and at.now - (turn.ended or 0) < _HOOK_LAG
    if event.subagent is None and at.detecting and not overtaken:
        _resume(at)
    _move_on(at, event.subagent)
    calls = at.open_calls()
    for call in calls:
        if call.key == event.call.key or (call is calls[0] and len(calls) >= _MOST_CALLS):
            at.end_call(call, at.now)
    call = _begin(at, event, Approval.AUTO, at.now)
    if call.runs_command:
        at.run_command(call, Activity.SHELL, at.now)
    if overtaken and event.subagent is None:
        at.end_call(call, at.now)


def _begin(
    at: Standpoint, event: told.ToolStarted | told.ToolEnded, approval: Approval, now: float
) -> CallRecord:
    tool, turn = event.call, at.latest and at.latest.id
    if not at.detecting:
        turn = at.open_turn and at.open_turn.id
    if event.subagent is not None:
        own = at.subagent(event.subagent).turn
        turn = own if at.detecting else turn
    at.calls[at.event] = call = CallRecord(
        at.event, tool.key, event.subagent, turn, tool.name, now, approval,
        edits=tool.kind is told.ToolKind.EDIT,
        runs_command=tool.kind is told.ToolKind.SHELL,
        names=tuple(_OUTPUT_FILE.findall(tool.command or "")),
    )  # fmt: skip
    return call


def _move_on(at: Standpoint, agent: str | None) -> None:
    """`agent` has started something else, so its open commands either run in parallel or were refused with no
    hook.

    Until such a command reports back, it is only a candidate for the changes made while it ran.
    """
    for call in at.open_calls():
        if call.agent == agent and call.id in at.spans:
            at.spans[call.id] = at.spans[call.id]._replace(activity=Activity.POSSIBLE)
        elif call.agent == agent and call.waiting and not (call.edits or call.runs_command):
            _answer_dialog(at, call.key, at.now, False, None)  # No hook fires when the user rejects a plan.
            at.end_call(call, at.now)


def _tool_ended(at: Standpoint, event: told.ToolEnded) -> None:
    ran_from = at.now - (event.seconds or 0) - _HOOK_LAG
    call = next((call for call in at.open_calls() if call.key == event.call.key), None)
    if call is None:
        # A turn boundary closed the call, or its first hook was missed. Only an edit can still be credited,
        # by its text.
        call = _begin(at, event, Approval.UNKNOWN, ran_from)
    elif event.refused:
        at.end_call(call, call.started)
    elif call.waiting and call.runs_command:
        # No hook said when the call was allowed. Unless its duration is known, it may have run all along.
        if event.seconds is None:
            at.run_command(call, Activity.POSSIBLE, call.started, name := f"{call.id} unanswered")
            at.spans[name] = at.spans[name]._replace(end=ran_from)
        at.run_command(call, Activity.SHELL, max(ran_from, call.started))
    elif call.id in at.spans:
        at.spans[call.id] = at.spans[call.id]._replace(activity=Activity.SHELL)
    if call.approval is Approval.DECIDED:
        _answer_dialog(at, call.key, at.now - (event.seconds or 0), not event.refused, event.reply)
    at.end_call(call, at.now)
    if event.call.background and not event.failed:
        at.run_command(call, Activity.BACKGROUND, at.now, f"background {call.key}")


def _background_ended(at: Standpoint, event: told.BackgroundEnded) -> None:
    if span := at.spans.get(f"background {event.call_key}"):
        at.spans[span.id] = span = span._replace(end=min(span.end, at.now))
        if event.just_now:
            start = max(span.start, at.now - _LAST_WRITE_SECONDS)
            at.spans[at.event] = span._replace(id=at.event, activity=Activity.SHELL, start=start)


def _dialog_opened(at: Standpoint, event: told.DialogOpened) -> None:
    """The dialog holds up the call that it names, or else the newest call that could change a file."""
    calls = [call for call in at.open_calls() if call.key == event.call_key] if event.call_key else []
    calls = calls or [c for c in at.open_calls() if not event.call_key and (c.edits or c.runs_command)]
    call = calls[-1] if calls else None
    at.add_dialog(DialogRecord(event.text, at.now, call=call and call.key, heard=True))
    if call and call.approval is not Approval.DECIDED:
        at.calls[call.id] = call._replace(approval=Approval.DECIDED, waiting=True)
        # The command has not run yet, so what changed since its first hook is not its work.
        if span := at.spans.get(call.id):
            at.spans[call.id] = span._replace(end=span.start)


def _answer_dialog(at: Standpoint, key: str | None, when: float, approved: bool, reply: str | None) -> None:
    dialogs = at.latest.dialogs if at.latest else ()
    places = [place for place, dialog in enumerate(dialogs) if dialog.call == key or key is None]
    if places:
        at.answer_dialog(places[-1], when, approved, reply)


# Subagents.


def _subagent_seen(at: Standpoint, event: told.SubagentSeen) -> None:
    known = at.subagent(event.key)
    if event.starting and at.open_turn:
        known = known._replace(turn=at.open_turn.id, working=True)
    at.subagents[event.key] = known._replace(task=event.task or known.task, type=event.type or known.type)


def _subagent_ended(at: Standpoint, key: str) -> None:
    _move_on(at, key)
    at.end_calls(key, at.now)
    at.subagents[key] = at.subagents[key]._replace(working=False)
    if at.open_turn and at.open_turn.stopped and not at.subagents_work:
        at.finish(at.open_turn.stopped)
