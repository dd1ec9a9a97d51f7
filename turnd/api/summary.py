"""The values of `Work.summary`. Credentials are masked in them."""

from turnd.api.shapes import Shape
from turnd.audit.summary import (
    CheckRun,
    Summary,
    SummaryCommit,
    SummaryFile,
    SummaryLine,
    SummaryTurn,
    WriterKind,
)
from turnd.notes.format import line_ranges

__all__ = [
    "CheckRun", "Summary", "SummaryCommit", "SummaryFile", "SummaryLine", "SummaryTurn", "WriterKind",
    "line_ranges", "summary_shape",
]  # fmt: skip


def summary_shape(summary: Summary) -> Shape:
    return {
        "selection": summary.description,
        "commits": [commit._asdict() for commit in summary.commits],
        "turns": [
            {name: value for name, value in turn._asdict().items() if name != "files"}
            | {"commands": None if turn.commands is None else [one._asdict() for one in turn.commands]}
            for turn in summary.turns.values()
        ],
        "checks": [check._asdict() for check in summary.checks],
        "files": [
            {
                "path": file.path,
                "added": [
                    {"line": line.number, "writer": line.writer, "turn": line.turn, "reviewed": line.reviewed}
                    for line in file.added
                ],
            }
            for file in summary.files
        ],
    }
