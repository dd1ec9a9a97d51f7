"""The keys of a store's `meta` table."""

from enum import StrEnum


class MetaKey(StrEnum):
    ROOT = "root"
    GIT_DIR = "git_dir"
    WATCHED = "watched"
    LINE_LIMIT = "line_limit"
    REFLOG_OFFSETS = "reflog_offsets"  # JSON: how far each reflog has been read.
    UNAUDITED_TURNS = "unaudited_turns"  # JSON.
    UNREADABLE_FOLDERS = "unreadable_folders"  # JSON.
    WATCH_TROUBLE = "watch_trouble"  # Why file events are missing.
    RETENTION_WARNING = "retention_warning"
    TIDYING_OWED = "tidying_owed"  # Something was forgotten, and its space has yet to be given back.
