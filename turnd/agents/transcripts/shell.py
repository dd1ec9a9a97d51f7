"""Guessing from its text whether a shell command writes files. A script that it runs is not looked into."""

import re

_LONGEST = 20_000
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)", re.DOTALL)
_REDIRECTION = re.compile(r"(?<![-=<>])>>?\|?(?![>&=(])\s*+(?!/dev/)\S")
_WRITER = re.compile(
    r"""(?:^|[\n;&|({`]|\b(?:sudo|xargs|do|then|else|npx|bunx|uvx|run)\s|\s-(?:m|exec)\s)\s*+
    (?:(?:\w+=\S*+|env|time|nohup|nice|exec|timeout|-\S++|\d\w*+)[ \t]++){0,12}  # These only lead up to it.
    (?:[^\s;&|({`]*/)?(?:
        (?:rm|rmdir|unlink|mv|cp|ln|tee|touch|patch|truncate|dd|chmod|rsync|unzip|gunzip|black|isort|rustfmt)
        (?:\s|$)
      | (?:g?sed|perl|clang-format|yq)\s(?:[^\n;&|]*\s)?(?:-[a-zA-Z]*i|--in-place)
      | (?:prettier|gofmt|gofumpt|goimports|shfmt)\s(?:[^\n;&|]*\s)?-w(?:\s|$)
      | curl\s(?:[^\n;&|]*\s)?(?:-[a-zA-Z]*O|--remote-name|(?:-[a-zA-Z]*o|--output)\s++(?!/dev/|-))
      | wget\s(?![^\n;&|]*(?:O\s*(?:-|/dev/)|--spider))
      | tar\s+(?:[a-zA-Z]*x|(?:[^\n;&|]*\s)?(?:-[a-zA-Z]*x|--extract))
      | git\s+(?:-C\s+\S+\s+)?(?:am|apply|checkout|cherry-pick|clean|merge|mv|pull|rebase|reset|restore|revert
                                |rm|stash(?!\s+(?:list|show))|switch)(?:\s|$)
      | (?:ruff\s+format|cargo\s+fmt|go\s+fmt)\b(?![^\n;&|]*--(?:check|diff))
    ) | \s(?:--write|--fix|-delete)(?:\s|$)""",
    re.VERBOSE,
)
_INNER_SHELL = re.compile(rf"\b(?:(?:ba|z|da)?sh\s+(?:-\w+\s+)*-\w*c|eval)\s+({_QUOTED.pattern})", re.DOTALL)
_WRITING_CODE = re.compile(r"""write_text\(|write_bytes\(|writeFile(?:Sync)?\(|open\([^()]*,\s*['"][wa]""")


def looks_like_a_write(command: str) -> bool:
    command = command[:_LONGEST]
    script = _INNER_SHELL.sub(lambda match: f"({match[1][1:-1]} )", _HERE_DOCUMENT.sub(r"\2", command))
    bare = _QUOTED.sub("_", script)
    return bool(_REDIRECTION.search(bare) or _WRITER.search(bare) or _WRITING_CODE.search(command))
