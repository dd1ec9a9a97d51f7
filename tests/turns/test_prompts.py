import pytest

from tests.support.casts import Claude, Stage
from turnd.terminal.keys import MAX_PASTE_CHARACTERS, KeyPress, KeyReader
from turnd.turns.events import EventKind

UP, LEFT, HOME, DELETE = "\x1b[A", "\x1b[D", "\x1b[H", "\x1b[3~"


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        *[
            (sent, "enter")
            for sent in ("\r", "\x1b[13u", "\x1b[13;1:1u", "\x1b[13;129u", "\x1b[57414u", "\x1bOM")
        ],
        *[(sent, "escape") for sent in ("\x1b", "\x1b[27u", "\x1b[27;1u")],
        *[(sent, "shift+enter") for sent in ("\x1b[13;2u", "\x1b[27;2;13~")],
        *[(sent, "ctrl+c") for sent in ("\x03", "\x1b[99;5u", "\x1b[27;5;99~", "\x1b[1089::99;5u")],
        *[(sent, "up") for sent in (UP, "\x1bOA", "\x1b[1;1:1A")],
        ("\x1b\r", "alt+enter"),
        ("\x1b[1;5D", "ctrl+left"),
        ("\x1b[<0;3;4M", "click"),
        *[(sent, "pointer") for sent in ("\x1b[<35;3;4M", "\x1b[<0;3;4m", "\x1b[MC!!")],
        *[
            (sent, "report")
            for sent in (
                *("\x1b[13;1:3u", "\x1b[57441;2u", "\x1b[?7u", "\x1b[12;1R", "\x1b[?1;2c", "\x1b[I"),
                *("\x1b]11;rgb:0/0/0\x1b\\", "\x1bP>|tmux 3.3a\x1b\\", "\x1b[?2026;2$y"),
            )
        ],
    ],
)
def test_every_encoding_of_a_key_has_one_name(sent, name):
    for step in (1, 99):
        reader, data = KeyReader(), sent.encode()
        keys = [key for at in range(0, len(data), step) for key in reader.feed(data[at : at + step])]
        assert [*keys, *reader.flush()] == [KeyPress(name)]


def test_a_huge_paste_is_cut_short_and_keys_go_on():
    pasted, enter = KeyReader().feed(paste("x" * 2 * MAX_PASTE_CHARACTERS).encode() + b"\r")

    assert (len(pasted.text), enter.name) == (MAX_PASTE_CHARACTERS, "enter")


@pytest.mark.parametrize(
    ("keys", "shown", "prompt"),
    [
        ("fix teh\x7f\x7fhe bug", "fix the bug", None),
        (f"x the bug{HOME}{DELETE}fix", "fix the bug", None),
        (f"fix te{LEFT}h\x05 bug", "fix the bug", None),
        ("wrong\x15fix the cat\x17bug", "fix the bug", None),
        ("fix bug\x1bbthe ", "fix the bug", None),
        ("\x1b[102:70;2u\x1b[105u\x1b[105;1:3u\x1b[120;1;120u", "Fix", None),
        ("fix\x1b[<35;9;9M\x1b[3;1R\x1b[O it", "fix it", None),
        ("one\x1b[13;2utwo\nthree\\\rfour", "one\ntwo\nthree\nfour", None),
        (paste("one\rtwo\r\nthree"), "[Pasted text #1 +2 lines]", "one\ntwo\nthree"),
        ("see @sr\t", "see @src/cart.py", None),
        (f"{paste('a log')} in @sr\t", "[Pasted text #1] in @src/", "a log in @src/"),
        (UP, "from last\nweek", "from last week"),
        ("ifix\x1b\x1b[27uA it", "fix it", None),
        ("/src/cart.py is wrong", "/src/cart.py is wrong", None),
        (" and more", "left by an interrupt and more", None),
    ],
)
def test_the_prompt_is_what_the_agent_was_given(keys, shown, prompt):
    claude = Claude()
    claude.turn(keys, shown)

    assert claude.summary == [(prompt or shown, "completed")]


def test_a_recalled_prompt_keeps_its_line_ends():
    claude = Claude()
    claude.turn("one\ntwo", enter="\x1b[13u")
    claude.turn(UP, "one\ntwo")

    assert [turn.prompt for turn in claude.turns] == ["one\ntwo"] * 2


def test_a_recalled_prompt_that_was_never_drawn_is_unknown():
    claude = Claude()
    claude.press("draft")
    claude.draw("draft")
    claude.press(f"{UP}\r")
    claude.work()
    claude.rest()

    assert claude.summary == [(None, "completed")]


def test_enter_that_completes_a_word_submits_nothing():
    claude = Claude()
    claude.submit("read @ca")
    claude.draw("read @src/cart.py", wait=8)
    claude.turn(" now", "read @src/cart.py now")

    assert claude.summary == [("read @src/cart.py now", "completed")]


def test_a_key_that_the_user_has_bound_to_submit_starts_a_turn():
    claude = Claude()
    claude.turn("fix it", enter="\x1b\r")

    assert claude.summary == [("fix it", "completed")]


def test_aiders_braces_make_one_prompt():
    aider = Stage("aider")
    for line in ("{", "one", "two", "}"):
        aider.print("\x1b[?2004h> ")
        aider.enter(line)
        aider.print("\x1b[?2004l")
    aider.print("Done.\n\x1b[?2004h> ", wait=2)

    assert aider.summary == [("{\none\ntwo\n}", "completed")]


def said(stage):
    return repr(stage.decided)


@pytest.mark.parametrize("in_turn", [False, True])
@pytest.mark.parametrize("agent", ["generic", "aider"])
@pytest.mark.parametrize(
    ("question", "hidden", "echo"),
    [
        ("Say the word: ", True, ""),
        ("[sudo] password for dev: ", False, ""),
        ("Enter your API key: ", False, "hunter2hunter2"),
        ("Say the word: ", False, "**************"),
        ("Say the word: ", False, ""),
    ],
)
def test_a_password_is_never_given_out(agent, in_turn, question, hidden, echo):
    stage = Stage(agent)
    stage.print("\x1b[?2004h> ")
    if in_turn:
        stage.enter("deploy")
        stage.print("\x1b[?2004lDeploying\n")
    stage.print(f"\r{question}")
    stage.call("password_mode", hidden)
    stage.press("hunter2hunter2")
    stage.print(echo, wait=0.4)
    stage.press("\r")
    stage.call("password_mode", False)
    for step in range(8):
        stage.print(f"\x1b[?2004l\nstep {'x' * step}", wait=0.4)
    stage.print("\n\x1b[?2004h> ", wait=5)
    stage.enter("next thing")
    stage.print("\x1b[?2004lDone\n\x1b[?2004h> ", wait=5)

    assert "hunter" not in said(stage)
    assert stage.events(EventKind.STARTED)[-1].text == "next thing"


@pytest.mark.parametrize("agent", ["generic", "gemini"])
def test_a_key_that_a_form_shows_is_not_given_out(agent):
    stage = Stage(agent)
    stage.print("Enter your Gemini API key\n\nIt is kept in your keychain.\n\n> ")
    stage.enter("hunter2hunter2")
    for step in range(20):
        stage.print(f"Signing in {'x' * step}\n", wait=0.4)

    assert stage.events(EventKind.SUBMITTED)
    assert "hunter" not in said(stage)
