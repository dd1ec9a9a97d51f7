"""What the recordings do not hold: made-up sessions of a known agent and of unknown ones."""

import pytest

from tests.support.casts import Claude, Stage
from turnd.turns.events import EventKind
from turnd.turns.machine import Cue, Phase, advance


def test_no_cue_but_an_answer_leaves_a_dialog():
    assert [cue for cue in Cue if advance(Phase.ASKING, cue)[0] is not Phase.ASKING] == [Cue.ANSWER]


def test_a_submit_and_an_answer_are_reported_at_the_key_press():
    claude = Claude()
    assert claude.submit("add tax") == [EventKind.SUBMITTED]
    claude.work()
    claude.ask(wait=3600)

    assert claude.press("\r") == [EventKind.DIALOG_ANSWERED]
    assert claude.summary == [("add tax", "open")]


@pytest.mark.parametrize(
    ("keys", "approved"),
    [
        ("\r", True),
        ("2", True),
        ("3", False),
        ("\x1b[B\x1b[B\r", False),
        ("\x1b[27u", False),
        ("\x1b[<0;5;4M", None),
    ],
)
def test_the_answer_to_a_dialog(keys, approved):
    claude = Claude()
    claude.submit("add tax")
    claude.work()
    claude.ask()
    claude.press(keys)
    claude.rest()

    assert [dialog["approved"] for dialog in claude.turns[0].dialogs] == [approved]
    assert claude.turns[0].outcome == ("denied" if approved is False else "completed")


def test_dialogs_that_follow_each_other_are_each_reported():
    claude = Claude()
    claude.submit("add tax")
    claude.work()
    for question in ("Do you want to proceed?", "Do you want to proceed?", "Which rate is right?"):
        claude.ask(question, wait=2)
        claude.press("\r")
    claude.rest()

    assert [dialog["about_change"] for dialog in claude.turns[0].dialogs] == [True, True, False]


def test_a_refusal_that_the_agent_works_round_is_no_denial():
    claude = Claude()
    claude.submit("add tax")
    claude.work()
    claude.ask()
    claude.press("3")
    claude.work(5)
    claude.rest()

    assert claude.summary == [("add tax", "completed")]


@pytest.mark.parametrize("first_prompt", [None, "add tax"])
def test_a_start_up_dialog_is_no_turn_and_a_first_prompt_waits_for_it(first_prompt):
    claude = Claude(first_prompt=first_prompt)
    claude.draw(title="◐", wait=0.04)
    claude.ask("Is this a folder that you trust?", wait=100)
    claude.press("\r")
    claude.rest()
    assert claude.turns == []
    claude.work()
    claude.rest()

    assert claude.summary == ([("add tax", "completed")] if first_prompt else [])


@pytest.mark.parametrize(
    ("command", "edits", "is_turn"),
    [("/compact", False, False), ("/fix 12", True, True), ("!make", True, False)],
)
def test_a_command_is_a_turn_only_if_the_agent_edits_for_it(command, edits, is_turn):
    claude = Claude()
    claude.turn("first")
    claude.submit(command)
    claude.work(3)
    if edits:
        claude.call("files_changed")
    claude.work()
    claude.rest(10)

    assert [turn.prompt for turn in claude.turns] == ["first", command][: 1 + is_turn]
    assert claude.turns[0].reopened == 0


def test_work_with_no_new_prompt_resumes_the_turn_and_a_file_change_does_not():
    claude = Claude()
    claude.turn("first")
    claude.call("files_changed")
    claude.rest()
    assert claude.turns[0].reopened == 0
    claude.work()
    claude.rest()

    assert [(turn.reopened, turn.outcome) for turn in claude.turns] == [(1, "completed")]


def test_a_prompt_starts_a_turn_while_only_background_agents_work():
    claude = Claude()
    claude.submit("first")
    claude.work()
    claude.transcript = "✻ Waiting for 1 background agent to finish\n"
    claude.press("second")
    claude.draw("second", title="◐")
    claude.press("\r")
    claude.work()

    assert claude.summary == [("first", "completed"), ("second", "open")]


@pytest.mark.parametrize(("status", "prompt_shown"), [(0, False), (137, False), (0, True)])
def test_an_exit_ends_the_turn(status, prompt_shown):
    claude = Claude()
    claude.submit("first")
    claude.work()
    if prompt_shown:
        claude.rest(0.1)
    claude.call("exit", status)

    assert claude.summary == [("first", "completed" if prompt_shown else "exited")]


