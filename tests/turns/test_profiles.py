import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.casts import Stage
from turnd.agents.profile import Profile, load_profile, profile_names
from turnd.agents.recognise import recognise
from turnd.errors import BadInput, BadUsage
from turnd.locations import Locations

GUIDE = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text()


@pytest.fixture
def locations(tmp_path):
    (tmp_path / "profiles").mkdir()
    return Locations(tmp_path, tmp_path, tmp_path)


def found(line, locations, agent=None):
    return recognise(shlex.split(line), locations, agent, {"PATH": str(locations.home)})


@pytest.mark.parametrize(
    ("line", "agent", "position"),
    [
        ("claude", "claude", 0),
        ("/opt/bin/codex --oss", "codex", 0),
        ("npx -y @anthropic-ai/claude-code@latest", "claude", 2),
        ("npx -p @google/gemini-cli gemini", "gemini", 3),
        ("npm exec -- @openai/codex", "codex", 3),
        ("npm exec @openai/codex", "codex", None),
        ("pnpm dlx opencode-ai", "opencode", 2),
        ("uvx --python 3.12 --from aider-chat==0.86 aider", "aider", 5),
        ("uv tool run aider-chat", "aider", 3),
        ("python3.12 -m aider", "aider", 2),
        ("env -u CI A=1 nice -n 5 claude", "claude", 7),
        ("node /usr/lib/node_modules/@google/gemini-cli/dist/index.js", "gemini", 1),
        ("bash -lc 'cd shop && A=1 exec claude --verbose'", "claude", None),
        ("npx @github/copilot", "copilot", 1),
        ("cn --auto", "continue", 0),
        ("uvx --from mistral-vibe vibe", "vibe", 3),
        ("sh -c 'echo claude'", "generic", None),
        ("git log claude", "generic", None),
        ("npx @other/claude", "generic", None),
    ],
)
def test_an_agent_is_found_behind_its_launcher(locations, line, agent, position):
    recognised = found(line, locations)

    assert (recognised.agent, recognised.position) == (agent, position)


@pytest.mark.parametrize(
    ("line", "one_shot", "prompt"),
    [
        ("claude 'fix it'", False, "fix it"),
        ("claude --model opus -c 'fix it'", False, "fix it"),
        ("claude --resume abc", False, None),
        ("claude --add-dir a b", False, None),
        ("claude --an-option-of-tomorrow value", False, None),
        ("claude -p 'fix it'", True, "fix it"),
        ("claude mcp list", True, None),
        ("codex -p work", False, None),
        ("codex resume --last", False, None),
        ("codex exec --json 'fix it'", True, "fix it"),
        ("gemini -i 'fix it'", False, "fix it"),
        ("gemini --prompt='fix it'", True, "fix it"),
        ("opencode ../shop", False, None),
        ("opencode run fix it", True, "fix it"),
        ("aider a.py -m 'fix it'", True, "fix it"),
        ("aider a.py", False, None),
        ("sh -c 'claude \"$TASK\"'", False, None),
        ("sh -c 'claude -p hello > log'", True, "hello"),
    ],
)
def test_the_agents_arguments_are_read(locations, line, one_shot, prompt):
    assert found(line, locations)[3:5] == (one_shot, prompt)


def test_stdin_is_a_prompt_only_where_the_agent_would_take_it_for_one(locations):
    prompts = ["codex exec", "codex exec -", "claude -p", "gemini -y", "opencode run"]
    others = ["codex login --with-api-key", "claude -p review", "opencode secrets add", "cat"]

    assert [line for line in prompts + others if found(line, locations).reads_prompt] == prompts


