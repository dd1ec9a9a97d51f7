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
    LIVE_SESSIONS = "live_sessions"  # JSON: each live session's state, without any of the user's text.
    HEARD_HOOKS = "heard_hooks"  # JSON: the latest hooks' ids, so that none is applied twice.
    WRITE_TIMES = "write_times"  # JSON: the write times of recent changes credited by timing alone.
    TIDYING_OWED = "tidying_owed"  # Something was forgotten, and its space has yet to be given back.
