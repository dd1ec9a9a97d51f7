"""Kills the daemon at random moments under four writing sessions, then looks for anything lost."""

import random
import threading
import time
from contextlib import ExitStack, suppress
from itertools import zip_longest

from tests.soak import agent
from tests.soak.user import User, prompting
from tests.support.waiting import until
from turnd.errors import DaemonUnavailable
from turnd.model import Outcome

# By whether there are hooks. Without them, only a pause shows that the agent has stopped.
_PAUSES = {True: (0.02, 0.1, 0.3, 0.9), False: (0.3, 1.5, 2.5)}


def run_kills(home, kills, seed):
    """Asserts that nothing was lost, and returns the run's figures."""
    chance = random.Random(seed)
    project = home.project("shop", {"README.md": "# Shop\n"})
    reported = {}
    with ExitStack() as stack:
        users = [stack.enter_context(User(project, f"agent{n}", hooked=n < 2)) for n in range(4)]
        with prompting(users, lambda user: chance.choice(_PAUSES[user.hooked])):
            for _ in range(kills):
                _kill_once(project, chance, reported)
        shown = sum(user.leave() for user in users)
    project.ask("sync", sweep=True)
    verdict = project.turnctl("check", check=False)
    assert verdict.status == 0, verdict.stdout + verdict.stderr
    with project.store() as store:
        _assert_intact(store, reported)
        hooked = [user for user in users if user.hooked]
        for user in hooked:
            _assert_every_turn(store, user)
        on_disk = {path: content for path, (content, _) in project.tree().items()}
        assert {path: store.ledger.content(v) for path, v in store.files.tree().items()} == on_disk
        turns = store.turns.select()
    return {
        "kills": kills,
        "prompts": sum(user.prompts for user in users),
        "turns recorded": len(turns),
        "turns seen closed before a kill": len(reported),
        "hooked prompts, each with its edit": sum(user.prompts for user in hooked),
        "terminal bytes compared": shown,
    }


def _kill_once(project, chance, reported):
    def use_the_daemon():
        with suppress(DaemonUnavailable):
            project.sync()

    # A command starts the daemon if no wrapper has, so some kills fall in its catching up.
    command = threading.Thread(target=use_the_daemon)
    command.start()
    until(project.home.daemon_pid, "a daemon", seconds=90)
    time.sleep(chance.uniform(0, chance.choice((0.03, 0.4, 1.2))))
    with project.store() as store:
        for turn in store.turns.select("outcome != 'open'"):
            if turn.number not in reported:
                reported[turn.number] = (turn, store.ledger.of_turn(turn.number))
    project.home.kill_daemon()
    command.join()


def _assert_intact(store, reported):
    """Late evidence may lengthen a turn, or show that another session could have made a change too."""
    for number, (then, changes) in reported.items():
        now = store.turns.find(number)
        assert now, f"turn {number} is gone"
        assert now.outcome is not Outcome.OPEN, f"turn {number} is open again"
        assert (now.session, now.prompt) == (then.session, then.prompt), (then, now)
        assert now.start <= then.start <= then.end <= now.end, f"turn {number} has shrunk"
        for change in changes:
            kept = store.ledger.get(change.id)
            assert kept, f"c{change.id} of turn {number} is gone"
            assert kept._replace(credit=change.credit) == change, f"c{change.id} differs"
            still_its = kept.credit.turn == number or change.credit.author in kept.credit.candidates
            assert still_its, f"turn {number} lost c{change.id}: {change.credit} became {kept.credit}"


def _assert_every_turn(store, user):
    (session,) = store.sessions.select("name = ?", [user.name])
    turns = store.turns.select("session = ?", [session.number])
    found = [(turn.prompt, turn.outcome) for turn in sorted(turns, key=lambda turn: turn.started)]
    wanted = [(prompt, Outcome.COMPLETED) for prompt in user.sent]
    assert found == wanted, next(pair for pair in zip_longest(found, wanted) if pair[0] != pair[1])
    path = f"{user.name}/code.txt"
    for turn in turns:
        left = [change.after for change in store.ledger.of_turn(turn.number) if change.path == path]
        wrote = agent.files_after(user.name, int(turn.prompt.split()[1]))[path]
        assert [store.ledger.content(version) for version in left[-1:]] == [wrote.encode()], turn
