"""The daemon's socket: a thread for each connection, and an end when there is nothing left to do."""

import json
import logging
import os
import pkgutil
import re
import select
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

from turnd import __version__
from turnd.config import Config, load_config
from turnd.daemon import requests
from turnd.daemon.address import short_address
from turnd.daemon.client import Message
from turnd.daemon.peer import Peer
from turnd.daemon.protocol import Context, dispatch
from turnd.daemon.registry import Registry
from turnd.daemon.unused_stores import collect_stores
from turnd.errors import BadInput, BadUsage, OutdatedDaemon, TurndError
from turnd.locations import Locations

log = logging.getLogger(__name__)

MAX_MESSAGE = 32 << 20
_HEARTBEAT_SECONDS = 2
_FIRST_CLIENT_SECONDS = 5


def _release_of(version: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", str(version))[:3]]


class Server:
    def __init__(self, locations: Locations, environment: Mapping[str, str], on_demand: bool) -> None:
        self._locations = locations
        self._environment = environment
        self._on_demand = on_demand
        self._registry = Registry(locations, environment, self._wake)
        self._peers: set[Peer] = set()
        self._stopping = False
        self._wake_from, self._wake_to = os.pipe()
        os.set_blocking(self._wake_to, False)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        for module in pkgutil.iter_modules(requests.__path__):  # Each registers its routes.
            import_module(f"{requests.__name__}.{module.name}")

    def listen(self) -> None:
        """The caller holds the daemon's lock, so any existing socket was left by a dead daemon."""
        self._locations.socket.unlink(missing_ok=True)
        with short_address(self._locations.socket) as address:
            self._listener.bind(address)
        self._locations.socket.chmod(0o600)
        self._listener.listen(128)

    def stop(self) -> None:
        # The socket goes first, so that a client who is turned away does not come back to us.
        with suppress(OSError):
            self._locations.socket.unlink()
        self._stopping = True
        self._wake()

    def serve(self) -> None:
        self._registry.resume_watching()
        everything = (self._locations, self._registry)
        threading.Thread(target=collect_stores, args=everything, name="collect", daemon=True).start()
        leave_at = time.monotonic() + max(_FIRST_CLIENT_SECONDS, self._idle_seconds())
        try:
            while not self._stopping:
                busy = [peer for peer in list(self._peers) if peer.busy_since]
                for peer in busy:
                    if time.monotonic() - (peer.busy_since or time.monotonic()) > _HEARTBEAT_SECONDS / 2:
                        peer.progress(0, 0)
                idle = self._on_demand and not self._peers and not self._registry.recorders()
                wait = max(0, leave_at - time.monotonic()) if idle else _HEARTBEAT_SECONDS if busy else None
                ready = select.select([self._listener.fileno(), self._wake_from], [], [], wait)[0]
                if self._wake_from in ready:
                    os.read(self._wake_from, 4096)
                if self._listener.fileno() in ready:
                    self._accept()
                    leave_at = time.monotonic() + self._idle_seconds()
                if idle and not ready:
                    break
        finally:
            self._shut_down()

    def _idle_seconds(self) -> float:
        recorders = self._registry.recorders()
        try:
            config = recorders[0].config if recorders else load_config(self._locations)
        except BadInput:
            config = Config()
        return config.daemon.idle_seconds

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._wake_to, b".")

    def _shut_down(self) -> None:
        self.stop()
        # Those who have connected already are told to try again, and so reach the next daemon.
        self._listener.setblocking(False)
        while select.select([self._listener], [], [], 0)[0] and self._accept():
            pass
        self._listener.close()
        deadline = time.monotonic() + 1
        while any(peer.busy_since for peer in list(self._peers)) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._registry.close()

    def _accept(self) -> bool:
        try:
            channel, _ = self._listener.accept()
            channel.setblocking(True)
            peer = Peer(channel)
        except OSError as error:
            log.warning("cannot accept a connection: %s", error)
            time.sleep(0.05)  # Out of descriptors, most likely; the connection stays queued.
            return False
        if peer.is_ours:
            peer.busy_since = time.monotonic()
            self._peers.add(peer)
            threading.Thread(target=self._converse, args=(peer,), name="peer", daemon=True).start()
        else:
            log.warning("refused a connection from user %d", peer.uid)
            channel.close()
        return True

    def _converse(self, peer: Peer) -> None:
        context = Context(
            peer, self._registry, self._locations, self._environment, self._on_demand, self.stop, {}
        )
        try:
            with peer.channel, peer.channel.makefile("rb") as lines, suppress(OSError):
                while line := lines.readline(MAX_MESSAGE + 1):
                    was_idle, peer.busy_since = not peer.busy_since, time.monotonic()
                    if was_idle:  # The main loop has to begin its heartbeats.
                        self._wake()
                    peer.send(self._answer(context, line))
                    peer.busy_since = None
                    if not line.endswith(b"\n"):
                        break
            if not self._stopping:  # If we are stopping, the wrapper and its session live on.
                peer.cleanups.close()
        except TurndError as error:
            log.warning("after a connection: %s", error.message)
        except Exception:
            log.exception("a connection failed")
        finally:
            self._peers.discard(peer)
            self._wake()

    def _answer(self, context: Context, line: bytes) -> Message:
        try:
            message = _parse(line)
            if _release_of(message.get("version")) > _release_of(__version__):
                self.stop()
            if self._stopping and message.get("op") != "stop":
                raise OutdatedDaemon("The daemon is being replaced", "Try again.")
            return {"ok": dispatch(context, message)}
        except TurndError as error:
            failure = error
        except Exception as error:
            log.exception("a request failed")
            failure = TurndError(
                f"The daemon met a bug ({type(error).__name__})",
                f"Please report it, with {self._locations.log}",
            )
        return {"error": {"code": failure.code, "message": failure.message, "hint": failure.hint}}


def _parse(line: bytes) -> Message:
    if len(line) > MAX_MESSAGE:
        raise BadUsage(f"A message is longer than the limit of {MAX_MESSAGE >> 20} MB")
    try:
        message = json.loads(line.decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise BadUsage("A message is not a JSON object")
    return message
