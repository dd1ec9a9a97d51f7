import json

from turnd.agents.hooks.install import HookState, InstalledHooks


def test_hooks_that_the_first_release_installed_are_no_problem(project):
    home = project.home
    for agent in ("claude", "opencode"):
        project.turnctl("hooks", "install", agent)
    claude, opencode = (InstalledHooks(a, home.locations, home.environment) for a in ("claude", "opencode"))
    settings = json.loads(claude.path.read_text())
    del settings["hooks"]["PermissionDenied"]
    claude.path.write_text(json.dumps(settings))
    opencode.path.write_text(opencode.path.read_text().replace("gatherResponse", "earlier"))

    assert [hooks.status().state for hooks in (claude, opencode)] == [HookState.INSTALLED] * 2
    assert "newer ones would tell it more" in project.turnctl("doctor").stdout

    del settings["hooks"]["Stop"]
    claude.path.write_text(json.dumps(settings))
    assert claude.status().state is HookState.OUTDATED