def test_new_glyphs_in_the_title_leave_the_screen_rules():
    claude = Claude()
    claude.submit("first")
    claude.work(titles="▖▗")
    claude.draw(title="▪", wait=1)

    assert (claude.summary, claude.notices) == ([("first", "completed")], [])


def test_a_profile_that_sees_no_work_falls_back_says_so_and_recovers():
    claude = Claude()
    for prompt in ("first", "second"):
        claude.submit(prompt)
        claude.work(6, titles="✳", footer="busy")
        claude.rest(4)
    claude.submit("third")
    claude.work()
    claude.rest(0.6)

    assert claude.summary == [(prompt, "completed") for prompt in ("first", "second", "third")]
    assert len(claude.notices) == 1
    assert "claude profile did not see the agent work" in claude.notices[0]


def test_a_stale_spinner_keeps_no_turn_open():
    claude = Claude()
    claude.submit("first")
    claude.work()
    claude.draw(title="◐", wait=60)
    assert claude.turns[0].ended < 3
    claude.press("second")
    claude.draw("second", title="◐", wait=1)
    claude.press("\r")
    claude.work()

    assert claude.summary == [("first", "completed"), ("second", "open")]
    assert "long been silent" in claude.notices[0]


def test_a_dialog_that_is_not_there_swallows_no_prompt():
    agent = Claude("generic")
    agent.submit("first")
    agent.work()
    agent.draw(title="✋", wait=5)
    agent.press("second")
    agent.print("\x1b[2J\x1b[H❯ second", wait=0.4)
    agent.press("\r")
    agent.work()

    assert agent.summary == [("first", "completed"), ("second", "open")]


def test_a_suspended_agent_is_not_stale():
    claude = Claude()
    claude.submit("first")
    claude.work()
    claude.press("\x1a", wait=120)

    assert (claude.summary, claude.notices) == ([("first", "open")], [])


@pytest.mark.parametrize(("status", "outcome"), [(0, "completed"), (2, "error"), (130, "interrupted")])
def test_a_command_that_takes_no_prompt_is_one_turn(status, outcome):
    stage = Stage(command_line="make fmt")
    stage.print("> shop@1.0 format", wait=1)
    stage.print("\n⠋ formatting", wait=10)
    stage.press("\r")
    stage.print("\nGo on? [y/N] ")
    stage.enter("y")
    stage.call("exit", status)

    assert stage.summary == [("make fmt", outcome)]
    assert (stage.turns[0].started, len(stage.events(EventKind.SUBMITTED))) == (0, 1)


def test_an_unknown_agent_that_is_only_quit_has_no_turn():
    stage = Stage(command_line="helper")
    stage.print("> ")
    stage.enter("/exit")
    stage.call("exit", 0)

    assert stage.turns == []


@pytest.mark.parametrize("prompt", ["> ", "you> ", "User: ", "[{}] $ "])
def test_an_unknown_line_program_works_until_its_prompt_is_back(prompt):
    stage = Stage(command_line="helper")
    stage.print(prompt.format(1))
    stage.enter("think hard")
    stage.wait(40)
    stage.print("Write tax.py? [y/N] ", wait=100)
    stage.enter("y")
    stage.print("Written.\n" + prompt.format(2), wait=0.5)
    stage.enter("and the other")
    stage.print("Delete it? [y/N] ")
    stage.enter("")
    stage.print(prompt.format(3), wait=3)

    assert stage.summary == [("think hard", "completed"), ("and the other", "denied")]
    assert [turn.reopened for turn in stage.turns] == [0, 0]


@pytest.mark.parametrize("pause", [0.1, 0.8])
def test_similar_prompts_that_a_script_sends_as_soon_as_it_may_are_a_turn_each(pause):
    stage = Stage(command_line="helper")
    stage.print("> ")
    for number in range(12):
        stage.press(f"step {number}\r", wait=0)
        stage.print(f"step {number}\nDid the {'very ' * number}thing.\n> ", wait=pause)
    stage.wait(5)

    assert stage.summary == [(f"step {number}", "completed") for number in range(12)]


