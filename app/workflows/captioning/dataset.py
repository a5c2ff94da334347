"""Captioning a dataset. Captions are cached by picture content and model, so a second run resumes the first."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.base.errors import CapLensError, DamagedFile
from analysis.base.notes import CAPTIONED, Note, Quotation, counted, example
from analysis.base.progress import Progress, silent
from analysis.data.contract import Captioner, Cause, CutShort, Failure
from analysis.data.dataset import Dataset
from analysis.data.pictures import Picture
from app.jobs.job import Job
from app.models.model import Model
from app.models.providers.given import as_model
from app.models.registry import check_names, definition_of, is_listed, open_model, stored_provider
from app.workflows.captioning.replacing import ONE_OFF, refuse_loss
from app.workflows.data.picture_files import RELOCATE, missing_pictures
from app.workflows.grounding import grounding_job
from app.workspace.models import AddedModel
from app.workspace.workspace import NewResults, StoredResults, Workspace

if TYPE_CHECKING:
    from dic_models.processes import Processes

SHORT_DIGEST = 12  # Characters.


def caption_job(
    workspace: Workspace,
    dataset: str,
    models: Sequence[str],
    split: str | None = None,
    device: str | None = None,
    replace: bool = False,
    opened: Sequence[Model] = (),
) -> Job:
    """Describe the job. It records those of the `opened` models that the workspace lacks, to resume with the same."""
    title = f"Caption {_scope(dataset, split)} with {', '.join(models)}"
    job = Job.of(workspace, title, "caption", dataset=dataset, models=list(models), split=split, device=device)
    if recorded := {each.name: _record(each) for each in opened if not is_listed(workspace, each)}:
        job = job.with_arguments(recorded=recorded)
    return job.with_arguments(replace=True) if replace else job


def with_check(job: Job, dataset: Dataset, word_lists: Path | None = None) -> Job:
    """Have a captioning job go on to check the captions against the pictures, if nothing else could score them."""
    if not needs_check(dataset):
        return job
    job = job.with_arguments(check=True)
    return job.with_arguments(word_lists=str(word_lists)) if word_lists else job


def needs_check(dataset: Dataset) -> bool:
    return dataset.references.empty and dataset.objects is None


def caption_task(
    workspace: Workspace,
    progress: Progress,
    dataset: str,
    models: list[str],
    split: str | None,
    device: str | None,
    replace: bool = False,
    recorded: Mapping[str, Any] | None = None,
    check: bool = False,
    word_lists: str = "",
) -> list[str]:
    _pictured(workspace, dataset, split)  # A wrong name is refused before torch loads.
    progress("Loading the models", 0, 0)
    unlisted = {
        name: Model(name, stored_provider(workspace, AddedModel(**record["model"]), device), record["one_off"])
        for name, record in (recorded or {}).items()
    }
    opened = [unlisted.get(name) or open_model(workspace, name, device, progress=progress) for name in models]
    outcome = caption_dataset(workspace, dataset, opened, split, progress, replace)
    if check:
        try:
            lists = Path(word_lists) if word_lists else None
            outcome += grounding_job(workspace, dataset, split, None, device, lists).run(progress)
        except CapLensError as error:
            raise CapLensError(
                f"The captions are stored, but were not checked against the pictures. {error}"
            ) from error
    return outcome


def caption_together(
    workspace: Workspace,
    name: str,
    models: Sequence[Model],
    processes: "Processes",
    split: str | None,
    progress: Progress,
    replace: bool,
) -> list[str]:
    """Caption this process's share of a dataset. The cache carries the captions to the first, which stores them."""
    dataset = _pictured(workspace, name, split)
    if uncached := [model.name for model in models if not model.cache.digest]:
        raise CapLensError(f"{uncached[0]} has no `digest`, so processes cannot share its captions. Give it one.")
    for run in _checked_runs(workspace, dataset, models, split, replace):
        run.caption(processes.share(dataset.pictured), progress if processes.leads else silent)
    processes.wait()
    return caption_dataset(workspace, name, models, split, progress, replace) if processes.leads else []


