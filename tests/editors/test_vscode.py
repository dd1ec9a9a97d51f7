"""One walk through the installed extension. A start is costly, so the steps share it, and run in order.

`make screenshot` sets SCREENSHOTS to a folder, which then gets a picture of each step.
"""

import os
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.editors import shop
from tests.editors.workbench import workbench
from tests.support.agents import Hooked
from tests.support.home import BIN, Home
from tests.support.stand_in import recorded_turns
from tests.support.waiting import until
from turnd.demo.stage import stand_in_command

pytestmark = pytest.mark.timeout(600)

ROW = ".pane-body .monaco-list-row"
GROUP = ".scm-view .monaco-list-row:has(.resource-group)"
LENS = ".codelens-decoration"
TOAST = ".notification-toast"


@pytest.fixture(scope="module")
def project():
    with tempfile.TemporaryDirectory(prefix="turnd-test-", ignore_cleanup_errors=True) as folder:
        home = Home(Path(folder).resolve())
        try:
            settings = {".vscode/settings.json": f'{{"turnd.path": "{BIN}/turnctl"}}'}
            yield home.project("shop", shop.FILES | settings)
        finally:
            home.close()


@pytest.fixture(scope="module")
def code(project):
    scripts = {"first": shop.FIRST, "second": shop.SECOND}
    agents = {name: stand_in_command(project.home.folder / name, script) for name, script in scripts.items()}
    with workbench(project, {"turnd.path": "~/turnctl", "turnd.agents": agents}) as bench:
        yield bench


@pytest.fixture(autouse=True)
def _picture(code, request):
    yield
    picture(code, request.node.name)


def picture(code, name):
    if folder := os.environ.get("SCREENSHOTS"):
        code.page.screenshot(path=Path(folder, f"{name}.png"))


def start_agent(code, name):
    code.command("Create New Terminal (With Profile)")
    code.pick("Agent (turnd)")
    code.see(".quick-input-title", "Which agent?")
    code.pick(name)


def prompt(code, project, text):
    code.see(".terminal-wrapper.active .xterm-rows", "❯")
    code.see(".terminal-wrapper.active .xterm-screen").click()
    code.page.keyboard.type(f"{text}\n")
    until(lambda: any(turn.prompt == text and turn.ended for turn in recorded_turns(project)), text)


def pending(project):
    files = project.json("show", "pending")["files"]
    lines = (line for file in files for hunk in file["hunks"] for line in hunk["lines"])
    return "".join(f"{line['text']}\n" for line in lines if line["sign"] == "+")


def test_a_missing_turnctl_is_explained_and_a_repository_cannot_name_one(code, project):
    link = project.home.folder / "turnctl"
    code.await_start(TOAST, f"{link}, which is not")

    link.symlink_to(BIN / "turnctl")
    code.see(TOAST).get_by_text("Try Again").click()

    code.see(TOAST, "recorded nothing in this folder")
    code.command("Clear All Notifications")


def test_agents_from_the_terminal_profile_have_their_turns_recorded(code, project):
    code.open("cart.py")
    start_agent(code, "first")
    prompt(code, project, shop.VALIDATE)
    start_agent(code, "second")
    code.see(".tabs-list .monaco-list-row", "second")
    code.gone(".terminal-wrapper.active .xterm-rows", shop.VALIDATE)
    prompt(code, project, shop.TAX)
    code.see(".tabs-list .monaco-list-row", "first").click()
    code.see(".terminal-wrapper.active .xterm-rows", shop.VALIDATE)
    prompt(code, project, shop.SHIPPING)

    code.see(".statusbar-item", "2 pending")
    code.see(".explorer-folders-view .monaco-icon-label[aria-label*='Pending: s2']", "tax.py")
    assert [(turn.session, turn.prompt) for turn in recorded_turns(project)] == [
        (1, shop.VALIDATE),
        (2, shop.TAX),
        (1, shop.SHIPPING),
    ]


