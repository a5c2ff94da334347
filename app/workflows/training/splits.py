"""A dataset's splits with their regions, from its pictures or from features that the user brings."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from analysis.base.errors import CapLensError
from analysis.base.progress import Progress
from analysis.causal.balancing import balance_gender
from analysis.data.dataset import Dataset
from analysis.readers.features import open_features
from app.models.backbones import load_extractor
from app.workspace.workspace import Workspace
from dic_models.captioning.card import Card
from dic_models.captioning.config import Sizes
from dic_models.processes import Processes
from dic_models.regions.extractor import Extractor
from dic_models.regions.store import RegionStore
from dic_models.storage import require_extractor
from dic_models.training.data import SplitRegions, usable_split


class Splits:
    """A dataset's splits. The regions of each are found once, however many models are trained on them."""

    def __init__(
        self, workspace: Workspace, dataset: Dataset, features: Sequence[Path], processes: Processes, progress: Progress
    ) -> None:
        self.workspace, self.dataset, self.processes, self.progress = workspace, dataset, processes, progress
        if not processes.leads:
            processes.wait()  # The first process reads the files through, and the others use its index.
        self._given = open_features(features, workspace.root / "features/rows", progress) if features else None
        if processes.leads:
            processes.wait()
        self.extractor = self._given.identity if self._given else Extractor.identity
        self.width = self._given.width if self._given else Sizes.feature
        self._stores: dict[tuple[str, bool], RegionStore] = {}

    def usable(self, split: str) -> Dataset:
        """Select a split's usable images. This is quick, so a split that has none is refused before any extraction."""
        usable = usable_split(self.dataset, split, pictured=not self._given)
        if self._given:
            self._given.require(usable.images.index.tolist())
        return usable

    def feature_digests(self, split: str | None = None) -> dict[str, str]:
        """Hash the given features of a split's first image, or of each split's. Pictures need no such mark."""
        if not self._given:
            return {}
        parts = [self.usable(split)] if split else map(self.dataset.split, self.dataset.splits)
        return self._given.digests(min(part.images.index) for part in parts)

    def require_features_of(self, folder: Path, card: Card) -> None:
        """Refuse features that are not those which the checkpoint in `folder` was trained on."""
        require_extractor(folder, card.extractor, self.extractor)
        if self._given and self.dataset.name == card.dataset:  # Another dataset's ids name other images.
            for image_id, digest in self._given.digests(card.feature_digests).items():
                if digest != card.feature_digests[image_id]:
                    raise CapLensError(
                        f"{self._given.source} has other features for image {image_id} than {folder.name} was "
                        "trained with. Give the same --features, or train a new model under another --name."
                    )

    def training_set(self, gender_balanced: bool) -> Dataset:
        """Give the train split, or its references as appendix D.1 of the DIC paper resamples them."""
        return self._balanced if gender_balanced else self.usable("train")

    @cached_property
    def _balanced(self) -> Dataset:
        return balance_gender(self.usable("train"))

    def training_boxes(self, detect: bool) -> Literal["annotated", "detected", "given"]:
        if self._given:
            return "given"
        return "detected" if detect or self.dataset.objects is None else "annotated"

    def regions(self, split: str, annotated: bool = False) -> SplitRegions:
        usable = self.usable(split)
        if (split, annotated) not in self._stores:
            self._stores[split, annotated] = self.store(usable, annotated)
        return SplitRegions(usable, self._stores[split, annotated])

    def store(self, images: Dataset, annotated: bool) -> RegionStore:
        """Find these images' regions. Each process extracts its share into the common cache, then reads the rest."""
        if self._given:
            return RegionStore.given(images, self._given)
        extractor = load_extractor(self.workspace, str(self.processes.device))
        if annotated and images.objects is not None and self.processes.leads:
            _note_missing_boxes(images.pictured, images.objects["image_id"])
        if self.processes.count > 1:
            share = images.subset(self.processes.share(images.pictured))
            RegionStore.extract(share, extractor, annotated, self.progress)
            self.processes.wait()
        return RegionStore.extract(images, extractor, annotated, self.progress)


def _note_missing_boxes(pictured: Sequence[str], boxed: Iterable[str]) -> None:
    if bare := set(pictured).difference(boxed):
        note = f"{len(bare):,} of {len(pictured):,} pictures have no annotated box, so the detector finds theirs."
        logging.getLogger("caplens").info(note)
