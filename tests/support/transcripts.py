"""Claude Code's transcripts for tests: recorded ones, and ones written to order.

The recorded ones are of Claude Code 2.1.358 in the lab. Records of requests to the model, and attachments,
are cut down to their envelopes.
"""

import gzip
import json
import re
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

_RECORDED = Path(__file__).parent.parent / "audit" / "transcripts"
_ticks = count()


def project_folder(config, cwd):
    return config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))


def install_recorded(name, config, root):
    for path, text in json.loads(gzip.decompress((_RECORDED / f"{name}.json.gz").read_bytes())).items():
        place = project_folder(config, root) / path
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(text.replace("/home/dev/shop", str(root)))


class Script:
    """Writes one session's transcript as older releases do, with no record of who allowed a call."""

    def __init__(self, config, cwd, session="one", mode="acceptEdits"):
        self.cwd, self.session, self.mode = cwd, session, mode
        self.path = project_folder(config, cwd) / f"{session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def record(self, kind, content, **fields):
        tick = next(_ticks)
        envelope = {
            "type": kind,
            "uuid": f"u{tick}",
            "sessionId": self.session,
            "cwd": str(self.cwd),
            "timestamp": datetime.fromtimestamp(1_700_000_000 + tick, UTC).isoformat(),
            "message": {"content": content},
        }
        self.append(json.dumps(envelope | fields).encode() + b"\n")

    def prompt(self, text, **fields):
        self.record("user", text, **({"permissionMode": self.mode} if self.mode else {}), **fields)

    def call(self, tool, arguments, result=None, error=None, **fields):
        key = f"call{next(_ticks)}"
        self.record(
            "assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}], **fields
        )
        block = {"type": "tool_result", "tool_use_id": key, "content": error or "ok", "is_error": bool(error)}
        self.record("user", [block], toolUseResult=result, **fields)

    def edit(self, path, original, old, new, hunks=(), **fields):
        arguments = {"file_path": str(self.cwd / path), "old_string": old, "new_string": new}
        result = {"originalFile": original, "oldString": old, "newString": new, "structuredPatch": hunks}
        self.call("Edit", arguments, result, **fields)
