"""The SQLite file that holds studies, with their pictures and answers."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.sqlite import connected

VERSION = 2
NOW = "strftime('%Y-%m-%dT%H:%M:%SZ', 'now')"
# Version 2 added these tables, and changed nothing else.
ADDED_TABLES = (
    f"""deletions (
    id INTEGER PRIMARY KEY,
    study INTEGER NOT NULL UNIQUE REFERENCES studies ON DELETE CASCADE,
    name TEXT NOT NULL,
    deleted TEXT NOT NULL DEFAULT ({NOW})
)""",
    """old_links (
    token TEXT PRIMARY KEY,
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE
)""",
)
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    design TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT ({NOW}),
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS pictures (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    image_id TEXT NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (study, image_id)
);
CREATE TABLE IF NOT EXISTS items (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    item INTEGER NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (study, item)
);
CREATE TABLE IF NOT EXISTS raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    name TEXT NOT NULL,
    token TEXT UNIQUE,
    excluded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (study, name)
);
CREATE TABLE IF NOT EXISTS turns (
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    position INTEGER NOT NULL,
    item INTEGER NOT NULL,
    shown TEXT NOT NULL,
    PRIMARY KEY (rater, position)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS answers (
    rater INTEGER NOT NULL,
    position INTEGER NOT NULL,
    ranks TEXT NOT NULL,
    comment TEXT NOT NULL,
    seconds REAL NOT NULL,
    saved TEXT NOT NULL DEFAULT ({NOW}),
    PRIMARY KEY (rater, position),
    FOREIGN KEY (rater, position) REFERENCES turns ON DELETE CASCADE
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS {ADDED_TABLES[0]};
CREATE TABLE IF NOT EXISTS {ADDED_TABLES[1]};
PRAGMA user_version = {VERSION};
COMMIT;
"""


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view. With `write`, it holds the lock from the start and is on disk when the block ends."""
    with connected(path, SCHEMA, VERSION) as db:
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if db.execute("PRAGMA user_version").fetchone()[0] == 1:
            _upgrade(db, lasting=write)
        yield db


def _upgrade(db: sqlite3.Connection, lasting: bool) -> None:
    """Add the tables that version 1 lacks. A reader gets temporary ones, so that a read-only file still opens."""
    for table in ADDED_TABLES:
        db.execute(f"CREATE TABLE {'main' if lasting else 'temp'}.{table}")
    if lasting:
        db.execute(f"PRAGMA user_version = {VERSION}")
