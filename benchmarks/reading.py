"""What a long history costs, to keep and to read."""

import random
from contextlib import closing
from itertools import pairwise

from benchmarks.editing import language_server
from benchmarks.harness import MB, disk_use, report_amount
from benchmarks.recording import await_rest, forget
from benchmarks.repositories import path_of, source_text
from tests.support.ledger import History
from turnd.store.store import Store
from turnd.store.weaves import link_now


def much_edited_file(bench):
    project, generator = bench.project(), random.Random(3)
    lines = [line[:19].rstrip(b"\r\n") + b"\n" for line in source_text(generator, 5000).splitlines()]
    while sum(map(len, lines)) < 100_000:
        lines[generator.randrange(5000)] = b"total += %d\n" % generator.getrandbits(60)
    project.write("big.py", b"".join(lines))
    forget(bench, project)
    project.sync()
    await_rest(bench)
    before = disk_use(project.store_folder)
    for place, indent in generator.sample(_statements(lines), 1000):
        lines[place] = b" " * indent + b"value = %d\n" % generator.getrandbits(32)
        project.turn({"big.py": b"".join(lines)})
    await_rest(bench)
    report_amount("Store growth over 1,000 one-line turns", disk_use(project.store_folder) - before, 3 * MB)

    def undo():
        spent = bench.process(project, "turnctl", "undo", str(generator.randrange(1, 1000)))
        project.turnctl("redo")
        return spent

    what = "in a 5,000-line file after 1,000 turns"
    bench.against_python(
        project, f"`blame` {what}", lambda: bench.process(project, "turnctl", "blame", "big.py"), 10
    )
    bench.against_python(project, f"`undo` {what}", undo, 10)
    language_server(bench, project, "big.py", what)


def _statements(lines):
    """The place and indentation of each line that heads no block, so that no turn depends on another."""
    filled = [(place, len(line) - len(line.lstrip())) for place, line in enumerate(lines) if line.strip()]
    return [line for line, below in pairwise(filled) if below[1] <= line[1]]


def long_history(bench):
    project, generator = bench.project(), random.Random(4)
    forget(bench, project)
    project.sync()
    bench.home.kill_daemon()
    with closing(Store.open_for_writing(project.store_folder, project.root)) as store, store.transaction():
        history = History(store=store)
        for number in range(10_000):
            paths = [path_of(n) for n in generator.sample(range(2000), 3)]
            files = {
                path: store.ledger.content(store.files.version(path)) + b"x = %d\n" % number for path in paths
            }
            turn = history.turn(files, f"Prompt {number}", f"s{number // 50 + 1}")
            store.conversations.begin(turn, "claude", "key")
            store.conversations.set_answer(turn, f"Answer {number}. " + "I changed three files. " * 40)
            for call in range(5):
                store.conversations.add_command(turn, str(call), f"python -m pytest -q tests/test_{call}.py")
        link_now(store, store.ledger.select())
        # The disk must hold what was recorded, or the next sweep would see it all taken back.
        written = {path: store.ledger.content(store.files.version(path)) for path in store.ledger.paths()}
    project.write_all(written)
    for words, target in (
        (["show", "5000"], 2.5),
        (["log", "-n", "20"], 2.5),
        (["log", "--search", "answer 5000."], 6),
        (["why", f"{paths[0]}:{len(written[paths[0]].splitlines())}"], 6),
        (["status", "--short"], 1.3),
    ):
        what = f"Piped `{' '.join(words)}`, 10,000 turns"
        bench.against_python(
            project, what, lambda words=words: bench.process(project, "turnctl", *words), target
        )
    forget(bench, project)
