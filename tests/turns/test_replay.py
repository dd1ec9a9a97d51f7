import io
import json

import pytest

from tests.lab.score import faults
from tests.support.casts import cast_of, truth_of, unpacked
from turnd.errors import BadInput
from turnd.terminal.cast import CastWriter, Header, read_cast

HEADER = b'{"version": 2, "width": 80, "height": 24}\n'


def read(data):
    header, events = read_cast(io.BytesIO(data), "a.cast")
    return header, list(events)


def test_what_is_written_is_read_back():
    file = io.StringIO()
    writer = CastWriter(file, 80, 24, 1000, "claude", "claude -c")
    writer.output(1001, "你".encode()[:2])
    writer.input(1001.5, b"\r")
    writer.output(1002, "你".encode()[2:])
    writer.resize(1003, 60, 20)

    assert read(file.getvalue().encode()) == (
        Header(80, 24, "claude", "claude -c"),
        [(1.5, "i", "\r"), (2, "o", "你"), (3, "r", "60x20")],
    )


def test_a_bom_crlf_and_a_last_line_that_was_cut_off_are_accepted():
    data = b"\xef\xbb\xbf" + HEADER.replace(b"\n", b"\r\n") + b'\r\n[1, "o", "a"]\r\n[2, "o", "b'

    assert read(data)[1] == [(1, "o", "a")]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "is empty"),
        (b"hello\n", "not an asciicast"),
        (b"[" * 100_000, "not an asciicast"),
        (HEADER.decode().encode("utf-16"), "not UTF-8"),
        (b'{"version": 1}', "version 1"),
        (b'{"version": 3, "term": {"cols": "80"}}', "no window size"),
        (HEADER + b'[1, "o"]\n', "line 2: expected an event"),
        (HEADER + b'[NaN, "o", ""]\n', "line 2: expected an event"),
        (HEADER + b'[1, "r", "wide"]\n', "line 2: a resize"),
    ],
)
def test_a_bad_cast_is_refused_with_the_cause(data, problem):
    with pytest.raises(BadInput, match=problem):
        read(data)


def test_replay_prints_a_table_and_explains_it(home):
    (home.folder / "a.cast").write_bytes(unpacked("claude/interrupt", "session.cast"))

    table = home.run("turnd", "replay", "a.cast", "--agent", "claude", "--explain").stdout.splitlines()

    assert table[0] == "Profile: claude"
    assert any("ended" in line and "[title: idle title; interrupt key]" in line for line in table)
    assert [line.split()[3] for line in table[-4:]] == ["Outcome", "interrupted", "error", "completed"]


def test_version_3_is_replayed_with_the_profile_of_its_command(home):
    header, events = cast_of("claude/interrupt")
    term = {"cols": header.columns, "rows": header.rows}
    lines = [
        json.dumps({"version": 3, "term": term, "command": "npx @anthropic-ai/claude-code"}),
        "# A note.",
    ]
    for before, event in zip([0, *(event.time for event in events)], events, strict=False):
        lines.append(json.dumps([event.time - before, event.code, event.text]))
    (home.folder / "a.cast").write_text("\n".join([*lines, '[0, "x", "0"]']))

    turns = json.loads(home.run("turnd", "replay", "a.cast", "--json").stdout)

    assert faults(truth_of("claude/interrupt"), turns, 1.5, False) == [None] * 3


def test_a_missing_cast_is_one_clear_error(home):
    result = home.run("turnd", "replay", "gone.cast")

    assert (result.status, result.stderr.splitlines()[0]) == (
        1,
        "Error: Cannot read gone.cast: No such file or directory",
    )
