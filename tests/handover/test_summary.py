import html
import json
import os
import re
import shutil

import pytest
from markdown_it import MarkdownIt

from tests.support.branch import Branch
from turnctl.render.summary_markdown import markdown
from turnctl.render.summary_page import page

HOSTILE = (
    "```\n</details></p></td></style><script>document.title='pwned'</script>\n"
    "# Title @team Fixes #1 `` \x1b[2J"
    '\n"><img src=x onerror="document.title=\'pwned\'"> ![a](http://127.0.0.1:1/a.png)'
)


@pytest.fixture
def shop(home):
    return Branch(home, {"a.py": "old=0\n", ".gitignore": ""})


def summary(shop, selector="main.."):
    return shop.api.select(selector).summary(with_diffs=True)


def test_a_reviewer_learns_what_was_asked_checked_dropped_and_left_unreviewed(shop):
    shop.say(shop.turn({"b.py": "b = 1\n"}, "Try a cache"))
    shop.undo(1)
    shop.say(shop.turn({"a.py": "old=0\ntax=1\nfee=2\n"}, "Add tax"), "Done.", ("pytest -q", 1), ("ls", 0))
    shop.change("a.py", "old=0\ntax=1\nfee=3\n")
    shop.change("a.py", "old = 0\ntax = 1\nfee = 3\n")
    first = shop.commit("Add tax")
    shop.say(shop.turn({"c.py": "c = 1\n"}, "Use TOKEN=swordfish"), None, ("ruff check . | tail", 0))
    shop.api.keep(shop.api.select(3))
    shop.say(shop.turn({}, "Run the tests"), "They pass.", ("pytest -q", 0))
    second = shop.commit("Add c")
    shop.turn({"private.py": "unrelated\n"}, "Something else")

    blocks = markdown(summary(shop)).split("\n\n")

    assert blocks[:-1] == [
        "4 added lines in 2 files: 2 by agents, 1 by hand, 1 only laid out anew.",
        "## Commits",
        f"### {first[:12]} `Add tax`",
        "**Turn 2** · `claude` `opus` · `a.py`",
        "```text\nAdd tax\n```",
        *("<details><summary>Answer</summary>", "```text\nDone.\n```", "</details>"),
        f"### {second[:12]} `Add c`",
        "**Turn 3** · `claude` `opus` · `c.py`",
        "```text\nUse TOKEN=[masked]\n```",
        "## Checks",
        "- ✅ `pytest -q`: passed in turn 4, after 1 failure\n"
        "- ❔ `ruff check . | tail`: its last part exited with 0 in turn 3",
        "## Tried and dropped",
        "- Turn 1, undone: `Try a cache`",
        "## By hand",
        "These lines were written outside any agent's turn.",
        "- `a.py`: line 3",
        "## Not reviewed",
        "Nobody has marked these lines of the agents' as reviewed, or approved them in a dialog.",
        "- `a.py`: line 2",
    ]
    assert not re.search("swordfish|unrelated|Something else", page(summary(shop), "shop"))
    assert [(commit.id, commit.turns) for commit in summary(shop, "3,5").commits] == [
        (second, [3]),
        (None, [5]),
    ]


@pytest.mark.parametrize(
    ("command", "is_check"),
    [
        ("cd api && CI=1 uv run python -m pytest tests/a.py", True),
        ("npm run test:unit", True),
        (".venv/bin/ruff format --check .", True),
        ("cargo clippy --all", True),
        ("./run_tests.sh", True),
        ("cat pytest.ini", False),
        ("pip install pytest", False),
        ("git commit -m 'make test pass'", False),
        ("ruff format .", False),
    ],
)
def test_which_commands_are_checks(shop, command, is_check):
    shop.say(shop.turn({"a.py": ""}), None, (command, 0))
    assert bool(summary(shop, "1").checks) is is_check


@pytest.fixture
def hostile(shop):
    name = "<img src=x onerror=alert(1)>`.md"
    number = shop.turn({name: HOSTILE.encode() + b"\xff\n"}, HOSTILE)
    shop.say(number, HOSTILE, (f"pytest {HOSTILE}", 1), model="<b>`")
    shop.commit(HOSTILE.replace("\n", " "))
    return summary(shop)


def test_users_text_stays_text_in_markdown(hostile):
    rendered = MarkdownIt("commonmark").render(markdown(hostile))
    outside_code = re.sub(r"(?s)<code[^>]*>.*?</code>", "", rendered)
    assert not re.search("pwned|@team|#1|img|Title|<b>|\x1b", outside_code)
    assert "<script>document.title='pwned'</script>" in html.unescape(rendered)
    assert outside_code.count("</details>") == 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_users_text_stays_text_in_a_browser(hostile, home, tmp_path):
    """The page's policy is taken out, so that its escaping alone is tested. A script then reports on it."""
    report = """<script>onload = () => document.write(JSON.stringify({
        title: document.title, active: document.querySelectorAll("img, script, [onerror]").length,
        loaded: performance.getEntriesByType("resource").length,
        prompt: document.querySelector(".prompt").textContent,
        blame: document.querySelector(document.querySelector(".blame a").hash).tagName,
    }).replaceAll("<", "\\\\u003c"))</script>"""
    text, policies = re.subn(r"<meta http-equiv=.*default-src 'none'.*", "", page(hostile, "shop"))
    (tmp_path / "page.html").write_text(text + report)
    options = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    options += " disable-component-update dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    words = [*(f"--{option}" for option in options.split()), f"--user-data-dir={tmp_path / 'profile'}"]

    dom = home.run("chromium", *words, (tmp_path / "page.html").as_uri()).stdout

    assert policies == 1
    assert json.loads(html.unescape(re.search(r"\{.*\}", dom)[0])) == {
        "title": "shop: the work in main..",
        "active": 1,
        "loaded": 0,
        "prompt": HOSTILE.replace("\x1b", "\\x1b"),
        "blame": "ARTICLE",
    }


def test_it_fits_githubs_limit_however_much_was_said(shop):
    for number in range(60):
        shop.say(shop.turn({"a.py": f"{number}\n" * (number + 1)}, "长 " * 3000), "word " * 3000)
    shop.commit()
    text = markdown(summary(shop))
    assert len(text.encode()) < 65_536
    assert "## Not reviewed" in text
    assert "shortened" in text
