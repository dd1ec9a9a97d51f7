import pytest
from detect_secrets.plugins.keyword import DENYLIST

from turnd.credentials import SECRET_NAMES, mask_credentials

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zt4LmX9vB2nR8kW3yH6dJ1"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Use {} for the bucket.", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("push with {}.", "ghp" + "_" + "a" * 36),
        ("my key is {} ok", f"sk-ant-api03-{RANDOM}-{RANDOM}"),
        ("try `{}`", f"glpat-{RANDOM}"),
        ("DB_PASSWORD={} make test", "swordfish"),
        ("the password is {}", "hunter22"),
        ('{{"api_key": "{}"}}', "open sesame"),
        ("mysql --password {} shop", "swordfish"),
        ("connect to postgres://shop:{}@db/shop", "swordfish"),
        ("curl -H 'Authorization: Bearer {}' localhost", "abc123def456ghi"),
        ("curl -s -u admin:{} localhost", "swordfish"),
        ("sign with {}", "0f" * 16),
        ("Here:\n{}\nThanks", "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_credential_is_masked_and_the_words_around_it_stay(text, secret):
    assert mask_credentials(text.format(secret)) == text.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "The password is checked first, and the token: it expires.",
        "Revert 4b709f5a0c1d2e3f4b709f5a0c1d2e3f4b709f5a in src/components/OAuth2ClientProvider/index_v2.tsx",
        "Set max_tokens=4096 and TOKEN=$TOKEN in test_sha256_of_base64_utf8_strings",
        "claude --resume e2205018-9b16-4b6e-83a5-bd60dedc2160",
        "Use Bearer authentication with https://example.com:8080/a@b",
    ],
)
def test_ordinary_words_stay(text):
    assert mask_credentials(text) == text


def test_the_names_of_secrets_are_the_librarys():
    assert list(SECRET_NAMES) == [word for word in DENYLIST if ".*" not in word]