def caption_dataset(
    workspace: Workspace,
    name: str,
    captioners: Sequence[Captioner],
    split: str | None = None,
    progress: Progress = silent,
    replace: bool = False,
) -> list[str]:
    """Store each model's captions of the dataset's pictures, and say what was left out.

    A model is not shown the pictures that it was trained on. Captions by other weights go only if the run covers all
    their pictures, or with `replace`.
    """
    key, dataset = workspace.key(name), _pictured(workspace, name, split)
    models = [as_model(captioner, workspace) for captioner in captioners]
    runs, stopped = [], []
    for run in _checked_runs(workspace, dataset, models, split, replace):  # In turn: they may not fit in memory.
        try:
            run.caption(dataset.pictured, progress)
            runs.append(run)
        except CapLensError as error:  # The other models go on, and their captions are stored.
            stopped.append(error)
    if not runs and stopped:
        raise stopped[0]
    with workspace.locked():  # A job for another split may be adding to the same results.
        if workspace.datasets().get(name) != key:
            raise CapLensError(f"{name} was removed or replaced while it was being captioned. Caption it again.")
        for run in runs:
            run.check({image_id: failure.cause for image_id, failure in run.failures.items()}, replace)
        outcome: list[str] = [run.outcome() for run in runs]
        outcome += [note for run in runs for note in run.replacement_notes()]
        workspace.put_together(name, [run.results() for run in runs if run.captions])
    failed = {image_id for run in runs for image_id in run.failures}
    if failed and failed.intersection(missing_pictures(workspace, key)):
        outcome.append(f"Some of the pictures are missing. {RELOCATE}")
    if stopped or not any(run.captions for run in runs):
        raise CapLensError(" ".join([*map(str, stopped), *outcome]))
    return outcome


def sending_notices(workspace: Workspace, name: str, models: Sequence[Model], split: str | None) -> list[str]:
    """Say, before a run, how many pictures each model that runs elsewhere will be sent, and where."""
    return [
        f"{model.name}: up to {counted(len(_pictured(workspace, name, split).pictured), 'picture')} will be sent to "
        f"{destination}. Those whose captions are in the cache are not sent again."
        for model in models
        if (destination := model.provider.destination())
    ]


def _record(model: Model) -> dict[str, Any]:
    return {"model": definition_of(model.name, model.provider).model_dump(), "one_off": model.one_off}


def _checked_runs(
    workspace: Workspace, dataset: Dataset, models: Sequence[Model], split: str | None, replace: bool
) -> list["_Run"]:
    """Refuse at once what could not be stored when the work is done."""
    check_names(models)
    runs = [_Run(workspace, dataset, model, split) for model in models]
    missing = dict.fromkeys(missing_pictures(workspace, workspace.key(dataset.name)), Cause.UNREADABLE)
    for run in runs:
        run.check(missing, replace)
    return runs


def _pictured(workspace: Workspace, name: str, split: str | None) -> Dataset:
    dataset = workspace.dataset(name).split(split) if split else workspace.dataset(name)
    if not dataset.pictured:
        raise CapLensError(f"There is no picture to caption in {_scope(name, split)}. Add it again with its pictures.")
    return dataset


def _scope(dataset: str, split: str | None) -> str:
    return f"the {split} split of {dataset}" if split else dataset


