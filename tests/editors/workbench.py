"""Real VS Code (code-server) in a sealed home, shown in Chromium and driven through its page."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import until
from turnd import __version__

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "editors/.tools"
START_MS = 240_000  # A busy machine has taken 150 s.
STEP_MS = 60_000

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.colorTheme": "Dark Modern",
    "workbench.preferredLightColorTheme": "Light Modern",
    "workbench.reduceMotion": "on",
    "window.commandCenter": False,
    "breadcrumbs.enabled": False,
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.cursorBlinking": "solid",
    "editor.stickyScroll.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "extensions.ignoreRecommendations": True,
    "extensions.autoCheckUpdates": False,
    "files.autoSave": "off",
    "git.blame.statusBarItem.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",  # Keeps the terminal's text in the page.
}


def words(text):
    """The editor and the terminal draw some spaces as no-break spaces."""
    return re.compile(r"\s".join(map(re.escape, text.split(" "))))


class Workbench:
    def __init__(self, page):
        self.page = page

    def all(self, selector, text=None):
        return self.page.locator(selector, has_text=text and words(text)).filter(visible=True)

    def see(self, selector, text=None):
        found = self.all(selector, text).first
        found.wait_for()
        return found

    def count(self, selector, text, wanted):
        expect(self.all(selector, text)).to_have_count(wanted, timeout=STEP_MS)

    def gone(self, selector, text=None):
        self.count(selector, text, 0)

    def pick(self, text):
        self.see(".quick-input-list .monaco-list-row", text).click()

    def command(self, title):
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.pick(title)

    def open(self, name, line=1):
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f"{name}:{line}")
        self.pick(name)
        self.see(".tab.active", name)
        self.see(".statusbar-item", f"Ln {line},")

    def press(self, row, button):
        """Presses a button that a row shows while the mouse is on it."""
        row.hover()
        row.locator(f'a[aria-label^="{button}"]').click()

    def hover(self, line, x, selector, text):
        """VS Code asks only when the mouse comes to rest, and a new lens may move the line away."""

        def shows():
            self.page.mouse.move(0, 0)
            line.hover(position={"x": x, "y": 8})
            with suppress(PlaywrightTimeout):
                self.all(selector, text).first.wait_for(timeout=5000)
                return True

        until(shows, "the hover", STEP_MS / 1000)
        return self.see(selector, text)

    def answer(self, question, button):
        self.see(".monaco-dialog-box", question)
        self.all(".monaco-dialog-box .monaco-button", button).first.click()

    def decoration(self, text):
        self.page.wait_for_function(
            """text => [...document.querySelectorAll(".view-line span[class*=TextEditorDecorationType]")]
                .flatMap(span => ["::before", "::after"].map(side => getComputedStyle(span, side).content))
                .some(content => content.includes(text))""",
            arg=text,
        )

    def await_start(self, selector, text):
        self.all(selector, text).first.wait_for(timeout=START_MS)


@contextmanager
def workbench(project, machine_settings):
    home, prefix = project.home, TOOLS / "code"
    data, log = home.folder / "code", home.folder / "code.log"
    code = [prefix / "bin/node", prefix / "share/code-server/out/node/entry.js"]
    code += ["--user-data-dir", data, "--extensions-dir", data / "extensions"]
    for scope, values in {"User": SETTINGS, "Machine": machine_settings}.items():
        (data / scope).mkdir(parents=True)
        (data / scope / "settings.json").write_text(json.dumps(values))
    password = secrets.token_hex()
    environment = home.environment | {"EXTENSIONS_GALLERY": "{}", "PASSWORD": password}
    subprocess.run(
        [*code, "--install-extension", ROOT / f"turnd-{__version__}.vsix"], env=environment, check=True
    )

    code += ["--bind-addr", "127.0.0.1:0", "--auth", "password", "--disable-workspace-trust"]
    code += ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    with log.open("wb") as output:
        server = subprocess.Popen(code, env=environment, stdout=output, stderr=output, start_new_session=True)
    try:
        origin = until(lambda: re.search(r"listening on (http://[\d.:]+)", log.read_text()), "VS Code", 120)[
            1
        ]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                env=home.environment,
                args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            )
            context = browser.new_context(viewport={"width": 1400, "height": 960})
            context.set_default_timeout(STEP_MS)
            context.request.post(f"{origin}/login", form={"password": password})
            bench = Workbench(context.new_page())
            bench.page.goto(f"{origin}/?folder={quote(str(project.root))}", timeout=START_MS)
            yield bench
    finally:
        os.killpg(server.pid, signal.SIGKILL)  # An extension host waits for hours for a lost page.
        server.wait()
