"""A small project, and what two stand-in agents do to it."""

CART = '''\
"""A shopping cart."""

from decimal import Decimal


class Cart:
    def __init__(self):
        self.items = {}

    def add(self, product, quantity=1):
        self.items[product] = self.items.get(product, 0) + quantity

    def remove(self, product):
        del self.items[product]

    def subtotal(self):
        return sum(p.price * n for p, n in self.items.items())

    def total(self):
        return self.subtotal() + self.shipping()

    def weight(self):
        return sum(p.weight * n for p, n in self.items.items())

    def shipping(self):
        return Decimal("4.90")

    def is_empty(self):
        return not self.items

    def clear(self):
        self.items.clear()
'''
FILES = {"cart.py": CART, "legacy.py": "RATE = 0.175\n", "README.md": "# Shop\n"}

ADD = "    def add(self, product, quantity=1):\n"
CHECK = '        if quantity < 1:\n            raise ValueError("quantity must be at least 1")\n'
CLEAR = "        self.items.clear()\n"
DEBUG = '        print("cleared")\n'
TOTAL, TAXED = "self.subtotal() + self.shipping()", "with_tax(self.subtotal()) + self.shipping()"
FLAT = '        return Decimal("4.90")\n'
FREE = "        if self.subtotal() >= 50:\n            return Decimal(0)\n"
IMPORT = "from decimal import Decimal\n"

VALIDATE, TAX, SHIPPING = (
    "Reject quantities below one",
    "Add 20% tax to the total",
    "Ship orders over 50 for free",
)
THINK = ["wait", 0.2]
FIRST = {
    VALIDATE: [THINK, ["replace", "cart.py", ADD, ADD + CHECK], ["replace", "cart.py", CLEAR, CLEAR + DEBUG]],
    SHIPPING: [THINK, ["replace", "cart.py", FLAT, FREE + FLAT]],
}
SECOND = {
    TAX: [
        THINK,
        ["write", "tax.py", "def with_tax(amount):\n    return amount * 120 / 100\n"],
        ["replace", "cart.py", IMPORT, IMPORT + "from tax import with_tax\n"],
        ["replace", "cart.py", TOTAL, TAXED],
    ]
}
