"""A checkpoint's captions of a held-out split, and their audit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.audit.audit import Audit
from analysis.base.files import write_whole
from app.workflows.training.splits import Splits
from dic_models.captioning.beam import BeamSearch
from dic_models.captioning.captioner import load_decoder
from dic_models.captioning.card import Card
from dic_models.training.data import unseen_images


def caption_split(
    splits: Splits, folder: Path, split: str, annotated: bool = False, only: Sequence[str] | None = None
) -> dict[str, str]:
    """Caption a split's images that the model was not trained on, or `only` some, and return the captions by id."""
    card = Card.read(folder)
    splits.require_features_of(folder, card)
    ids = unseen_images(splits.usable(split), split, [card]).images.index.tolist() if only is None else only
    search = BeamSearch(load_decoder(folder, card, splits.processes.device), card.vocabulary)
    return search.captions(splits.regions(split, annotated).store, ids)


def write_results(path: Path, captions: Mapping[str, str]) -> None:
    """Write the captions in COCO's results format, whose ids are numbers."""
    ids = [int(key) if key.isdecimal() and str(int(key)) == key else key for key in captions]
    rows = [{"image_id": key, "caption": text} for key, text in zip(ids, captions.values(), strict=True)]
    write_whole(path, json.dumps(rows))


def audit_split(splits: Splits, split: str, captions: Mapping[str, Mapping[str, str]]) -> Audit:
    """Audit captions of a split, which are given by model and then by image id."""
    dataset = replace(splits.usable(split), name=f"{splits.dataset.name}, {split} split", notes=())
    return Audit(dataset, captions)
