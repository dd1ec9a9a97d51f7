"""Hands one hook's payload to the daemon, and prints the daemon's reply.

    python -I -S client.py DATA AGENT per-run|lasting [NAME=VALUE...]

Whatever happens, it ends within two seconds, with status 0, having printed one JSON object or nothing.
It runs twice for each tool call, from a copy that outlives upgrades. So it imports nothing of turnd's,
and of the standard library only what costs no time. The variables are for a daemon that it has to start.
"""

import _socket
import os
import select
import signal
import sys

LIMIT_SECONDS = 1.6
SILENCE_SECONDS = 0.5  # A stdin that stays open has said all after this long.
WHOLE_BYTES = 8 << 20  # A larger payload is cut down to the fields that say which call it was.
EDGE_BYTES = 1 << 18
LONGEST_ADDRESS = 100
OUTER_FIELDS = (
    "hook_event_name session_id cwd transcript_path prompt_id turn_id agent_id agent_type "
    "tool_name tool_use_id"
)
INNER_FIELDS = "file_path notebook_path command"


def main() -> None:
    data, agent, scope, *settings = sys.argv[1:]
    payload = read_payload()
    if not payload or (scope == "lasting" and os.environ.get("TURND_HOOKED") == agent):
        return  # In the second case, this run's own hook delivers it.
    # Codex's shared server has the environment of whichever run started it.
    if agent != "codex" and (chosen := os.environ.get("TURND_HOME", "")).startswith("/"):
        data, settings = chosen, [f"TURND_HOME={chosen}"]
    channel = connect(data) or (start_daemon(data, settings) if has_store(data, payload) else None)
    if not channel:
        return
    key = os.environ.get("TURND_SESSION", "")
    token = f'"{key}"' if key.isascii() and key.isalnum() else "null"
    channel.sendall(
        b'{"payload":%s,%s}\n' % (payload, f'"op":"hook","agent":"{agent}","token":{token}'.encode())
    )
    if (reply := read_reply(channel)) not in (b"", b"{}"):
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()


def read_payload() -> bytes:
    """One line of UTF-8, or nothing if stdin held no object."""
    received = bytearray()
    cut = False
    while select.select([0], [], [], SILENCE_SECONDS)[0] and (more := os.read(0, 1 << 20)):
        received += more
        cut = cut or len(received) > WHOLE_BYTES
        if cut:
            del received[EDGE_BYTES:-EDGE_BYTES]
    text = received.decode(errors="replace").lstrip("\ufeff").strip()
    if not (text.startswith("{") and text.endswith("}")):
        return b""
    return (outline(text) if cut else text).replace("\n", " ").encode()


def outline(edges: str) -> str:
    import re

    def members(names: str) -> list[str]:
        # Inside a string every quote is escaped, so only a real member matches.
        found = (re.search(rf'"{name}"\s*:\s*"(?:[^"\\]|\\.){{0,4096}}"', edges) for name in names.split())
        return [member[0] for member in found if member]

    arguments = '"tool_input":{' + ",".join(members(INNER_FIELDS)) + "}"
    return "{" + ",".join([*members(OUTER_FIELDS), arguments]) + "}"


def connect(data: str) -> "_socket.socket | None":
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    address = f"{data}/run/turnd.sock"
    try:
        if len(os.fsencode(address)) > LONGEST_ADDRESS:
            os.chdir(f"{data}/run")
            address = "turnd.sock"
        channel.connect(address)
    except OSError:
        channel.close()
        return None
    return channel


def read_reply(channel: _socket.socket) -> bytes:
    unread = b""
    while more := channel.recv(1 << 16):
        *lines, unread = (unread + more).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"progress"'):
                return line[len(b'{"ok":') : -1] if line.startswith(b'{"ok":{') else b""
    return b""


def has_store(data: str, payload: bytes) -> bool:
    """Whether the hook's folder, or one above it, has a history. See `Locations.store`."""
    import hashlib
    import json

    digests = {name.rpartition("-")[2] for name in os.listdir(f"{data}/workspaces")}
    parts = os.fsencode(os.path.realpath(json.loads(payload)["cwd"])).split(b"/")
    folders = (b"/".join(parts[:end]) for end in range(2, len(parts) + 1))
    return any(hashlib.sha256(folder).hexdigest()[:16] in digests for folder in folders)


def start_daemon(data: str, settings: list[str]) -> "_socket.socket | None":
    """If time runs out first, the daemon still starts, and serves the next hook."""
    import subprocess

    inherited = {
        name: value for name, value in os.environ.items() if name not in ("TURND_HOME", "TURND_SESSION")
    }
    subprocess.run(
        [sys.executable, "-P", "-m", "turnd", "serve", "--on-demand"],
        cwd="/",
        env=inherited | dict(setting.split("=", 1) for setting in settings),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,  # The daemon closes it once it listens.
        start_new_session=True,
    )
    return connect(data)


if __name__ == "__main__":
    try:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, LIMIT_SECONDS)
        main()
    finally:
        os._exit(0)  # Any other status, or a traceback, would disturb the agent.
