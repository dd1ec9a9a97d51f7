"""Guessing from its text whether a shell command writes files. A script that it runs is not looked into."""

import re

_LONGEST = 20_000
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)", re.DOTALL)
_REDIRECTION = re.compile(r"(?<![-=<>])>>?\|?(?![>&=(])\s*+(?!/dev/)\S")
_WRITER = re.compile(
    r"""(?:^|[\n;&|({`]|\b(?:sudo|xargs|do|then|else|npx|run)\s|\s-(?:m|exec)\s)\s*+(?:\S*/)?(?:
        (?:rm|mv|cp|ln|tee|touch|patch|truncate|dd|chmod|rsync|unzip|black|isort|rustfmt)(?:\s|$)
      | (?:g?sed|perl)\s(?:[^\n;&|]*\s)?(?:-[a-zA-Z]*i|--in-place)
      | git\s+(?:-C\s+\S+\s+)?(?:am|apply|checkout|cherry-pick|clean|merge|mv|pull|rebase|reset|restore|revert
                                |rm|stash(?!\s+(?:list|show))|switch)(?:\s|$)
      | (?:ruff\s+format|cargo\s+fmt|go\s+fmt)\b(?![^\n;&|]*--(?:check|diff))
    ) | \s(?:--write|--fix|-delete)(?:\s|$)""",
    re.VERBOSE,
)
_WRITING_CODE = re.compile(r"""write_text\(|write_bytes\(|writeFile(?:Sync)?\(|open\([^()]*,\s*['"][wa]""")


def looks_like_a_write(command: str) -> bool:
    command = command[:_LONGEST]
    bare = _QUOTED.sub("_", _HERE_DOCUMENT.sub(r"\2", command))
    return bool(_REDIRECTION.search(bare) or _WRITER.search(bare) or _WRITING_CODE.search(command))
