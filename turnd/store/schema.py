"""The store's format. docs/architecture.md describes it."""

FORMAT_VERSION = 2

# Triggers keep the reference counts, so no writer can change a reference without its count.
FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Apart from `blobs`, so that changing a count rewrites no content.
CREATE TABLE contents (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE blobs (
    digest BLOB PRIMARY KEY,
    content INTEGER NOT NULL,
    base BLOB,
    depth INTEGER NOT NULL,
    refs INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE files (
    path BLOB PRIMARY KEY,
    kind TEXT NOT NULL, digest BLOB, mode INTEGER NOT NULL, size INTEGER NOT NULL, reason TEXT,
    fingerprint INTEGER
) WITHOUT ROWID;
CREATE INDEX skipped_files ON files (reason) WHERE reason IS NOT NULL;
CREATE TABLE ignored (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE new_folders (path BLOB NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (path, position))
    WITHOUT ROWID;
-- A folder made just before a turn has the same position as one made in it.
CREATE TABLE folder_times (path BLOB PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL,
    time REAL NOT NULL,
    before_kind TEXT NOT NULL, before_digest BLOB, before_mode INTEGER NOT NULL,
    before_size INTEGER NOT NULL, before_reason TEXT,
    after_kind TEXT NOT NULL, after_digest BLOB, after_mode INTEGER NOT NULL,
    after_size INTEGER NOT NULL, after_reason TEXT,
    author TEXT, evidence TEXT NOT NULL, turn INTEGER, candidates TEXT NOT NULL, approval TEXT NOT NULL,
    tool TEXT, operation INTEGER, note TEXT,
    added INTEGER, removed INTEGER, partner BLOB,
    edits BLOB, added_text BLOB
);
CREATE INDEX changes_by_path ON changes (path);
CREATE INDEX changes_by_turn ON changes (turn) WHERE turn IS NOT NULL;
CREATE INDEX changes_by_author ON changes (author);
CREATE INDEX changes_by_operation ON changes (operation) WHERE operation IS NOT NULL;

CREATE TABLE sessions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL, agent TEXT NOT NULL, started REAL NOT NULL, ended REAL,
    name TEXT, name_source TEXT NOT NULL, agent_key TEXT, pid INTEGER,
    wrapped INTEGER NOT NULL, hooked INTEGER NOT NULL, profiled INTEGER NOT NULL, manual INTEGER NOT NULL,
    state TEXT NOT NULL, notice TEXT, last_event INTEGER NOT NULL
);
CREATE INDEX sessions_by_key ON sessions (key);
CREATE TABLE subagents (
    session INTEGER NOT NULL, number INTEGER NOT NULL, key TEXT NOT NULL, turn INTEGER, task TEXT, type TEXT,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;
CREATE TABLE turns (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER, kind TEXT NOT NULL, prompt TEXT, outcome TEXT NOT NULL,
    started REAL NOT NULL, start INTEGER NOT NULL, ended REAL, "end" INTEGER,
    dialogs TEXT NOT NULL, warnings TEXT NOT NULL
);
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX open_turns ON turns (number) WHERE outcome = 'open';

-- What to tell an agent with its next prompt.
CREATE TABLE agent_notes (
    id INTEGER PRIMARY KEY, session INTEGER NOT NULL, text TEXT NOT NULL, operation INTEGER
);

-- What turnd wrote to the work tree. `journal` is set while the disk may not match the operation's changes.
CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, subject TEXT NOT NULL, time REAL NOT NULL, takes_back INTEGER,
    sessions TEXT NOT NULL, folders TEXT NOT NULL, journal TEXT
);
CREATE INDEX unfinished_operations ON operations (id) WHERE journal IS NOT NULL;

-- Which lines an undo took out and brought back, in format 1. `taken_out` has replaced it.
CREATE TABLE exact_edits (change INTEGER PRIMARY KEY, edits TEXT NOT NULL);

-- Reviewed changes. `lines` is NULL for all of a change.
CREATE TABLE kept (change INTEGER PRIMARY KEY, lines TEXT);

CREATE TRIGGER folder_appeared AFTER INSERT ON new_folders BEGIN
    DELETE FROM folder_times WHERE path = new.path;
    INSERT INTO folder_times VALUES (new.path, (julianday('now') - 2440587.5) * 86400);
END;
CREATE TRIGGER folder_forgotten AFTER DELETE ON new_folders BEGIN
    DELETE FROM folder_times WHERE path = old.path AND path NOT IN (SELECT path FROM new_folders);
END;
CREATE TRIGGER mark_removed AFTER DELETE ON changes BEGIN
    DELETE FROM kept WHERE change = old.id;
    DELETE FROM exact_edits WHERE change = old.id;
END;
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.digest;
END;
CREATE TRIGGER file_changed AFTER UPDATE OF digest ON files BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.digest;
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.digest;
END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.digest;
END;
CREATE TRIGGER change_added AFTER INSERT ON changes BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.before_digest;
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.after_digest;
END;
CREATE TRIGGER change_changed AFTER UPDATE OF before_digest, after_digest ON changes BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.before_digest;
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.after_digest;
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.before_digest;
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.after_digest;
END;
CREATE TRIGGER change_removed AFTER DELETE ON changes BEGIN
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.before_digest;
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.after_digest;
END;
CREATE TRIGGER blob_added AFTER INSERT ON blobs WHEN new.base IS NOT NULL BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.base;
END;
CREATE TRIGGER blob_rebased AFTER UPDATE OF base ON blobs BEGIN
    UPDATE blobs SET refs = refs + 1 WHERE digest = new.base;
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.base;
END;
CREATE TRIGGER blob_removed AFTER DELETE ON blobs BEGIN
    UPDATE blobs SET refs = refs - 1 WHERE digest = old.base;
    DELETE FROM contents WHERE id = old.content;
END;
"""

# Format 2 only adds to format 1, so that a reader can use empty tables in place of those that a store lacks.
# Each item is one statement.
ADDED_IN_FORMAT_2 = (
    # The permission bits that each folder had when it was last seen. A row outlives its folder.
    "CREATE TABLE folder_modes (path BLOB PRIMARY KEY, mode INTEGER NOT NULL) WITHOUT ROWID",
    # Which file a change belongs to, and which of its lines came back. `lines` is NULL until that is judged.
    "CREATE TABLE links (change INTEGER PRIMARY KEY, file INTEGER NOT NULL, lines TEXT, start TEXT)",
    "CREATE INDEX unlinked ON links (change) WHERE lines IS NULL",
    "CREATE INDEX renames ON changes (path) WHERE partner NOT NULL",
    # The work that each change of an undo, redo, restore or discard took out.
    "CREATE TABLE taken_out (change INTEGER PRIMARY KEY, atoms TEXT NOT NULL)",
    # The removals of a turn that erased or moved another author's uncommitted work.
    "CREATE TABLE erasures (change INTEGER PRIMARY KEY)",
    """INSERT INTO erasures SELECT id FROM changes
    WHERE removed IS NOT 0 AND turn IN (SELECT number FROM turns WHERE instr(warnings, '"erased '))""",
    """CREATE TRIGGER identity_removed AFTER DELETE ON changes BEGIN
        DELETE FROM links WHERE change = old.id;
        DELETE FROM taken_out WHERE change = old.id;
        DELETE FROM erasures WHERE change = old.id;
    END""",
    # What the agent said in a turn. `counted_until` is the time of the last response in the token counts.
    """CREATE TABLE conversations (
        turn INTEGER PRIMARY KEY, agent TEXT NOT NULL, key TEXT NOT NULL, model TEXT,
        input INTEGER NOT NULL DEFAULT 0, cached INTEGER NOT NULL DEFAULT 0,
        output INTEGER NOT NULL DEFAULT 0, counted_until REAL NOT NULL DEFAULT 0, answer TEXT
    )""",
    # The shell commands of a turn. `call` is the agent's id for one.
    """CREATE TABLE commands (
        id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, call TEXT NOT NULL, command TEXT NOT NULL,
        status INTEGER
    )""",
    "CREATE INDEX commands_by_turn ON commands (turn)",
    """CREATE TRIGGER conversation_removed AFTER DELETE ON turns BEGIN
        DELETE FROM conversations WHERE turn = old.number;
        DELETE FROM commands WHERE turn = old.number;
    END""",
    # The branch that a turn's work is on.
    "CREATE TABLE branches (turn INTEGER PRIMARY KEY, branch BLOB NOT NULL)",
    # The number that a turn has in another workspace in which it worked. `store` names that history's folder.
    """CREATE TABLE counterparts (
        turn INTEGER NOT NULL, store TEXT NOT NULL, there INTEGER NOT NULL, PRIMARY KEY (turn, store, there)
    ) WITHOUT ROWID""",
    # What changed in a turn, and is in no history.
    """CREATE TABLE not_recorded (
        turn INTEGER NOT NULL, path BLOB NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (turn, path)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER reach_removed AFTER DELETE ON turns BEGIN
        DELETE FROM branches WHERE turn = old.number;
        DELETE FROM counterparts WHERE turn = old.number;
        DELETE FROM not_recorded WHERE turn = old.number;
    END""",
    # The operations that were asked for in another workspace, or that wrote in several with one `token`.
    "CREATE TABLE joints (operation INTEGER PRIMARY KEY, origin TEXT NOT NULL, token TEXT NOT NULL)",
    """CREATE TRIGGER joint_removed AFTER DELETE ON operations BEGIN
        DELETE FROM joints WHERE operation = old.id;
    END""",
)

SCHEMA = FORMAT_1 + "".join(f"{statement};\n" for statement in ADDED_IN_FORMAT_2)
