"""Files with their counts of lines."""

from collections.abc import Iterator, Sequence

from turnctl.render.styles import Painter, Style, columns, padded
from turnd.api.diffs import FileDiff, Status, exceeds_line_limit
from turnd.model import Kind
from turnd.text import byte_size, counted, printable

_LETTERS = {
    Status.ADDED: ("A", Style.GREEN),
    Status.MODIFIED: ("M", Style.YELLOW),
    Status.DELETED: ("D", Style.RED),
    Status.RENAMED: ("R", Style.CYAN),
}
_WIDEST_NAME = 60  # A longer name does not push the other files' counts aside.


def status_letter(status: Status, paint: Painter) -> str:
    return paint(*_LETTERS[status])


def file_name(path: str, old_path: str, paint: Painter) -> str:
    return printable(paint.path(path) if path == old_path else f"{paint.path(old_path)} → {paint.path(path)}")


def line_counts(added: int, removed: int, paint: Painter) -> str:
    return f"{paint(f'+{added}', Style.GREEN)} {paint(f'-{removed}', Style.RED)}"


def name_width(names: Sequence[str]) -> int:
    return max((width for width in map(columns, names) if width <= _WIDEST_NAME), default=0)


def file_facts(file: FileDiff) -> list[str]:
    """What counts of lines do not say: that it is binary or was skipped, and a change of mode."""
    before, after = file.before, file.after
    facts = []
    if not file.captured:
        facts.append(f"not captured: {after.reason or before.reason}")
    elif Kind.SYMLINK in (before.kind, after.kind):
        changed = before.exists and after.exists and before.kind is not after.kind
        facts.append(f"{before.kind} → {after.kind}" if changed else "symlink")
    elif file.counts is None:
        sizes = " → ".join(byte_size(version.size) for version in (before, after) if version.exists)
        facts.append(f"{'larger than limits.lines_mb' if exceeds_line_limit(file) else 'binary'}, {sizes}")
    if before.mode and after.mode and before.mode != after.mode:
        facts.append(f"mode {before.mode:o} → {after.mode:o}")
    return facts


def file_summary(file: FileDiff, paint: Painter) -> str:
    counts = [line_counts(*file.counts, paint)] if file.counts else []
    return "  ".join([*counts, *(paint(meta, Style.DIM) for meta in file_facts(file))])


def stat_lines(files: Sequence[FileDiff], paint: Painter) -> Iterator[str]:
    names = [file_name(file.path, file.old_path, paint) for file in files]
    width = name_width(names)
    for file, name in zip(files, names, strict=True):
        yield f"{status_letter(file.status, paint)} {padded(name, width)}  {file_summary(file, paint)}"


def total_line(files: Sequence[FileDiff], paint: Painter) -> str:
    counts = [file.counts for file in files if file.counts]
    added, removed = sum(count[0] for count in counts), sum(count[1] for count in counts)
    return f"{counted(len(files), 'file')} changed, {line_counts(added, removed, paint)}"
