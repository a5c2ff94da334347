"""Captioning a dataset. Captions are cached by picture content and weights, so a second run resumes the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from analysis.data.captioner import Captioner
from analysis.data.dataset import Dataset
from analysis.data.pictures import Picture
from analysis.errors import CapLensError
from analysis.progress import Progress, silent
from analysis.readers.notes import counted, example
from analysis.sqlite import connected
from app.workspace.captioners import captions_by, digest_of, model_names, trained_on
from app.workspace.jobs import Job
from app.workspace.workspace import Workspace

BATCH = 16
CHECKPOINT = "checkpoint"
CACHE_VERSION = 1
CACHE_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS captions (
    weights TEXT NOT NULL,
    picture TEXT NOT NULL,
    caption TEXT NOT NULL,
    PRIMARY KEY (weights, picture)
) WITHOUT ROWID;
PRAGMA user_version = {CACHE_VERSION};
COMMIT;
"""


def caption_job(
    workspace: Workspace, dataset: str, models: Sequence[str], split: str | None = None, device: str | None = None
) -> Job:
    title = f"Caption {_scope(dataset, split)} with {', '.join(models)}"
    return Job.of(workspace, title, caption_task, dataset=dataset, models=list(models), split=split, device=device)


def caption_task(
    workspace: Workspace, progress: Progress, dataset: str, models: list[str], split: str | None, device: str | None
) -> list[str]:
    from app.workspace.models import load_captioner

    _pictured(workspace, dataset, split)  # A wrong name is refused before torch loads.
    progress("Loading the models", 0, 0)
    captioners = [load_captioner(workspace, model, device) for model in models]
    return caption_dataset(workspace, dataset, captioners, split, progress)


def caption_dataset(
    workspace: Workspace,
    name: str,
    captioners: Sequence[Captioner],
    split: str | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Store each model's captions of the dataset's pictures, and say what was left out.

    A captioner with a `digest` is cached. One with `trained_on` is not shown the pictures that it was trained on.
    """
    key = workspace.key(name)
    dataset = _pictured(workspace, name, split)
    runs = [_Run(workspace, captioner) for captioner in captioners]
    _check_names(workspace, name, captioners)
    unreadable: dict[str, str] = {}
    ids = dataset.pictured
    for start in range(0, len(ids), BATCH):
        progress("Captioning pictures", start, len(ids))
        pictures = {}
        for image_id in ids[start : start + BATCH]:
            try:
                pictures[image_id] = dataset.picture(image_id)
            except CapLensError as error:
                unreadable[image_id] = str(error)
        for run in runs:
            run.caption(pictures, unreadable)
    progress("Captioning pictures", len(ids), len(ids))
    with workspace.locked():  # A job for another split may be adding to the same results.
        if workspace.datasets().get(name) != key:
            raise CapLensError(f"{name} was removed or replaced while it was being captioned. Caption it again.")
        _check_names(workspace, name, captioners)
        outcome = [run.store(dataset, split, unreadable) for run in runs]
    if not any(run.captions for run in runs):
        raise CapLensError(" ".join(outcome))
    return outcome


def _check_names(workspace: Workspace, dataset: str, captioners: Sequence[Captioner]) -> None:
    taken = {stored.model: stored.source for stored in workspace.results(dataset)}
    for name in model_names(captioners):
        if name in taken and not taken[name].startswith(f"{CHECKPOINT} ("):
            raise CapLensError(f"{dataset} has results named {name!r}, from {taken[name]}. Remove them first.")


def _pictured(workspace: Workspace, name: str, split: str | None) -> Dataset:
    dataset = workspace.dataset(name).split(split) if split else workspace.dataset(name)
    if not dataset.pictured:
        raise CapLensError(f"There is no picture to caption in {_scope(name, split)}. Add it again with its pictures.")
    return dataset


def _scope(dataset: str, split: str | None) -> str:
    return f"the {split} split of {dataset}" if split else dataset


@dataclass
class _Run:
    """One model's pass over the dataset."""

    workspace: Workspace
    captioner: Captioner
    captions: dict[str, str] = field(default_factory=dict)
    seen_in_training: list[str] = field(default_factory=list)

    @property
    def weights(self) -> str:
        return digest_of(self.captioner)

    def caption(self, pictures: dict[str, Picture], unreadable: dict[str, str]) -> None:
        cache = self.workspace.root / "captions.sqlite", CACHE_SCHEMA, CACHE_VERSION
        query = (
            f"SELECT picture, caption FROM captions WHERE weights = ? AND picture IN ({','.join('?' * len(pictures))})"
        )
        with connected(*cache) as db:
            cached = dict(db.execute(query, [self.weights, *(picture.digest for picture in pictures.values())]))
        fresh = {}
        for image_id, picture in pictures.items():
            try:
                if trained_on(self.captioner, image_id, picture):
                    self.seen_in_training.append(image_id)
                elif picture.digest in cached:
                    self.captions[image_id] = cached[picture.digest]
                else:
                    fresh[image_id] = picture.decoded()
            except CapLensError as error:
                unreadable[image_id] = str(error)
        if fresh:
            self.captions.update(captions_by(self.captioner, fresh))
        if fresh and self.weights:
            rows = [(self.weights, picture.digest, self.captions[image_id]) for image_id, picture in fresh.items()]
            with connected(*cache) as db:
                db.executemany("INSERT OR REPLACE INTO captions VALUES (?, ?, ?)", rows)

    def store(self, dataset: Dataset, split: str | None, unreadable: dict[str, str]) -> str:
        """Keep the captions, beside those that the same weights gave to other splits."""
        model, source = self.captioner.name, f"{CHECKPOINT} ({self.weights[:12] or 'unversioned'})"
        opening = f"{model} on {_scope(dataset.name, split)}:"
        outcome = f"{opening} captioned {len(self.captions):,} of {counted(len(dataset), 'image')}."
        if seen := self.seen_in_training:
            outcome += f" Left out {counted(len(seen), 'picture')} that it was trained on, such as {example(seen)}."
        if absent := dataset.images.index[dataset.images["path"] == ""].tolist():
            outcome += f" Left out {counted(len(absent), 'image')} with no picture, such as {example(absent)}."
        if unreadable:
            image_id, reason = next(iter(unreadable.items()))
            reason = reason.replace(*dataset.images.loc[image_id, ["path", "file_name"]])
            outcome += f" Skipped {counted(len(unreadable), 'unreadable picture')}: {reason}"
        if not self.captions:
            return outcome
        captions, notes = pd.Series(self.captions, dtype=str), [outcome]
        for stored in self.workspace.results(dataset.name):
            if split and (stored.model, stored.source) == (model, source):
                elsewhere = self.workspace.captions(stored).drop(dataset.images.index, errors="ignore")
                captions = pd.concat([elsewhere, captions])
                notes = [note for note in stored.notes if not note.startswith(opening)] + notes
        self.workspace.put_results(dataset.name, model, captions, source, tuple(notes))
        return outcome
