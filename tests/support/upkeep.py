"""Ways to shrink, damage and search a store."""

import os
import sqlite3
from contextlib import closing

from turnd.locations import DATABASE
from turnd.store import forgetting
from turnd.store.blobs import digest_of
from turnd.store.check import check
from turnd.store.space import Space, folder_bytes

MB = 1 << 20


def forget(store, turns=(), changes=()):
    space = Space(store)
    for steps in (forgetting.forget(space, list(turns), list(changes)), forgetting.tidy(space)):
        for _ in steps:
            assert not store.db.in_transaction
    assert check(store).problems == []


def noise(size):
    """Bytes that do not compress, and have no lines."""
    return b"\0" + os.urandom(size - 1)


def disk_use(project):
    return folder_bytes(project.store_folder)


def sql(project, statement, *values):
    with closing(sqlite3.connect(project.store_folder / DATABASE, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def corrupt(db, content):
    """Flips a byte in the stored form of `content`."""
    query = "SELECT id, data FROM contents JOIN blobs ON id = content WHERE digest = ?"
    number, data = db.execute(query, (digest_of(content),)).fetchone()
    db.execute("UPDATE contents SET data = ? WHERE id = ?", (data[:-1] + bytes([data[-1] ^ 255]), number))


def corrupt_in(project, content):
    with closing(sqlite3.connect(project.store_folder / DATABASE, isolation_level=None)) as db:
        corrupt(db, content)


def holders_of(project, secret):
    """Where `secret` is in turnd's folder: in a file's raw bytes, or in a content once it is decompressed."""
    files = [path for path in project.home.locations.data.rglob("*") if path.is_file()]
    found = [path.name for path in files if secret in path.read_bytes()]
    with project.store() as store:
        digests = [digest for (digest,) in store.db.execute("SELECT digest FROM blobs")]
        return found + ["a content" for digest in digests if secret in store.blobs.read(digest)]
