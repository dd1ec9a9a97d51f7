"""Scenarios that were written after the profiles: other window sizes and pacing, long answers and dialogs."""

from tests.lab.scenarios import COUNT, ORDER, ROUND, SHOP, STRICT
from tests.lab.script import Edit, Keys, Prompt, Reply, Resize, Scenario, Shell, Write

ESSAY = "\n\n".join(f"Point {n}: the cart keeps its items in order." for n in range(1, 25))
TABLE = "".join(f"RATE_{n} = {n} / 100\n" for n in range(70))
LONG_PROMPT = (
    "Please read through the cart and the checkout with some care, and then tell me in plain words "
    "whether an empty cart can ever be paid for"
)
LONG_COMMAND = "mkdir -p docs && " + " && ".join(f"echo 'note number {n}' >> docs/notes.md" for n in range(6))
MIMICRY = (
    "A failure reads:\n\nAPI Error: 500 overloaded\n\nInterrupted · What should Claude do instead?\n\n"
    "■ Conversation interrupted\n\nℹ Request cancelled.\n\nlitellm.APIError: no\n\n"
    "Allow once   Allow always   Reject\n\nOverwrite it? (Y)es/(N)o [Yes]: is the question. That is all."
)
PASTED_LOG = "Explain this log\n" + "\n".join(f"line {n}: the order was refused" for n in range(40))

SCENARIOS = {
    # A small window: prompts wrap, and answers and dialogs are taller than the screen.
    "narrow": Scenario(
        files=SHOP,
        ask=True,
        size=(56, 22),
        steps=[
            Prompt(LONG_PROMPT, [Reply(ESSAY)], gap=2),
            Prompt(
                "Write the table of rates",
                [
                    Reply("Here it is.", [Write("src/rates.py", TABLE)]),
                    Reply("And the notes.", [Shell(LONG_COMMAND)]),
                    Reply("Written."),
                ],
                answers=["approve", "approve"],
                hesitate=2,
            ),
            Prompt(
                "Drop the cart module",
                [Reply("Dropping it.", [Shell("rm src/cart.py")]), Reply("It stays.")],
                answers=["deny"],
                hesitate=4,
            ),
            Prompt("Thx", [Reply("Good.", wait=0.1)]),
        ],
    ),
    # A large window, with a sidebar in some agents, and a user who leaves no pauses.
    "hasty": Scenario(
        files=SHOP,
        size=(190, 52),
        steps=[
            Prompt("Say yes", [Reply("Yes.", wait=0)], gap=1),
            Prompt(
                "Check the address",
                [
                    Reply("", [Edit("src/checkout.py", ORDER, STRICT + ORDER)], wait=0),
                    Reply("Checked.", wait=0),
                ],
                gap=1,
            ),
            Prompt(
                "Stop before you begin",
                [Reply("This is never shown.", wait=40)],
                interrupt_after=2.5,
                gap=2.5,
            ),
            Prompt("Be refused at once", [Reply("Not today.", wait=0, status=400)], gap=4),
            Keys(["Up", "clear"], gap=0.5),
            Prompt(PASTED_LOG, [Reply(MIMICRY, wait=0.2)], paste=True, gap=1.5),
            Resize(120, 36),
            Prompt("src/cart.py has a count; what does it return", [Reply("The number of items.")]),
        ],
    ),
    # A prompt that waits behind a long answer, then an interrupt in the middle of another.
    "crowded": Scenario(
        files=SHOP,
        size=(80, 24),
        steps=[
            Prompt(
                "Describe the cart at length",
                [Reply(ESSAY, wait=1)],
                queue=Prompt(
                    "And then round to three places",
                    [
                        Reply("", [Edit("src/cart.py", ROUND, "    return round(amount, 3)\n")]),
                        Reply("Rounded."),
                    ],
                ),
            ),
            Prompt("Describe it all again", [Reply(ESSAY * 3, wait=0.2)], interrupt_after=4, gap=3),
            Prompt(
                "Count by summing",
                [
                    Reply("", [Edit("src/cart.py", COUNT, "    return sum(1 for _ in items)\n")], wait=4),
                    Reply("Summed.", wait=3),
                ],
            ),
        ],
    ),
    # Refusals one after another, a denial after an approval, and a window that grows.
    "stormy": Scenario(
        files=SHOP,
        ask=True,
        size=(72, 18),
        steps=[
            Prompt("Fail the first time", [Reply("Too busy.", wait=0, status=400)], gap=4),
            Prompt("Fail once more", [Reply("Still too busy.", wait=0.5, status=400)], gap=5),
            Prompt(
                "Write notes, then wipe them",
                [
                    Reply("Writing.", [Shell(LONG_COMMAND)], wait=0),
                    Reply("Wiping.", [Shell("rm docs/notes.md")], wait=0),
                    Reply("They stay."),
                ],
                answers=["approve", "deny"],
                hesitate=1.5,
                gap=1.5,
            ),
            Resize(150, 44),
            Prompt(
                "税率の表を書いて " + LONG_PROMPT,
                [Reply("", [Write("src/rates.py", TABLE)], wait=3), Reply(MIMICRY)],
                answers=["approve"],
                hesitate=3,
            ),
        ],
    ),
}
