"""The audit of a workspace's dataset, or of one of its splits."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from analysis.audit.audit import Audit
from analysis.base.errors import CapLensError
from analysis.base.notes import MISSING_CAPTIONS, Note
from analysis.base.packing import Cache
from analysis.data.dataset import Dataset
from analysis.data.grounding import Grounding
from analysis.text.wordlists import WordLists
from app.workspace.workspace import StoredResults, Workspace

TRAIN = "train"


def chosen_results(workspace: Workspace, dataset: str, models: Sequence[str]) -> list[StoredResults]:
    """Return the results of `models` in that order or, with none named, all the dataset's results."""
    stored = {results.model: results for results in workspace.results(dataset)}
    if not stored:
        raise CapLensError(f"{dataset} has no captions. Add results or caption its pictures with `caplens data`.")
    if unknown := [model for model in models if model not in stored]:
        raise CapLensError(f"{dataset} has no captions by {unknown[0]!r}. It has: {', '.join(stored)}.")
    return [stored[model] for model in dict.fromkeys(models) or stored]


def audit_of(
    workspace: Workspace,
    dataset: Dataset,
    results: Sequence[StoredResults],
    split: str | None = None,
    word_lists: WordLists | None = None,
    seed: int = 0,
    common_images: bool = False,
    cache: Cache | None = None,
) -> Audit:
    """Audit stored results on a dataset or one split of it. A model with no caption there is left out, with a note.

    Bias amplification in another split is measured against the training split, as its papers define it.
    With `common_images`, only the images that all the models captioned are scored.
    The dataset's stored check against its pictures is used, if it has one.
    """
    scope, training = part_of(dataset, split), []
    if split and split != TRAIN and TRAIN in dataset.splits:
        training = dataset.split(TRAIN).references["caption"].tolist()
    captions = {}
    for stored in results:
        all_captions = workspace.captions(stored)
        in_scope = scope.images.index.get_indexer(all_captions.index) >= 0
        if in_scope.any():
            captions[stored.model] = all_captions[in_scope]
    audit = Audit(
        scope,
        captions,
        word_lists=word_lists,
        training_references=training or None,
        seed=seed,
        common_images=common_images,
        notes=_notes(results, captions, split),
        sources={stored.model: stored.source for stored in results if stored.model in captions},
        cache=cache,
    )
    grounding = workspace.grounding(workspace.key(dataset.name))
    return audit.with_grounding(grounding, _notes_on_check(grounding, audit)) if grounding else audit


def part_of(dataset: Dataset, split: str | None) -> Dataset:
    """Return what an audit of this split covers, under the name that its report gives it."""
    return replace(dataset.split(split), name=f"{dataset.name}, {split} split") if split else dataset


def narrowed_to(audit: Audit, results: Sequence[StoredResults], split: str | None) -> Audit:
    """Narrow an audit of more models on the same images to what `audit_of` would give for `results`."""
    models = [stored.model for stored in results if stored.model in audit.models]
    return audit.narrowed(models, _notes(results, models, split) + _notes_on_check(audit.grounding, audit))


def _notes_on_check(grounding: Grounding | None, audit: Audit) -> list[Note]:
    if grounding is None or grounding.was_made_with(audit.word_lists):
        return []
    wording = "The things that were looked for in the pictures are those of other word lists. Check again with these."
    return [Note("checked with other lists", wording)]


def _notes(results: Sequence[StoredResults], audited: Collection[str], split: str | None) -> list[Note]:
    """Collect the results' notes. For a split, a count of missing captions is dropped, and the audit makes its own."""
    notes = []
    for stored in results:
        if stored.model in audited:
            notes += [note for note in stored.notes if not (split and note.kind == MISSING_CAPTIONS)]
        else:
            wording = "$model is left out: none of its captions is of the $split split."
            notes.append(Note("model left out", wording, model=stored.model, split=split))
    return notes
