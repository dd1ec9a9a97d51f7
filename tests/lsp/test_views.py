"""The requests behind the extension's Source Control view, sidebar and diffs."""

import json
from pathlib import Path

import pytest

from tests.support.agents import Hooked, Wrapper
from tests.support.editor import editor_in
from tests.support.home import Project
from turnd import __version__

TEXT = "".join(f"line {n}\n" for n in range(12))


@pytest.fixture
def project(home):
    project = home.project("shop", {"a.txt": TEXT, "old.txt": "old\n"})
    agent = Hooked(project)
    agent.prompt("Spell the numbers")
    agent.edit("a.txt", "line 2", "two")
    agent.edit("a.txt", "line 9", "nine", subagent="helper")
    with agent.shell():
        project.write_all({"old.txt": None, "src/new.txt": "something else\n"})
    agent.fire("SubagentStop", agent_id="helper")
    agent.stop()
    project.write("a.txt", project.read("a.txt") + "mine\n")
    project.sync()
    return project


@pytest.fixture
async def editor(project):
    async with editor_in(project, extension=True) as editor:
        yield editor


async def groups(editor):
    [folder] = await editor.request("folders")
    return {
        group["id"]: {Path(file["uri"]).name: file for file in group["files"]} for group in folder["groups"]
    }


async def sides(editor, target):
    [file] = (await editor.request("compare", **target))["files"]
    return [side["target"] and await editor.request("content", **side["target"]) for side in file.values()]


async def tree(editor, view, parent=None, uri=None):
    return await editor.request("tree", view=view, parent=parent and parent["target"], uri=uri)


async def test_each_author_has_a_group_whose_diff_holds_only_its_lines(project, editor):
    found = await groups(editor)
    now = project.read("a.txt")

    assert {name: list(files) for name, files in found.items()} == {
        "s1": ["a.txt", "old.txt", "new.txt"],
        "s1.1": ["a.txt"],
        "outside": ["a.txt"],
    }
    assert "also changed by outside, s1 claude" in found["s1.1"]["a.txt"]["tooltip"]
    assert await sides(editor, found["s1.1"]["a.txt"]["target"]) == [now.replace("nine", "line 9"), now]
    assert await sides(editor, found["s1"]["a.txt"]["target"]) == [now.replace("two", "line 2"), now]

    await editor.command("stage", **found["s1.1"]["a.txt"]["target"])
    found = await groups(editor)
    assert list(found) == ["staged", "s1", "outside"]
    assert found["staged"]["a.txt"]["tooltip"] == "Staged work of s1.1 claude"
    assert await sides(editor, found["staged"]["a.txt"]["target"]) == [TEXT, TEXT.replace("line 9", "nine")]

    await editor.command("commit", text="Nine")
    assert project.git("log", "-1", "--format=%s") == "Nine\n"
    assert project.git("show", "HEAD:a.txt") == TEXT.replace("line 9", "nine")


@pytest.mark.slow
async def test_discarding_a_group_leaves_its_subagents_group_and_everything_can_come_back(project, editor):
    before = project.tree()
    [folder] = await editor.request("folders")
    editor.answers = ["Undo", "Discard"]

    await editor.command("discard", **folder["groups"][0]["target"])
    assert project.read("a.txt") == TEXT.replace("line 9", "nine") + "mine\n"
    await editor.command("discard")
    assert project.git("status", "--porcelain") == ""

    await editor.command("redo")
    await editor.command("redo")
    assert project.tree() == before


async def test_the_sidebar_lists_pending_files_turns_and_lost_work(project, editor):
    pending = {
        row["label"]: [file["label"] for file in row["children"]] for row in await tree(editor, "pending")
    }
    assert pending == {"Created": ["new.txt"], "Modified": ["a.txt"], "Deleted": ["old.txt"]}

    project.turn({"a.txt": project.read("a.txt").replace("two", "2")}, "Use digits")
    await editor.command("keep", selection="2")

    second, first = await tree(editor, "turns")
    assert (second["label"], second["description"]) == ("2 Use digits", "kept · s2 manual")
    assert first["description"] == "pending · s1 claude"
    assert [row["label"] for row in await tree(editor, "turns", first)] == ["a.txt", "old.txt", "new.txt"]
    assert [row["label"] for row in await tree(editor, "fileHistory", uri=editor.uri("old.txt"))] == [
        first["label"]
    ]
    [lost] = await tree(editor, "overwritten")
    assert lost["tooltip"].endswith("1 line lost:\ntwo")

    editor.answers = ["Restore"]
    await editor.command("restore", **second["target"])
    assert "two" in project.read("a.txt")


@pytest.mark.slow
async def test_sessions_are_steered_and_the_history_is_reset(project, editor):
    agent = Wrapper(project)
    await editor.command("switchMode", selection="s2")
    editor.answers = ["By hand"]
    await editor.command("startTurn", selection="s2")
    await editor.command("watch")

    rows = {row["label"]: row for row in await tree(editor, "sessions")}
    assert "in turn 2 · manual" in rows["s2 aider"]["description"]
    assert "Watching" in rows

    await editor.command("endTurn")
    assert project.json("log")[-1].items() >= {"prompt": "By hand", "outcome": "completed"}.items()
    agent.close()
    await editor.command("reset")
    assert len(project.json("log")) == 2
    editor.answers = ["Forget"]
    await editor.command("reset")
    assert await tree(editor, "turns") == []


@pytest.mark.slow
async def test_other_worktrees_turns_are_listed_and_a_carried_line_keeps_its_turn(project, editor):
    project.commit()
    side = Project(project.home, project.home.folder / "side")
    project.git("worktree", "add", "-q", str(side.root))
    side.turn({"a.txt": "from the side\n" + side.read("a.txt")}, "Try another way")
    side.commit()
    project.git("merge", "-q", "side")
    project.sync()
    editor.open("a.txt")
    assert "Turn side/1" in await editor.hover("a.txt", 0)
    editor.answers = ["Undo"]
    await editor.command("undo", worktree="side", selection="1")
    assert "from the side" not in side.read("a.txt")
    await editor.command("redo")
    project.git("worktree", "remove", "side")  # Git refuses if the redo has not made it clean again.

    worktree, _ = await tree(editor, "turns")
    [turn] = await tree(editor, "turns", worktree)

    assert (worktree["description"], turn["label"]) == ("removed worktree", "1 Try another way")
    assert turn["actions"] == ["compare"]
    assert (await sides(editor, turn["target"]))[1] == project.read("a.txt")


@pytest.mark.slow
async def test_the_next_hunk_is_found_across_files_and_round_again(editor):
    async def step(start, backwards=False):
        return await editor.request("nextHunk", start=start, backwards=backwards)

    places = [
        {"uri": editor.uri(path), "line": line}
        for path, line in [("a.txt", 2), ("a.txt", 9), ("src/new.txt", 0)]
    ]

    assert [await step(start) for start in [None, *places]] == [*places, places[0]]
    assert [await step(start, backwards=True) for start in places] == [places[2], *places[:2]]


def test_the_extension_has_turnds_version_and_no_setting_that_a_repository_could_misuse():
    manifest = json.loads((Path(__file__).parents[2] / "editors/vscode/package.json").read_text())
    settings = manifest["contributes"]["configuration"]["properties"].values()

    assert manifest["version"] == __version__
    assert {setting.get("scope") for setting in settings if setting["type"] != "boolean"} == {"machine"}
