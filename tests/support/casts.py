"""The compressed recordings of real agents, and a terminal to play made-up ones on."""

import json
import lzma
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path

from turnd.agents.profile import load_profile
from turnd.locations import Locations
from turnd.terminal.cast import read_cast
from turnd.turns.detector import Detector
from turnd.turns.events import EventKind
from turnd.turns.replay import decisions, turns_of

FOLDER = Path(__file__).parents[1] / "recordings"
_SCORED = sorted(f"{path.parts[-3]}/{path.parts[-2]}" for path in FOLDER.glob("*/*/truth.json.xz"))
UNKNOWN_AGENTS = [recording for recording in _SCORED if recording.startswith("generic/")]
RECORDINGS = [recording for recording in _SCORED if recording not in UNKNOWN_AGENTS]
NOWHERE = Locations(*[Path("/nonexistent")] * 3)


def unpacked(recording, name):
    return lzma.decompress((FOLDER / recording / f"{name}.xz").read_bytes())


def truth_of(recording):
    return json.loads(unpacked(recording, "truth.json"))


def cast_of(recording):
    with lzma.open(FOLDER / recording / "session.cast.xz") as file:
        header, events = read_cast(file, recording)
        return header, list(events)


@cache
def profile(agent):
    return load_profile(agent, NOWHERE)


def without_titles(events):
    """As with titles switched off, in an agent that does not speak OSC 7501."""
    signal = re.compile(r"\x1b\](?:0|2|7501);[^\x07\x1b]*(?:\x07|\x1b\\)")
    return [event._replace(text=signal.sub("", event.text)) for event in events]


def replay(recording, agent=None, change=list):
    """The detector's events, and the turns as `turnd replay --json` gives them."""
    header, events = cast_of(recording)
    detector = Detector(profile(agent or recording.split("/")[0]), header.columns, header.rows, 0)
    decided = list(decisions(detector, change(events)))
    return [event for _, event in decided], [asdict(turn) for turn in turns_of(decided)]


class Stage:
    """A terminal on which a test plays both the agent and the user."""

    def __init__(self, agent="generic", **launch):
        self.detector = Detector(profile(agent) if isinstance(agent, str) else agent, 80, 24, 0, **launch)
        self.now = 0
        self.decided = []

    def call(self, method, *arguments):
        events = getattr(self.detector, method)(self.now, *arguments)
        self.decided += [(self.now, event) for event in events]
        return [event.kind for event in events]

    def wait(self, seconds):
        until = self.now + seconds
        while (due := self.detector.deadline) is not None and due <= until:
            self.now = due
            self.call("tick")
        self.now = until

    def print(self, text, wait=0.1):
        self.call("output", text.replace("\n", "\r\n").encode())
        self.wait(wait)

    def press(self, keys, wait=0.01):
        at_once = self.call("input", keys.encode())
        self.wait(wait)
        return at_once

    def enter(self, text):
        """Types a line at a program that echoes it."""
        self.press(text)
        self.print(text, wait=0.4)
        self.press("\r")
        self.print("\n")

    def events(self, kind):
        return [event for _, event in self.decided if event.kind is kind]

    @property
    def turns(self):
        return turns_of(self.decided)

    @property
    def summary(self):
        return [(turn.prompt, turn.outcome) for turn in self.turns]

    @property
    def notices(self):
        return [event.text for event in self.events(EventKind.NOTICE)]


class Claude(Stage):
    """Draws Claude Code's screen."""

    HINT = "esc to interrupt"

    def __init__(self, agent="claude", **launch):
        super().__init__(agent, **launch)
        self.transcript = ""
        self.draw()

    def draw(self, box="", title="✳", footer="? for shortcuts", wait=0.1):
        rule, box = "─" * 80, box.replace("\n", "\n  ")
        self.print(
            f"\x1b]0;{title} shop\a\x1b[2J\x1b[H{self.transcript}\n{rule}\n❯ {box}\n{rule}\n  {footer}", wait
        )

    def submit(self, keys, shown=None, enter="\r"):
        shown = keys if shown is None else shown
        self.press(keys)
        self.draw(shown, wait=0.4)
        self.transcript = f"❯ {shown.splitlines()[0] if shown else ''}\n"
        return self.press(enter)

    def work(self, seconds=1, titles="◐◑", footer=HINT):
        for beat in range(int(seconds * 2)):
            self.draw(title=titles[beat % len(titles)], footer=f"{footer} ({beat})", wait=0.5)

    def rest(self, seconds=2):
        self.draw(wait=seconds)

    def turn(self, keys, shown=None, enter="\r"):
        self.submit(keys, shown, enter)
        self.work()
        self.rest()

    def ask(self, question="Do you want to create tax.py?", selected=1, wait=1):
        options = "".join(
            f" {'❯' if number == selected else ' '} {number}. {text}\n"
            for number, text in enumerate(["Yes", "Yes, and do not ask again", "No"], start=1)
        )
        self.print(f"\x1b]0;✳ shop\a\x1b[2J\x1b[H{'─' * 80}\n {question}\n{options}\n esc to cancel", wait)
