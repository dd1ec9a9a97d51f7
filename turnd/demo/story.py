"""What happens in the demo: three prompts, and one edit by hand between them. The guide uses three more."""

from turnd.demo.agent import Step

CHECKOUT = "checkout.py"

FILES = {
    CHECKOUT: """\
def checkout(email, items):
    order = {"email": email, "items": items}
    order["total"] = sum(item.price for item in items)
    order["currency"] = "USD"
    return order
""",
}

_DEFINITION = "def checkout(email, items):\n"
_ORDER = '    order = {"email": email, "items": items}\n'
_CHECK = '    if "@" not in email:\n        raise ValueError("bad email")\n'
_CURRENCY = '    order["currency"] = "USD"\n'
_RETURN = "    return order\n"
_THINK: Step = ["wait", 0.25]

VALIDATE = "Reject bad email addresses at checkout"
ADD_TAX = "Add 20% tax to the total"
EXPLAIN = "What does checkout return?"

SCRIPT: dict[str, list[Step]] = {
    VALIDATE: [
        _THINK,
        ["replace", CHECKOUT, _ORDER, _CHECK + _ORDER],
        ["say", "An address without an @ now raises ValueError."],
    ],
    ADD_TAX: [
        _THINK,
        ["ask", "Create tax.py?"],
        ["write", "tax.py", "RATE = 0.2\n"],
        ["replace", CHECKOUT, _DEFINITION, "from tax import RATE\n\n\n" + _DEFINITION],
        ["replace", CHECKOUT, _RETURN, '    order["total"] *= 1 + RATE\n' + _RETURN],
        ["say", "Totals include tax."],
    ],
    EXPLAIN: [_THINK, ["say", "The order, as a dict."]],
    "Log each order": [
        _THINK,
        ["replace", CHECKOUT, _CURRENCY, _CURRENCY + "    print(order)\n"],
        ["say", "Each order is printed."],
    ],
    "Give 10% off": [_THINK, ["write", "discount.py", "def discount(total):\n    return total * 0.1\n"]],
    "Give 5 off": [_THINK, ["write", "discount.py", "def discount(total):\n    return min(total, 5)\n"]],
}

HAND_EDIT = ('"USD"', '"EUR"')
