"""Datasets and each model's captions of them, as Parquet tables listed in the catalogue."""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
from platformdirs import user_data_path

from analysis.base.errors import CapLensError, DamagedFile
from analysis.base.files import locking, replacing
from analysis.base.notes import Note, as_notes
from analysis.data.dataset import SEGMENTATION, Dataset
from analysis.data.grounding import Grounding
from analysis.data.pictures import stamp
from analysis.data.samples import SAMPLES, sample_dataset
from app.workspace import groundings, groups, leftovers, masks
from app.workspace.catalogue import notes_json, parse_notes, transaction
from app.workspace.privacy import make_private

MAX_NAME = 100
OWN_FILES = "files"


@dataclass(frozen=True)
class StoredResults:
    """One model's captions of a dataset. `key` changes whenever they do, so it can key a cache.

    `source` tells people where they came from. `digest` is that of the model that made them: "" if the model has none,
    and None if they were read from a file. Results from the first two releases may hold only its first 12 characters.
    """

    model: str
    key: str
    source: str
    notes: tuple[Note, ...]
    digest: str | None = None


@dataclass(frozen=True, eq=False)
class NewResults:
    """One model's captions of a dataset, indexed by `image_id`, on their way into the workspace."""

    model: str
    captions: "pd.Series[str]"
    source: str
    notes: tuple[Note, ...] = ()
    digest: str | None = None
    replies: "pd.Series[str] | None" = None  # The texts that the captions were taken from.


