"""Agents as the daemon hears them: by their hooks, by their wrappers, or both."""

import itertools
import os
import time
from contextlib import contextmanager

from turnd.daemon import client
from turnd.model import Outcome, State
from turnd.turns.events import EventKind, TerminalEvent
from turnd.workspace import Workspace

_ids = itertools.count()


def owners(project):
    """Each change's path, author, evidence and turn, once all have been recorded."""
    project.sync()
    return [(c.path, c.credit.author, c.credit.evidence, c.credit.turn) for c in project.changes()]


def turns(project):
    with project.store() as store:
        return [(turn.prompt, turn.outcome) for turn in store.turns.select()]


class Wrapper:
    def __init__(self, project, agent="aider", name=None, pid=None):
        self.project = project
        self.key = f"token{next(_ids)}"
        self._identity = {"key": self.key, "agent": agent, "name": name, "pid": pid or os.getppid()}
        self._sequence = itertools.count(1)
        self.connect()

    def connect(self):
        home, workspace = self.project.home, Workspace(self.project.root).to_wire()
        self.connection, reply = client.open_with(
            home.locations, home.environment, "open_session", workspace=workspace, **self._identity
        )
        return reply

    def see(self, kind, state=State.WORKING, at=None, **more):
        event = TerminalEvent(kind, at or time.time(), state, **more)
        self.connection.request("terminal", sequence=next(self._sequence), event=event._asdict())

    def start(self, prompt):
        self.see(EventKind.SUBMITTED)
        self.see(EventKind.STARTED, text=prompt)

    def end(self, outcome=Outcome.COMPLETED, at=None):
        self.see(EventKind.ENDED, State.IDLE, at, outcome=outcome)

    def ask(self, question="Run shell command?", about_change=True):
        self.see(EventKind.DIALOG_OPENED, State.APPROVAL, text=question, about_change=about_change)

    def answer(self, approved=True, at=None):
        self.see(EventKind.DIALOG_ANSWERED, at=at, approved=approved)

    def close(self):
        self.connection.request("close_session")
        self.connection.close()


class Hooked:
    """Speaks Claude Code's hooks, which Codex's resemble."""

    def __init__(self, project, wrapper=None, agent="claude"):
        project.sync()
        self.project = project
        self.agent = agent
        self.token = wrapper and wrapper.key
        self.common = {"session_id": f"session{next(_ids)}", "cwd": str(project.root)}

    def fire(self, event, **fields):
        home, payload = self.project.home, {**self.common, "hook_event_name": event, **fields}
        return client.request(
            home.locations, home.environment, "hook", agent=self.agent, token=self.token, payload=payload
        )

    def prompt(self, text):
        self.common["prompt_id" if self.agent == "claude" else "turn_id"] = f"prompt{next(_ids)}"
        return self.fire("UserPromptSubmit", prompt=text)

    def stop(self):
        self.fire("Stop")

    def begin(self, tool, arguments, subagent=None):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{next(_ids)}"}
        call |= {"agent_id": subagent, "agent_type": "general-purpose"} if subagent else {}
        self.fire("PreToolUse", **call)
        return call

    def begin_edit(self, path, old, new, subagent=None):
        arguments = {"file_path": str(self.project.root / path), "old_string": old, "new_string": new}
        return self.begin("Edit", arguments, subagent)

    def ask(self, call):
        self.fire("PermissionRequest", **{k: v for k, v in call.items() if k != "tool_use_id"})

    def finish(self, call, **more):
        self.fire("PostToolUse", **call, **more)

    def edit(self, path, old, new, subagent=None):
        call = self.begin_edit(path, old, new, subagent)
        self.project.write(path, self.project.read(path).replace(old, new, 1))
        self.finish(call)

    @contextmanager
    def shell(self, subagent=None):
        call = self.begin("Bash", {"command": "make"}, subagent)
        yield
        self.finish(call)