def test_an_agent_is_found_in_a_script_or_behind_a_link(locations):
    script, target = locations.home / "work", locations.home / "claude"
    script.write_text('#!/bin/sh\n# not codex\ncommand -v gemini\nexec claude --verbose \\\n "$@"\n')
    target.write_bytes(b"\x7fELF\0")
    (locations.home / "cc").symlink_to(target)
    script.chmod(0o755)
    target.chmod(0o755)

    assert found("work -p go", locations) == ("claude", "claude", None, True, "go", False)
    assert found(f"bash {script}", locations).agent == "claude"
    assert found("cc", locations)[:5] == ("claude", "claude", 0, False, None)


def test_a_named_agent_outranks_the_command(locations):
    assert found("ssh box", locations, "codex")[:5] == ("codex", "codex", None, False, None)
    assert found("npx helper@2", locations)[:2] == ("generic", "helper")
    assert found("claude", locations, "generic")[:2] == ("generic", "claude")
    with pytest.raises(BadUsage, match="no profile for the agent `clod`"):
        found("claude", locations, "clod")


def test_recognising_imports_nothing_heavy():
    code = "import sys, turnd.agents.recognise; print({'pydantic', 'pyte'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_guides_example_finds_its_agents_turns(locations, encoding):
    example = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
    (locations.profiles / "wren.toml").write_text(example, encoding, newline="\r\n")
    assert found("npx wren-cli", locations).agent == "wren"
    stage = Stage(load_profile("wren", locations))
    stage.print("wren> ")
    stage.enter("add tax")
    stage.print("Pondering (1s)", wait=10)
    stage.print("\rApply this patch? [y/n] ", wait=10)
    stage.enter("n")
    stage.print("wren> ", wait=1)

    assert "wren" in profile_names(locations)
    assert (stage.summary, stage.notices) == ([("add tax", "denied")], [])


def test_the_guide_names_every_setting():
    tables = Profile.model_json_schema()["$defs"].values()

    assert [name for table in tables for name in table["properties"] if f"`{name}`" not in GUIDE] == []


def test_a_users_file_changes_only_what_it_names(locations):
    built_in = load_profile("claude", locations)
    (locations.profiles / "claude.toml").write_text(
        '[[rules]]\nname = "idle title"\nstate = "idle"\ntitle = "^#"\n'
        '[[rules]]\nname = "mine"\nstate = "working"\nscreen = "busy"\n[timing]\nquiet = 9\n'
    )
    changed = load_profile("claude", locations)

    assert [rule.name for rule in changed.rules] == ["mine", *(rule.name for rule in built_in.rules)]
    assert [rule.title.pattern for rule in changed.rules if rule.name == "idle title"] == ["^#"]
    assert (changed.timing.quiet, changed.timing.settle) == (9, built_in.timing.settle)
    assert changed.input == built_in.input


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("rules = [", "not valid TOML"),
        ("rules = 3", "`rules`"),
        ("input = 3", "`input`"),
        ("[timing]\nqiuet = 2", "`timing.qiuet` is not a known setting"),
        ("[timing]\nquiet = nan", "`timing.quiet`"),
        ("[input]\nbox = '('", "`input.box`: not a regular expression"),
        ("[input]\nbox = '>'", "needs a group named text"),
        ("[[rules]]\nname = 'a'\nstate = 'idle'", "exactly one of"),
        ("[[rules]]\nstate = 'idle'\ntitle = 'a'", "`rules.0.name`"),
        ("[command]\nprograms = 'claude'", "`command.programs`"),
    ],
)
def test_a_broken_profile_is_refused_by_name_and_spoils_no_other(locations, text, problem):
    (locations.profiles / "claude.toml").write_text(text)

    with pytest.raises(BadInput, match=r"claude\.toml") as caught:
        load_profile("claude", locations)
    assert problem in caught.value.message
    assert found("codex", locations).agent == "codex"


def test_no_pattern_has_a_possessive_group_which_early_python_3_11_gets_wrong():
    package = Path(__file__).parents[2] / "turnd"
    possessive_group = re.compile(r"(?m)^[^#\n]*(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    sources = [*package.rglob("*.py"), *package.rglob("*.toml")]

    assert [path.name for path in sources if possessive_group.search(path.read_text())] == []
