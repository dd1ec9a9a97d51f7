"""`turnd serve` and `turnd stop`."""

import gc
import os
import signal
import sys
import time
from contextlib import closing, suppress

import click

from turnd import __version__
from turnd.daemon.client import Message, connect, connect_if_running
from turnd.daemon.lock import DaemonLock
from turnd.errors import DaemonUnavailable, TurndError
from turnd.locations import Locations

_WAIT_SECONDS = 15
_POLITE_SECONDS = 5
_M_ARENA_MAX = -8


@click.command()
@click.option("--on-demand", is_flag=True, help="Go to the background, and exit when there is nothing to do.")
@click.option("--detached", is_flag=True, hidden=True)
def serve(on_demand: bool, detached: bool) -> None:
    """Run the daemon. Commands that need it start it by themselves."""
    if sys.getfilesystemencoding() != "utf-8":  # It serves clients of every locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    environment = dict(os.environ)
    locations = Locations.from_environment(environment)
    if on_demand and not detached:
        connect(locations, environment).close()
        return
    os.umask(0o077)
    lock = _become_the_daemon(locations, on_demand)
    if lock is None:
        return
    _share_one_heap()
    import logging

    from turnd.agents.hooks.launcher import refresh_launcher
    from turnd.daemon.logs import start_logging
    from turnd.daemon.server import Server

    locations.run.chmod(0o700)
    with suppress(OSError):
        start_logging(locations.log, also_to_stderr=not on_demand)
    with suppress(OSError):
        refresh_launcher(locations)  # After an upgrade, installed hooks get the new client.
    server = Server(locations, environment, on_demand)
    gc.freeze()  # Collections during a large capture need not walk every module again.
    # A dropped weave has reference cycles, and has often reached an old generation by then. So collect the
    # older generations more often.
    gc.set_threshold(gc.get_threshold()[0], 1, 1)
    server.listen()
    if on_demand:  # Whoever started us reads stderr to its end.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: server.stop())
    logging.info("turnd %s serves as process %d", __version__, os.getpid())
    server.serve()
    logging.info("stopped")


def _share_one_heap() -> None:
    """Makes all threads share one heap. By default glibc gives each its own, and none of them shrinks."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # Not every C library has it.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _become_the_daemon(locations: Locations, on_demand: bool) -> DaemonLock | None:
    """Takes the daemon's lock. None if we were started on demand and another daemon answers.

    A lasting daemon takes over from one that was started on demand.
    """
    lock = DaemonLock(locations)
    deadline = time.monotonic() + _WAIT_SECONDS
    while not lock.take():
        if other := _ask(locations, "ping"):
            if on_demand:
                return None
            if not other["on_demand"]:
                raise TurndError(
                    f"A daemon is running already, as process {other['pid']}", "Run `turnd stop`."
                )
            _ask(locations, "stop")
        if time.monotonic() > deadline:
            raise DaemonUnavailable("Another daemon holds the lock and does not answer", "Run `turnd stop`.")
        time.sleep(0.01)
    return lock


def _ask(locations: Locations, op: str) -> Message | None:
    if connection := connect_if_running(locations):
        with connection, suppress(DaemonUnavailable):
            connection.channel.settimeout(2)
            return connection.request(op)
    return None


@click.command()
def stop() -> None:
    """Stop the daemon. Running agents do not notice, and their wrappers start a new one."""
    import psutil

    from turnd.daemon.peer import identify

    locations = Locations.from_environment(os.environ)
    connection = connect_if_running(locations)
    if connection is None:
        click.echo("No daemon is running.", err=True)
        return
    with closing(connection), suppress(psutil.NoSuchProcess):
        if not (pid := identify(connection.channel)[0]):
            raise psutil.NoSuchProcess(pid)
        daemon = psutil.Process(pid)
        with suppress(DaemonUnavailable):
            connection.send("stop")
        deadline = time.monotonic() + _POLITE_SECONDS
        while daemon.status() != psutil.STATUS_ZOMBIE or daemon.num_threads() > 1:
            if time.monotonic() > deadline:
                daemon.kill()  # Safe at any moment: every write is a transaction.
            time.sleep(0.01)
    click.echo("Stopped the daemon.", err=True)
