import pytest

from turnd.config import load_config
from turnd.errors import BadInput

TEXT = '# Réglages\n[files]\nexclude = ["données/"]\n\n[retention]\ndays = 7\n'


def load(home, data, root=None):
    home.configure("")
    home.locations.config_file.write_bytes(data)
    return load_config(home.locations, root)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_it_is_read_however_it_was_saved(home, encoding, line_end):
    config = load(home, TEXT.replace("\n", line_end).encode(encoding))

    assert (config.files.exclude, config.retention.days) == (["données/"], 7)


def test_a_workspaces_table_overrides_only_what_it_names(home):
    data = (TEXT + '[workspaces."~/shop".retention]\nsize_mb = 5\n').encode()

    assert load(home, data, home.folder / "shop").retention.model_dump() == {"days": 7, "size_mb": 5}
    assert load(home, data, home.folder / "other").retention.size_mb == 2048


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[files\n", "not valid TOML"),
        ("[retention]\ndays = 0\n", "`retention.days`: Input should be greater than 0"),
        ('[retention]\ndays = "7"\n', "`retention.days`: Input should be a valid number"),
        ('[files]\nexclude = "*.log"\n', "`files.exclude`: Input should be a valid list"),
        ('[workspaces."/a".file]\n', "`workspaces./a.file` is not a known setting"),
        ("#" * (2 << 20), "larger than 1 MB"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_refused_with_its_cause(home, text, cause):
    with pytest.raises(BadInput) as refusal:
        load(home, text.encode())

    assert "config.toml" in refusal.value.message
    assert cause in refusal.value.message
