"""Reading and writing the notes under `refs/notes/ai`."""

from collections.abc import Collection

from turnd.git.commits import BlamedInGit
from turnd.git.process import Git
from turnd.notes.format import NOTES_REF, Attester, Note, parse_note

_REF = f"--ref={NOTES_REF}"


def noted_commits(git: Git) -> dict[str, str]:
    """The name of each commit's note."""
    rows = git.run("notes", _REF, "list", accept=(0, 128)).decode().splitlines()
    return {commit: blob for blob, commit in map(str.split, rows)}


def read_notes(git: Git, commits: Collection[str], noted: dict[str, str]) -> dict[str, Note]:
    wanted = [commit for commit in commits if commit in noted]
    stdin = "".join(f"{noted[commit]}\n" for commit in wanted).encode()
    output, at, notes = git.run("cat-file", "--batch", stdin=stdin) if wanted else b"", 0, {}
    for commit in wanted:
        start = output.index(b"\n", at) + 1
        size, at = output[at:start].split()[-1], start
        if size.isdigit():
            notes[commit] = parse_note(output[start : start + int(size)].decode(errors="surrogateescape"))
            at += int(size) + 1
    return notes


def write_note(git: Git, commit: str, text: str, replace: bool) -> None:
    """Without `replace`, git itself refuses if there is one already."""
    git.run("notes", _REF, "add", *["--force"] * replace, "--file=-", commit, stdin=text.encode())


def remove_note(git: Git, commit: str) -> None:
    git.run("notes", _REF, "remove", "--ignore-missing", commit)


def attesters_in(git: Git, blamed: dict[int, BlamedInGit], noted: dict[str, str]) -> dict[int, Attester]:
    """By their numbers, the lines that the note of their commit gives to an agent."""
    notes = read_notes(git, {line.commit for line in blamed.values()}, noted)
    found = {n: notes[c].attester(path, line) for n, (c, path, line) in blamed.items() if c in notes}
    return {number: attester for number, attester in found.items() if attester}