def edit_and_answer(stage, prompt, silence=0):
    stage.print("working...\n", wait=0.3 + silence)
    stage.print(f"done\n{prompt}")
    stage.call("files_changed")
    stage.wait(5)


@pytest.mark.parametrize("silence", [0, 10])
def test_a_recalled_prompt_that_was_never_shown_before_its_enter_is_a_turn(silence):
    stage = Stage(command_line="helper")
    stage.print("> ")
    stage.enter("again")
    edit_and_answer(stage, "> ")
    stage.press("\x1b[A\r")
    stage.print("again\n", wait=0)
    edit_and_answer(stage, "> ", silence)

    assert stage.summary == [("again", "completed"), (None, "completed")]


@pytest.mark.parametrize(("prompt", "texts"), [("> ", ["one", "two"]), ("User: ", [None, None])])
@pytest.mark.parametrize("rows_above", [0, 30])
def test_a_line_program_whose_keys_are_not_seen_has_turns_and_a_save_is_none(prompt, texts, rows_above):
    stage = Stage()
    stage.print("Welcome\n" * rows_above + prompt)
    for text in ("one", "two"):
        stage.call("files_changed")
        stage.wait(5)
        stage.print(f"{text}\n", wait=0)
        edit_and_answer(stage, prompt)

    assert stage.summary == [(text, "completed") for text in texts]
    assert [round(turn.started) for turn in stage.turns] == [5, 16]


class Boxed(Stage):
    """An unknown full-screen agent, with a clock."""

    def draw(self, transcript="", box="", wait=0.1):
        clock = f"12:00:{int(self.now):02}"
        self.print(f"\x1b[2J\x1b[H{transcript}\x1b[24Hmodel · {clock}\x1b[22H» {box}", wait)

    def idle(self, transcript, seconds):
        for _ in range(seconds):
            self.draw(transcript, wait=1)

    def submit(self, text, transcript=""):
        self.press(text)
        self.draw(transcript, text, wait=0.4)
        self.press("\r")


def test_a_clock_is_no_work_and_output_after_a_silence_resumes_the_turn():
    agent = Boxed()
    agent.idle("", 3)
    agent.submit("build it")
    agent.idle("build it\nRunning make", 10)
    assert agent.summary == [("build it", "completed")]
    agent.idle("build it\nRunning make\nIt built.\nAll done.", 10)

    assert [(turn.reopened, round(turn.ended)) for turn in agent.turns] == [(1, 13)]


def test_what_blinks_while_the_agent_is_idle_is_no_work():
    agent = Boxed()

    def blink(transcript):
        for beat in range(12):
            agent.draw(f"{'●○'[beat % 2]} connected\n{transcript}", wait=0.5)

    blink("")
    agent.submit("build it")
    blink("build it\nBuilt.")

    assert [(turn.reopened, turn.outcome) for turn in agent.turns] == [(0, "completed")]


@pytest.mark.parametrize("sign", [("children", True), ("files_changed",)])
def test_a_child_process_or_changing_files_hold_a_silent_turn_open(sign):
    agent = Boxed()
    agent.draw()
    agent.submit("build it")
    agent.draw("build it\nRunning make")
    for _ in range(20):
        assert agent.detector.wants_children
        agent.call(*sign)
        agent.wait(1)
    assert agent.summary == [("build it", "open")]
    agent.call("children", False)
    agent.wait(3)

    assert agent.summary == [("build it", "completed")]
    assert not agent.detector.wants_children


def test_a_prompt_typed_while_an_unknown_agent_spins_steers_it():
    agent = Boxed()
    agent.draw()
    agent.submit("build it")
    typed = ""
    for beat, key in enumerate([""] * 5 + list("and then test it all")):
        typed += key
        agent.press(key)
        agent.draw(f"build it\n{'|/-+'[beat % 4]} Pondering", typed, wait=0.2)
    agent.press("\r")

    assert [turn.steered for turn in agent.turns] == [["and then test it all"]]


def test_an_unknown_agent_is_believed_when_it_speaks_osc_7501():
    stage = Stage()
    stage.print("\x1b]7501;state=idle\a> ")
    stage.enter("go")
    stage.print("\x1b]7501;state=working\a", wait=300)
    stage.print("\x1b]7501;state=error\a", wait=1)

    assert [(turn.outcome, turn.reopened) for turn in stage.turns] == [("error", 0)]
