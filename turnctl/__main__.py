"""Where `turnctl` starts. A shell prompt's `status --short` is answered here, before click and the API
load."""

import atexit
import gc
import os
import sys


def main() -> None:
    words = sys.argv[1:]
    folder, words = (words[1], words[2:]) if len(words) > 2 and words[0] == "-C" else (".", words)
    if folder and words in (["status", "--short"], ["status", "-s"]) and sys.stdout and not os.isatty(1):
        _answer_a_prompt(folder)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # The first to be registered runs last.
    gc.disable()  # Imports make many objects, and no garbage.
    from turnctl import cli

    gc.freeze()
    gc.enable()
    try:
        cli.main()
    except SystemExit as leaving:
        statuses += [leaving.code] if isinstance(leaving.code, int) else []
        raise


def _leave(statuses: list[int]) -> None:
    """Exits at once, to skip the interpreter's slow teardown of every module."""
    for status in statuses:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except (OSError, ValueError):
            return  # The usual way out reports it.
        os._exit(status)


def _answer_a_prompt(folder: str) -> None:
    """Answers `status --short` for a shell prompt, and exits. It returns if the full API is needed."""
    from turnd.short_status import quick_status_line

    line = quick_status_line(folder, os.environ)
    try:
        if line:
            os.write(1, f"{line}\n".encode(sys.stdout.encoding, "backslashreplace"))
    except OSError:
        return
    if line is not None:
        os._exit(0)


if __name__ == "__main__":
    main()
