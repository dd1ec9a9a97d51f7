"""Where `turnctl` starts. A prompt's `status --short` is answered here, before click and the API load."""

import os
import sys


def main() -> None:
    words = sys.argv[1:]
    folder, words = (words[1], words[2:]) if len(words) > 2 and words[0] == "-C" else (".", words)
    if folder and words in (["status", "--short"], ["status", "-s"]) and sys.stdout and not os.isatty(1):
        _answer_a_prompt(folder)
    from turnctl import cli

    cli.main()


def _answer_a_prompt(folder: str) -> None:
    """Returns only if the case is not a plain one."""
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