def test_the_sidebar_the_marks_and_blame_in_both_themes(code):
    code.command("View: Show turnd")
    code.see(ROW, shop.TAX)
    code.see(ROW, "Created")
    code.see(ROW, "s2 stand-in").click()
    code.see(".terminal-wrapper.active .xterm-rows", shop.TAX)
    code.open("cart.py", 13)
    code.decoration(shop.VALIDATE)
    code.decoration("−1")
    code.see(LENS, shop.TAX)
    line = code.see(".view-line", "return with_tax")
    code.hover(line, 150, ".monaco-hover .monaco-tokenized-source", f"return {shop.TOTAL}")
    picture(code, "dark")

    code.command("Toggle between Light/Dark Themes")
    code.see(".monaco-workbench.vs")
    picture(code, "light")
    code.command("View: Toggle Panel Visibility")


def test_a_lens_keeps_a_hunk(code, project):
    code.open("cart.py")
    code.see(".view-line", "cleared")
    code.count(LENS, shop.VALIDATE, 2)
    upper = min(code.all(LENS, shop.VALIDATE).all(), key=lambda lens: lens.bounding_box()["y"])
    upper.get_by_text("Keep").click()

    until(lambda: shop.CHECK not in pending(project), "the hunk to be kept")
    assert shop.CHECK in project.read("cart.py")
    assert shop.DEBUG in pending(project)


def test_keys_go_to_a_hunk_and_undo_it_after_asking_about_unsaved_edits(code, project):
    code.open("cart.py", 1)
    code.page.keyboard.type("# mine\n")
    code.open("cart.py", 35)
    code.page.keyboard.press("Control+Alt+N")
    code.see(".statusbar-item", "Ln 39,")
    code.page.keyboard.press("Control+Alt+U")
    code.see(".monaco-dialog-box", "unsaved")
    assert shop.DEBUG in project.read("cart.py")
    code.answer("unsaved", "Save")

    until(lambda: shop.DEBUG not in project.read("cart.py"), "the undo")
    code.gone(".view-line", "cleared")
    assert project.json("blame", "cart.py")[0].items() >= {"text": "# mine", "evidence": "editor"}.items()


def test_source_control_shows_and_commits_one_agents_lines(code, project):
    code.page.keyboard.press("Control+Shift+G")
    code.see(GROUP, "Unattributed")
    code.see(GROUP, shop.TAX)
    code.press(code.see(GROUP, shop.VALIDATE), "Open Changes")
    code.see(".monaco-diff-editor .view-line", "quantity < 1")
    code.count(".monaco-diff-editor .line-insert", None, (shop.CHECK + shop.FREE).count("\n"))
    picture(code, "source-control")

    code.see(".scm-input", "commit what is staged").click()
    code.page.keyboard.type("Check quantities")
    code.press(code.see(GROUP, shop.VALIDATE), "Commit")

    code.gone(GROUP, shop.VALIDATE)
    assert project.git("log", "-1", "--format=%s") == "Check quantities\n"
    wanted = shop.CART.replace(shop.ADD, shop.ADD + shop.CHECK).replace(shop.FLAT, shop.FREE + shop.FLAT)
    assert project.git("show", "HEAD:cart.py") == wanted


def test_a_middle_turn_opens_whole_and_is_undone_and_redone(code, project):
    before = project.tree()
    code.command("View: Show turnd")
    turn = code.see(ROW, f"2 {shop.TAX}")
    code.press(turn, "Open Changes")
    code.see(".multiDiffEntry", "tax.py")
    code.see(".multiDiffEntry .line-insert")
    picture(code, "turn")

    code.press(turn, "Undo")
    code.answer("Undo turn 2?", "Undo")
    until(lambda: "tax.py" not in project.tree() and "with_tax" not in project.read("cart.py"), "the undo")
    assert shop.FREE in project.read("cart.py")
    code.see(ROW, "undone")

    code.command("turnd: Redo")
    until(lambda: project.tree() == before, "the redo")


def test_everything_survives_a_reload(code):
    with code.page.expect_event("load"):
        code.command("Developer: Reload Window")
    code.await_start(".statusbar-item", "2 pending")

    code.see(".multiDiffEntry .view-line", "def with_tax")
    code.see(ROW, f"2 {shop.TAX}")
    code.open("cart.py")
    code.see(LENS, shop.TAX)


