"""The adapters on what the real agents sent."""

import copy
import random

import pytest

from tests.support.hooks import SHOP, only, recordings, replayed
from turnd.agents.events import (
    DialogAnswered,
    DialogOpened,
    FileEdit,
    PromptSubmitted,
    SubagentEnded,
    SubagentSeen,
    ToolEnded,
    ToolKind,
    ToolStarted,
    WorkResumed,
    WorkStopped,
)
from turnd.agents.hooks.adapter import MOST_REMEMBERED
from turnd.agents.hooks.adapters import ADAPTERS

every_agent = pytest.mark.parametrize("agent", ADAPTERS)


def writers(events):
    return [event for event in only(ToolEnded, events) if event.call.kind is not ToolKind.HARMLESS]


@every_agent
@pytest.mark.parametrize("scenario", ["basic", "approvals", "interrupt", "slow", "decoys"])
def test_prompts_and_outcomes_are_the_true_ones(agent, scenario):
    events = only((PromptSubmitted, WorkStopped), replayed(agent, scenario))
    told = [event.text.strip() if isinstance(event, PromptSubmitted) else event.outcome for event in events]
    turns = recordings(agent)[scenario]["turns"]
    assert told == [meta for turn in turns for meta in (turn["prompt"], turn["outcome"])]


@every_agent
def test_all_payloads_of_a_run_have_one_origin(agent):
    for scenario in recordings(agent).values():
        (origin,) = set(map(ADAPTERS[agent].origin, scenario["payloads"]))
        assert origin.cwd == SHOP


@every_agent
def test_edits_and_commands_are_told_in_full(agent):
    edit, write, shell = (event.call for event in writers(replayed(agent, "basic")))
    ((old, new, everywhere),) = edit.edits[0].replacements
    assert (edit.kind, edit.edits[0].path, everywhere) == (ToolKind.EDIT, f"{SHOP}/src/checkout.py", False)
    assert old == '    order = {"email": email}\n'
    assert new == '    if not email.endswith(".com"):\n        raise ValueError("bad email")\n' + old
    assert write.edits == (FileEdit(f"{SHOP}/src/tax.py", content="RATE = 0.2\n"),)
    assert (shell.kind, shell.command) == (ToolKind.SHELL, "sed -i 's/def count/def size/' src/cart.py")


@every_agent
def test_a_call_has_one_key_at_its_start_dialog_and_end(agent):
    events = replayed(agent, "approvals")
    started = [e.call.key for e in only(ToolStarted, events) if e.call.kind is not ToolKind.HARMLESS]
    assert len(set(started)) == 4
    assert [dialog.call_key for dialog in only(DialogOpened, events)] == started
    assert [event.call.key for event in writers(events)] == [started[0], started[1], started[3]]
    if agent == "opencode":
        assert only(DialogAnswered, events) == list(map(DialogAnswered, started, [True, True, False, True]))


@every_agent
def test_a_queued_prompt_steers_or_starts_the_next_turn(agent):
    events = only((PromptSubmitted, WorkStopped), replayed(agent, "queued"))
    first, done = PromptSubmitted("Validate the email at checkout"), WorkStopped("completed")
    if agent in ("codex", "opencode"):
        assert events == [first, PromptSubmitted("Then add a tax module", steers=True), done]
    else:
        assert events == [first, done, PromptSubmitted("Then add a tax module"), done]


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_parallel_subagents_are_named_and_own_their_calls(agent):
    events = replayed(agent, "parallel")
    tasks = {seen.key: seen.task.lower() for seen in only(SubagentSeen, events) if seen.task}
    owners = [tasks[event.subagent] for event in writers(events)]
    assert owners == ["add discount codes", "count quantities", "count quantities"]
    assert {seen.key for seen in only(SubagentSeen, events) if seen.type} == set(tasks)
    assert {ended.key for ended in only(SubagentEnded, events)} == set(tasks)
    assert len(only(PromptSubmitted, events)) == 1


