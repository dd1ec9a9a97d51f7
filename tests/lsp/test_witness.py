"""A save of what was typed in the editor is the user's, whatever an agent is doing just then."""

from tests.support.agents import Hooked, Wrapper, owners
from tests.support.editor import editor_in
from tests.support.waiting import later

MINE = ("README.md", "outside", "editor", None)


async def test_a_save_during_a_shell_command_is_the_users(project):
    agent = Hooked(project)
    agent.prompt("Build")
    async with editor_in(project) as editor:
        editor.open("README.md")
        with agent.shell():
            editor.type("README.md", "# My shop\n")
            await editor.hover("README.md", 0)
            await editor.save("README.md")
            await editor.save("README.md", late_text="# My own shop\n")
            project.write("built.txt", "by make\n")
    agent.stop()

    assert owners(project) == [MINE, MINE, ("built.txt", "s1", "shell", 1)]


async def test_saving_an_agents_text_again_claims_nothing(project):
    agent = Wrapper(project)
    agent.start("Rename the shop")
    async with editor_in(project) as editor:
        editor.open("README.md")
        editor.type("README.md", "thrown away\n")
        later()
        project.write("README.md", "# Store\n")
        project.sync()
        await editor.reload("README.md")
        later()
        await editor.save("README.md")
        assert owners(project) == [("README.md", "s1", "timing", 1)]

        editor.type("README.md", "# Store\nmine\n")
        await editor.save("README.md")
    agent.close()

    assert owners(project) == [("README.md", "s1", "timing", 1), MINE]


async def test_a_save_claims_no_lines_that_were_never_recorded_apart_from_it(project):
    project.sync()
    async with editor_in(project) as editor:
        editor.open("README.md")
        await editor.command("unwatch")  # The server's own first catching up is over.
        project.home.kill_daemon()
        project.write("README.md", "# Shop\nby someone\n")
        await editor.reload("README.md")
        editor.type("README.md", "# Shop\nby someone\nmine\n")
        await editor.save("README.md")

    assert owners(project) == [("README.md", "outside", "none", None)]
