"""Training captioners on a dataset into the workspace."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, TypeVar

from analysis.base.errors import CapLensError
from analysis.readers.conceptnet import Triple, read_triples
from app.workflows.training.splits import Splits
from app.workspace.checkpoints import DEFAULT_MODELS, bundled_folder
from app.workspace.models import added_models
from app.workspace.workspace import Workspace
from dic_models.captioning.card import Card, Epoch
from dic_models.captioning.config import PRESETS, Schedule, preset_named, variant_named
from dic_models.storage import SETTINGS
from dic_models.training.data import SplitRegions, picture_stems
from dic_models.training.loop import check_folder, train
from dic_models.training.preparation import choose_vocabulary

Stage = TypeVar("Stage", bound=Schedule)
_read_triples = lru_cache(maxsize=2)(read_triples)  # The variants of a sweep share one pass over the dump.


@dataclass(frozen=True)
class Recipe:
    """A preset, and what the user changes in it."""

    preset: str = "small"
    epochs: int | None = None
    learning_rate: float | None = None
    batch_pictures: int | None = None
    conceptnet: Path | None = None
    detect: bool = False
    frequencies: Literal["training", "batch"] = "training"
    hallucination_penalty: float | None = None

    def applied(self, schedule: Stage) -> Stage:
        """Give a preset's schedule the values that the user chose."""
        return replace(
            schedule,
            epochs=self.epochs or schedule.epochs,
            learning_rate=self.learning_rate or schedule.learning_rate,
            batch_pictures=self.batch_pictures or schedule.batch_pictures,
        )


def require_plain_name(name: str, of: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise CapLensError(f"{name!r} cannot name a {of}. Use letters, digits and dashes.")


def model_folder(workspace: Workspace, name: str) -> Path:
    """Give the folder for a trained model, and refuse a name that another kind of model has."""
    require_plain_name(name, "model")
    if name.lower() in DEFAULT_MODELS:
        raise CapLensError(f"{name!r} cannot name a model, since a bundled one has that name. Give another --name.")
    if name.casefold() in map(str.casefold, added_models(workspace)):
        raise CapLensError(f"The workspace has an added model called {name}. Give this run another --name.")
    return workspace.root / "models" / name


def plan(splits: Splits, recipe: Recipe, variant_name: str, seed: int) -> Card:
    """Make the card of a cross-entropy run. Whatever can be refused is refused here, before any extraction."""
    variant, preset = variant_named(variant_name), preset_named(recipe.preset)
    training = splits.training_set(variant.gender_balanced)
    splits.usable("val")
    if variant.uses("Z", "C") and not recipe.conceptnet and (preset == PRESETS["paper"] or variant.triples != 1):
        raise CapLensError(
            f"{variant_name} with the {recipe.preset} preset needs --conceptnet: the bundled triples are a fifth of "
            "the paper's, and have no weights to choose by."
        )
    find_triples = partial(_read_triples, recipe.conceptnet) if recipe.conceptnet else _bundled_triples
    return Card(
        variant=variant,
        sizes=replace(preset.sizes, feature=splits.width),
        schedule=recipe.applied(preset.schedule),
        seed=seed,
        extractor=splits.extractor,
        dataset=splits.dataset.name,
        training_boxes=splits.training_boxes(recipe.detect),
        feature_digests=splits.feature_digests(),
        vocabulary=choose_vocabulary(training, variant, find_triples),
        training_pictures=picture_stems(training),
    )


def plan_self_critical(splits: Splits, recipe: Recipe, start: Path) -> Card:
    """Make the card of a self-critical run that goes on from the finished checkpoint in `start`, in its preset."""
    card = Card.read(start)
    splits.require_features_of(start, card)
    if card.self_critical or not card.finished:
        state = "has had self-critical training" if card.self_critical else "has not finished training"
        raise CapLensError(f"{start.name} {state}. Start from a model that `caplens train` has finished.")
    splits.usable("val")
    preset = PRESETS["paper" if card.sizes.width == PRESETS["paper"].sizes.width else "small"]
    schedule = replace(recipe.applied(preset.self_critical), frequencies=recipe.frequencies)
    if schedule.frequencies == "batch" and schedule.batch_pictures == 1:
        raise CapLensError("With one picture as its only document, CIDEr-D is always 0. Raise --batch-pictures.")
    if recipe.hallucination_penalty is not None:
        schedule = replace(schedule, hallucination_penalty=recipe.hallucination_penalty)
    pictures = card.training_pictures | picture_stems(splits.training_set(card.variant.gender_balanced))
    if splits.dataset.name != card.dataset and pictures != card.training_pictures:
        raise CapLensError(
            f"{start.name} was trained on {card.dataset}, and its scores on val would not compare with those on "
            f"{splits.dataset.name}. Give the dataset that it was trained on."
        )
    return card.model_copy(update={"self_critical": schedule, "training_pictures": pictures})


def run(splits: Splits, card: Card, folder: Path, start: Path | None = None) -> Iterator[Epoch]:
    """Train a planned card into `folder`, or resume it there, and yield each epoch as it ends."""
    finished = check_folder(card, folder)
    if (folder / SETTINGS).exists():
        splits.require_features_of(folder, Card.read(folder))
    if finished:
        return
    whole = splits.regions("train", annotated=card.training_boxes == "annotated")
    references = splits.training_set(card.variant.gender_balanced)
    kept = references.subset(image_id for image_id in references.images.index if image_id in card.training_pictures)
    training = SplitRegions(kept, replace(whole.store, ids=kept.images.index.tolist()))
    yield from train(card, training, splits.regions("val"), folder, splits.processes, splits.progress, start)


def _bundled_triples(keywords: Collection[str]) -> dict[Triple, float]:
    """Find the bundled UD-DIC's triples. They passed the paper's filter, so any weight above it will do."""
    triples = Card.read(bundled_folder("ud-dic")).vocabulary.triples
    return {triple: float("inf") for triple in triples if triple.subject in keywords and triple.object in keywords}
