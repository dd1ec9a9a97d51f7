"""Crediting by the terminal alone, and keeping git's work apart."""

import shlex
import time

from tests.support.agents import Hooked, Wrapper, owners, turns
from tests.support.waiting import later, until
from turnd.turns.events import EventKind


def test_the_only_working_session_gets_the_credit_and_two_make_it_ambiguous(project):
    one, other = Wrapper(project), Wrapper(project, name="Other one")
    project.write("before", "")
    one.start("One")
    project.write("alone", "")
    other.start("Other")
    project.write("both", "")
    one.end()
    other.end()
    project.write("after", "")

    assert owners(project) == [
        ("before", "outside", "none", None),
        ("alone", "s1", "timing", 1),
        ("both", "outside", "ambiguous", None),
        ("after", "outside", "none", None),
    ]
    assert [session["name"] for session in project.json("status")["sessions"]] == ["One", "Other one"]


def test_a_turn_that_is_recognised_late_gets_what_changed_since_its_submit(project):
    wrapper = Wrapper(project)
    project.write("before", "")
    wrapper.see(EventKind.SUBMITTED)
    submitted = time.time()
    later()
    project.write("since", "")
    project.sync()
    wrapper.see(EventKind.STARTED, at=submitted, text="Work")
    wrapper.end()

    assert [entry[:2] for entry in owners(project)] == [("before", "outside"), ("since", "s1")]
    with project.store() as store:
        assert (store.turns.get(1).start, store.turns.get(1).end) == (1, 2)


def test_only_what_a_dialog_allowed_is_decided_and_a_save_during_it_is_the_users(project):
    wrapper = Wrapper(project)
    wrapper.start("Work")
    wrapper.ask("Add file to the chat?", about_change=False)
    wrapper.answer()
    project.write("unasked", "")
    wrapper.ask("Create new file tax.py?")
    project.write("during", "")
    project.sync()
    wrapper.answer()
    project.write_all({"tax.py": "", "unnamed": ""})
    wrapper.end()

    assert {c.path: (c.credit.author, c.credit.approval) for c in project.changes()} == {
        "unasked": ("s1", "auto"),
        "during": ("outside", "unknown"),
        "tax.py": ("s1", "decided"),
        "unnamed": ("s1", "unknown"),
    }


def test_resumed_work_and_a_steering_prompt_join_the_turn_and_a_closed_terminal_ends_it(project):
    wrapper = Wrapper(project)
    wrapper.start("Work")
    wrapper.end()
    wrapper.see(EventKind.RESUMED)
    wrapper.see(EventKind.STEERED, text="And more")
    project.write("a", "")
    wrapper.connection.close()

    until(lambda: turns(project) == [("Work\n\nAnd more", "exited")])
    assert owners(project) == [("a", "s1", "timing", 1)]


def test_a_suspended_agents_command_is_only_a_candidate_and_a_manual_turn_still_counts(project):
    wrapper = Wrapper(project, "claude")
    claude = Hooked(project, wrapper)
    claude.prompt("Work")
    with claude.shell():
        wrapper.see(EventKind.SUSPENDED, at=time.time() - 0.1)
        project.write("whose", "")
    claude.stop()
    project.turn({"by hand": ""})

    assert owners(project) == [("whose", "outside", "ambiguous", None), ("by hand", "s1", "timing", 2)]


def upstream_with(home, project, files):
    project.git("clone", "-q", ".", "../upstream")
    upstream = type(project)(home, home.folder / "upstream")
    upstream.write_all(files)
    upstream.commit()
    return ["pull", "-q", str(upstream.root), "main"]


def by_author(project):
    project.sync()
    authors = {}
    for change in project.changes():
        authors.setdefault(change.credit.author, []).append(change.path)
    return authors


def test_a_pull_of_500_files_inside_a_turn_adds_none_to_it_and_is_one_line(home, project):
    pull = upstream_with(home, project, {f"lib/{n}.py": f"{n}\n" for n in range(499)} | {"README.md": None})
    with project.open_turn():
        project.git(*pull, "--ff-only")
        project.write("own", "")

    authors = by_author(project)
    assert (len(authors.pop("git")), authors) == (500, {"s1": ["own"]})
    assert len([line for line in project.turnctl("log").stdout.splitlines() if "500 files" in line]) == 1


def test_a_pull_is_gits_though_the_reflog_expires_right_after_it(home, project):
    pull = upstream_with(home, project, {"lib": "theirs\n"})
    with project.open_turn():
        project.run("sh", "-c", f"git {shlex.join(pull)} && git reflog delete HEAD@{{1}}", check=True)

    assert by_author(project) == {"git": ["lib"]}