@dataclass(frozen=True)
class Outcome:
    """What a change to the workspace did to the dataset or model `name`, with `notes` on what it left out."""

    name: str
    summary: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Workspace:
    """The folder that holds a user's datasets and results.

    Tables are written under a fresh key before the catalogue names them, so a kill leaves nothing half added.
    """

    root: Path

    @classmethod
    def locate(cls, folder: Path | None = None) -> "Workspace":
        """Find the workspace in `folder`, or the usual one. Call `secured` on it before using it."""
        return cls(Path(folder or os.environ.get("CAPLENS_HOME") or user_data_path("caplens")).expanduser().resolve())

    def secured(self) -> "Workspace":
        """Create the workspace's folder if need be, and close it to other users. Each way into CapLens does so once."""
        make_private(self.root)
        return self

    @property
    def catalogue(self) -> Path:
        return self.root / "catalogue.sqlite"

    def datasets(self) -> dict[str, str]:
        """Return each dataset's name and key, oldest first. A dataset that is added again gets a new key."""
        with transaction(self.catalogue) as db:
            return {row["name"]: row["key"] for row in db.execute("SELECT name, key FROM datasets ORDER BY rowid")}

    def key(self, dataset: str, expected: str | None = None) -> str:
        """Return the dataset's key. With `expected`, another dataset that has since taken the name is refused."""
        with transaction(self.catalogue) as db:
            key = _dataset_row(db, dataset)["key"]
        if expected not in (None, key):
            raise CapLensError(f"{dataset} was replaced by another dataset of that name, so nothing was changed.")
        return key

    def revision(self, key: str) -> str:
        """Return a string that changes with a dataset's paths, groups or check, to key a cache beside `key`."""
        return "; ".join(stamp(self._tables(key) / file) for file in ("images.parquet", groups.FILE, groundings.FILE))

    def has_tables(self, key: str) -> bool:
        """Tell whether the dataset or the results with this key are still stored."""
        return os.path.isdir(self._tables(key))

    def dataset(self, name: str) -> Dataset:
        if name == SAMPLES:
            return replace(sample_dataset(), groups=groups.read_groups(self._tables(SAMPLES) / groups.FILE))
        with transaction(self.catalogue) as db:
            row = _dataset_row(db, name)
        folder = self._tables(row["key"])
        images = self._read(row["key"], "images").drop(columns="stamp", errors="ignore")
        references = self._read(row["key"], "references")
        objects = self._read(row["key"], "objects") if (folder / "objects.parquet").exists() else None
        if (folder / OWN_FILES).exists():
            images = _in_folder(images, folder)
        stored_masks = partial(masks.read_masks, folder / masks.FILE) if (folder / masks.FILE).exists() else None
        labels = groups.read_groups(folder / groups.FILE)
        return Dataset(name, images, references, objects, parse_notes(row["notes"]), stored_masks, labels)

    def put_groups(self, dataset: str, key: str, labels: pd.DataFrame) -> None:
        """Store all of a dataset's groups, in place of those that it had."""
        with self.locked():
            groups.write_groups(self._tables(self.key(dataset, key)) / groups.FILE, labels)
            self._drop_counts(key)

    def grounding(self, key: str) -> Grounding | None:
        """Open the check of a dataset's captions against its pictures, if one was made."""
        return groundings.read_grounding(self._tables(key) / groundings.FILE)

    def put_grounding(self, dataset: str, key: str, grounding: Grounding) -> None:
        with self.locked():
            groundings.write_grounding(self._tables(self.key(dataset, key)) / groundings.FILE, grounding)

    def picture_files(self, key: str) -> pd.DataFrame:
        """List the pictures that the user keeps: `file_name`, `path`, and the file's `stamp` when it was added."""
        images = pd.DataFrame() if key == SAMPLES else self._read(key, "images")
        images = images.reindex(columns=["file_name", "path", "stamp"], fill_value="").astype(str)
        return images[~_is_own(images["path"])]

    def has_pictures(self, key: str) -> bool:
        return key == SAMPLES or bool((self._read(key, "images")["path"] != "").any())

    def move_pictures(self, dataset: str, key: str, places: pd.DataFrame) -> None:
        """Give some of a dataset's images a new `path` and `stamp`."""
        with self.locked():
            images = self._read(self.key(dataset, key), "images")
            images["stamp"] = images.get("stamp", "")
            images.update(places)
            with replacing(self._tables(key) / "images.parquet") as scratch:
                images.to_parquet(scratch)

    def check_new(self, name: str) -> None:
        """Refuse a name that a new dataset could not take."""
        check_name(name)
        if name in self.datasets():
            raise _taken(name)

    def add_dataset(self, dataset: Dataset, adopt: Path | None = None) -> None:
        """Store a dataset's tables. Its pictures stay where they are.

        `adopt` is a folder inside the workspace that holds pictures, which then moves in with the tables.
        """
        self.check_new(dataset.name)
        images = _adopted(dataset.images, adopt) if adopt else dataset.images
        images = images.assign(stamp=[stamp(path) if os.path.isabs(path) else "" for path in images["path"].tolist()])
        boxes = None if dataset.objects is None else dataset.objects.drop(columns=SEGMENTATION, errors="ignore")
        with self.locked(), self._changing():
            key = self._store(images=images, references=dataset.references, objects=boxes)
            if dataset.objects is not None and "segmentation" in dataset.objects:
                masks.write_masks(self._tables(key) / masks.FILE, dataset.objects)
            if len(dataset.groups.columns):
                groups.write_groups(self._tables(key) / groups.FILE, dataset.groups)
            with transaction(self.catalogue) as db:
                listing = [dataset.name, key, notes_json(as_notes(dataset.notes))]
                if not db.execute("INSERT OR IGNORE INTO datasets VALUES (?, ?, ?)", listing).rowcount:
                    raise _taken(dataset.name)
                if adopt:
                    adopt.rename(self._tables(key) / OWN_FILES)

    def remove_dataset(self, name: str, key: str | None = None) -> None:
        """Forget a dataset and its results. Only files inside the workspace are deleted."""
        with self.locked():
            self.check_removable(name, None, key)
            with self._changing(self.key(name), *self._keys(name)), transaction(self.catalogue) as db:
                db.execute("DELETE FROM datasets WHERE name = ?", [name])

    def results(self, dataset: str) -> list[StoredResults]:
        with transaction(self.catalogue) as db:
            rows = db.execute("SELECT * FROM results WHERE dataset = ? ORDER BY rowid", [dataset]).fetchall()
        return [
            StoredResults(row["model"], row["key"], row["source"], parse_notes(row["notes"]), row["digest"])
            for row in rows
        ]

    def captions(self, results: StoredResults) -> "pd.Series[str]":
        """Read a model's captions, indexed by `image_id`."""
        return self._read(results.key, "captions")["caption"]

    def replies(self, results: StoredResults) -> "pd.Series[str]":
        """Read a model's texts as they were given, with any reasoning, prompts and errors."""
        table = self._read(results.key, "captions")
        return table["reply" if "reply" in table else "caption"]

    def put_results(
        self,
        dataset: str,
        model: str,
        captions: "pd.Series[str]",
        source: str,
        notes: tuple[Note, ...] = (),
        digest: str | None = None,
    ) -> None:
        """Store a model's captions, in place of any it had for this dataset."""
        self.put_together(dataset, [NewResults(model, captions, source, notes, digest)])

    def put_together(self, dataset: str, results: Sequence[NewResults]) -> None:
        """Store several models' captions, all or none, in place of any that they had for this dataset."""
        for new in results:
            check_name(new.model)
        with self.locked(), self._changing(*(key for new in results for key in self._keys(dataset, new.model))):
            rows = []
            for new in results:
                table = new.captions.rename_axis("image_id").to_frame("caption")
                key = self._store(captions=table if new.replies is None else table.assign(reply=new.replies))
                rows.append((dataset, new.model, key, new.source, notes_json(new.notes), new.digest))
            with transaction(self.catalogue) as db:
                key_of_dataset = _dataset_row(db, dataset)["key"]
                db.executemany(
                    "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET key = excluded.key, "
                    "source = excluded.source, notes = excluded.notes, digest = excluded.digest",
                    rows,
                )
        self._drop_counts(key_of_dataset)

    def remove_results(self, dataset: str, model: str, key: str | None = None) -> None:
        with self.locked():
            self.check_removable(dataset, model, key)
            with self._changing(*self._keys(dataset, model)), transaction(self.catalogue) as db:
                db.execute("DELETE FROM results WHERE dataset = ? AND model = ?", [dataset, model])
            self._drop_counts(self.key(dataset))

    def check_removable(self, dataset: str, model: str | None = None, key: str | None = None) -> None:
        """Refuse a dataset or a model's results that are not there, or that no longer have this `key`."""
        self.key(dataset, key if model is None else None)
        if model is None:
            if dataset == SAMPLES:
                raise CapLensError(
                    f"The {SAMPLES} are part of CapLens and stay. Their results can be removed one by one."
                )
            return
        keys = {stored.model: stored.key for stored in self.results(dataset)}
        if model not in keys:
            raise CapLensError(f"{dataset} has no results of {model!r}. It has: {', '.join(keys) or 'none'}.")
        if key not in (None, keys[model]):
            raise CapLensError(f"The results of {model!r} were replaced by newer ones, so nothing was changed.")

    def locked(self) -> AbstractContextManager[None]:
        """Lock the workspace against other writers. Readers never wait."""
        return locking(self.root / "catalogue.lock")

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """Yield a folder for files on their way in, which is deleted when the block ends."""
        folder = self.root / "tables" / ".incoming"
        with self.locked():
            try:
                shutil.rmtree(folder, ignore_errors=True)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def tidy(self) -> None:
        """Delete what killed processes left."""
        with suppress(CapLensError, OSError), self.incoming(), self._changing():  # One that is read-only still opens.
            pass
        leftovers.delete_scratch(self.root)

    @contextmanager
    def _changing(self, *dropped: str) -> Iterator[None]:
        """Wrap a change, made under the lock. Afterwards, delete the folders of `dropped` keys that are not listed."""
        leftovers.mark(self.root, dropped)
        try:
            yield
        finally:  # Also after a failure, which on a full disk gives the space back.
            with transaction(self.catalogue) as db:
                listed = {row["key"] for row in db.execute("SELECT key FROM datasets UNION SELECT key FROM results")}
            leftovers.sweep(self.root, listed)

    def _drop_counts(self, key: str) -> None:
        """Delete what audits counted of a dataset, which holds words of captions and labels that may now be gone."""
        shutil.rmtree(self.root / leftovers.COUNTS / key, ignore_errors=True)

    def _keys(self, dataset: str, model: str | None = None) -> list[str]:
        """Return the key of one model's results or, with no model, those of all the dataset's results."""
        return [stored.key for stored in self.results(dataset) if model in (None, stored.model)]

    def _tables(self, key: str) -> Path:
        return self.root / "tables" / key

    def _read(self, key: str, table: str) -> pd.DataFrame:
        path = self._tables(key) / f"{table}.parquet"
        try:
            return pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise DamagedFile(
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


def _dataset_row(db: sqlite3.Connection, name: str) -> sqlite3.Row:
    rows = {row["name"]: row for row in db.execute("SELECT * FROM datasets ORDER BY rowid")}
    if name not in rows:
        raise CapLensError(f"The workspace has no dataset {name!r}. It has: {', '.join(rows)}.")
    return rows[name]


def _adopted(images: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Make the paths in `folder` relative, so that the workspace can be moved, even to another system."""
    paths = images["path"]
    start = f"{folder}{os.sep}"
    relative = f"{OWN_FILES}/" + paths.str[len(start) :].str.replace(os.sep, "/")
    return images.assign(path=paths.mask(paths.str.startswith(start), relative))


def _in_folder(images: pd.DataFrame, tables: Path) -> pd.DataFrame:
    """Make the relative paths of the workspace's own pictures absolute again."""
    paths = images["path"]
    absolute = f"{tables}{os.sep}" + paths.str.replace("/", os.sep)
    return images.assign(path=paths.mask(_is_own(paths), absolute))


def _is_own(paths: "pd.Series[str]") -> "pd.Series[bool]":
    return paths.str.startswith((f"{OWN_FILES}/", f"{OWN_FILES}{os.sep}"))
