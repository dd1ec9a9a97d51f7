from tests.support.guide import GUIDE, comparable, replayed


def test_the_guides_commands_print_what_it_shows(home):
    assert comparable(replayed(home)) == comparable(GUIDE.read_text()), "Run `python -m tests.support.guide`"


def test_the_practice_folder_must_be_new(home):
    (home.folder / "tour").mkdir()
    (home.folder / "tour/mine").touch()
    result = home.run("turnd", "demo", "--practice", "tour")
    assert (result.status, "tour is not empty" in result.stderr) == (1, True)
    assert [path.name for path in (home.folder / "tour").iterdir()] == ["mine"]
