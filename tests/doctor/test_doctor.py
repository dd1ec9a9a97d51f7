"""What `doctor` says of the programs, disks and permissions that turnd depends on."""

import errno
import os
import sqlite3
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from tests.support.recorder import recorder_of
from turnd.cli import service
from turnd.doctor import Level, diagnose, installation
from turnd.doctor.setup import Setup
from turnd.errors import TurndError
from turnd.service.launchd import Launchd
from turnd.service.manager import ServiceStatus
from turnd.workspace import Workspace


def troubles(project, **variables):
    found = diagnose(project.home.locations, project.home.environment | variables, Workspace(project.root))
    return [each for each in found if each.level is not Level.OK]


def test_a_sound_workspace_has_nothing_to_mend(project):
    project.sync()
    assert troubles(project) == []


def test_each_repository_that_safe_directory_refuses_is_named(home, project):
    inner = home.project("shop/it's inner", {"a": ""})
    project.sync()
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}

    refused = troubles(project, **foreign)

    assert [each.message.split(", so")[0] for each in refused] == [
        f"git refuses {project.root}",
        f"git refuses {inner.root}",
    ]
    for each in refused:
        home.run("sh", "-c", each.remedy.split("`")[1])
    assert troubles(project, **foreign) == []


def test_a_repository_in_a_format_that_git_does_not_know_is_named(project):
    project.git("config", "core.repositoryFormatVersion", "9")
    [refused] = troubles(project)
    assert (refused.topic, "safe.directory" in refused.remedy) == ("repositories", False)


@pytest.mark.parametrize(
    ("version", "complaints"),
    [
        ("2.9.5", ["git 2.9.5 is too old; turnd needs 2.18"]),
        ("2.39.5 (Apple Git-154)", []),
        ("3.0.0.rc1", []),
    ],
)
def test_an_old_git_is_named(home, project, version, complaints):
    (home.folder / "git").write_text(f"#!/bin/sh\necho 'git version {version}'\n")
    (home.folder / "git").chmod(0o755)
    assert [each.message for each in troubles(project, PATH=str(home.folder))] == complaints


def test_a_missing_git_is_named_once(home, project):
    assert [each.message for each in troubles(project, PATH=str(home.folder))] == ["git is not on PATH"]


def test_an_old_sqlite_is_named(project, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    assert [each.message for each in troubles(project)] == ["SQLite 3.7.17 is too old; turnd needs 3.24"]


@pytest.mark.parametrize(("outer", "inner", "count"), [("ext4", "nfs4", 1), ("smbfs", "apfs", 0)])
def test_a_store_on_a_network_disk_is_named(home, project, monkeypatch, outer, inner, count):
    mounts = [
        ("/", outer),
        (str(home.folder), "autofs"),
        (str(home.folder), inner),
        (f"{home.folder}/t", "nfs"),
    ]
    table = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    assert [f"network disk ({inner})" in each.message for each in troubles(project)] == [True] * count


def test_a_folder_that_macos_keeps_from_the_daemon_gets_a_clear_error_and_a_remedy(home, monkeypatch):
    project = home.project("Documents/shop", {"a": ""})
    real = os.open

    def guarded(path, *more, **options):
        if str(path).startswith(str(project.root)):
            raise OSError(errno.EPERM, "Operation not permitted", path)
        return real(path, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", guarded)
        with (
            pytest.raises(TurndError, match="privacy settings keep the daemon out") as denial,
            recorder_of(project),
        ):
            pass

    trouble = {str(project.root): [denial.value.message, denial.value.hint]}
    monkeypatch.setattr(Setup, "ping", {"pid": 1, "version": installation.__version__, "workspaces": trouble})
    status = ServiceStatus("launchd", home.folder, installed=True, enabled=True, pid=1)
    monkeypatch.setattr(installation, "service_status", lambda *_: status)
    assert [(each.topic, each.level, "Full Disk Access" in each.remedy) for each in troubles(project)] == [
        ("daemon", "problem", True),
        ("service", "note", True),
    ]


def test_installing_the_launchd_agent_warns_of_the_workspaces_that_it_may_not_reach(
    home, project, monkeypatch
):
    guarded = home.project("Desktop/app", {"a": ""})
    for each in (project, guarded):
        each.sync()
    monkeypatch.setattr(service, "system_manager", lambda *more: Launchd(*more, "python"))
    monkeypatch.setattr(Launchd, "install", lambda self: None)

    said = CliRunner().invoke(service.install, env=home.environment).stderr

    assert "Warning: macOS does not give the service your terminal's access" in said
    assert (str(guarded.root) in said, str(project.root) in said) == (True, False)
