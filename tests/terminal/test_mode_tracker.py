import random

import pytest

from turnd.terminal.mode_tracker import ModesLeftOn

RESET = "\x1b[0m"
CASES = {
    "plain \x1b[31mtext\x1b[0m": "",
    "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?25h\x1b[?2004l\x1b[?1049l": "",
    "\x1b[?1000h\x1b[?1003h\x1b[?1000l": "",
    "\x1b[>1u\x1b[=5;1u\x1b[<u\x1b[?u": "",
    "\x1b[>4;2m\x1b[>4m\x1b=\x1b>\x1b[5 q\x1b[0 q\x1b[2;9r\x1b[1;24r": "",
    "\x1b[?1049h\x1b[>1u\x1bc": "",
    "\x1b[?2004h\x1b[?25l": "\x1b[?25h\x1b[?2004l" + RESET,
    "\x1b[>1u\x1b[?1049h\x1b[>3u\x1b[>3u": "\x1b[<2u\x1b[?1049l\x1b[<1u" + RESET,
    "\x1b[=1;1u": "\x1b[=0u" + RESET,
    "\x1b[>4;2m\x1b=\x1b[5 q\x1b[2;9r": "\x1b[>4m\x1b>\x1b[0 q\x1b7\x1b[r\x1b8" + RESET,
}


@pytest.mark.parametrize(("stream", "undoing"), CASES.items())
def test_only_what_was_left_on_is_undone_however_the_stream_is_split(stream, undoing):
    data = stream.encode()
    splits = [[data[:cut], data[cut:]] for cut in range(len(data))]
    for pieces in [*splits, [bytes([byte]) for byte in data]]:
        modes = ModesLeftOn(rows=24)
        for piece in pieces:
            modes.watch(piece)
        assert modes.undoing() == undoing.encode()


def test_after_any_noise_the_undoing_leaves_nothing_to_undo():
    chance = random.Random(0)
    words = [b"\x1b[?", b"\x1b[>", b"\x1b[<", b"\x1b[=", b"\x1b[", b"\x1b", b"1049", b"47", b"25", b"4", b";"]
    words += [b"h", b"l", b"u", b"m", b"r", b" q", b"=", b"\xff"]
    for _ in range(300):
        modes = ModesLeftOn(rows=24)
        modes.watch(b"".join(chance.choices(words, k=400)))
        modes.watch(modes.undoing())
        assert modes.undoing() == b""