def test_a_branch_switch_between_turns_is_gits_also_under_autocrlf_and_with_no_daemon(home, project):
    project.git("config", "core.autocrlf", "true")
    project.git("switch", "-qc", "other")
    project.write_all({"README.md": "other\r\n", "extra": "x\r\n"})
    project.commit()
    project.sync()
    project.git("switch", "-q", "main")
    project.sync()
    home.kill_daemon()
    project.git("switch", "-q", "other")

    assert by_author(project) == {"git": ["extra", "README.md", "README.md", "extra"]}


def test_an_agents_commit_and_its_edits_around_a_rebase_stay_its_own(home):
    project = home.project("shop", {"a": "1\n2\n3\n4\n5\n6\n7\n"})
    pull = upstream_with(home, project, {"a": "theirs\n2\n3\n4\n5\n6\n7\n"})
    script = (
        'sed -i.old s/7/before/ a && rm a.old && git commit -qam own && git "$@" --rebase && echo after >> a'
    )
    with project.open_turn():
        project.run("sh", "-c", script, "-", *pull, check=True)

    assert [line["author"] for line in project.json("blame", "a")] == ["git", *[None] * 5, "s1", "s1"]


def test_an_agent_that_wipes_work_with_git_is_the_author_of_the_loss(project):
    project.git("switch", "-qc", "other")
    project.write("README.md", "other\n")
    project.commit()
    project.sync()
    for command in (["reset", "-q", "--hard"], ["checkout", "-qf", "main"]):
        project.write("README.md", "precious\n")
        with project.open_turn() as turn:
            project.git(*command)
        with project.store() as store:
            [loss] = store.ledger.of_turn(turn)
            assert (store.ledger.content(loss.before), store.ledger.content(loss.after)) == (
                b"precious\n",
                b"other\n",
            )
    assert project.changes()[-1].credit.author == "git"


def test_files_that_git_wrote_before_its_reflog_become_gits_afterwards(project):
    project.git("switch", "-qc", "other")
    project.write("README.md", "other\n")
    project.commit()
    with project.open_turn():
        project.git("read-tree", "-mu", "main")
        project.sync()
        project.git("symbolic-ref", "-m", "checkout: moving from other to main", "HEAD", "refs/heads/main")

    assert owners(project) == [("README.md", "git", "reflog", None)]


def test_a_rename_with_a_small_edit_is_a_rename(home):
    text = "".join(f"line {n}\n" for n in range(20))
    project = home.project("shop", {"old.py": text, "unrelated": "gone\n"})

    project.turn({"old.py": None, "new.py": text + "more\n", "unrelated": None, "fresh": "new\n"})

    assert {c.path: (c.partner, c.added, c.removed) for c in project.changes()} == {
        "old.py": ("new.py", 0, 0),
        "new.py": ("old.py", 1, 0),
        "unrelated": (None, 0, 1),
        "fresh": (None, 1, 0),
    }


def test_a_turn_that_erases_anothers_uncommitted_lines_is_flagged_at_once(project):
    project.turn({"README.md": "# Store\n"})
    project.write("README.md", "# Store\nmy own note\n")
    project.turn({"README.md": "# Store\n"})

    assert [bool(turn["warnings"]) for turn in project.json("log")] == [False, True]
    assert [turn["number"] for turn in project.json("status")["flagged_turns"]] == [2]


def test_a_file_that_is_moved_aside_and_written_again_keeps_its_history(home):
    lines = [f"line {n}\n" for n in range(20)]
    project = home.project("shop", {"f": "".join(lines), "split": "".join(lines[::-1])})
    project.turn({"f": "".join(["one\n", *lines])})
    with project.open_turn():
        for step in (
            {"f": None, "f.bak": project.read("f"), "split": None, "part": project.read("split")},
            {"f": "".join(["one\n", *lines, "two\n"]), "split": "import part\n"},
            {"f.bak": None},
        ):
            project.write_all(step)
            project.sync()

    files = {file["path"]: file for file in project.json("show", 2, "--stat")["files"]}
    assert {path: (file["status"], file["added"]) for path, file in files.items()} == {
        "f": ("modified", 1),
        "part": ("renamed", 0),
        "split": ("added", 1),
    }
    project.turnctl("undo", 1)
    assert project.read("f") == "".join([*lines, "two\n"])
