"""Masking what looks like a credential in text that is about to leave the machine.

The patterns for services' keys and for secrets' names come from detect-secrets. That library is made for
source files, so the rules for prose and command lines are added here. Nothing is checked over the network.
"""

import re
from collections.abc import Iterator
from functools import cache

MASK = "[masked]"

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\Z)", re.DOTALL)
_WORD = re.compile(r"[\w+/=.-]+", re.ASCII)
_LONG_WORD = re.compile(r"[\w+/-]{20,}=*", re.ASCII)
_HEX_KEY = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{32}|[0-9a-f]{48})(?![0-9a-f])")  # Not a commit, nor SHA-256.
_LEAST_ENTROPY = 4.0  # Bits for each character. Names in code stay below it.
# The library's own list, which a test compares. Importing the library takes as long as a whole commit.
SECRET_NAMES = (
    r"api[_\.\-]?key", "auth_?key", "service_?key", "account_?key", "db_?key", "database_?key", "priv_?key",
    "private_?key", "client_?key", "db_?pass", "database_?pass", "key_?pass", "password", "passwd", "token",
    r"_pass\b", "pwd", "secret", "contraseña", "contrasena", "nessus_?key",
)  # fmt: skip


def mask_credentials(text: str) -> str:
    text = _PRIVATE_KEY.sub(MASK, text)
    pieces, done = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _named():
        yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
    for word in _LONG_WORD.finditer(text):
        is_random = any(map(_is_jumbled, re.split("[/_-]", word[0]))) and _entropy(word[0]) > _LEAST_ENTROPY
        if is_random or _HEX_KEY.search(word[0]):
            yield word.span()
    for word in _WORD.finditer(text):
        # A pattern may match only the start of a key. Some take long over a very long word.
        if len(word[0]) >= 16 and any(pattern.search(word[0][:500]) for pattern in _shaped()):
            yield word.start(), word.start() + len(word[0].rstrip("."))


def _is_jumbled(part: str) -> bool:
    """Whether digits are strewn among letters, as they are in no name."""
    return len(part) >= 12 and len(re.findall(r"\d[A-Za-z]|[A-Z]{2}[a-z][A-Z]", part)) >= 2


def _entropy(word: str) -> float:
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    return float(Base64HighEntropyString().calculate_shannon_entropy(word))


@cache
def _shaped() -> list[re.Pattern[str]]:
    """Keys that are known by their own shape."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class().values()
    return [pattern for detector in detectors for pattern in getattr(detector, "denylist", ())]


@cache
def _named() -> list[re.Pattern[str]]:
    """Values that are known by what stands before them. The last group that matches is the value."""
    name = rf"(?:{'|'.join(SECRET_NAMES)}|passphrase|access[_ ]key|api key)"
    quoted = r"""(?:"([^"\n]+)"|'([^'\n]+)')"""
    bare = r"""([^\s"'`$<({\[][^\s"'`,;&)]*)"""
    unlike_a_word = r"(?=[A-Za-z_.-]{0,40}[\d!@#%^*])(?=\S{6})"
    rules = (
        rf"""{name}(?:_\w{{1,30}})?["']?\s?(?::=|=>|[:=]| is )\s?(?:{quoted}|{unlike_a_word}{bare})""",
        rf"{name}(?:_\w{{1,30}})?={bare}",
        rf"--[\w-]{{0,30}}{name} (?:{quoted}|(?!-){bare})",
        rf"\b(?:Bearer|Authorization: \w+) (?=\S{{12}})(?![a-z]+\b){bare}",
        r"://[^\s:/@]*:([^\s/@]+)@",
        rf"\bcurl\b[^\n]{{0,300}}? (?:-u|--user) ['\"]?[^\s:]+:{bare}",
    )
    return [re.compile(rule, re.IGNORECASE) for rule in rules]
