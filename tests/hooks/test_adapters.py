"""What the recorded runs do not show: rarer tools, names, and the fates of a queued prompt."""

import json
import os

import pytest

from turnd.agents.events import (
    FileEdit,
    PromptSubmitted,
    Replacement,
    SessionNamed,
    SubagentSeen,
    ToolKind,
    WorkResumed,
    WorkStopped,
)
from turnd.agents.hooks.adapters import ADAPTERS
from turnd.agents.hooks.patch import patch_edits, shell_patch_edits

DONE = WorkStopped("completed")
PATCH = """*** Begin Patch
*** Add File: new file.txt
+one
+
*** Update File: src/a.py
@@ def f():
 keep
-old
+new

@@
-last
*** End of File
*** Delete File: /elsewhere/gone
*** Update File: b.py
*** Move to: lib/b.py
@@
-x
+y
*** Update File: log
@@
+appended
*** End Patch
"""
EDITS = [
    FileEdit("/w/new file.txt", content="one\n\n"),
    FileEdit("/w/src/a.py", (Replacement("keep\nold\n\n", "keep\nnew\n\n"), Replacement("last\n", ""))),
    FileEdit("/elsewhere/gone", deletes=True),
    FileEdit("/w/b.py", deletes=True),
    FileEdit("/w/lib/b.py"),
    FileEdit("/w/log"),
]


class Run:
    def __init__(self, agent, transcript="/nonexistent"):
        self.adapter = ADAPTERS[agent]()
        self.transcript = transcript

    def __call__(self, event, **fields):
        common = {"session_id": "s", "cwd": "/w", "transcript_path": str(self.transcript)}
        return self.adapter.read({**common, "hook_event_name": event, **fields})

    def prompt(self, text, prompt_id):
        return self("UserPromptSubmit", prompt=text, prompt_id=prompt_id)

    def record(self, **record):
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")


@pytest.fixture
def claude(tmp_path):
    return Run("claude", tmp_path / "transcript.jsonl")


@pytest.fixture
def queued(claude):
    claude.prompt("first", "p1")
    assert claude.prompt("second", "p1") == []
    return claude


def call_of(agent, name, arguments):
    if agent == "opencode":
        before = {"hook": "tool.execute.before", "input": {"tool": name}, "output": {"args": arguments}}
        return ADAPTERS[agent]().read({**before, "cwd": "/w"})[0].call
    event = "BeforeTool" if agent == "gemini" else "PreToolUse"
    return Run(agent)(event, tool_name=name, tool_input=arguments)[0].call


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_adds_updates_deletes_and_moves(newline):
    assert patch_edits(PATCH.replace("\n", newline), "/w") == EDITS


@pytest.mark.parametrize(
    ("command", "cwd"),
    [
        (f"apply_patch <<'EOF'\n{PATCH}EOF", "/w"),
        (f"cd '../w' && apply_patch <<PATCH\n{PATCH}PATCH\n", "/other"),
        (f"applypatch '{PATCH}'", "/w"),
    ],
)
def test_a_patch_may_come_through_the_shell(command, cwd):
    assert shell_patch_edits(command, cwd) == EDITS


@pytest.mark.parametrize(
    "command",
    [f"apply_patch <<EOF\n{PATCH}EOF\nmake fmt", f"cat <<EOF\n{PATCH}EOF", f"apply_patch '{PATCH}' && make"],
)
def test_a_command_that_does_more_than_patch_stays_a_command(command):
    call = call_of("codex", "Bash", {"command": command})
    assert (call.kind, call.edits, call.command) == (ToolKind.SHELL, (), command)


@pytest.mark.parametrize(
    ("agent", "name", "arguments", "edits"),
    [
        (
            "claude",
            "MultiEdit",
            {
                "file_path": "/w/a",
                "edits": [
                    {"old_string": "a", "new_string": "b", "replace_all": True},
                    {"old_string": "c", "new_string": ""},
                ],
            },
            [FileEdit("/w/a", (Replacement("a", "b", True), Replacement("c", "")))],
        ),
        ("claude", "NotebookEdit", {"notebook_path": "n.ipynb", "new_source": "1"}, [FileEdit("/w/n.ipynb")]),
        ("claude", "Edit", {"file_path": "a", "old_string": 3}, [FileEdit("/w/a")]),
        ("claude", "Write", {"file_path": "x/../a", "content": ""}, [FileEdit("/w/a", content="")]),
        (
            "gemini",
            "replace",
            {"file_path": "a", "old_string": "", "new_string": "all"},
            [FileEdit("/w/a", content="all")],
        ),
        ("codex", "Bash", {"command": f"apply_patch <<EOF\n{PATCH}EOF"}, EDITS),
        ("opencode", "apply_patch", {"patchText": PATCH}, EDITS),
    ],
)
def test_edit_tools(agent, name, arguments, edits):
    call = call_of(agent, name, arguments)
    assert (call.kind, list(call.edits)) == (ToolKind.EDIT, edits)


