"""A user at a terminal, who prompts the small agent through `turnd run` and knows what must come back."""

import re
import sys
import threading
from contextlib import contextmanager

from tests.soak import agent
from tests.support.terminal import Terminal
from turnd.agents.hooks import client


class User:
    def __init__(self, project, name, hooked=False, prefix=()):
        self.project = project
        self.name = name
        self.hooked = hooked
        self.prompts = 0
        self.sent = []
        command = [sys.executable, "-S", agent.__file__, name, *([client.__file__] if hooked else [])]
        self.terminal = Terminal.in_project(project, *prefix, "turnd", "run", "--name", name, "--", *command)
        self._expected = agent.PROMPT
        self.greeting = ""

    def __enter__(self):
        try:
            self.greeting = self.terminal.expect(r"(?s)\A(.*?)(?<![^\n])> \Z", seconds=90)[1].decode()
        except BaseException:
            self.terminal.close()
            raise
        return self

    def __exit__(self, *_):
        self.terminal.close()

    def prompt(self):
        self.prompts += 1
        prompt = f"{self.name} {self.prompts} go on"
        self.sent.append(prompt)
        self._expected += f"{prompt}\n{agent.answer(prompt)}{agent.PROMPT}"
        self.terminal.send(prompt)
        self.terminal.expect(prompt, seconds=90)
        self.terminal.send("\r")
        self.terminal.expect(r"\n> ", seconds=90)
        return prompt

    def leave(self):
        """Ends the agent, and checks its status, its terminal and its files. Returns the bytes shown."""
        self.terminal.send("exit\r")
        assert self.terminal.wait() == 0, f"{self.name} failed: {self.terminal.text[-500:]}"
        expected = self.greeting + (self._expected + "exit\n").replace("\n", "\r\n")
        shown = re.sub(r"turnd: s\d+ changed .*\n\Z", "", self.terminal.text)
        assert shown == expected, f"{self.name}'s terminal differs: {shown[-500:]!r}"
        for path, text in agent.files_after(self.name, self.prompts).items():
            assert self.project.read(path) == text if text else not (self.project.root / path).exists(), path
        return len(self.terminal.output)


@contextmanager
def prompting(users, pause):
    """Keeps each user prompting, with `pause(user)` seconds between turns, until the block is left."""
    done, failures = threading.Event(), []

    def work(user):
        try:
            user.prompt()
            while not done.wait(pause(user)):
                user.prompt()
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=(user,)) for user in users]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]
