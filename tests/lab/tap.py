"""Runs a command in a pty, and logs both directions with wall-clock times: tap.py LOG COMMAND..."""

import codecs
import fcntl
import json
import os
import pty
import select
import signal
import sys
import termios
import time
import tty
from typing import TextIO

STATUS_PROBE = b"\x1b]7501;?"


def window() -> bytes:
    return fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))


def spawn(command: list[str]) -> int:
    size = window()
    pid, master = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, size)
        os.execvp(command[0], command)
    signal.signal(signal.SIGWINCH, lambda *_: fcntl.ioctl(master, termios.TIOCSWINSZ, window()))
    return master


def relay(master: int, log: TextIO, answer_probe: bool) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")
    routes = {0: (master, "i", decoder("replace")), master: (1, "o", decoder("replace"))}
    while True:
        for source in select.select(list(routes), [], [])[0]:
            try:
                data = os.read(source, 65536)
            except OSError:
                return
            if not data:
                return
            target, code, text = routes[source]
            print(json.dumps([time.time(), code, text.decode(data)]), file=log)
            if answer_probe and source == master and STATUS_PROBE in data:
                os.write(master, STATUS_PROBE + b"\x1b\\")
            while data:
                data = data[os.write(target, data) :]


def main() -> None:
    with open(sys.argv[1], "w", buffering=1) as log:
        master = spawn(sys.argv[2:])
        tty.setraw(0)
        relay(master, log, answer_probe="LAB_STATUS_PROTOCOL" in os.environ)


if __name__ == "__main__":
    main()
