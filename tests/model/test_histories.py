"""Random histories, each played on turnd and on a model that shares none of its code."""

import ast
import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.model.folder import tally
from tests.model.world import World

HISTORIES = int(os.environ.get("TURND_HISTORIES", "10000"))
FIRST_SEED = int(os.environ.get("TURND_SEED", "1"))
PER_SEED = 250

# A step is listed once for each time that it should come up.
PLAIN = [
    *["edit"] * 8,
    *["undo"] * 4,
    *["revert", "handle_file", "handle_file", "rename"],
    *["redo", "restore", "keep", "review", "forget", "link"],
]
WITH_GIT = [*PLAIN, *["commit"] * 4, "git_commit", "checkout", "stash", "pop", "stash_and_pop"]

numbers = st.integers(0, 1 << 20)


def machine(home, steps, tell=note):
    class Histories(RuleBasedStateMachine):
        world, has_failed = None, False

        @initialize(number=numbers)
        def begin(self, number):
            self.folder, self.number = Path(tempfile.mkdtemp(dir=home.folder)), number
            self.world = World(self.folder, home.environment, random.Random(number), steps is WITH_GIT)
            self.world.edit(random.Random(-number))

        # One number decides a whole step: Hypothesis favours small and repeated values, and is slow to draw.
        @rule(number=numbers)
        def step(self, number):
            dice = random.Random(f"{self.number} {number}")
            self.has_failed = True
            getattr(self.world, dice.choice(steps))(dice)
            self.world.check_blame()
            self.has_failed = False

        def teardown(self):
            if self.world:
                try:
                    if not self.has_failed:  # Or its checks would hide the first failure.
                        self.world.finish()
                finally:
                    tell("\n".join(self.world.story))
                    self.world.store.close()
                    shutil.rmtree(self.folder)

    return Histories


def play(home, steps, number, histories):
    options = settings(
        max_examples=histories,
        stateful_step_count=12,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(number)(machine(home, steps)), settings=options)


def test_histories_in_a_plain_folder(home):
    play(home, PLAIN, 0, 60)


def test_histories_in_a_repository(home):
    play(home, WITH_GIT, 0, 15)


@pytest.mark.parametrize("history", Path(__file__).with_name("failed.txt").read_text().splitlines()[1:])
def test_a_history_that_once_failed(home, history):
    kind, first, *rest = history.split()
    state = machine(home, WITH_GIT if kind == "git" else PLAIN, tell=print)()
    try:
        state.begin(number=int(first))
        for number in rest:
            state.step(number=int(number))
    finally:
        state.teardown()


@pytest.mark.soak
@pytest.mark.parametrize("number", range(FIRST_SEED, FIRST_SEED + HISTORIES // PER_SEED))
def test_many_histories(home, number):
    tally.clear()
    play(home, PLAIN, number, PER_SEED * 9 // 10)
    play(home, WITH_GIT, number, PER_SEED // 10)
    print(dict(sorted(tally.items())))


@pytest.mark.parametrize("name", ["model.py", "source.py"])
def test_the_model_imports_nothing_of_turnd(name):
    nodes = list(ast.walk(ast.parse(Path(__file__).with_name(name).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert modules
    assert not [module for module in modules if module.startswith(("turn", "tests"))]
