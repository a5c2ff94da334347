"""The captions of a dataset's pictures with objects removed, kept in SQLite as they are made."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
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

    @property
    def path(self) -> Path:
        return self.workspace.root / FILE

    def table(self) -> pd.DataFrame:
        query = "SELECT model, image_id, object, treatment, caption FROM trials WHERE dataset_key = ? ORDER BY rowid"
        if not self.path.exists():  # Looking makes no file, so that a read-only workspace can be looked at.
            return pd.DataFrame(columns=["model", "image_id", "object", "treatment", "caption"], dtype=str)
        with self._open() as db:
            return pd.read_sql_query(query, db, params=[self.dataset_key])

    def models(self, weights: str | None = None) -> list[str]:
        if not self.path.exists():
            return []
        with self._open() as db:
            query = "SELECT DISTINCT model FROM trials WHERE dataset_key = ? AND weights = coalesce(?, weights)"
            return [row[0] for row in db.execute(query, [self.dataset_key, weights])]

    def outdated(self, model: str, weights: str) -> set[str]:
        """The images that `resume` would forget, because other or unknown weights captioned them."""
        query = "SELECT image_id FROM trials WHERE dataset_key = ? AND model = ? AND (weights != ? OR weights = '')"
        with self._open() as db:
            return {row[0] for row in db.execute(query, [self.dataset_key, model, weights])}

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
        if self.path.exists():
            with self._open() as db:
                for table in "trials", "exported":
                    db.execute(f"DELETE FROM {table} WHERE dataset_key = ?", [self.dataset_key])

    def add(self, model: str, weights: str, captions: Iterable[tuple[Trial, str]]) -> None:
        rows = [(self.dataset_key, model, weights, *trial, caption) for trial, caption in captions]
        with self._open() as db:
            db.executemany("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def replace(self, weights: str, captions: Mapping[str, Mapping[Trial, str]]) -> None:
        """Store several models' captions in place of those that they had, all or none."""
        with self._open() as db:
            for model, given in captions.items():
                rows = [(self.dataset_key, model, weights, *trial, caption) for trial, caption in given.items()]
                db.execute("DELETE FROM trials WHERE dataset_key = ? AND model = ?", [self.dataset_key, model])
                db.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def rename_within(self, db: sqlite3.Connection, old: str, new: str) -> None:
        """Rename a model as the first step of another file's transaction, so that both change or neither does."""
        if old in self.models():
            db.execute("ATTACH DATABASE ? AS removals", [str(self.path)])
            query = "UPDATE removals.trials SET model = ? WHERE dataset_key = ? AND model = ?"
            db.execute(query, [new, self.dataset_key, old])

    def exported(self) -> dict[str, Trial]:
        query = "SELECT file_name, image_id, object, treatment FROM exported WHERE dataset_key = ? ORDER BY rowid"
        with self._open() as db:
            return {name: Trial(*trial) for name, *trial in db.execute(query, [self.dataset_key])}

    def add_exported(self, files: dict[str, Trial]) -> None:
        rows = [(self.dataset_key, name, *trial) for name, trial in files.items()]
        with self._open() as db:
            db.executemany("INSERT OR REPLACE INTO exported VALUES (?, ?, ?, ?, ?)", rows)

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        return connected(self.path, SCHEMA, VERSION)


def trials_of(workspace: Workspace, dataset: str, key: str | None = None) -> Trials:
    return Trials(workspace, workspace.key(dataset, key))
