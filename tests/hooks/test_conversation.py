import gzip
import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.agents import Hooked
from tests.support.waiting import until
from turnd.conversation import Conversation
from turnd.daemon import client
from turnd.store.conversations import LONGEST_ANSWER, LONGEST_COMMAND


@pytest.fixture
def shop(home):
    project = home.project("shop", {"a.py": "a = 1\n"})
    project.sync()
    return project


def conversations(project):
    project.sync()
    with project.store() as store:
        return [store.conversations.of_turn(turn.number) for turn in store.turns.select()]


def is_stored(project, text):
    return any(
        text.encode() in path.read_bytes() for path in project.store_folder.rglob("*") if path.is_file()
    )


def fire(project, agent, payload):
    client.request(project.home.locations, project.home.environment, "hook", agent=agent, payload=payload)


def append(path, record, moment):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(record | {"timestamp": datetime.fromtimestamp(moment, UTC).isoformat()}), file=file)


def respond(claude, key, text, moment=None):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    message = {"id": key, "model": "opus", "content": [{"text": text}], "usage": usage}
    append(
        Path(claude.common["transcript_path"]),
        {"type": "assistant", "message": message},
        moment or time.time(),
    )


def with_transcript(project):
    claude = Hooked(project)
    claude.common["transcript_path"] = str(project.home.folder / "transcript.jsonl")
    return claude


@pytest.mark.parametrize(
    ("agent", "model", "resume"),
    [
        ("claude", "claude-opus-5-6", "claude --resume "),
        ("codex", "gpt-6.3-astra", "codex resume "),
        ("gemini", "gemini-3.8-flash", "gemini --resume "),
    ],
)
def test_a_real_agents_hooks_and_transcripts_give_each_turn_its_conversation(shop, agent, model, resume):
    """The lab's `conversation` case, as it was recorded. Each response counts 100 tokens in and 20 out."""
    packed = (Path(__file__).parent / "payloads/conversations.json.gz").read_bytes()
    steps = json.loads(gzip.decompress(packed).decode().replace("/home/dev", str(shop.home.folder)))[agent]
    ended = None
    for step in steps:
        if hook := step.get("hook"):
            ended = time.time() if hook["hook_event_name"] in ("Stop", "Interrupt") else None
            fire(shop, agent, hook)
        else:
            append(shop.home.folder / step["file"], step["record"], ended or time.time())

    checked, delegated, interrupted, thanked = conversations(shop)

    assert checked.answer == "One check fails.\n\nI added a rate."
    assert checked.commands == (("echo fine", 0), ("echo broken; exit 3", 3))
    assert (checked.model, checked.tokens) == (model, (400, 0, 80))
    assert checked.resume == resume + next(step["hook"]["session_id"] for step in steps if "hook" in step)
    assert delegated.commands == (("ls nowhere", 2),)
    assert delegated.answer != "Nothing there."
    assert delegated.tokens.input >= 400
    assert (interrupted.answer, interrupted.commands) == ("Waiting now.", (("sleep 20", None),))
    assert (thanked.answer, thanked.commands, thanked.tokens) == ("You are welcome.", (), (100, 0, 20))


def test_opencodes_plugin_tells_it_all(shop):
    common = {"root": "ses1", "cwd": str(shop.root)}
    call = {"tool": "bash", "sessionID": "ses1", "callID": "c", "args": {"command": "make test"}}
    fire(shop, "opencode", common | {"hook": "chat.message", "output": {"parts": [{"text": "Test it"}]}})
    fire(shop, "opencode", common | {"hook": "tool.execute.after", "input": call, "exit": 2})
    tokens = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 80, "write": 10}}
    response = {"id": "m", "sessionID": "ses1", "modelID": "big", "tokens": tokens, "text": "It fails."}
    response["created"] = int(time.time() * 1000) + 1
    fire(shop, "opencode", common | {"type": "session.idle", "responses": [response]})

    assert conversations(shop) == [
        ("It fails.", (("make test", 2),), "big", (100, 80, 7), "opencode", "ses1")
    ]


def test_a_command_that_was_refused_is_not_listed_and_sizes_are_bounded(shop):
    claude = Hooked(shop)
    claude.prompt("Clean up")
    allowed = claude.begin("Bash", {"command": "x" * 50_000})
    claude.ask(allowed)
    claude.finish(allowed, tool_response={"stdout": "private output"})
    claude.ask(claude.begin("Bash", {"command": "rm -r src"}))
    claude.fire("Stop", last_assistant_message="y" * 50_000)

    (found,) = conversations(shop)
    assert [(len(command), status) for command, status in found.commands] == [(LONGEST_COMMAND, 0)]
    assert len(found.answer) == LONGEST_ANSWER
    assert not is_stored(shop, "private output")


def test_tokens_count_once_across_a_restart_and_a_merge_and_not_from_before_the_session(shop):
    claude = with_transcript(shop)
    respond(claude, "old", "From yesterday", time.time() - 86400)
    claude.prompt("One")
    respond(claude, "first", "First")
    claude.stop()
    shop.home.kill_daemon()
    claude.prompt("Two")
    before_its_end = time.time()
    claude.stop()
    respond(claude, "second", "Written late", before_its_end)
    assert [(one.answer, one.tokens) for one in conversations(shop)] == [
        ("First", (100, 90, 5)),
        ("Written late", (100, 90, 5)),
    ]

    shop.ask("merge_turns", first=1, last=2)

    assert [(one.answer, one.tokens) for one in conversations(shop)] == [("Written late", (200, 180, 10))]


@pytest.mark.parametrize("how", ["prompts = false", "conversation = false", "forget 1 --yes", "reset --yes"])
def test_it_is_as_private_as_prompts(home, how):
    home.configure(f"[recording]\n{how}\n" if "=" in how else "")
    shop = home.project("shop", {"a.py": "a = 1\n"})
    claude = with_transcript(shop)
    claude.prompt("Work")
    claude.edit("a.py", "1", "2")
    claude.finish(claude.begin("Bash", {"command": "secret command"}))
    respond(claude, "first", "secret answer")
    claude.fire("Stop", last_assistant_message="secret answer")
    if "=" not in how:
        assert is_stored(shop, "secret answer")
        shop.turnctl(*how.split())

    assert set(conversations(shop)) <= {Conversation()}
    assert not is_stored(shop, "secret")


def test_a_transcript_that_is_written_after_the_last_hook_is_read_unasked(shop):
    claude = with_transcript(shop)
    claude.prompt("One")
    before_its_end = time.time()
    claude.stop()
    respond(claude, "first", "Written late", before_its_end)
    until(lambda: is_stored(shop, "Written late"), "the answer")


def test_a_session_is_named_for_its_first_prompt_that_changed_a_file(shop):
    claude = Hooked(shop)
    for prompt, edit in (("hi", None), ("Make it two", ("1", "2")), ("Make it three", ("2", "3"))):
        claude.prompt(prompt)
        if edit:
            claude.edit("a.py", *edit)
        claude.stop()
    assert [session["name"] for session in shop.json("sessions")] == ["Make it two"]
    shop.turnctl("forget", "2", "--yes")
    assert not is_stored(shop, "Make it two")
