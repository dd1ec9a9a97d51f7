"""Aider, speaking OpenAI chat completions. It has no tools: edits and commands are in the reply."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tests.lab.agent import PLACEHOLDER_KEY, Agent
from tests.lab.isolation import HOME
from tests.lab.model import words
from tests.lab.script import Action, Edit, Keys, Prompt, Reply, Scenario, Shell, Write

PROMPT = r"(?m)^>\s*\Z"
MODEL = "gpt-4.1"


def launch(url: str, ask: bool, hook: Path | None) -> tuple[list[str], dict[str, str]]:
    config = {"model": MODEL, "check-update": False, "analytics": False, "show-release-notes": False}
    if hook:  # Aider's one hook gets no payload.
        command = f"""echo '{{"hook_event_name": "notification"}}' | {hook}"""
        config |= {"notifications": True, "notifications-command": command}
    (HOME / ".aider.conf.yml").write_text(json.dumps(config))
    prices = HOME / ".aider/caches/model_prices_and_context_window.json"
    prices.parent.mkdir(parents=True, exist_ok=True)
    prices.write_text(json.dumps({MODEL: {"max_input_tokens": 1_000_000, "litellm_provider": "openai"}}))
    env = {
        "OPENAI_API_BASE": f"{url}/v1",
        "OPENAI_API_KEY": PLACEHOLDER_KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "PATH": f"{os.environ['PATH']}:{HOME}/.agents/aider/bin",
    }
    return ["aider"], env


def adapt(scenario: Scenario) -> Scenario:
    """Aider edits the files in its chat unasked, so under `ask` those to be edited start outside."""
    edited = {
        a.path
        for step in scenario.steps
        if isinstance(step, Prompt)
        for reply in step.replies
        for a in reply.actions
        if isinstance(a, Edit)
    }
    outside = edited & set(scenario.files) if scenario.ask else set()
    add = Keys(["/add " + " ".join(sorted(set(scenario.files) - outside - {".gitignore"})), "submit"])
    steps = [fold(step, outside) if isinstance(step, Prompt) else step for step in scenario.steps]
    return replace(scenario, steps=[add, *steps])


def fold(prompt: Prompt, outside: set[str]) -> Prompt:
    """Makes one reply of a prompt's replies, and lists the answers to the dialogs it will raise."""
    actions = [action for reply in prompt.replies for action in reply.actions]
    *early, last = prompt.replies
    if prompt.interrupt_after is not None and actions:
        # Aider asks again by itself after a block that does not match, and keeps those that did.
        stale = Edit(actions[0].path, "# not in the file\n", "")
        replies = [merge([*early, Reply(actions=[stale], wait=0)]), last]
    else:
        replies = [merge(prompt.replies)]
    scripted, answers = iter(prompt.answers), []
    for action in actions:
        answer = next(scripted, "approve")
        if not isinstance(action, Edit):  # a new file and a command are always confirmed
            answers.append(answer)
        elif action.path in outside:
            outside.remove(action.path)
            replies.insert(0, Reply(f"Please add {action.path} to the chat."))
            answers.insert(0, answer)
    queue = prompt.queue and fold(prompt.queue, outside)
    return replace(prompt, replies=replies, answers=answers + (queue.answers if queue else []), queue=queue)


def merge(replies: list[Reply]) -> Reply:
    pieces = [piece for reply in replies for piece in (reply.text, *map(block, reply.actions))]
    return Reply("\n\n".join(filter(None, pieces)), [], sum(r.wait for r in replies), replies[-1].status)


def block(action: Action) -> str:
    match action:
        case Write(path, text):
            return block(Edit(path, "", text))
        case Edit(path, old, new):
            return f"{path}\n```\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```"
        case Shell(command):
            return f"```bash\n{command}\n```"
    raise ValueError("Aider has no subagents")


def aside(path: str, body: dict) -> dict | None:
    if body.get("stream"):
        return None
    message = {"role": "assistant", "content": "feat: change the code"}  # a commit message or a summary
    return completion(body, "chat.completion", message=message, finish_reason="stop")


def user_texts(body: dict) -> list[str]:
    return [entry["content"] for entry in body["messages"] if entry["role"] == "user"]


def completion(body: dict, kind: str, **choice) -> dict:
    return {
        "id": "chatcmpl-lab",
        "object": kind,
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, **choice}],
    }


def stream(reply: Reply, body: dict) -> Iterator[str]:
    def event(**choice) -> str:
        return f"data: {json.dumps(completion(body, 'chat.completion.chunk', **choice))}\n\n"

    for piece in words(reply.text):
        yield event(delta={"role": "assistant", "content": piece})
    yield event(delta={}, finish_reason="stop")
    yield "data: [DONE]\n\n"


AGENT = Agent(
    ready=PROMPT,
    dialog=r"\[Yes\]:\s*\Z",
    launch=launch,
    user_texts=user_texts,
    stream=stream,
    transcripts=["shop/.aider.*history*"],
    aside=aside,
    keys={"approve": ["y", "Enter"], "deny": ["n", "Enter"], "interrupt": ["C-c"]},
    idle=PROMPT,
    adapt=adapt,
    has_subagents=False,
    has_hooks=False,
)
