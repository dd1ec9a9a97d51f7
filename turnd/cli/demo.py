"""`turnd demo`: a first look, with nothing to set up and nothing left behind."""

import os
import shutil
import signal
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import click

from turnd.demo import story
from turnd.demo.practice import AGENT_NAME, make_practice_folder, make_repository
from turnd.demo.stage import Stage
from turnd.errors import TurndError
from turnd.text import printable

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_KEY_SECONDS = 0.012


@click.command()
@click.option(
    "--practice",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Play nothing. Put the repository and the agent in DIR, to follow the guide yourself.",
)
def demo(practice: Path | None) -> None:
    """Watch turnd record a stand-in agent, in a throwaway repository.

    The pty, the daemon and the store are the real ones. Your own history and settings are not touched.
    """
    if practice:
        make_practice_folder(practice, os.environ)
        click.echo(
            f"In {printable(str(practice / 'shop'))}, start the agent with `turnd run -- ../{AGENT_NAME}`.",
            err=True,
        )
        return
    for number in _ENDINGS:
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="turnd-demo-") as folder:
        stage = Stage(Path(folder).resolve(), os.environ)
        try:
            _Show(stage).play()
        finally:
            for number in _ENDINGS:
                signal.signal(number, signal.SIG_IGN)
            stage.close()


class _Show:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._live = sys.stdout.isatty()
        self._colour = self._live and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        stage.environment["COLUMNS"] = str(shutil.get_terminal_size().columns)

    def play(self) -> None:
        self._narrate("A scripted agent works in a throwaway repository, with turnd watching.", gap=False)
        self._show_command(f"turnd run -- {AGENT_NAME}")
        make_repository(self._stage.root, story.FILES, self._stage.environment)
        self._stage.start_daemon()
        self._converse()
        self._narrate("Each prompt became a turn.")
        self._turnctl("log")
        self._narrate("A turn holds what the agent changed, and none of your own edits.")
        self._turnctl("show", "2")
        self._narrate("Every line knows where it came from.")
        self._turnctl("blame", story.CHECKOUT)
        self._narrate("Nothing of this is kept. Now try your own agent, in a project of yours:")
        self._show_command("turnd run -- claude")

    def _converse(self) -> None:
        self._stage.start_agent(story.SCRIPT)
        prompt = self._stage.read_until_report()[0]
        self._take_turn(1, prompt, story.VALIDATE)
        old, new = story.HAND_EDIT
        file = self._stage.root / story.CHECKOUT
        file.write_text(file.read_text().replace(old, new))
        self._write(click.style(f"  (In your editor, you change {old} to {new}.)\n", dim=True))
        self._take_turn(2, prompt, story.ADD_TAX)
        self._take_turn(3, prompt, story.EXPLAIN)
        self._write(prompt)
        self._type("/exit")
        self._stage.wait_for_exit()

    def _take_turn(self, number: int, prompt: str, text: str) -> None:
        self._write(prompt)
        self._type(text)
        while True:
            shown, state = self._stage.read_until_report()
            # The next prompt is held back, so that the narration can come before it.
            self._write(shown.removesuffix(prompt))
            if state == "blocked":
                time.sleep(0.4)
                self._type("y")
            elif state != "working":
                break
        self._stage.wait_for_turn(number)

    def _type(self, line: str) -> None:
        for key in line + "\r":
            self._write(self._stage.type(key))
            time.sleep(_KEY_SECONDS if self._live else 0)

    def _turnctl(self, *arguments: str) -> None:
        self._show_command(" ".join(["turnctl", *arguments]))
        done = self._stage.turnctl("--color", "always" if self._colour else "never", *arguments)
        self._write(done.stdout)
        if done.returncode != 0:
            raise TurndError(f"`turnctl {arguments[0]}` failed in the demo")

    def _narrate(self, text: str, gap: bool = True) -> None:
        width = max(20, shutil.get_terminal_size().columns)
        lines = textwrap.fill(text, width, initial_indent="# ", subsequent_indent="# ")
        self._write("\n" * gap + click.style(lines, dim=True) + "\n")

    def _show_command(self, line: str) -> None:
        self._write(click.style(f"$ {line}", bold=True) + "\n")

    def _write(self, text: str) -> None:
        click.echo(text, nl=False, color=self._colour)
