from tests.support.api import project_over
from tests.support.ledger import History
from tests.support.transcripts import install_recorded
from turnctl.render.audit import report_lines
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter
from turnd.audit.report import build_report, summarise_sessions
from turnd.model import OUTSIDE, Approval, Credit, Evidence
from turnd.views.selection import resolve


def test_routes_come_from_the_author_and_the_approval():
    history = History()
    turn = history.turn({"unsure": "x\n"})
    for path, author, approval in (
        ("asked", "s1", Approval.DECIDED),
        ("evil\x1b[2J", "s1", Approval.AUTO),
        ("inner", "s1.1", Approval.DECIDED),
        ("unasked", "s1.2", Approval.AUTO),
    ):
        history.change(path, "x\ny\n", Credit(author, Evidence.TOOL, turn, approval=approval))
    history.change("mine", "x\n")
    history.change("either", "x\n", Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=("s1", "s2")))
    report = build_report(history.store, resolve(history.store, "s1"))
    assert {route: (t.changes, t.added, t.approved) for route, t in report.routes.items()} == {
        "decided": (1, 2, 1),
        "auto": (1, 2, 0),
        "subagent": (2, 4, 1),
        "unknown": (1, 1, 0),
    }
    project, paint = project_over(history.store), Painter(False)
    text = "\n".join(report_lines(project.select("s1").report(), Authors(project, paint), paint))
    assert "s1 had no hooks" in text
    assert "Not counted: 1 ambiguous change (either)." in text
    assert "\x1b" not in text


def test_sessions_are_chosen_by_when_they_worked():
    history = History()
    history.turn({"a": "x\n"})
    between = history.clock = history.clock + 100
    history.clock += 100
    history.turn({"a": "y\n"}, author="s2")
    assert [s.session.author for s in summarise_sessions(history.store, since=between)] == ["s2"]
    assert [s.session.author for s in summarise_sessions(history.store, until=between)] == ["s1"]


def test_a_fix_that_a_later_turn_removes_with_sed_is_reported(home):
    project = home.project("shop", {"a.py": "start()\n"})
    project.turn({"a.py": "start()\nvalidate(email)\n"}, "Fix the check")
    with project.open_turn("Tidy up"):
        project.run("sed", "-i", "/validate/d", "a.py", check=True)
    (finding,) = project.json("undone")
    assert finding.items() >= {"path": "a.py", "kind": "reverted", "turn": 1, "by_turn": 2}.items()
    text = project.turnctl("report").stdout
    assert all(part in text for part in ("Fix the check", "Tidy up", "-validate(email)", "marked by hand"))
    story = project.turnctl("file", "a.py").stdout
    assert story.index("+validate(email)") < story.index("> Tidy up") < story.index("-validate(email)")
    assert project.turnctl("file", "b.py", check=False).status == 1
    (row,) = project.json("sessions", "--all", "--since", "yesterday", "-C", home.folder)
    assert (row["workspace"], row["turns"], row["changes"]) == (str(project.root), 2, 2)


def test_transcripts_need_no_daemon_and_leave_no_state(home):
    project = home.project("shop", {})
    assert "CLAUDE_CONFIG_DIR" in project.turnctl("report", "--transcripts", check=False).stderr
    home.environment["CLAUDE_CONFIG_DIR"] = str(home.folder / "moved")
    install_recorded("undone", home.folder / "moved", project.root)
    report = project.json("report", "--transcripts")
    assert {route: tally["changes"] for route, tally in report["routes"].items()} == {
        "decided": 0,
        "auto": 4,
        "subagent": 1,
        "unknown": 0,
    }
    fates = [(f["turn"], f["kind"], f["by_turn"]) for f in report["undone"]]
    assert fates == [(1, "overwritten", 4), (3, "reverted", 5)]
    assert "permission mode" in " ".join(report["unseen"])
    changes = project.json("file", "src/checkout.py", "--transcripts")
    assert [(change["turn"], change["route"]) for change in changes] == [(n, "auto") for n in (1, 3, 4, 5)]
    assert "~/shop" in project.turnctl("sessions", "--all", "--transcripts").stdout
    assert not home.locations.data.exists()
