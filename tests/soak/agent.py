"""A small agent whose every byte, on the terminal and in its files, follows from its prompts.

Run as `agent.py NAME [CLIENT]`. With CLIENT, the path of the hook client, it fires Claude Code's hooks.
"""

import hashlib
import json
import os
import subprocess
import sys

PROMPT = "> "


def answer(prompt):
    return "".join(f"{hashlib.sha256(f'{prompt} {row}'.encode()).hexdigest()}\n" for row in range(12))


def files_after(name, number):
    """One file that is edited in place, and one that replaces the last turn's."""
    rows = [f"{name} row {row} as of turn {number - (number - row) % 40}\n" for row in range(40)]
    return {
        f"{name}/code.txt": "".join(rows),
        f"{name}/note-{number % 2}.txt": answer(f"{name} {number}"),
        f"{name}/note-{1 - number % 2}.txt": None,
    }


def hook(name, client, event, **fields):
    payload = {"session_id": name, "cwd": os.getcwd(), "hook_event_name": event, **fields}
    command = [sys.executable, "-P", client, os.environ["TURND_HOME"], "claude", "per-run"]
    subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True)


def write(files):
    for path, text in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if text is not None:
            with open(path, "w") as file:
                file.write(text)
        elif os.path.exists(path):
            os.unlink(path)


def main(name, client=None):
    def tell(event, **fields):
        if client:
            hook(name, client, event, **fields)

    while True:
        print(PROMPT, end="", flush=True)
        prompt = sys.stdin.readline().strip()
        if not prompt.startswith(name):
            return
        files = files_after(name, int(prompt.split()[1]))
        code = {path: files.pop(path) for path in [f"{name}/code.txt"]}
        edit = {"file_path": os.path.abspath(*code), "content": "".join(code.values())}
        tell("UserPromptSubmit", prompt=prompt)
        for tool, arguments, written in (("Write", edit, code), ("Bash", {"command": "make"}, files)):
            call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{prompt} {tool}"}
            tell("PreToolUse", **call)
            write(written)
            tell("PostToolUse", **call, tool_response={})
        print(answer(prompt), end="", flush=True)
        tell("Stop")


if __name__ == "__main__":
    main(*sys.argv[1:])
