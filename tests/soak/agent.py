"""A small agent whose every byte, on the terminal and in its files, follows from its prompts.

Run as `agent.py NAME SOCKET RECEIPTS`. With a SOCKET it reports its work as Claude Code's hooks do, and adds
to RECEIPTS each prompt whose beginning and end the daemon acknowledged.
"""

import hashlib
import json
import os
import socket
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


def hook(name, address, event, **fields):
    payload = {"session_id": name, "cwd": os.getcwd(), "hook_event_name": event, **fields}
    request = {"op": "hook", "agent": "claude", "token": os.environ.get("TURND_SESSION"), "payload": payload}
    try:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(10)
            channel.connect(address)
            channel.sendall(json.dumps(request).encode() + b"\n")
            with channel.makefile("rb") as lines:
                reply = next((line for line in lines if not line.startswith(b'{"progress"')), b"")
            return reply.startswith(b'{"ok"')
    except OSError:
        return False


def write(files):
    for path, text in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if text is not None:
            with open(path, "w") as file:
                file.write(text)
        elif os.path.exists(path):
            os.unlink(path)


def main(name, address, receipts):
    def tell(event, **fields):
        return bool(address) and hook(name, address, event, **fields)

    while True:
        print(PROMPT, end="", flush=True)
        prompt = sys.stdin.readline().strip()
        if not prompt.startswith(name):
            return
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": prompt}
        began = tell("UserPromptSubmit", prompt=prompt)
        tell("PreToolUse", **call)
        write(files_after(name, int(prompt.split()[1])))
        tell("PostToolUse", **call, tool_response={})
        print(answer(prompt), end="", flush=True)
        if tell("Stop") and began:
            with open(receipts, "a") as file:
                file.write(prompt + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
