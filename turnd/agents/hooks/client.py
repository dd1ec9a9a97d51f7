"""Hands one hook's payload to the daemon, and prints the daemon's reply.

    python -I -S client.py DATA AGENT per-run|lasting [NAME=VALUE...]

An event that no daemon acknowledges is left in the workspace's spool, which `turnd.daemon.spool` reads.
Whatever happens, it ends within two seconds, with status 0, having printed one JSON object or nothing.
It runs twice for each tool call, from a copy that outlives upgrades. So it imports nothing of turnd's,
and of the standard library only what costs no time. The variables are for a daemon that it has to start.
"""

import _socket
import os
import select
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LIMIT_SECONDS = 1.6
SPOOLING_SECONDS = 0.3
MOST_SPOOLED, MOST_SPOOLED_BYTES = 5000, 32 << 20
# The fields that each setting under [recording] keeps out of the spool.
PRIVATE_FIELDS = {
    "prompts": "prompt session_title text title answers",
    "conversation": "prompt_response last_assistant_message responses command",
}
SILENCE_SECONDS = 0.5  # A stdin that stays open is taken as complete after this long.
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
    name = f"{time.time_ns()}-{os.getpid()}"
    payload = read_payload()
    if not payload or (scope == "lasting" and os.environ.get("TURND_HOOKED") == agent):
        return  # In the second case, this run's own hook delivers it.
    # Codex's shared server has the environment of whichever run started it.
    if agent != "codex" and (chosen := os.environ.get("TURND_HOME", "")).startswith("/"):
        data, settings = chosen, [f"TURND_HOME={chosen}"]
    key = os.environ.get("TURND_SESSION", "")
    token = f'"{key}"' if key.isascii() and key.isalnum() else "null"
    fields = f'"op":"hook","agent":"{agent}","token":{token},"id":"{name}"'
    message = b'{"payload":%s,%s}\n' % (payload, fields.encode())

    def give_up(*_: object) -> None:
        try:
            set_alarm(SPOOLING_SECONDS, lambda *_: os._exit(0))
            spool(data, name, message)
        finally:
            os._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    reply = deliver(data, message)
    if reply is None and (spooled := spool(data, name, message)) is not None:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        start_daemon(data, settings)
        if (reply := deliver(data, message)) is not None and os.path.exists(spooled):
            os.unlink(spooled)
    if reply and reply != b"{}":
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()


def set_alarm(seconds: float, handler: "Callable[..., object]") -> None:
    signal.signal(signal.SIGALRM, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, seconds)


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


def deliver(data: str, message: bytes) -> "bytes | None":
    """The daemon's reply, or None if it has not taken the event."""
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    address = f"{data}/run/turnd.sock"
    try:
        if len(os.fsencode(address)) > LONGEST_ADDRESS:
            os.chdir(f"{data}/run")
            address = "turnd.sock"
        channel.connect(address)
        channel.sendall(message)
        return read_reply(channel)
    except OSError:
        return None
    finally:
        channel.close()


def read_reply(channel: _socket.socket) -> "bytes | None":
    unread = b""
    while more := channel.recv(1 << 16):
        *lines, unread = (unread + more).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"progress"'):
                return line[len(b'{"ok":') : -1] if line.startswith(b'{"ok":{') else None
    return None


def spool(data: str, name: str, message: bytes) -> "str | None":
    """Returns the event's path, which is not written if the spool is full. None if there is no history."""
    import json

    request = json.loads(message)
    if not (store := store_of(data, request["payload"]["cwd"])):
        return None
    kept = policy_of(store)
    if names := [
        name for key, names in PRIVATE_FIELDS.items() if not kept.get(key) for name in names.split()
    ]:
        message = json.dumps({**request, "payload": without(names, request["payload"])}).encode()
    folder = f"{store}/spool"
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        sizes = [entry.stat().st_size for entry in os.scandir(folder)]
    except OSError:  # A daemon is emptying it.
        sizes = []
    if len(sizes) < MOST_SPOOLED and sum(sizes) + len(message) <= MOST_SPOOLED_BYTES:
        with open(os.open(f"{folder}/.{name}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(message)
        os.rename(f"{folder}/.{name}", f"{folder}/{name}")
    return f"{folder}/{name}"


def store_of(data: str, folder: str) -> "str | None":
    """The history of `folder`, or of the nearest above it that has one. See `Locations.store`."""
    import hashlib

    stores = {name.rpartition("-")[2]: name for name in os.listdir(f"{data}/workspaces")}
    if os.path.isdir(f"{data}/paths"):  # For a folder that has moved, or has taken another's place.
        stores |= {name: f"../paths/{name}" for name in os.listdir(f"{data}/paths")}
    parts = os.fsencode(os.path.realpath(folder)).split(b"/")
    digests = (hashlib.sha256(b"/".join(parts[:end])).hexdigest()[:16] for end in range(len(parts), 1, -1))
    return next((f"{data}/workspaces/{stores[digest]}" for digest in digests if digest in stores), None)


def policy_of(store: str) -> "dict[str, object]":
    """What a daemon has said may be kept, unless the configuration has changed. See `Spool.set_policy`."""
    import json

    try:
        with open(f"{store}/spool-policy.json", "rb") as file:
            policy = json.load(file)
        modified = os.stat(policy["config"]).st_mtime_ns if os.path.exists(policy["config"]) else None
        return dict(policy) if policy["time"] == modified else {}
    except (OSError, ValueError, KeyError):
        return {}


def without(names: list[str], value: object, name: str = "") -> object:
    # These tell that it is no prompt, that a request failed, and which files an edit is about.
    if name in names and not str(value).startswith(
        ("<task-notification>", "[no response text]", "*** Begin")
    ):
        return ""
    if isinstance(value, dict):
        return {key: without(names, member, key) for key, member in value.items()}
    return [without(names, item) for item in value] if isinstance(value, list) else value


def start_daemon(data: str, settings: list[str]) -> None:
    """If time runs out first, the daemon still starts, and finds the event in the spool."""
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


if __name__ == "__main__":
    try:
        set_alarm(LIMIT_SECONDS, lambda *_: os._exit(0))
        main()
    finally:
        os._exit(0)  # Any other status, or a traceback, would disturb the agent.