class _Run:
    """One model's pass over a dataset, or over one of its splits."""

    def __init__(self, workspace: Workspace, dataset: Dataset, model: Model, split: str | None) -> None:
        self.workspace, self.dataset, self.model, self.split = workspace, dataset, model, split
        self.captions: dict[str, str] = {}
        self.failures: dict[str, Failure] = {}
        self.seen_in_training: list[str] = []

    def caption(self, image_ids: Sequence[str], progress: Progress) -> None:
        for image_id, reply in self.model.replies(image_ids, self._unseen_picture, progress):
            if isinstance(reply, Failure):
                self.failures[image_id] = reply
            else:
                self.captions[image_id] = reply

    def check(self, failed: Mapping[str, Cause], replace: bool) -> None:
        """Refuse to take a results file's name, or without `replace` to drop captions that other weights made."""
        name, stored = self.model.name, self._stored()
        if stored and stored.digest is None:
            raise CapLensError(
                f"{self.dataset.name} has results named {name!r}, from {stored.source}. Remove them first."
            )
        if self.model.one_off and not replace:
            refuse_loss(name, self._outdated(), (), {}, ONE_OFF)
        elif not replace:
            cure = "Caption the whole dataset to make them all again."
            refuse_loss(name, self._outdated(), self.dataset.pictured, failed, cure)

    def outcome(self) -> Note:
        """Say what was captioned and what was left out."""
        images = self.dataset.images
        sentences = [f"$model on $scope: captioned {len(self.captions):,} of {counted(len(images), 'image')}."]
        quoted: dict[str, Quotation | str] = {}
        if seen := self.seen_in_training:
            sentences.append(f"Left out {counted(len(seen), 'picture')} that it was trained on$seen.")
            quoted["seen"] = Quotation(f", such as {example(seen)}")
        if absent := images.index[images["path"] == ""].tolist():
            sentences.append(f"Left out {counted(len(absent), 'image')} with no picture$absent.")
            quoted["absent"] = Quotation(f", such as {example(absent)}")
        for cause, image_ids in self._failed_by_cause().items():
            path, file_name = images.loc[image_ids[0], ["path", "file_name"]]
            reason = self.failures[image_ids[0]].message.replace(path, file_name)
            sentences.append(f"Skipped {cause.counted(len(image_ids))}${cause.name}")
            which = "" if cause == Cause.UNREADABLE else f", such as {example(image_ids)}"
            quoted[cause.name] = Quotation(f"{which}: {reason}", redacted=".")
        if kept := self._earlier().index.intersection(list(self.failures)).tolist():
            sentences.append(f"Kept {counted(len(kept), 'earlier caption')} of them.")
        if short := sum(isinstance(caption, CutShort) for caption in self.captions.values()):
            sentences.append(f"Its limit on length ended {counted(short, 'caption')}.")
        if blank := sum(not caption.strip() for caption in self.captions.values()):
            sentences.append(f"It wrote nothing for {counted(blank, 'picture')}.")
        if recipe := self.model.provider.recipe():
            sentences.append("It ran as $recipe.")
            quoted["recipe"] = f"{self.model.provider.short_name()}, with {recipe}"
        scope = _scope(self.dataset.name, self.split)
        return Note(CAPTIONED, " ".join(sentences), model=self.model.name, split=self.split, scope=scope, **quoted)

    def replacement_notes(self) -> list[str]:
        if not (self.captions and (outdated := self._outdated())):
            return []
        return [f"{self.model.name}: replaced {counted(len(outdated), 'caption')} made with other weights."]

    def results(self) -> NewResults:
        """Join the captions to those that the same weights gave earlier to other splits and to pictures that failed."""
        redone = self.dataset.images.index.difference(list(self.failures))
        fresh = {image_id: str(self.captions[image_id]) for image_id in redone if image_id in self.captions}
        in_order = pd.Series(fresh, dtype=str).reindex(self.dataset.images.index).dropna()
        captions = pd.concat([self._earlier().drop(redone, errors="ignore"), in_order])
        notes, stored = [self.outcome()], self._stored()
        if self.split and stored and self._made(stored):
            others = [note for note in stored.notes if (note.kind, note.fields.get("split")) != (CAPTIONED, self.split)]
            notes = others + notes
        digest = self.model.digest
        shown = digest[:SHORT_DIGEST] if _is_hash(digest) else digest or "unversioned"
        return NewResults(self.model.name, captions, f"{self.model.provider.prefix} ({shown})", tuple(notes), digest)

    def _earlier(self) -> "pd.Series[str]":
        """Read the stored captions, if the same weights made them."""
        return self._stored_captions(same_weights=True)

    def _outdated(self) -> set[str]:
        """Find the images, of any split, that other weights captioned under this model's name."""
        return set(self._stored_captions(same_weights=False).index)

    def _stored_captions(self, same_weights: bool) -> "pd.Series[str]":
        if (stored := self._stored()) and self._made(stored) == same_weights:
            with suppress(DamagedFile):  # Captioning again is the way to mend it.
                return self.workspace.captions(stored)
        return pd.Series(index=pd.Index([], dtype=str), dtype=str)

    def _stored(self) -> StoredResults | None:
        return next((each for each in self.workspace.results(self.dataset.name) if each.model == self.model.name), None)

    def _made(self, stored: StoredResults) -> bool:
        """Tell whether these weights made the stored results, whose digest may have been cut short.

        The start of a hash tells it apart. "checkpoint-step-1000" and "checkpoint-step-2000" look alike when cut, but
        the cache of the release that cut them has them whole.
        """
        digest = self.model.digest
        if stored.digest == digest:
            return True
        start = digest[:SHORT_DIGEST]
        return stored.digest == start and (_is_hash(digest) or self.model.cache.digests_starting(start) == [digest])

    def _unseen_picture(self, image_id: str) -> Picture | None:
        picture = self.dataset.picture(image_id)
        if not self.model.trained_on(image_id, picture):
            return picture
        self.seen_in_training.append(image_id)
        return None

    def _failed_by_cause(self) -> dict[Cause, list[str]]:
        failed = defaultdict(list)
        for image_id, failure in self.failures.items():
            failed[failure.cause].append(image_id)
        return failed


def _is_hash(digest: str) -> bool:
    return re.fullmatch("[0-9a-f]{32,}", digest) is not None
