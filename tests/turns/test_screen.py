import random

import pytest

from tests.support.casts import Stage
from turnd.terminal.escapes import MAX_STRING_CHARACTERS, ModeSwitch, StatusReport, Title
from turnd.terminal.screen import MAX_SIDE, Screen
from turnd.turns.events import EventKind


def drawn(text, columns=10, rows=3, step=None):
    screen, data = Screen(columns, rows), text.encode() if isinstance(text, str) else text
    step = step or len(data)
    signals = [signal for at in range(0, len(data), step) for signal in screen.feed(data[at : at + step])]
    return screen.display, signals


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a\x1b[<u\x1b[>7u\x1b[?u\x1b[>4;1m\x1b[?996n\x1b[?4m\x1b[8$p\x1b[2 qb", "ab||"),
        ("a\x1bP+q4d73\x1b\\\x1b_Gi=1\x1b\\\x1b]1337;x\a\x1b[38:2::1:2:3mb", "ab||"),
        ("你好\rx", "x 好||"),
        ("你好\x1b[2Gx", " x好||"),
        ("123456789你", "123456789|你|"),
        ("e\u0301⚠\ufe0fok", "e\u0301⚠\ufe0fok||"),
        ("1\r\n2\r\n3\x1b[S", "2|3|"),
        ("1\r\n2\r\n3\x1b[T", "|1|2"),
        ("1\r\n2\r\n3\x1b[1;2r\x1b[2H\n", "2||3"),
        ("1\r\n2\x1b[H\x1b[L", "|1|2"),
        ("1\r\n2\r\n3\x1b[H\x1b[2M", "3||"),
        ("-\x1b[3b", "----||"),
        ("abcd\r\x1b[2@", "  abcd||"),
        ("abcd\r\x1b[P\x1b[X", " cd||"),
        ("abcd\x1b[2G\x1b[1K", "  cd||"),
        ("abc\r\x1b[4hx\x1b[4ly", "xybc||"),
        ("main\x1b[?1049hother\x1b[?1049l!", "main!||"),
        ("kept\x1b[3J", "kept||"),
        ("a\x1b7\x1b[3;3H\x1b8b\x1b8c", "ac||"),
        ("\x1b(0q\x1b(Bq", "─q||"),
    ],
)
def test_sequences_draw_as_in_a_terminal(text, rows, step):
    assert drawn(text, step=step)[0] == rows.split("|")


@pytest.mark.parametrize("step", [None, 1])
def test_signals_come_in_order(step):
    text = (
        "\x1b]0;✳ one\a\x1b]22;x\a\x1b]7501;?\x1b\\\x1b]7501;state=blocked:id=startup\x1b\\"
        "\x1b[?2004;25h\x1b]7501;state=working:app=codex\x1b\\"
    )
    assert drawn(text, step=step)[1] == [
        Title("✳ one"),
        ModeSwitch(2004, True),
        ModeSwitch(25, True),
        StatusReport("working"),
    ]


@pytest.mark.parametrize("step", [None, 999])
def test_an_endless_control_string_is_cut_short(step):
    rows, [title] = drawn("\x1b]0;" + "x" * 100_000 + "\aafter", step=step)

    assert rows[0] == "after"
    assert len(title.text) < MAX_STRING_CHARACTERS


def test_memory_is_bounded():
    screen = Screen(10**6, 10**6)
    list(screen.feed(("a" + "\u0301" * 5000 + "\x1b7" * 5000).encode()))

    assert (screen.columns, screen.lines, len(screen.savepoints)) == (MAX_SIDE, MAX_SIDE, 1)
    assert len(screen.display[0]) < 20


def test_a_resize_wraps_lines_anew():
    screen = Screen(6, 3)
    list(screen.feed(b"abcdefgh\r\n> "))
    screen.resize(3, 10)

    assert screen.display == ["abcdefgh", ">", ""]
    assert screen.up_to_cursor() == "abcdefgh\n>"


PIECES = [
    *(b"\x1b", b"\x1b[", b"\x1b[", b"\x1b[?", b"\x1b]0;", b"\x1bP", b"\a", b"\r", b"\n", b"\b", b"\t", b";"),
    *(b"0", b"1", b"2", b"6", b"99999", b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?6h", b"\x1b[?7l", b"\x1b[4h"),
    *(b"\x1b[2;3r", b"\x1b[200~", b"\x1b[201~", b"\x1b7", b"\x1b8", b"\x1b[?2026h", b"\x1b[?2004l", b"> "),
    *(bytes([letter]) for letter in b"@ABCDEFGHJKLMPSTXabcdefghlmrsu~"),
    *(text.encode() for text in ("你", "\u0301", "\u200d", "\x1b]0;◐\a", "\x1b]0;✳\a", "ok? [y/N] ")),
    *(f"\x1b]7501;state={state}\a".encode() for state in ("idle", "working", "blocked", "clear")),
]


def noise(chance, pieces):
    return b"".join(
        chance.choice(PIECES) if chance.random() < 0.9 else chance.randbytes(2) for _ in range(pieces)
    )


@pytest.mark.parametrize("seed", range(10))
def test_noise_draws_the_same_however_it_is_split(seed):
    data = noise(random.Random(seed), 2000)

    assert drawn(data, 7, 5, step=1) == drawn(data, 7, 5)


@pytest.mark.parametrize("agent", ["generic", "claude", "codex", "aider"])
@pytest.mark.parametrize("seed", range(4))
def test_noise_never_stops_the_detector_or_leaves_a_turn_open(agent, seed):
    chance, stage = random.Random(seed), Stage(agent, first_prompt="go")
    for _ in range(400):
        stage.call("output", noise(chance, chance.randrange(20)))
        stage.wait(chance.choice([0, 0.01, 0.4, 3]))
        stage.call(
            *chance.choice(
                [
                    ("input", noise(chance, 4)),
                    ("input", b"\r"),
                    ("resize", chance.randrange(30), chance.randrange(9)),
                    ("children", chance.random() < 0.5),
                    ("password_mode", chance.random() < 0.2),
                    ("files_changed",),
                    ("gap",),
                ]
            )
        )
    stage.call("exit", 0)

    opening = {EventKind.STARTED: True, EventKind.RESUMED: True, EventKind.ENDED: False}
    boundaries = [opening[event.kind] for _, event in stage.decided if event.kind in opening]
    assert boundaries == [True, False] * max(1, len(boundaries) // 2)
    assert stage.detector.deadline is None
