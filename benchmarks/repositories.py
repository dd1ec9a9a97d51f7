"""Repositories of source-like files: slices of Python's own library, about 5 KB each, ten to a folder."""

import random
import sysconfig
from functools import cache
from pathlib import Path

IGNORED_FOLDERS = 5000


@cache
def corpus():
    library = Path(sysconfig.get_path("stdlib"))
    sources = sorted(path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    return [
        line for path in sources for line in path.read_bytes().splitlines(keepends=True) if b"\0" not in line
    ]


def source_text(generator, lines):
    start = generator.randrange(len(corpus()) - lines)
    return b"".join(corpus()[start : start + lines])


def path_of(number):
    return f"src/p{number // 1000}/m{number // 10 % 100}/f{number}.py"


def generate(home, size):
    generator = random.Random(size)
    project = home.project(f"files-{size}", {".gitignore": "node_modules/\n"})
    for number in range(size):
        lines = min(5000, 1 + int(generator.lognormvariate(4.45, 1)))
        project.write(path_of(number), b"# %d\n" % number + source_text(generator, lines))
    for number in range(IGNORED_FOLDERS):
        project.write(f"node_modules/p{number // 50}/m{number}/index.js", b"module.exports = 1\n")
    project.commit()
    project.git("gc", "-q")
    return project


def edit(project, generator, size, files=3):
    for number in generator.sample(range(size), files):
        with (project.root / path_of(number)).open("ab") as file:
            file.write(b"value = %d\n" % generator.getrandbits(32))
