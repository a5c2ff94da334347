"""Datasets and each model's captions of them, as Parquet tables listed in the catalogue."""

import json
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from platformdirs import user_data_path

from analysis.data.dataset import Dataset
from analysis.data.pictures import stamp
from analysis.data.samples import SAMPLES, sample_dataset
from analysis.errors import CapLensError
from analysis.files import locking, replacing
from app.workspace import leftovers
from app.workspace.catalogue import transaction

MAX_NAME = 100
OWN_FILES = "files"


@dataclass(frozen=True)
class StoredResults:
    """One model's captions of a dataset. `key` changes whenever they do, so it can key a cache."""

    model: str
    key: str
    source: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Workspace:
    """Tables are written under a fresh key before the catalogue names them, so a kill leaves nothing half added."""

    root: Path

    @classmethod
    def locate(cls, folder: Path | None = None) -> "Workspace":
        return cls(Path(folder or os.environ.get("CAPLENS_HOME") or user_data_path("caplens")).expanduser().resolve())

    @property
    def catalogue(self) -> Path:
        return self.root / "catalogue.sqlite"

    def datasets(self) -> dict[str, str]:
        """Each dataset's name and key, oldest first. A key changes whenever its dataset does."""
        with transaction(self.catalogue) as db:
            return {row["name"]: row["key"] for row in db.execute("SELECT name, key FROM datasets ORDER BY rowid")}

    def key(self, dataset: str) -> str:
        with transaction(self.catalogue) as db:
            return _listing(db, dataset)["key"]

    def dataset(self, name: str) -> Dataset:
        if name == SAMPLES:
            return sample_dataset()
        with transaction(self.catalogue) as db:
            row = _listing(db, name)
        folder = self._tables(row["key"])
        images = self._read(row["key"], "images").drop(columns="stamp", errors="ignore")
        references = self._read(row["key"], "references")
        objects = self._read(row["key"], "objects") if (folder / "objects.parquet").exists() else None
        if (folder / OWN_FILES).exists():
            images = _moved(images, Path(OWN_FILES), folder / OWN_FILES)
        return Dataset(name, images, references, objects, tuple(json.loads(row["notes"])))

    def stamps(self, key: str) -> pd.DataFrame:
        """The `path` of each picture in the user's own folders, and its `stamp` when the dataset was added."""
        images = pd.DataFrame() if key == SAMPLES else self._read(key, "images")
        return images.reindex(columns=["path", "stamp"], fill_value="").query("stamp != ''")

    def check_new(self, name: str) -> None:
        """Refuse a name that a new dataset could not take."""
        check_name(name)
        if name in self.datasets():
            raise _taken(name)

    def add_dataset(self, dataset: Dataset, adopt: Path | None = None) -> None:
        """Pictures stay where they are, but for those in `adopt`, a folder of ours that now belongs to the dataset."""
        self.check_new(dataset.name)
        images = _moved(dataset.images, adopt, Path(OWN_FILES)) if adopt else dataset.images
        images = images.assign(stamp=[stamp(path) if os.path.isabs(path) else "" for path in images["path"].tolist()])
        with self.locked(), self._changing():
            key = self._store(images=images, references=dataset.references, objects=dataset.objects)
            with transaction(self.catalogue) as db:
                listing = [dataset.name, key, json.dumps(dataset.notes)]
                if not db.execute("INSERT OR IGNORE INTO datasets VALUES (?, ?, ?)", listing).rowcount:
                    raise _taken(dataset.name)
                if adopt:
                    adopt.rename(self._tables(key) / OWN_FILES)

    def remove_dataset(self, name: str) -> None:
        """Forget a dataset and its results. Only files inside the workspace are deleted."""
        self.check_removable(name)
        with self.locked(), self._changing(self.key(name), *self._keys(name)), transaction(self.catalogue) as db:
            db.execute("DELETE FROM datasets WHERE name = ?", [name])

    def results(self, dataset: str) -> list[StoredResults]:
        with transaction(self.catalogue) as db:
            rows = db.execute("SELECT * FROM results WHERE dataset = ? ORDER BY rowid", [dataset]).fetchall()
        return [StoredResults(row["model"], row["key"], row["source"], tuple(json.loads(row["notes"]))) for row in rows]

    def captions(self, results: StoredResults) -> "pd.Series[str]":
        """The captions, indexed by `image_id`."""
        return self._read(results.key, "captions")["caption"]

    def put_results(
        self, dataset: str, model: str, captions: "pd.Series[str]", source: str, notes: tuple[str, ...] = ()
    ) -> None:
        """Store a model's captions, in place of any it had for this dataset."""
        check_name(model)
        with self.locked(), self._changing(*self._keys(dataset, model)):
            key = self._store(captions=captions.rename_axis("image_id").to_frame("caption"))
            with transaction(self.catalogue) as db:
                _listing(db, dataset)
                db.execute(
                    "INSERT INTO results VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
                    "SET key = excluded.key, source = excluded.source, notes = excluded.notes",
                    [dataset, model, key, source, json.dumps(notes)],
                )

    def remove_results(self, dataset: str, model: str) -> None:
        self.check_removable(dataset, model)
        with self.locked(), self._changing(*self._keys(dataset, model)), transaction(self.catalogue) as db:
            db.execute("DELETE FROM results WHERE dataset = ? AND model = ?", [dataset, model])

    def check_removable(self, dataset: str, model: str | None = None) -> None:
        self.key(dataset)
        models = [stored.model for stored in self.results(dataset)]
        if model is None and dataset == SAMPLES:
            raise CapLensError(f"The {SAMPLES} are part of CapLens and stay. Their results can be removed one by one.")
        if model is not None and model not in models:
            raise CapLensError(f"{dataset} has no results of {model!r}. It has: {', '.join(models) or 'none'}.")

    def locked(self) -> AbstractContextManager[None]:
        """One writer at a time. Readers never wait."""
        return locking(self.root / "catalogue.lock")

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """A folder for files on their way in, for the length of the block."""
        folder = self.root / "tables" / ".incoming"
        with self.locked():
            try:
                shutil.rmtree(folder, ignore_errors=True)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def tidy(self) -> None:
        """Delete what killed processes left."""
        with suppress(CapLensError), self.incoming(), self._changing():  # One that is read-only still opens.
            pass
        leftovers.delete_scratch(self.root)

    @contextmanager
    def _changing(self, *dropped: str) -> Iterator[None]:
        """Under the lock. Afterwards, the folders of these keys go if the catalogue no longer names them."""
        leftovers.mark(self.root, dropped)
        yield
        with transaction(self.catalogue) as db:
            listed = {row["key"] for row in db.execute("SELECT key FROM datasets UNION SELECT key FROM results")}
        leftovers.sweep(self.root, listed)

    def _keys(self, dataset: str, model: str | None = None) -> list[str]:
        """Of one model's results, or of all."""
        return [stored.key for stored in self.results(dataset) if model in (None, stored.model)]

    def _tables(self, key: str) -> Path:
        return self.root / "tables" / key

    def _read(self, key: str, table: str) -> pd.DataFrame:
        path = self._tables(key) / f"{table}.parquet"
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise CapLensError(
                f"{path} is missing or damaged. Remove its dataset or results with `caplens data remove`, "
                "and add them again."
            ) from error

    def _store(self, **tables: pd.DataFrame | None) -> str:
        key = uuid.uuid4().hex
        leftovers.mark(self.root, [key])
        for name, table in tables.items():
            if table is not None:
                with replacing(self._tables(key) / f"{name}.parquet") as scratch:
                    table.to_parquet(scratch)
        return key


def check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise CapLensError(f"{name[:MAX_NAME]!r} cannot be a name. Use 1 to {MAX_NAME} characters on one line.")


def _taken(name: str) -> CapLensError:
    return CapLensError(f"The workspace already has a dataset {name!r}. Choose another name, or remove that one.")


def _listing(db: sqlite3.Connection, name: str) -> sqlite3.Row:
    rows = {row["name"]: row for row in db.execute("SELECT * FROM datasets ORDER BY rowid")}
    if name not in rows:
        raise CapLensError(f"The workspace has no dataset {name!r}. It has: {', '.join(rows)}.")
    return rows[name]


def _moved(images: pd.DataFrame, old: Path, new: Path) -> pd.DataFrame:
    """The workspace's own pictures are stored by relative paths, so that it can be moved or copied."""
    paths, start = images["path"], f"{old}{os.sep}"
    return images.assign(path=paths.mask(paths.str.startswith(start), f"{new}{os.sep}" + paths.str[len(start) :]))
