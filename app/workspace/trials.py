"""The captions of a dataset's pictures with objects removed, kept in SQLite as they are made."""

import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from analysis.sqlite import connected
from app.workspace.workspace import Workspace

FILE = "removals.sqlite"
VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS trials (
    dataset_key TEXT NOT NULL,
    model TEXT NOT NULL,
    weights TEXT NOT NULL,
    image_id TEXT NOT NULL,
    object TEXT NOT NULL,
    treatment TEXT NOT NULL,
    caption TEXT NOT NULL,
    PRIMARY KEY (dataset_key, model, image_id, object, treatment)
);
CREATE TABLE IF NOT EXISTS exported (
    dataset_key TEXT NOT NULL,
    file_name TEXT NOT NULL,
    image_id TEXT NOT NULL,
    object TEXT NOT NULL,
    treatment TEXT NOT NULL,
    PRIMARY KEY (dataset_key, file_name)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Trial(NamedTuple):
    image_id: str
    object: str  # "" for the original.
    treatment: str


@dataclass(frozen=True)
class Trials:
    workspace: Workspace
    dataset_key: str

    def table(self) -> pd.DataFrame:
        query = "SELECT model, image_id, object, treatment, caption FROM trials WHERE dataset_key = ? ORDER BY rowid"
        with self._open() as db:
            return pd.read_sql_query(query, db, params=[self.dataset_key])

    def models(self, weights: str | None = None) -> list[str]:
        with self._open() as db:
            query = "SELECT DISTINCT model FROM trials WHERE dataset_key = ? AND weights = coalesce(?, weights)"
            return [row[0] for row in db.execute(query, [self.dataset_key, weights])]

    def resume(self, model: str, weights: str, again: Iterable[str] = ()) -> set[str]:
        """The images that these weights have finished. Other or unknown weights' are forgotten, as are `again`."""
        mine = "FROM trials WHERE dataset_key = ? AND model = ?"
        with self._open() as db:
            db.execute(f"DELETE {mine} AND (weights != ? OR weights = '')", [self.dataset_key, model, weights])
            db.executemany(f"DELETE {mine} AND image_id = ?", [(self.dataset_key, model, each) for each in again])
            return {row[0] for row in db.execute(f"SELECT image_id {mine}", [self.dataset_key, model])}

    def forget(self, model: str) -> None:
        with self._open() as db:
            db.execute("DELETE FROM trials WHERE dataset_key = ? AND model = ?", [self.dataset_key, model])

    def forget_all(self) -> None:
        if (self.workspace.root / FILE).exists():
            with self._open() as db:
                for table in "trials", "exported":
                    db.execute(f"DELETE FROM {table} WHERE dataset_key = ?", [self.dataset_key])

    def add(self, model: str, weights: str, captions: Iterable[tuple[Trial, str]]) -> None:
        rows = [(self.dataset_key, model, weights, *trial, caption) for trial, caption in captions]
        with self._open() as db:
            db.executemany("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def exported(self) -> dict[str, Trial]:
        query = "SELECT file_name, image_id, object, treatment FROM exported WHERE dataset_key = ? ORDER BY rowid"
        with self._open() as db:
            return {name: Trial(*trial) for name, *trial in db.execute(query, [self.dataset_key])}

    def add_exported(self, files: dict[str, Trial]) -> None:
        rows = [(self.dataset_key, name, *trial) for name, trial in files.items()]
        with self._open() as db:
            db.executemany("INSERT OR REPLACE INTO exported VALUES (?, ?, ?, ?, ?)", rows)

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return connected(self.workspace.root / FILE, SCHEMA, VERSION)


def trials_of(workspace: Workspace, dataset: str) -> Trials:
    return Trials(workspace, workspace.key(dataset))
