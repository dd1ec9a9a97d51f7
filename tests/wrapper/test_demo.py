import re

import psutil

from tests.support.terminal import Terminal, is_alive
from turnd.demo import story


def test_the_demo_shows_its_turns_and_leaves_nothing(home):
    result = home.run("turnd", "demo")

    assert (result.status, result.stderr) == (0, "")
    _, log, shown, blame = result.stdout.split("$ turnctl ")
    assert all(prompt[:20] in log for prompt in (story.VALIDATE, story.ADD_TAX, story.EXPLAIN))
    assert re.search(r"\+ ?RATE = 0.2", shown)
    assert "USD" not in shown
    assert "outside" in next(line for line in blame.splitlines() if "EUR" in line)
    assert "\x1b" not in result.stdout
    assert list((home.folder / "tmp").iterdir()) == []
    assert not home.locations.data.exists()


def test_ctrl_c_ends_the_demo_and_all_that_it_started(home):
    with Terminal(["turnd", "demo"], home.folder, home.environment) as terminal:
        terminal.expect("Reject")
        started = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.send("\x03")
        assert terminal.wait() == 130

    assert len(started) >= 4
    assert not any(map(is_alive, started))
    assert "Traceback" not in terminal.text
    assert list((home.folder / "tmp").iterdir()) == []