def test_gemini_credits_a_subagent_only_when_it_is_alone():
    events = replayed("gemini", "undone")
    (seen,) = only(SubagentSeen, events)
    assert (seen.task, seen.type) == ("Implement SAVE10 in the cart module.", "generalist")
    assert [event.subagent for event in writers(events)] == [None, seen.key, None, None, None]

    events = replayed("gemini", "parallel")
    assert [event.subagent for event in writers(events)] == [None, None, None]
    assert [e.key for e in only(SubagentEnded, events)] == [e.key for e in only(SubagentSeen, events)]
    first, second = (e.call for e in only(ToolStarted, events) if e.call.kind is ToolKind.EDIT)
    assert [event.call.key for event in writers(events)[:2]] == [second.key, first.key]


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_overlapping_edits_tell_what_each_found(agent):
    first, second = (event.call.edits[0] for event in writers(replayed(agent, "parallel"))[:2])
    assert first.original.replace(*first.replacements[0][:2]) == second.original


def test_claudes_calls_tell_how_long_they_ran_after_their_dialog():
    assert [event.seconds for event in writers(replayed("claude", "approvals"))] == [0.033, 0.081, 0.03]


@pytest.mark.parametrize("agent", ["claude", "opencode"])
def test_a_background_task_resumes_the_turn(agent):
    events = only((PromptSubmitted, WorkStopped, WorkResumed, SubagentEnded), replayed(agent, "background"))
    assert list(map(type, events)) == [PromptSubmitted, WorkStopped, SubagentEnded, WorkResumed, WorkStopped]


@every_agent
def test_only_a_prompt_of_the_users_takes_a_note(agent):
    adapter = ADAPTERS[agent]()
    payloads = recordings(agent)["undone"]["payloads"]
    replies = [reply for payload in payloads if (reply := adapter.reply(payload, "undone"))]
    event = "BeforeAgent" if agent == "gemini" else "UserPromptSubmit"
    context = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": "undone"}}
    assert replies == [{"note": "undone"} if agent == "opencode" else context] * 5
    assert not any(adapter.reply(payload, None) for payload in payloads)


@every_agent
def test_an_adapter_made_in_mid_turn_invents_no_prompt(agent):
    payloads = recordings(agent)["slow"]["payloads"]
    for cut in range(2, len(payloads)):
        adapter = ADAPTERS[agent]()
        assert not only((PromptSubmitted, WorkResumed), [e for p in payloads[cut:] for e in adapter.read(p)])


def spoiled(value, chance):
    if chance.random() < 0.08:
        return chance.choice([None, 7, True, "", "\0\ud800", [], [None, "x"], {}, {"text": []}])
    if isinstance(value, dict):
        return {key: spoiled(item, chance) for key, item in value.items() if chance.random() > 0.04}
    return [spoiled(item, chance) for item in value] if isinstance(value, list) else value


@every_agent
def test_missing_and_wrongly_typed_fields_are_survived(agent):
    chance, adapter = random.Random(4), ADAPTERS[agent]()
    payloads = [payload for scenario in recordings(agent).values() for payload in scenario["payloads"]]
    for payload in (spoiled(payload, chance) for payload in payloads * 15):
        adapter.origin(payload)
        assert isinstance(adapter.reply(payload, "note"), dict)
        for event in only((ToolStarted, ToolEnded), adapter.read(payload)):
            assert all(edit.path.startswith("/") and "\0" not in edit.path for edit in event.call.edits)


@every_agent
def test_calls_that_never_end_do_not_pile_up(agent):
    adapter = ADAPTERS[agent]()
    payloads = recordings(agent)["parallel"]["payloads"]
    starts = ("PreToolUse", "BeforeTool", "tool.execute.before")
    payload = copy.deepcopy(next(p for p in payloads if p.get("hook_event_name", p.get("hook")) in starts))
    for number in range(MOST_REMEMBERED * 2):
        payload |= {"tool_use_id": str(number), "agent_id": str(number)}
        payload.get("input", {}).update(callID=str(number), sessionID=str(number))
        adapter.read(payload)
    assert max(len(held) for held in vars(adapter).values() if isinstance(held, dict)) == MOST_REMEMBERED
