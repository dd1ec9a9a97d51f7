"""Real Neovim and Helix, each set up as docs/editors.md says."""

import re
import shutil
from pathlib import Path

import pytest

from tests.editors import shop
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "editors/.tools"
CHECKED = shop.CART.replace(shop.ADD, shop.ADD + shop.CHECK)


@pytest.fixture
def project(home):
    project = home.project("shop", shop.FILES)
    project.turn({"cart.py": CHECKED + shop.DEBUG}, shop.VALIDATE)
    return project


def test_neovim(project):
    plugins = project.home.folder / ".config/nvim/plugin"
    plugins.mkdir(parents=True)
    shutil.copy(ROOT / "editors/neovim/turnd.lua", plugins)

    script = Path(__file__).with_name("neovim.lua")
    project.run(str(TOOLS / "nvim/bin/nvim"), "--headless", "-u", "NORC", "-l", str(script), check=True)

    assert project.read("cart.py") == f"# é😀 mine\n{CHECKED}"


def test_helix(project):
    folder = project.home.folder / ".config/helix"
    folder.mkdir(parents=True)
    manual = (ROOT / "docs/editors.md").read_text()
    for name, text in re.findall(r"(?s)```toml\n# ~/.config/helix/(\S+)\n(.*?)```", manual):
        (folder / name).write_text(text)

    def tmux(*words):  # Helix has no headless mode.
        return project.run("tmux", "-S", str(project.home.folder / "tmux"), *words).stdout

    def see(text):
        until(lambda: text in tmux("capture-pane", "-p"), text)

    tmux("new-session", "-d", "-x", "160", "-y", "50", str(TOOLS / "helix/bin/hx"), "cart.py")
    try:
        see("Pending: turn 1")
        tmux("send-keys", "35gg", "Space", "k")
        see("Turn 1")
        tmux("send-keys", "Space", "a")
        see("Undo this hunk")
        menu = re.findall(r"Ruff:|Keep this hunk|Undo this hunk", tmux("capture-pane", "-p"))
        tmux("send-keys", *["Down"] * menu.index("Undo this hunk"), "Enter")
        until(lambda: project.read("cart.py") == CHECKED, "the undo")
    finally:
        tmux("kill-server")
