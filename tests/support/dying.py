"""Killing a process of the test's own at its nth write to the work tree."""

import os
import signal
import sys
from itertools import count

DIED = -signal.SIGKILL
_WRITES = ("symlink", "fchmod", "rename", "unlink", "mkdir", "rmdir")


def die_at_write(number):
    """Counts the moments before and after each call that goes through a descriptor, as turnd's all do."""
    moments = count(1)

    def moment():
        if next(moments) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def mortal(call):
        def substitute(*arguments, **options):
            if not (call.__name__ == "fchmod" or any(name.endswith("dir_fd") for name in options)):
                return call(*arguments, **options)
            moment()
            call(*arguments, **options)
            return moment()

        return substitute

    for name in _WRITES:
        setattr(os, name, mortal(getattr(os, name)))


if __name__ == "__main__":  # A daemon that dies there.
    from turnd.cli import main

    die_at_write(int(sys.argv[1]))
    sys.argv[1:] = ["serve"]
    main()
