"""The demo's stand-in agent under `turnd run`, for tests that need a live session.

    with StandIn(project, {"add a": [["write", "a.txt", "a\\n"]]}) as agent:
        agent.prompt("add a")

turnd/demo/agent.py lists the steps that a script may hold.
"""

import re

from tests.support.terminal import Terminal
from tests.support.waiting import until
from turnd.demo.practice import stand_in_command
from turnd.model import Outcome


def recorded_turns(project):
    with project.store() as store:
        return store.turns.select()


def recorded_sessions(project):
    with project.store() as store:
        return store.sessions.select()


def files_by_turn(project):
    """Each turn's prompt, outcome and changed paths."""
    with project.store() as store:
        return [
            (turn.prompt, turn.outcome, sorted({change.path for change in store.ledger.of_turn(turn.number)}))
            for turn in store.turns.select()
        ]


class StandIn(Terminal):
    """`arguments` go to `turnd run`, and `options` to `Terminal`."""

    def __init__(self, project, script, *arguments, **options):
        self._project = project
        folder = project.home.folder / f"stand-in-{id(self)}"
        command = ["turnd", "run", *arguments, "--", *stand_in_command(folder, script)]
        project.home.fork_daemon()
        super().__init__(command, project.root, project.home.environment, **options)
        self.await_state("idle")

    def await_state(self, state):
        self.expect(f"7501;state=(?:{state})")

    def submit(self, text):
        self.send(text)
        self.expect(re.escape(text[-8:]))
        self.send("\r")
        self.await_state("working")

    def prompt(self, text):
        """Plays one whole turn, and returns it once it is recorded."""
        known = {turn.number for turn in recorded_turns(self._project)}
        self.submit(text)
        self.await_state("done|idle")

        def ended():
            new = (turn for turn in recorded_turns(self._project) if turn.number not in known)
            return next((turn for turn in new if turn.prompt == text and turn.outcome != Outcome.OPEN), None)

        return until(ended, f"the turn of {text!r}")

    def quit(self):
        self.send("/exit\r")
        assert self.wait() == 0, self.text
