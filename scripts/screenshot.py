"""Makes docs/review.svg: the review screen, over a real daemon and two runs of the demo's stand-in agent."""

import asyncio
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnctl.invocation import Invocation
from turnctl.output import Output
from turnctl.review.app import ReviewApp
from turnd.demo.agent import Step
from turnd.demo.practice import make_repository
from turnd.demo.stage import Stage

PICTURE = Path(__file__).parent.parent / "docs" / "review.svg"
SIZE = (132, 37)
# Open the latest turn's first file; keep its first hunk, undo the second, and comment on the third.
KEYS = ["n", "space", "u", "n", "j", "c", *"Round half up, as the invoices do", "enter"]

CART = '''\
"""A customer's cart."""

from dataclasses import dataclass, field
from decimal import Decimal


@dataclass
class Cart:
    customer: str
    items: list[Item] = field(default_factory=list)

    def add(self, item: Item, quantity: int = 1) -> None:
        if quantity < 1:
            raise ValueError("quantity must be positive")
        self.items += [item] * quantity

    def remove(self, item: Item) -> None:
        self.items.remove(item)

    def total(self) -> Decimal:
        subtotal = sum(item.price for item in self.items)
        return subtotal + self.shipping()

    def shipping(self) -> Decimal:
        return Decimal("4.90") if self.items else Decimal(0)
'''
FILES = {
    "cart.py": CART,
    "checkout.py": 'def checkout(email, cart):\n    return {"email": email, "total": cart.total()}\n',
    "legacy.py": "def total(items):\n    return sum(items)\n",
    "README.md": "# Shop\n\nA small shop.\n",
}
_CHECK = '    if "@" not in email:\n        raise ValueError("bad email")\n'
SCRIPT: dict[str, list[Step]] = {
    "Reject bad email addresses": [
        ["replace", "checkout.py", "    return", _CHECK + "    return"],
        ["write", "tests/test_checkout.py", "def test_bad_email():\n    assert rejects('nobody')\n"],
    ],
    "Describe the checkout": [
        [
            "replace",
            "README.md",
            "A small shop.\n",
            "A small shop.\n\n## Checkout\n\nGive an email address.\n",
        ]
    ],
    "Where is shipping decided?": [["say", "In Cart.shipping."]],
    "Shorten the README": [["replace", "README.md", "## Checkout\n\nGive an email address.\n", "Run it.\n"]],
    "Add 20% tax to the total": [
        ["write", "tax.py", 'from decimal import Decimal\n\nRATE = Decimal("0.20")\n'],
        ["replace", "cart.py", "import Decimal\n", "import Decimal\n\nfrom tax import RATE\n"],
        ["replace", "cart.py", "if quantity < 1:", "if not 0 < quantity < 100:"],
        ["replace", "cart.py", "subtotal + self", "round(subtotal * (1 + RATE), 2) + self"],
        ["write", "tests/test_tax.py", "def test_tax(cart):\n    assert cart.total() == 16.90\n"],
    ],
    "Translate the error messages": [["ask", "Edit checkout.py?"]],
}


@contextmanager
def played() -> Iterator[Stage]:
    """The shop after the story, with one agent idle and the other waiting for approval."""
    with tempfile.TemporaryDirectory(prefix="turnd-screenshot-") as folder:
        first, second = (Stage(Path(folder).resolve(), os.environ) for _ in range(2))
        try:
            make_repository(first.root, FILES, first.environment)
            first.start_daemon()
            for stage in (first, second):
                stage.start_agent(SCRIPT)
                stage.read_until_report()
            stages = (first, second, first, second, first, second)
            for number, (stage, prompt) in enumerate(zip(stages, SCRIPT, strict=True), 1):
                for key in prompt + "\r":
                    stage.type(key)
                while (state := stage.read_until_report()[1]) == "working":
                    pass
                if state != "blocked":
                    stage.wait_for_turn(number)
            first.turnctl("stage", "1").check_returncode()
            yield first
        finally:
            second.close()
            first.close()


async def picture(stage: Stage, size: tuple[int, int], theme: str, keys: list[str]) -> str:
    environment = stage.environment | {"TURND_THEME": theme, "COLORTERM": "truecolor"}
    app = ReviewApp(Invocation(stage.root, environment, Output(environment, "always"), ()))
    async with app.run_test(size=size) as pilot:
        await pilot.press(*keys)
        await app.loader.poll()
        await app.loader.catch_up(urgent_only=False)
        await app.loader.marker.catch_up()
        await pilot.pause()
        drawing = app.export_screenshot(title="turnctl review", simplify=True)
    # The picture should fetch no font.
    drawing = re.sub(r"@font-face \{.*?\}\s*", "", drawing, flags=re.DOTALL)
    drawing = drawing.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("size: 20px", "size: 20.25px")
    return drawing.replace("Fira Code,", "DejaVu Sans Mono, Menlo, Consolas,")


def main() -> None:
    os.environ.pop("NO_COLOR", None)
    with played() as stage:
        PICTURE.write_text(asyncio.run(picture(stage, SIZE, "dark", KEYS)), encoding="utf-8")
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
