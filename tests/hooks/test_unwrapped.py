"""Lasting hooks, the client and a real daemon together."""

import json

from turnd.agents.hooks.install import InstalledHooks


def test_an_unwrapped_turn_is_recorded_apart_from_the_users_edit(home, project):
    project.turn({"a.txt": "a\n"})
    hooks = InstalledHooks("gemini", home.locations, home.environment)
    hooks.install(hooks.plan_install())
    installed = json.loads(hooks.path.read_text())["hooks"]

    def fire(event, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(project.root), **fields}
        project.run(
            "sh", "-c", installed[event][0]["hooks"][0]["command"], stdin=json.dumps(payload).encode()
        )

    call = {"tool_name": "write_file", "tool_input": {"file_path": "tax.py", "content": "RATE = 1\n"}}
    fire("BeforeAgent", prompt="Add tax")
    fire("BeforeTool", **call)
    project.write_all({"tax.py": "RATE = 1\n", "a.txt": "mine\n"})
    fire("AfterTool", **call)
    fire("AfterAgent")
    project.sync()

    with project.store() as store:
        turn = store.turns.find(2)
    assert (turn.prompt, turn.outcome) == ("Add tax", "completed")
    turns = {change.path: change.credit.turn for change in project.changes()[1:]}
    assert turns == {"tax.py": 2, "a.txt": None}
