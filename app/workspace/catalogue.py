"""The SQLite file that lists a workspace's datasets and results."""

import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path

from analysis.sqlite import connected

VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS datasets (
    name TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    notes TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS results (
    dataset TEXT NOT NULL REFERENCES datasets (name) ON DELETE CASCADE,
    model TEXT NOT NULL,
    key TEXT NOT NULL,
    source TEXT NOT NULL,
    notes TEXT NOT NULL,
    PRIMARY KEY (dataset, model)
);
INSERT OR IGNORE INTO datasets VALUES ('samples', 'samples', '[]');
PRAGMA user_version = {VERSION};
COMMIT;
"""


def transaction(path: Path) -> AbstractContextManager[sqlite3.Connection]:
    return connected(path, SCHEMA, VERSION)
