"""A repository whose history a test keeps by hand, on the real clock, so that it can commit between turns."""

import subprocess
import time

from tests.support.desk import Desk
from turnd.model import GIT, Credit, Evidence


class Branch(Desk):
    def __init__(self, home, files):
        super().__init__(home.folder / "shop", files, environment=home.environment)
        self._environment = home.environment
        self.clock = time.time() - 10_000
        self.dated("init", "-q")
        self.commit("start")
        self.dated("checkout", "-qb", "feature")

    def dated(self, *arguments):
        """Runs git, a second after the last change."""
        self.clock += 2
        dated = self._environment | {"GIT_COMMITTER_DATE": f"@{int(self.clock)} +0000"}
        self.clock += 2
        done = subprocess.run(["git", *arguments], cwd=self.root, env=dated, capture_output=True, check=True)
        return done.stdout.decode()

    def commit(self, message="work"):
        self.dated("add", "-A")
        self.dated("commit", "-qm", message, "--allow-empty")
        return self.dated("rev-parse", "HEAD").strip()

    def move(self, *arguments):
        """Runs a git command that changes files, and records those as git's."""
        before = self.tree()
        self.dated(*arguments)
        after = self.tree()
        for path in sorted(path for path in before | after if before.get(path) != after.get(path)):
            self.change(path, after[path][0] if path in after else None, Credit(GIT, Evidence.REFLOG))

    def commit_current(self, selector):
        plan = self.api.plan_commit(self.api.select(selector).for_writing(), current=True)
        self.api.apply(plan)
        return plan

    def committed(self, path):
        return self.dated("show", f"HEAD:{path}")

    def states(self):
        return [(turn.progress.state, turn.progress.commits) for turn in self.api.turns()]

    def say(self, turn, answer=None, *commands, model="opus"):
        conversations = self.store.conversations
        conversations.begin(turn, "claude", "key")
        conversations.set_model(turn, model)
        if answer:
            conversations.set_answer(turn, answer)
        for index, (command, status) in enumerate(commands):
            conversations.add_command(turn, f"{turn}.{index}", command)
            session = self.store.turns.get(turn).session
            conversations.set_status(conversations.find_command(session, f"{turn}.{index}"), status)
