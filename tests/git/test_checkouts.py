"""What git and jj check out is not the work of the agent that ran them, however the repository is kept."""

import json
import shutil

import pytest

from tests.support.agents import owners
from tests.support.upkeep import sql

both_formats = pytest.mark.parametrize("ref_format", ["files", "reftable"], indirect=True)
needs_jj = pytest.mark.skipif(not shutil.which("jj"), reason="needs jj")
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def with_branch(project):
    project.git("switch", "-qc", "theirs")
    project.write_all({"README.md": "# Their shop\n", "theirs.txt": "theirs\n"})
    project.commit("theirs")
    project.git("switch", "-q", "main")
    project.sync()
    return project


def authors(project, since=0):
    return sorted(entry[:2] for entry in owners(project)[since:])


def in_a_turn(project, script):
    with project.open_turn():
        project.run("sh", "-c", script, check=True)


@both_formats
def test_undoing_a_turn_leaves_what_it_merged(project, ref_format):
    assert (project.root / ".git/reftable").exists() == (ref_format == "reftable")
    in_a_turn(with_branch(project), "git merge theirs && echo own > own")

    assert authors(project) == [("README.md", "git"), ("own", "s1"), ("theirs.txt", "git")]
    project.turnctl("undo", 1)
    assert sorted(project.tree()) == ["README.md", "theirs.txt"]


@both_formats
def test_switching_to_and_fro_within_a_second_is_always_gits(home, project):
    with_branch(project)
    for number, branch in enumerate(["theirs", "main"] * 3):
        with project.open_turn():
            if number == 3:
                home.kill_daemon()
            project.git("switch", "-q", branch, env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})

    assert authors(project) == [("README.md", "git")] * 6 + [("theirs.txt", "git")] * 6


@both_formats
def test_a_checkout_is_gits_after_the_whole_reflog_has_expired(project):
    with_branch(project).git("reflog", "expire", "--expire=all", "--all")
    in_a_turn(project, "git switch theirs")

    assert authors(project) == [("README.md", "git"), ("theirs.txt", "git")]


@pytest.mark.parametrize("ref_format", ["files"], indirect=True)
def test_a_history_that_kept_an_offset_in_the_log_goes_on_from_there(home, project):
    with_branch(project)
    home.kill_daemon()
    offsets = json.dumps({"": (project.root / ".git/logs/HEAD").stat().st_size})
    assert sql(project, "UPDATE meta SET value = ? WHERE key = 'reflog_offsets' RETURNING key", offsets)
    project.git("merge", "-q", "theirs")

    assert authors(project) == [("README.md", "git"), ("theirs.txt", "git")]


@both_formats
def test_what_a_stash_left_behind_is_not_taken_for_the_outcome_of_a_merge(home, project):
    with_branch(project).write_all({"README.md": "# Our shop\n", "ours.txt": "ours\n"})
    project.commit()
    project.run(
        "sh", "-c", "echo more >> ours.txt && git stash && git stash pop && git checkout .", check=True
    )
    known = len(owners(project))
    with project.open_turn():
        home.kill_daemon()  # This strategy is slow enough to be caught halfway.
        project.run("git", "merge", "-s", "resolve", "theirs")

    assert [entry for entry in authors(project, known) if entry[0] != "README.md"] == [("theirs.txt", "git")]


@pytest.fixture
def filtered(home):
    project = home.project("shop", {".gitattributes": "*.md filter=rot\n*.txt filter=rot\n"})
    for half in ("clean", "smudge"):
        project.git("config", f"filter.rot.{half}", f'echo "$PPID" >> ../ran; {ROT13}')
    project.write("README.md", "# Shop\n")
    project.commit()
    return with_branch(project)


def test_a_checkout_behind_a_filter_is_gits_and_recording_runs_no_filter(home, filtered):
    with filtered.open_turn():
        filtered.git("switch", "-q", "theirs")
        ran = (home.folder / "ran").read_text()

    assert authors(filtered) == [("README.md", "git"), ("theirs.txt", "git")]
    assert (home.folder / "ran").read_text() == ran


@pytest.mark.parametrize(
    "script",
    [
        "git switch theirs && echo more >> README.md",
        "echo own > README.md && git commit -am own && git merge -X theirs --no-edit theirs",
    ],
)
def test_an_edit_that_a_filter_hides_in_a_checkout_has_no_known_author(home, filtered, script):
    with filtered.open_turn():
        home.kill_daemon()
        filtered.run("sh", "-c", script, check=True)

    assert sorted(entry[:3] for entry in owners(filtered)) == [
        ("README.md", "outside", "ambiguous"),
        ("theirs.txt", "git", "reflog"),
    ]
    assert {change.credit.candidates for change in filtered.changes()} == {(), ("git", "s1")}


@pytest.fixture
def colocated(home, project, ref_format):
    if ref_format == "reftable":
        pytest.skip("jj cannot read a reftable")
    home.environment |= {"JJ_USER": "dev", "JJ_EMAIL": "dev@example.com"}
    project.run("jj", "git", "init", "--colocate", check=True)
    script = (
        "echo '# Their shop' > README.md; echo theirs > theirs.txt; jj bookmark create theirs; jj new main"
    )
    project.run("sh", "-ec", script, check=True)
    project.sync()
    return project


@needs_jj
@pytest.mark.parametrize("command", ["jj new theirs", "jj edit theirs", "jj rebase -r @ -d theirs"])
def test_what_jj_checks_out_is_not_the_agents(colocated, command):
    in_a_turn(colocated, f"{command} && echo own > own && jj commit -m own")

    assert authors(colocated) == [("README.md", "git"), ("own", "s1"), ("theirs.txt", "git")]


@needs_jj
def test_an_agents_edits_stay_its_own_when_jj_commits_or_abandons_them(colocated):
    in_a_turn(colocated, "echo own > own && jj new && echo more > more && jj status")
    in_a_turn(colocated, "jj abandon")

    assert authors(colocated) == [("more", "s1"), ("more", "s1"), ("own", "s1")]


@needs_jj
def test_what_jj_checked_out_while_no_daemon_ran_is_known_and_asking_changes_nothing(home, colocated):
    home.kill_daemon()
    colocated.run("sh", "-c", "jj edit theirs && echo own > own", check=True)
    operations = ("jj", "op", "log", "--ignore-working-copy", "-T", "id")
    before = colocated.run(*operations, check=True).stdout

    assert authors(colocated) == [("README.md", "git"), ("own", "outside"), ("theirs.txt", "git")]
    assert colocated.run(*operations).stdout == before
