import json
import os
import signal
import subprocess
import sys
import venv

import psutil
import pytest

from tests.support.waiting import until

IGNORED = ".venv/\nnode_modules/\ndist/\n__pycache__/\n.env\n"
CHECK = "import shop, sys; sys.exit(shop.VALUE >= 3)"
FINDER = """import sys, importlib.util
MAPPING = {"shop": %r}
class Finder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install():
    sys.meta_path.append(Finder)
"""


@pytest.fixture
def project(home):
    """Turn 3 of 5 breaks it, and every version has the same size."""
    project = home.project("shop", {".gitignore": IGNORED, "src/shop/__init__.py": "VALUE = 0\n"})
    for number in range(1, 6):
        project.turn({"src/shop/__init__.py": f"VALUE = {number}\n"}, f"Step {number}")
    return project


def culprit(project, *arguments, **options):
    before = project.tree()
    result = project.turnctl("bisect", "--json", *arguments, **options)
    assert project.tree() == before
    assert "Warning" not in result.stderr
    assert not list((project.home.folder / "tmp").iterdir())
    return json.loads(result.stdout)["turn"]


def make_environment(folder, source, finder=False):
    """As `pip install -e` leaves one, with a console script."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    if finder:
        (packages / "__editable___shop_finder.py").write_text(FINDER % str(source / "shop"))
    pointer = "import __editable___shop_finder as f; f.install()" if finder else source
    (packages / "__editable__.shop.pth").write_text(f"{pointer}\n")
    (folder / "bin/check").write_text(f"#!{folder}/bin/python -I\n{CHECK}\n")
    (folder / "bin/check").chmod(0o755)
    return packages


def test_it_prints_the_prompt_and_the_diff(project):
    result = project.turnctl("bisect", "--", "grep", "-q", "= [012]", "src/shop/__init__.py")
    assert result.stdout.startswith("Turn 3 is the first after which the command fails.")
    assert all(part in result.stdout for part in ("> Step 3", "-VALUE = 2", "+VALUE = 3"))
    assert "Run 1 of about 5: after turn 5" in result.stderr


@pytest.mark.parametrize(("place", "finder"), [("shop/.venv", False), ("shop/.venv", True), ("outer", True)])
def test_editable_installs_are_redirected(project, place, finder):
    folder = project.home.folder / place
    make_environment(folder, project.root / "src", finder)
    assert project.run(str(folder / "bin/check")).status == 1  # This leaves bytecode behind.
    activated = {"PATH": f"{folder}/bin:{project.home.environment['PATH']}", "VIRTUAL_ENV": str(folder)}
    assert culprit(project, "--", "check", env=activated) == 3


def test_an_interpreter_that_is_not_copied_is_redirected_too(project):
    folder = project.home.folder / "hidden"
    make_environment(folder, project.root / "src", finder=True)
    assert culprit(project, "--", "sh", "-c", f"{folder}/bin/python -c '{CHECK}'") == 3


def test_code_that_would_come_from_the_live_tree_is_refused(project):
    script = project.home.folder / "check.py"
    script.write_text(f"import sys; sys.path.insert(0, '{project.root}/src')\n{CHECK}")
    result = project.turnctl("bisect", "-q", "--", sys.executable, script, check=False)
    assert result.status == 1
    assert "__init__.py from the live tree, so it would not test the earlier code" in result.stderr


def test_a_script_that_names_the_live_tree_is_redirected(project):
    project.write("check", f"cd {project.root}; touch made; grep -q '= [012]' src/shop/__init__.py\n")
    assert culprit(project, "--with", "check", "--", "sh", "check") == 3


def test_symlinks_from_elsewhere_lead_into_the_copy(project):
    folder = project.home.folder
    (folder / "bin").mkdir()
    for name, target in (("bin/check", "../shop/check"), ("link", "shop"), ("my link", "shop")):
        (folder / name).symlink_to(target)
    test = f"grep -q '= [012]' {folder}/link/src/shop/__init__.py"
    project.write("check", f"#!/bin/sh\ntouch $(realpath $0).ran; {test}\n")
    (project.root / "check").chmod(0o755)
    linked = {"PATH": f"{folder}/bin:{project.home.environment['PATH']}", "PWD": f"{folder}/my link"}
    setup = f"touch '{folder}/my link/made' {folder}/link/too"
    assert culprit(project, "--with", "check", "--setup", setup, "--", "check", env=linked) == 3


def test_a_copied_install_is_refused(project):
    record = make_environment(project.root / ".venv", project.root / "src") / "shop-1.dist-info"
    record.mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": project.root.as_uri(), "dir_info": {}}))
    assert "--setup" in project.turnctl("bisect", "--", "true", check=False).stderr


@pytest.mark.parametrize("target", ["../src/shop", "{root}/src/shop", "../../shop/src/shop"])
def test_workspace_links_lead_into_the_copy_and_writes_stay_there(project, target):
    project.write_all({"node_modules/dep/index": "dep\n", ".env": "secret\n"})
    (project.root / "node_modules/shop").symlink_to(target.format(root=project.root))
    script = (
        "grep -q dep node_modules/dep/index && grep -q secret .env || exit 200;"
        "echo x >> node_modules/dep/index;"
        "rm .env; grep -q '= [012]' node_modules/shop/__init__.py; s=$?; rm node_modules/shop/*; exit $s"
    )
    assert culprit(project, "--", "sh", "-c", script) == 3


def test_no_build_of_another_state_is_tested(project):
    project.write("dist/out", "VALUE = 5\n")
    build = "test -e dist/out || { mkdir dist; cp src/shop/__init__.py dist/out; }"
    assert culprit(project, "--setup", build, "--", "grep", "-q", "= [012]", "dist/out") == 3


def test_a_newer_test_can_be_used_throughout(project):
    project.write("src/check.py", CHECK)
    result = project.turnctl("bisect", "-q", "--", sys.executable, "src/check.py", check=False)
    assert (result.status, "already fails at the start" in result.stderr) == (1, True)
    assert culprit(project, "-C", "src", "--with", "check.py", "--", sys.executable, "check.py") == 3


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["true"], "passes at the end"),
        (["sh", "-c", "exit 125"], "No state that could be tested fails"),
        (["sh", "-c", "kill $$"], "The search stops: exit status 143"),
        (["no-such-program"], "Cannot run no-such-program"),
        (["sh", "-c", 'echo x > "$HOME/shop/.env"'], "the work tree was written to meanwhile"),
    ],
)
def test_other_ends_are_explained(project, command, words):
    result = project.turnctl("bisect", "--", *command, check=False)
    assert result.status == 1
    assert words in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_removes_the_copy_and_ends_the_command(project, number):
    mark = project.home.folder / "pid"
    with subprocess.Popen(
        ["turnctl", "bisect", "--", "sh", "-c", f"echo $$ > {mark}; exec sleep 100"],
        cwd=project.root,
        env=project.home.environment,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(lambda: mark.exists() and mark.read_text().endswith("\n"), "the command's start")
        os.kill(process.pid, number)
    assert process.returncode == 128 + number
    assert not psutil.pid_exists(int(mark.read_text()))
    assert not list((project.home.folder / "tmp").iterdir())
