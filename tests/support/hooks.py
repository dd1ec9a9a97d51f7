"""Payloads that real agents sent, and a socket that plays the daemon's side for the hook client."""

import gzip
import json
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from turnd.agents.hooks.adapters import ADAPTERS
from turnd.daemon.address import short_address
from turnd.locations import make_private_folder

SHOP = "/home/dev/shop"


def recordings(agent):
    """Each scenario's `payloads` and true `turns`."""
    packed = Path(__file__).parents[1] / f"hooks/payloads/{agent}.json.gz"
    scenarios = json.loads(gzip.decompress(packed.read_bytes()))
    return {name: one | {"payloads": as_delivered(agent, one["payloads"])} for name, one in scenarios.items()}


def as_delivered(agent, payloads):
    """OpenCode's get the two fields that our plugin adds. The others' transcripts are not at hand."""
    if agent == "opencode":
        return [one | {"root": payloads[0]["properties"]["sessionID"], "cwd": SHOP} for one in payloads]
    return [one | {"transcript_path": "/nonexistent/transcript.jsonl"} for one in payloads]


def replayed(agent, scenario):
    adapter = ADAPTERS[agent]()
    return [event for payload in recordings(agent)[scenario]["payloads"] for event in adapter.read(payload)]


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


@contextmanager
def listening(locations, reply=b'{"ok":{}}\n'):
    """Yields the list of requests received. With no `reply`, it hangs."""
    make_private_folder(locations.run)
    requests, channels = [], []

    def serve():
        while True:
            channel, _ = server.accept()
            channels.append(channel)
            with channel.makefile("rb") as lines:
                line = lines.readline()
            if line == b"stop\n":
                return
            with suppress(ValueError, OSError):
                requests.append(json.loads(line))
                if reply is not None:
                    channel.sendall(reply)
                    channel.close()

    with socket.socket(socket.AF_UNIX) as server, short_address(locations.socket) as address:
        server.bind(address)
        server.listen()
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield requests
        finally:
            with socket.socket(socket.AF_UNIX) as last:
                last.connect(address)
                last.sendall(b"stop\n")
                thread.join()
            for channel in channels:
                channel.close()