def test_a_conflict_names_the_work_in_the_way_and_prompts_stay_text(code, project):
    text = "[click](command:turnd.reset) <b>bold</b> $(bug)"
    agent = Hooked(project)
    agent.prompt(text)
    agent.edit("tax.py", "120", "119", subagent="a1")
    agent.stop()
    code.open("tax.py", 2)
    code.see(LENS, "turns 2 and 4")
    code.hover(code.see(".view-line", "119"), 60, ".monaco-hover", text)
    assert code.all(f"{LENS} .codicon-bug, .monaco-hover a[data-href*=reset]").count() == 0
    picture(code, "hover")

    code.press(code.see(ROW, f"2 {shop.TAX}"), "Undo")
    code.see(".monaco-dialog-box", "turn 4")
    picture(code, "conflict")
    code.answer("turn 4", "Cancel")
    assert "119" in project.read("tax.py")


def test_a_staged_file_is_committed_from_the_message_box(code, project):
    project.write("README.md", "# Shop\n\nPrices include tax.\n")
    code.page.keyboard.press("Control+Shift+G")
    code.see(".pane-header[aria-label^=Graph]").click(position={"x": 10, "y": 10})  # It takes half the view.
    code.see(GROUP, "s3.1")
    project.git("add", "README.md")
    code.see(".scm-view .resource-group", "Staged Work")
    code.see(".scm-input", "commit what is staged").click()
    code.page.keyboard.type("Mention tax")
    code.page.keyboard.press("Control+Enter")

    until(
        lambda: (
            project.git("log", "-1", "--format=%s", "--name-only").split() == ["Mention", "tax", "README.md"]
        )
    )


def test_one_authors_file_is_opened_and_staged_from_its_row(code, project):
    rows = ".scm-view .monaco-list-row"
    code.gone(rows, "README.md")  # The rows move until Git and turnd have both seen the commit.
    code.gone(rows, "Staged")
    heading = int(code.see(GROUP, "Unattributed").get_attribute("data-index"))
    mine = code.see(f"{rows}[data-index='{heading + 1}']", "cart.py")
    mine.click()
    code.see(".tab.active", "cart.py (outside)")
    code.count(".monaco-diff-editor .line-insert", None, 1)

    code.press(mine, "Stage")

    until(
        lambda: project.git("diff", "--cached", "--numstat") == "1\t0\tcart.py\n", "the one line to be staged"
    )


def test_a_file_is_reviewed_as_a_diff_with_blame_and_a_comment(code, project):
    code.open("cart.py", 5)
    code.command("turnd: Toggle Blame for the Whole File")
    code.decoration("you")
    code.page.keyboard.press("Control+.")
    code.see(".action-widget .monaco-list-row", "Comment for the agent")
    picture(code, "blame")
    code.page.keyboard.press("ArrowUp")
    code.see(".action-widget .monaco-list-row.focused", "Comment for the agent")
    code.page.keyboard.press("Enter")
    code.see(".quick-input-message", "A comment on cart.py")
    code.page.keyboard.type("Sort the imports\n")
    code.see(TOAST, "Saved")
    assert "import with_tax\nSort the imports" in project.turnctl("review", "--comments").stdout
    code.command("turnd: Toggle Blame for the Whole File")

    code.command("turnd: Review This File")
    code.see(".tab.active", "cart.py (Pending)")
    line = code.see(".editor.modified .view-line", "import with_tax")
    code.hover(line, 50, ".monaco-hover a", "Keep").click()

    until(lambda: "import with_tax" not in pending(project), "the hunk to be kept")


def test_a_dead_server_is_restarted(code):
    [server] = [p for p in psutil.Process().children(recursive=True) if p.cmdline()[-1:] == ["lsp"]]
    server.kill()

    code.see(TOAST, "server has stopped").get_by_text("Restart", exact=True).click()

    code.see(".statusbar-item", "2 pending")
    code.command("turnd: Keep All")
    code.see(".statusbar-item", "0 pending")
