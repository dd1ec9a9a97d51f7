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
    LIVE_SESSIONS = "live_sessions"  # JSON: where each stands, without any text of the user's.
    HEARD_HOOKS = "heard_hooks"  # JSON: the ids of the latest, so that none is applied twice.
    WRITE_TIMES = "write_times"  # JSON: when the latest changes that rest on time alone were written.
    TIDYING_OWED = "tidying_owed"  # Something was forgotten, and its space has yet to be given back.