@pytest.mark.parametrize(
    ("agent", "reader", "editor"),
    [
        ("claude", "Grep", "Write"),
        ("codex", "view_image", "apply_patch"),
        ("gemini", "glob", "replace"),
        ("opencode", "read", "edit"),
    ],
)
def test_only_known_tools_are_harmless(agent, reader, editor):
    kinds = [call_of(agent, name, {}).kind for name in (reader, "mcp__files__read", editor)]
    assert kinds == [ToolKind.HARMLESS, ToolKind.SHELL, ToolKind.SHELL]


def test_background_commands_are_marked():
    assert call_of("claude", "Bash", {"command": "make", "run_in_background": True}).background
    assert call_of("gemini", "run_shell_command", {"command": "make", "is_background": True}).background
    assert not call_of("claude", "Bash", {"command": "make"}).background


def test_a_prompt_folded_into_the_turn_steers(queued):
    queued.record(type="attachment", attachment={"type": "queued_command", "prompt": "second"})
    assert queued("Stop", prompt_id="p1") == [PromptSubmitted("second", steers=True), DONE]
    assert queued("Stop", prompt_id="p2") == [DONE]


def test_a_prompt_taken_back_is_never_reported(queued):
    queued.record(type="queue-operation", operation="popAll", content="second")
    assert queued("Stop", prompt_id="p1") + queued("Stop", prompt_id="p2") == [DONE, DONE]


def test_a_prompt_after_an_interrupt_is_a_new_turn(queued):
    assert queued.prompt("third", "p2") == [WorkStopped("interrupted"), PromptSubmitted("third")]
    assert queued("Stop", prompt_id="p3") == [DONE]


def test_a_prompt_may_be_queued_behind_a_queued_one(queued):
    queued("Stop", prompt_id="p1")
    queued.record(type="user", promptId="p2", message={"content": "second"})
    assert queued.prompt("third", "p2") == [PromptSubmitted("second")]
    assert queued("Stop", prompt_id="p2") == [DONE]
    assert queued("Stop", prompt_id="p3") == [PromptSubmitted("third"), DONE]


def test_a_stop_that_the_terminal_showed_is_not_told_again(claude):
    claude.prompt("first", "p1")
    claude.adapter.stopped()
    assert claude.prompt("second", "p2") == [PromptSubmitted("second")]


def test_work_after_a_refused_stop_resumes_the_turn(claude):
    claude.prompt("first", "p1")
    claude("Stop", prompt_id="p1")
    assert claude("PreToolUse", prompt_id="p1", tool_name="Bash")[0] == WorkResumed()


def test_the_name_follows_renames_and_outranks_generated_titles(claude):
    claude.record(type="ai-title", aiTitle="Generated")
    assert claude("Notification") == [SessionNamed("Generated")]
    claude.record(type="custom-title", customTitle="mine")
    claude.record(type="ai-title", aiTitle="Generated again")
    assert claude("Notification") == [SessionNamed("mine")]
    with claude.transcript.open("a", buffering=1) as file:
        file.write('{"type":"custom-title" broken\n{"type":"custom-title","custom')
        file.flush()
        assert claude("Notification") == []
        file.write('Title":"later"}\n')
    assert claude("Notification") == [SessionNamed("later")]
    assert claude("Notification") == []


def test_a_transcript_that_is_a_pipe_is_not_opened(claude):
    os.mkfifo(claude.transcript)
    assert claude.prompt("first", "p1") == [PromptSubmitted("first")]


def test_codex_names_come_from_its_files(tmp_path):
    (tmp_path / "sessions").mkdir()
    codex = Run("codex", tmp_path / "sessions/rollout.jsonl")
    for task in ("first_task", "second_task"):
        codex("PreToolUse", tool_name="spawn_agent", tool_use_id=task, tool_input={"task_name": task})
    codex.record(type="session_meta", payload={"agent_path": "/root/second_task"})
    (tmp_path / "session_index.jsonl").write_text(
        '{"id":"s","thread_name":"old"}\n{"id":"s","thread_name":"new"}\n{"id":"t","thread_name":"other"}\n'
    )
    assert codex("SubagentStart", agent_id="b") == [SubagentSeen("b", "second task"), SessionNamed("new")]


def test_opencode_is_named_by_its_title_but_not_the_placeholder():
    def titled(title):
        info = {"id": "s", "title": title}
        return ADAPTERS["opencode"]().read(
            {"type": "session.updated", "properties": {"info": info}, "root": "s"}
        )

    assert titled("New session - 2026-12-25T03:55:31.040Z") == []
    assert titled("Tax work") == [SessionNamed("Tax work")]
