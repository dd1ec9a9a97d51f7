"""A model server on loopback that plays a scenario. The adapter speaks the agent's wire format."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.agent import Agent
from tests.lab.script import Prompt, Reply, Subagent


def words(text: str) -> Iterator[str]:
    """Yields text at roughly a real model's pace."""
    for start in range(0, len(text), 12):
        time.sleep(0.03)
        yield text[start : start + 12]


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, agent: Agent, prompts: list[Prompt]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.agent = agent
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pending: dict[str, list[Reply]] = {}
        self.refusals: dict[str, Reply] = {}
        self.events: list[dict] = []
        self.requests: list[dict] = []
        self.lock = threading.Lock()
        for prompt in prompts:
            self.load(prompt.text, prompt.replies)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def load(self, text: str, replies: Sequence[Reply]) -> None:
        with self.lock:
            self.pending.pop(text, None)
            self.pending[text] = list(replies)
            self.events[:] = [event for event in self.events if event["prompt"] != text]
        for action in (a for reply in replies for a in reply.actions):
            if isinstance(action, Subagent):
                self.load(action.prompt, action.replies)

    def next_reply(self, user_texts: list[str]) -> tuple[str | None, Reply]:
        """Takes the next reply to the newest scripted prompt in a conversation."""
        with self.lock:
            for text in reversed(user_texts):
                for prompt, replies in reversed(self.pending.items()):
                    if prompt.splitlines()[0] in text:
                        if len(replies) == 1 and replies[0].status != 200:
                            self.refusals[prompt] = replies[0]  # a retry is refused too
                        reply = replies.pop(0) if replies else self.refusals.get(prompt, Reply("Noted."))
                        return prompt, reply
        return None, Reply("Shop changes", wait=0)

    def note(self, kind: str, prompt: str | None, **more) -> None:
        if prompt is not None:
            self.events.append({"t": time.time(), "kind": kind, "prompt": prompt, **more})

    def finished(self, prompt: str) -> float | None:
        """When the last scripted reply to `prompt` had been sent, if it has been."""
        return next((e["t"] for e in self.events if e["prompt"] == prompt and e.get("last")), None)


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, *args) -> None:
        pass

    def do_GET(self) -> None:
        self.send_json(404, {})

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_POST(self) -> None:
        model = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        model.requests.append({"t": time.time(), "path": self.path, "body": body})
        if (aside := model.agent.aside(self.path, body)) is not None:
            self.send_json(200, aside)
            return
        prompt, reply = model.next_reply(model.agent.user_texts(body))
        last = prompt is not None and not model.pending[prompt]
        model.note("request", prompt)
        try:
            time.sleep(reply.wait)
            if reply.status != 200:
                error = {"type": "api_error", "code": reply.status, "message": reply.text}
                self.send_json(reply.status, {"type": "error", "error": error})
            else:
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                for chunk in model.agent.stream(reply, body):
                    self.wfile.write(chunk.encode())
        except OSError:
            model.note("cancelled", prompt)
        else:
            model.note("replied", prompt, actions=len(reply.actions), last=last)

    def send_json(self, status: int, value: dict) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
