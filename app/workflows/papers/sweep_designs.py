"""The two designs of a sweep: which pictures each run trains on, which it captions, and how those are scored."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from analysis.base.errors import CapLensError
from analysis.papers.sweeps.counter_stereotypes import MIN_PICTURES, CounterStereotypes
from analysis.papers.sweeps.estimates import summarise
from analysis.papers.sweeps.gains import summarise_gains
from analysis.papers.sweeps.sweep import CONTROL, HeldOut, Run, Sweep
from analysis.stats.intervals import MIN_SUPPORT
from app.workflows.training.evaluating import audit_split, caption_split
from app.workflows.training.splits import Splits

Captions = Mapping[str, Mapping[str, str]]
"""By run, and then by image id."""


@dataclass(frozen=True)
class Design(ABC):
    """Unless a design says otherwise, every run trains on the whole training set and captions the whole of `split`."""

    splits: Splits
    split: str

    @property
    @abstractmethod
    def setting(self) -> str:
        """This says what becomes of the counter-stereotypes. Runs with another setting are never added to a sweep."""

    @abstractmethod
    def summarise(self, settings: dict[str, str], runs: Sequence[Run], captions: Captions) -> Sweep: ...

    def check(self) -> None:
        """Refuse a dataset or a split that cannot serve."""
        if self.splits.usable(self.split).images.index.isin(self.splits.usable("train").images.index).any():
            raise CapLensError("The runs train on the train split, so they cannot be scored on it. Choose test or val.")

    @property
    def controls(self) -> dict[str, str]:
        """These are the runs to add to those that were asked for, each with the variant that it trains."""
        return {}

    def left_out(self, pictures: Collection[str], variant: str, seed: int) -> set[str]:
        """Choose the training pictures that one run does without."""
        return set()

    def extract(self, annotated: bool) -> None:
        """Find the regions of the pictures to caption. Every process helps."""
        self.splits.regions(self.split)

    def caption(self, model: Path, annotated: bool) -> dict[str, str]:
        return caption_split(self.splits, model, self.split)


class Ordinary(Design):
    """Runs are scored on the paper's metrics, and set against its claims."""

    @property
    def setting(self) -> str:
        return "kept"

    def summarise(self, settings: dict[str, str], runs: Sequence[Run], captions: Captions) -> Sweep:
        audit = audit_split(self.splits, self.split, captions)
        return summarise(settings, runs, audit.draws(), len(audit.image_ids))


@dataclass(frozen=True)
class AgainstStereotypes(Design):
    """Runs train without the pictures that go against a stereotype, and are scored on such pictures.

    A test split has few of those, so half of the training set's are kept from the control too, and scored with them.
    """

    baseline: str

    @property
    def setting(self) -> str:
        digest = hashlib.sha256(repr((self._removed, self._stereotypes.described())).encode()).hexdigest()[:8]
        return f"held out ({len(self._removed):,} pictures, digest {digest}), with {self.baseline} as the baseline"

    @property
    def controls(self) -> dict[str, str]:
        return {self.baseline + CONTROL: self.baseline}

    def check(self) -> None:
        super().check()
        found = {"train": self._removed, self.split: self._stereotypes.pictures(self.splits.usable(self.split))}
        for split, pictures in found.items():
            if len(pictures) < MIN_SUPPORT:
                raise CapLensError(
                    f"The {split} split of {self.splits.dataset.name} has {len(pictures)} counter-stereotypical "
                    f"pictures, and the test needs {MIN_SUPPORT}. An object has a stereotype only if {MIN_PICTURES} "
                    "training pictures show it. Use a larger dataset, or leave --counter-stereotypes out."
                )

    def left_out(self, pictures: Collection[str], variant: str, seed: int) -> set[str]:
        removed = set(self._removed).intersection(pictures)
        if variant not in self.controls:
            return removed
        withheld = removed.intersection(self._withheld)
        shuffled = np.random.default_rng(seed).permutation([each for each in pictures if each not in withheld])
        return withheld.union(shuffled[: len(removed) - len(withheld)].tolist())

    def extract(self, annotated: bool) -> None:
        super().extract(annotated)
        self.splits.regions("train", annotated)

    def caption(self, model: Path, annotated: bool) -> dict[str, str]:
        of_training = caption_split(self.splits, model, "train", annotated, self._scored_of_training)
        return super().caption(model, annotated) | of_training

    def summarise(self, settings: dict[str, str], runs: Sequence[Run], captions: Captions) -> Sweep:
        scored = self.splits.dataset.subset([*self.splits.usable(self.split).images.index, *self._scored_of_training])
        held_out = HeldOut(
            baseline=self.baseline,
            removed=len(self._removed),
            kept=len(self.splits.usable("train")) - len(self._removed),
            usual=self._stereotypes.described(),
            of_training=len(self._scored_of_training),
            cases=self._stereotypes.cases(scored),
        )
        draws = self._stereotypes.draws(scored, captions)
        return summarise_gains(settings, runs, draws, held_out, len(self._stereotypes.pictures(scored)))

    @cached_property
    def _stereotypes(self) -> CounterStereotypes:
        return CounterStereotypes.of(self.splits.usable("train"))

    @cached_property
    def _removed(self) -> list[str]:
        return sorted(self._stereotypes.pictures(self.splits.usable("train")))

    @cached_property
    def _withheld(self) -> list[str]:
        """These are the removed pictures that no run sees."""
        return np.random.default_rng(0).permutation(self._removed)[::2].tolist()

    @property
    def _scored_of_training(self) -> list[str]:
        """A sweep on val scores none, so that settings can be chosen there without a look at the test's pictures."""
        is_val = self.splits.usable(self.split).images.index.equals(self.splits.usable("val").images.index)
        return [] if is_val else self._withheld
