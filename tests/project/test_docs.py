import re
from pathlib import Path

from scripts import reference
from turnd.config import Config

ROOT = Path(__file__).parents[2]


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run `python -m scripts.reference`"


def test_every_setting_is_documented_with_its_default():
    documented = dict(re.findall(r"(?m)^\| `(\w+\.\w+)` \| `(.*?)`", (ROOT / "docs/setup.md").read_text()))

    assert documented == {
        f"{table}.{name}": str(value).lower().removesuffix(".0")
        for table, settings in Config().model_dump().items()
        for name, value in settings.items()
    }


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    links = {
        page: {
            (page.parent / link).resolve()
            for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        }
        for page in [ROOT / "README.md", *pages]
    }

    assert [link for found in links.values() for link in found if not link.exists()] == []
    assert set(pages) - links[ROOT / "README.md"] == set()


def test_links_to_headings_find_them():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {target}#{anchor}"
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text())
        if anchor not in anchors(page.parent / (target or page.name))
    ]
    assert broken == []
