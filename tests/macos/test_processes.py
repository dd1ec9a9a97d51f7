"""Where macOS's sockets and ptys differ from Linux's."""

import errno
import json
import os
import socket
import struct
import termios
import threading
from types import SimpleNamespace

import pytest

from tests.macos import simulation
from tests.support.terminal import Terminal
from turnd.daemon import peer
from turnd.terminal.job import for_pty


@pytest.mark.parametrize(("gone", "pid"), [(False, 4242), (True, 0)])
def test_a_peer_is_identified_also_after_it_has_gone(monkeypatch, gone, pid):
    class Channel:
        def getsockopt(self, level, option, size=None):
            if (level, option) == (0, 1):
                return struct.pack("II68x", 0, 501)
            if gone:
                raise OSError(errno.ENOTCONN, "Socket is not connected")
            return 4242

    monkeypatch.setattr(peer, "sys", SimpleNamespace(platform="darwin"))
    assert peer.identify(Channel()) == (pid, 501)


def test_a_stopped_reader_holds_up_no_notice_and_gets_only_whole_ones(monkeypatch):
    monkeypatch.setattr(socket, "MSG_DONTWAIT", 0)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        client = peer.Peer(ours)
        sender = threading.Thread(
            target=lambda: [client.offer({"notice": n}) for n in range(5000)], daemon=True
        )
        sender.start()
        sender.join(30)
        assert not sender.is_alive()
        ours.close()
        notices = [json.loads(line)["notice"] for line in theirs.makefile()]
    assert 0 < len(notices) < 5000
    assert notices == list(range(len(notices)))


def test_the_wrapper_exits_although_closing_its_pty_sends_no_hangup(home, project):
    simulation.extend_to(home, "no-hangup")
    with Terminal.in_project(project, "turnd", "run", "--", "sh", "-c", "stty clocal; exit 7") as terminal:
        assert terminal.wait() == 7


def test_the_pty_does_not_inherit_clocal_on_macos():
    master, slave = os.openpty()
    attributes = termios.tcgetattr(slave)
    os.close(master)
    os.close(slave)
    local = [*attributes[:2], attributes[2] | termios.CLOCAL, *attributes[3:]]

    assert (for_pty(local, "linux"), for_pty(local, "darwin")) == (local, attributes)
