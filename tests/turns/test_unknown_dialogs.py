"""An agent with no profile asks before a command, and is answered after some seconds."""

import pytest

from tests.support.casts import Stage
from tests.support.witnesses import Replay
from turnd.turns.session_events import Seen, SessionEvent

KNOWN_SHAPES = [
    "➤ Yes\n  No",
    "=> Run it\n   Skip it",
    "(•) Allow\n( ) Deny",
    "[x] Approve\n[ ] Reject",
    "a) Apply\nb) Abort",
    "╭──────────────────────╮\n│ [ Yes ]   [ No ]     │\n╰──────────────────────╯",
    "+------------------+\n| <Run>  <Cancel>  |\n+------------------+",
]
UNKNOWN_SHAPES = ["* Vas-y\n  Jamais", "╔══════════════╗\n║ 好的   不要  ║\n╚══════════════╝"]


def draw(stage, text, wait=0.1):
    stage.print(f"\x1b[2J\x1b[9H~/shop\x1b[H{text}", wait)


def asked(dialog):
    stage = Stage()
    draw(stage, "Wren\n\n> ")
    stage.enter("Tidy up")
    draw(stage, "Wren\nTidy up\nLooking.", wait=0.5)
    draw(stage, f"Wren\nTidy up\nLooking.\nmake tidy\n{dialog}", wait=8)
    return stage


def summary(stage, **writes):
    events = [
        SessionEvent(str(n), event.time, Seen(event, when)) for n, (when, event) in enumerate(stage.decided)
    ]
    return Replay(events).summary([{"path": path, "t": moment} for path, moment in writes.items()])


@pytest.mark.parametrize("keys", [["\r"], ["\x1b[B", "\x1b[A", "\r"], ["y"]])
@pytest.mark.parametrize("dialog", KNOWN_SHAPES + UNKNOWN_SHAPES)
def test_the_approved_commands_files_are_the_turns(dialog, keys):
    stage = asked(dialog)
    saved = stage.now - 1
    for key in keys:
        stage.press(key, wait=0.15)
    written = stage.now - 0.02  # Before the agent has drawn anything.
    draw(stage, "Wren\nTidy up\nLooking.\nTidied.\n\n> ", wait=5)

    assert summary(stage, tidied=written, mine=saved) == [("Tidy up", "completed", ["tidied"])]
    assert len(stage.turns[0].dialogs) == (dialog in KNOWN_SHAPES)


def test_keys_that_close_nothing_resume_nothing():
    stage = asked("That is all.")
    stage.press("\r", wait=1)
    stage.press("y")
    stage.print("y", wait=5)

    assert summary(stage, mine=stage.now - 4.5) == [("Tidy up", "completed", [])]
