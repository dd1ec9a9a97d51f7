"""Reading and committing a turn of many files."""

import random
import shutil

from benchmarks.harness import MB, medians, report, report_amount
from benchmarks.recording import await_rest, forget
from benchmarks.repositories import edit, path_of, source_text

_COMMITTED = 500
_ADDED = 20_000


def commit(bench):
    project, generator = bench.project(), random.Random(5)
    project.commit()
    forget(bench, project)

    def after_a_turn(command):
        with project.open_turn():
            edit(project, generator, 10_000, _COMMITTED)
        await_rest(bench)
        spent = bench.process(project, *command.split())
        assert not project.git("status", "--porcelain")
        return spent

    times = medians(
        lambda: after_a_turn("turnctl commit @"), lambda: after_a_turn("git commit -qam work"), rounds=5
    )
    report(f"`commit` of {_COMMITTED} files", *times, "`git commit -a`", 8)


def added_files(bench):
    project, generator = bench.home.project("added", {"README.md": "# Added\n"}), random.Random(6)
    with project.open_turn():
        for number in range(_ADDED):
            project.write(path_of(number), b"# %d\n" % number + source_text(generator, 40))
    await_rest(bench)
    objects = project.root / ".git/objects"
    before = set(objects.glob("*/*"))

    def git():
        spent = bench.process(project, "sh", "-c", "git add -A; git diff --cached")
        project.git("read-tree", "HEAD")
        for added in set(objects.glob("*/*")) - before:
            added.unlink()
        return spent

    commands = [("turnctl", *words.split()) for words in ("changes", "show", "report", "show --json")]
    peer, *ours = medians(git, *(lambda c=c: bench.process(project, *c) for c in commands), rounds=3)
    for command, spent in zip(commands, ours, strict=True):
        what = f"Piped `{' '.join(command[1:])}` of a turn that adds {_ADDED:,} files"
        has_target = "--json" not in command
        report(what, spent, peer, "`git add -A; git diff --cached`", 3 if has_target else None)
        report_amount("Its memory", bench.peak_memory(project, *command), 150 * MB if has_target else None)
    forget(bench, project)
    shutil.rmtree(project.root)
