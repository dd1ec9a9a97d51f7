"""Crediting where hooks tell of every tool call."""

import time

import pytest

from tests.support.agents import Hooked, Wrapper, owners, turns
from tests.support.waiting import later, until
from turnd.model import Outcome
from turnd.recording.timeline import Activity, ActivitySpan, credit_at
from turnd.turns.events import EventKind

TEXT = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture
def shop(home):
    return home.project("shop", {"a": TEXT})


def steps(project):
    with project.store() as store:
        return [(c.credit.author, store.ledger.content(c.after).decode()) for c in store.ledger.select()]


def test_tools_are_the_agents_and_a_save_between_them_is_the_users(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.edit("a", "one", "1")
    shop.write("a", shop.read("a").replace("five", "mine"))
    with claude.shell():
        shop.write("b", "made")
    shop.write("c", "mine")
    claude.stop()

    assert owners(shop) == [
        ("a", "s1", "tool", 1),
        ("a", "outside", "none", None),
        ("b", "s1", "shell", 1),
        ("c", "outside", "none", None),
    ]
    assert turns(shop) == [("Work", "completed")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_two_subagents_that_edit_one_file_at_once_each_own_their_line(home, line_end):
    shop = home.project("shop", {"a": TEXT.replace("\n", line_end)})
    claude = Hooked(shop)
    claude.prompt("Split it")
    first, second = claude.begin_edit("a", "one\n", "1\n", "x"), claude.begin_edit("a", "five\n", "5\n", "y")
    shop.write("a", "1\ntwo\nthree\nfour\n5\n".replace("\n", line_end))
    claude.finish(second)
    claude.finish(first)

    assert [(author, text.split()) for author, text in steps(shop)] == [
        ("s1.2", ["one", "two", "three", "four", "5"]),
        ("s1.1", ["1", "two", "three", "four", "5"]),
    ]


def test_an_edit_that_a_stale_write_erased_at_once_is_still_on_record(shop):
    claude = Hooked(shop)
    claude.prompt("Split it")
    first, second = claude.begin_edit("a", "one", "1", "x"), claude.begin_edit("a", "five", "5", "y")
    shop.write("a", TEXT.replace("five", "5"))
    claude.finish(first)
    claude.finish(second)

    assert steps(shop) == [("s1.1", TEXT.replace("one", "1")), ("s1.2", TEXT.replace("five", "5"))]


@pytest.mark.parametrize("settled", [True, False])
def test_a_save_in_the_same_file_while_its_dialog_is_open_is_the_users(shop, settled):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", "one", "1")
    claude.ask(call)
    shop.write("a", TEXT + "mine\n")
    if settled:
        shop.sync()
    shop.write("a", TEXT.replace("one", "1") + "mine\n")
    claude.finish(call)

    assert steps(shop) == [("outside", TEXT + "mine\n"), ("s1", TEXT.replace("one", "1") + "mine\n")]
    assert shop.changes()[-1].credit.approval == "decided"


def test_the_text_that_a_tool_found_shows_a_save_just_before_it(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", "one", "1")
    shop.write("a", TEXT.replace("one", "1") + "mine\n")
    claude.finish(call, tool_response={"originalFile": TEXT + "mine\n"})

    assert [author for author, _ in steps(shop)] == ["outside", "s1"]


def test_an_edit_that_differs_from_what_the_tool_said_is_still_the_tools(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", " one", "1")
    shop.write("a", TEXT.replace("one", "1"))
    shop.sync()
    claude.finish(call)

    assert owners(shop) == [("a", "s1", "tool", 1)]


@pytest.mark.parametrize(("old", "settled"), [("one", False), ("one", True), (" one", False)])
def test_a_save_just_after_a_tools_write_is_only_an_inference(shop, old, settled):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", old, "1")
    shop.write("a", TEXT.replace("one", "1") + "mine\n")
    if settled:
        shop.sync()
    claude.finish(call, tool_response={"originalFile": TEXT})

    assert owners(shop) == [("a", "s1", "tool", 1), ("a", "s1", "timing", 1)]
    assert steps(shop)[0] == ("s1", TEXT.replace("one", "1"))


def test_a_change_that_is_on_record_before_its_tool_ends_is_certain_only_if_all_is_explained(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", " one", "1")
    shop.write("a", TEXT.replace("one", "1") + "mine\n")
    shop.sync()
    claude.finish(call)

    assert owners(shop) == [("a", "s1", "timing", 1)]


def test_a_tool_that_matched_in_another_place_leaves_no_edit_that_never_was(home):
    shop = home.project("shop", {"a": TEXT * 2})
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin_edit("a", "two", "2")
    shop.write("a", TEXT + TEXT.replace("two", "2"))
    claude.finish(call)

    assert owners(shop) == [("a", "s1", "tool", 1)]


def test_saves_during_a_commands_dialog_and_after_its_denial_are_the_users(shop):
    wrapper = Wrapper(shop, "claude")
    claude = Hooked(shop, wrapper)
    wrapper.start("Work")
    claude.prompt("Work")
    call = claude.begin("Bash", {"command": "make"})
    claude.ask(call)
    wrapper.ask()
    shop.write("during", "mine")
    answered = later()
    later()
    shop.write("made", "theirs")
    shop.sync()
    wrapper.answer(at=answered)
    claude.finish(call)
    claude.ask(claude.begin("Bash", {"command": "rm a"}))
    wrapper.ask()
    wrapper.answer(approved=False)
    wrapper.end(Outcome.DENIED)
    shop.write("after", "mine")

    assert [entry[:2] for entry in owners(shop)] == [
        ("during", "outside"),
        ("made", "s1"),
        ("after", "outside"),
    ]
    assert shop.changes()[1].credit.approval == "decided"
    assert turns(shop) == [("Work", "denied")]


def test_with_no_terminal_a_commands_duration_tells_when_its_dialog_ended(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    call = claude.begin("Bash", {"command": "make"})
    claude.ask(call)
    shop.write("during", "mine")
    saved = time.time()
    until(lambda: time.time() > saved + 0.6)
    shop.write("made", "theirs")
    claude.finish(call, duration_ms=5)

    assert owners(shop) == [("during", "outside", "none", None), ("made", "s1", "shell", 1)]


@pytest.mark.parametrize("subagent", [None, "x"])
@pytest.mark.parametrize("next_tool", ["Read", "Edit", None])
def test_a_command_that_was_refused_unheard_does_not_get_the_users_saves(shop, subagent, next_tool):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.begin("Bash", {"command": "rm -rf x"}, subagent)
    shop.write("early", "mine")
    shop.sync()
    if next_tool:
        claude.finish(claude.begin(next_tool, {"file_path": str(shop.root / "a")}, subagent))
    shop.write("late", "mine")
    if not next_tool:
        claude.fire("SubagentStop", agent_id=subagent) if subagent else claude.stop()

    assert owners(shop) == [("early", "outside", "ambiguous", None), ("late", "outside", "ambiguous", None)]


def test_an_edit_that_was_refused_unheard_does_not_get_the_users_save_of_its_file(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.begin_edit("a", "one", "1")
    claude.finish(claude.begin("Read", {}))
    shop.write("a", TEXT + "mine\n")
    claude.stop()

    assert owners(shop) == [("a", "outside", "none", None)]


def test_a_long_command_keeps_its_writes_while_parallel_calls_come_and_go(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    with claude.shell():
        shop.write("early", "made")
        claude.edit("a", "one", "1")
        claude.finish(claude.begin("Read", {}))
        shop.write("late", "made")
        shop.sync()
    claude.stop()

    assert owners(shop) == [("early", "s1", "shell", 1), ("a", "s1", "tool", 1), ("late", "s1", "shell", 1)]


def test_an_interrupted_command_keeps_its_writes_whatever_a_subagent_does(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.begin("Bash", {"command": "make"})
    claude.finish(claude.begin("Read", {}, "x"))
    shop.write("b", "made")
    claude.prompt("Not that")

    assert owners(shop) == [("b", "s1", "shell", 1)]


@pytest.mark.parametrize("ending", ["notice", "exit"])
def test_a_background_command_puts_anothers_timing_in_doubt_until_it_ends(shop, ending):
    claude = Hooked(shop)
    claude.prompt("Serve")
    claude.finish(call := claude.begin("Bash", {"command": "gen", "run_in_background": True}))
    shop.write("during", "whose?")
    claude.stop()
    shop.write("between", "whose?")
    aider = Wrapper(shop)
    aider.start("Work")
    later()
    shop.write("contested", "whose?")
    shop.sync()
    if ending == "notice":
        told = f"<tool-use-id>{call['tool_use_id']}</tool-use-id>\n<status>killed</status>"
        claude.prompt(f"<task-notification>\n{told}\n</task-notification>")
    else:
        claude.fire("SessionEnd")
    shop.write("clear", "theirs")

    assert owners(shop) == [
        ("during", "outside", "ambiguous", None),
        ("between", "outside", "ambiguous", None),
        ("contested", "outside", "ambiguous", None),
        ("clear", "s2", "timing", 2),
    ]
    assert shop.changes()[2].credit.candidates == ("s1", "s2")


@pytest.mark.parametrize(
    ("command", "manual", "moment", "author"),
    [
        (Activity.POSSIBLE, False, 5, "outside"),
        (Activity.BACKGROUND, False, 5, "outside"),
        (Activity.BACKGROUND, False, 11, "s2"),
        (Activity.BACKGROUND, True, 5, "s2"),
    ],
)
def test_a_background_command_is_a_rival_only_in_its_time_and_not_to_a_manual_turn(
    command, manual, moment, author
):
    spans = [ActivitySpan(command, "s1", 1, 0, 10), ActivitySpan(Activity.WORKING, "s2", 2, 0, manual=manual)]

    assert credit_at(spans, moment, "a", ["a"]).author == author


def test_overlapping_commands_are_ambiguous_until_the_user_assigns_them(shop):
    one, other = Hooked(shop), Hooked(shop)
    one.prompt("One")
    other.prompt("Other")
    with one.shell(), other.shell():
        shop.write("b", "whose?")

    [change] = shop.changes()
    assert change.credit[:4] == ("outside", "ambiguous", None, ("s1", "s2"))
    shop.turnctl("assign", f"c{change.id}", "--to", "s2")
    assert owners(shop) == [("b", "s2", "assigned", 2)]
    assert "no session s9" in shop.turnctl("assign", "c1", "--to", "s9", check=False).stderr


def test_a_formatter_after_an_edit_is_the_agents_and_a_hand_edit_is_not(shop):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.edit("a", "one", "f('x',1)")
    shop.write("a", shop.read("a").replace("f('x',1)", 'f(\n    "x",\n    1,\n)'))
    shop.sync()
    shop.write("a", shop.read("a").replace('"x"', '"y"'))

    assert [entry[1:3] for entry in owners(shop)] == [("s1", "tool"), ("s1", "timing"), ("outside", "none")]


@pytest.mark.parametrize(
    ("rewritten", "author"),
    [("import b\nimport a\nx = y-z", "s1"), ("import a\nimport b\nx = z - y", "outside")],
)
def test_only_imports_change_their_order_in_a_reformatting(shop, rewritten, author):
    claude = Hooked(shop)
    claude.prompt("Work")
    claude.edit("a", "one", written := "import a\nimport b\nx = y - z")
    shop.write("a", shop.read("a").replace(written, rewritten))

    assert owners(shop)[-1][1] == author


def test_a_background_subagent_keeps_its_turn_also_after_the_next_prompt(shop):
    claude = Hooked(shop)
    claude.prompt("First")
    claude.fire("SubagentStart", agent_id="x", agent_type="general-purpose")
    claude.stop()
    assert turns(shop) == [("First", "open")]
    claude.prompt("Second")
    claude.edit("a", "five", "5")
    claude.edit("a", "one", "1", subagent="x")
    claude.fire("SubagentStop", agent_id="x")
    claude.stop()

    assert owners(shop) == [("a", "s1", "tool", 2), ("a", "s1.1", "tool", 1)]
    assert turns(shop) == [("First", "completed"), ("Second", "completed")]


@pytest.mark.parametrize("order", ["start prompt stop end", "prompt start end stop", "prompt stop start end"])
def test_a_turn_that_both_the_terminal_and_hooks_tell_of_is_one_turn(shop, order):
    wrapper = Wrapper(shop, "claude")
    claude = Hooked(shop, wrapper)
    claude.fire("SessionStart", source="startup")
    for prompt in ("First", "Second"):
        submitted = time.time()
        actions = {
            "start": lambda: wrapper.see(EventKind.STARTED, at=submitted, text="as typed"),  # noqa: B023
            "prompt": lambda: claude.prompt(prompt),  # noqa: B023
            "stop": claude.stop,
            "end": wrapper.end,
        }
        for step in order.split():
            actions[step]()

    assert turns(shop) == [("First", "completed"), ("Second", "completed")]
    with shop.store() as store:
        assert [session.name for session in store.sessions.select()] in (["First"], ["as typed"])


def test_hooks_from_a_shared_server_join_the_session_whose_terminal_just_submitted(shop):
    idle, busy = Wrapper(shop, "codex"), Wrapper(shop, "codex")
    codex, unwrapped = (
        Hooked(shop, idle, "codex"),
        Hooked(shop, idle, "codex"),
    )  # The server's token is stale.
    busy.start("Wrapped")
    codex.prompt("Wrapped")
    unwrapped.prompt("Elsewhere")
    with codex.shell():
        shop.write("b", "")

    assert owners(shop) == [("b", "s2", "shell", 1)]
    with shop.store() as store:
        assert [(turn.session, turn.prompt) for turn in store.turns.select()] == [
            (2, "Wrapped"),
            (3, "Elsewhere"),
        ]


def test_a_hook_that_comes_after_the_wrapper_has_left_belongs_to_its_session(shop):
    wrapper = Wrapper(shop, "claude")
    claude = Hooked(shop, wrapper)
    claude.prompt("Work")
    claude.fire("SubagentStart", agent_id="x")
    claude.stop()
    wrapper.close()
    claude.edit("a", "one", "1", subagent="x")
    claude.fire("SessionEnd")

    assert owners(shop) == [("a", "s1.1", "tool", 1)]
    assert shop.json("status")["sessions"] == []


def test_a_wrapper_attached_to_a_hooked_agent_takes_over_rather_than_doubling_its_turns(shop):
    claude = Hooked(shop)
    claude.prompt("Before")
    claude.stop()
    attached = Wrapper(shop, "claude")
    attached.start(None)
    claude.prompt("After")
    claude.stop()
    attached.end()

    assert turns(shop) == [("Before", "completed"), ("After", "completed")]
    assert [session["session"] for session in shop.json("status")["sessions"]] == ["s2"]


def test_hooks_from_a_folder_that_was_never_wrapped_or_watched_record_nothing(home, shop):
    claude = Hooked(shop)
    stranger = home.project("stranger", {})
    claude.common["cwd"] = str(stranger.root)

    assert claude.prompt("Work") == {}
    assert not stranger.store_folder.exists()
    assert turns(shop) == []


def test_prompts_can_be_left_out_of_the_store(home, shop):
    home.configure("[recording]\nprompts = false\n")
    claude = Hooked(shop)
    claude.prompt("my secret plan")
    claude.stop()

    assert turns(shop) == [(None, "completed")]
    assert not any(b"secret plan" in path.read_bytes() for path in shop.store_folder.glob("history.db*"))


def test_a_terminal_that_lags_a_whole_turn_behind_the_hooks_adds_no_turn(shop):
    wrapper = Wrapper(shop, agent="claude")
    claude, submits = Hooked(shop, wrapper), {}
    for prompt in ("First", "Second"):
        submits[prompt] = later()
        claude.prompt(prompt)
        claude.stop()
    for prompt, submitted in submits.items():
        wrapper.see(EventKind.STARTED, at=submitted, text=prompt)
        wrapper.end(at=submitted)

    assert turns(shop) == [("First", "completed"), ("Second", "completed")]
