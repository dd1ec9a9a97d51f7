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


def mask_credentials(text: str) -> str:
    text = _PRIVATE_KEY.sub(MASK, text)
    pieces, done = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    for pattern in _named():
        yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
    entropy = Base64HighEntropyString().calculate_shannon_entropy
    for word in _LONG_WORD.finditer(text):
        is_random = any(map(_is_jumbled, re.split("[/_-]", word[0]))) and entropy(word[0]) > _LEAST_ENTROPY
        if is_random or _HEX_KEY.search(word[0]):
            yield word.span()
    for word in _WORD.finditer(text):
        # A pattern may match only the start of a key. Some take long over a very long word.
        if len(word[0]) >= 16 and any(pattern.search(word[0][:500]) for pattern in _shaped()):
            yield word.start(), word.start() + len(word[0].rstrip("."))


def _is_jumbled(part: str) -> bool:
    """Whether digits are strewn among letters, as they are in no name."""
    return len(part) >= 12 and len(re.findall(r"\d[A-Za-z]|[A-Z]{2}[a-z][A-Z]", part)) >= 2


@cache
def _shaped() -> list[re.Pattern[str]]:
    """Keys that are known by their own shape."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class().values()
    return [pattern for detector in detectors for pattern in getattr(detector, "denylist", ())]


@cache
def _named() -> list[re.Pattern[str]]:
    """Values that are known by what stands before them. The last group that matches is the value."""
    from detect_secrets.plugins.keyword import DENYLIST

    name = rf"(?:{'|'.join(word for word in DENYLIST if '.*' not in word)}|passphrase|access[_ ]key|api key)"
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
