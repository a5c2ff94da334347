"""Training variants over seeds. Each finished run is kept, so a sweep resumes, and grows when it is given more.

A finished run needs only its captions and its entry in the sweep's file. So a sweep's folder can go on in another
workspace without the checkpoints, and several commands can add runs to one sweep at the same time.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch

from analysis.base.errors import CapLensError
from analysis.base.files import locking, write_whole
from analysis.export.formats import files_of
from analysis.papers.sweeps.exhibits import tables_of
from analysis.papers.sweeps.sweep import CONTROL, Run, Sweep
from analysis.readers.text import read_json
from app.workflows.papers.sweep_designs import AgainstStereotypes, Design, Ordinary
from app.workflows.training.captioners import Recipe, model_folder, plan, plan_self_critical, require_plain_name, run
from app.workflows.training.evaluating import write_results
from app.workflows.training.splits import Splits
from app.workflows.training.trained import SWEEP, sweep_folder
from dic_models.captioning.beam import SEARCH_VERSION
from dic_models.captioning.captioner import load_decoder
from dic_models.captioning.card import Card, Epoch
from dic_models.captioning.config import BALANCED, VARIANTS, preset_named, spelled, variant_named
from dic_models.storage import SETTINGS
from dic_models.training.loop import check_folder

log = logging.getLogger("caplens")

RunEpochs = Callable[[Path, Iterator[Epoch]], None]
"""A function that takes a run's folder and its epochs, and runs them while it tells the user how they go."""


class PlannedRun(NamedTuple):
    variant: str
    card: Card
    folder: Path


@dataclass(frozen=True)
class SweepRunner:
    """Trains and scores the runs of one sweep.

    With `counter_stereotypes`, pictures that go against a stereotype are left out of training, and only such pictures
    are scored.
    """

    splits: Splits
    name: str
    recipe: Recipe
    variants: Sequence[str]
    split: str
    self_critical: bool = False
    counter_stereotypes: bool = False

    @property
    def folder(self) -> Path:
        return sweep_folder(self.splits.workspace, self.name)

    def run(self, seeds: int, run_epochs: RunEpochs) -> Sweep:
        """Finish the missing runs. Every variant's first seed comes first, so that a whole table exists early."""
        planned, sweep = self._plan(seeds), self._open()
        for each in planned:
            check_folder(each.card, each.folder)
        done = {(old.variant, old.seed) for old in sweep.runs if self._captions_file(old).exists()}
        waiting = [each for each in planned if (each.variant, each.card.seed) not in done]
        if waiting:
            _refuse_earlier_decoders(sweep, waiting, self.name)
        processes = self.splits.processes
        for number, each in enumerate(waiting, start=len(planned) - len(waiting) + 1):
            if processes.leads:
                log.info("Run %d of %d: %s.", number, len(planned), each.folder.name)
            with locking(self.folder / f".{each.folder.name}.lock") if processes.leads else nullcontext():
                processes.wait()  # Until another command that is on this very run has finished it.
                model = self._train(each, run_epochs)
                self._design.extract(each.card.training_boxes == "annotated")
                if processes.leads:
                    self._record(each.variant, model)
            processes.wait()
        if processes.leads and not waiting and len(done) == len(sweep.runs):
            self._score()  # With today's metrics and tests.
        return self._open()

    @cached_property
    def _design(self) -> Design:
        if self.counter_stereotypes:
            return AgainstStereotypes(self.splits, self.split, spelled(self.variants[0]))
        return Ordinary(self.splits, self.split)

    def _plan(self, seeds: int) -> list[PlannedRun]:
        """List the runs. Whatever can be refused is refused here, before any training.

        Every run keeps the whole training set's vocabulary, and so has the right words for the pictures that it lacks.
        """
        require_plain_name(self.name, "sweep")
        cards = {spelled(variant): plan(self.splits, self.recipe, variant, 0) for variant in self.variants}
        cards |= {control: cards[variant] for control, variant in self._design.controls.items()}
        self._design.check()
        planned = []
        for seed in range(seeds):
            for variant, card in cards.items():
                left_out = self._design.left_out(card.training_pictures, variant, seed)
                pictures = {image: stem for image, stem in card.training_pictures.items() if image not in left_out}
                folder = model_folder(self.splits.workspace, f"{self.name}-{variant}-seed{seed}")
                own = card.model_copy(update={"seed": seed, "training_pictures": pictures})
                planned.append(PlannedRun(variant, own, folder))
        return planned

    @cached_property
    def _settings(self) -> dict[str, str]:
        """What all the runs of a sweep share."""
        recipe = self.recipe
        schedule = recipe.applied(preset_named(recipe.preset).schedule)
        return {
            "dataset": self.splits.dataset.name,
            "split": self.split,
            "training set": _fingerprint(self.splits),
            "features": self.splits.extractor,
            "training boxes": self.splits.training_boxes(recipe.detect),
            "triples": recipe.conceptnet.name if recipe.conceptnet else "bundled",
            "preset": recipe.preset.lower(),
            "schedule": ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in asdict(schedule).items()),
            "beam search": f"version {SEARCH_VERSION}",
            "self-critical": f"with {recipe.frequencies} frequencies" if self.self_critical else "no",
            "counter-stereotypes": self._design.setting,
        }

    def _open(self) -> Sweep:
        if not (self.folder / SWEEP).exists():
            return Sweep(recipe=self._settings)
        sweep = Sweep.open(self.folder / SWEEP)
        stored = {"counter-stereotypes": "kept"} | sweep.recipe
        for key, value in self._settings.items():
            if stored.get(key, value) != value:
                raise CapLensError(
                    f"The sweep {self.name} was run with {key}: {stored[key]}, and this is {key}: {value}. "
                    "Repeat its options and files to go on with it, or give this one another --name."
                )
        return sweep

    def _train(self, planned: PlannedRun, run_epochs: RunEpochs) -> Path:
        """Train a run through all its stages, and return the folder of the model to score."""
        run_epochs(planned.folder, run(self.splits, planned.card, planned.folder))
        if not self.self_critical:
            return planned.folder
        recipe = replace(self.recipe, epochs=None, learning_rate=None)  # Those were for the first stage.
        later = plan_self_critical(self.splits, recipe, planned.folder)
        later = later.model_copy(update={"training_pictures": planned.card.training_pictures})
        model = planned.folder.with_name(f"{planned.folder.name}-scst")
        run_epochs(model, run(self.splits, later, model, planned.folder))
        return model

    def _record(self, variant: str, model: Path) -> None:
        """Caption the pictures with a finished model, and add it to the sweep."""
        card = Card.read(model)
        decoder = load_decoder(model, card, torch.device("cpu"))
        parameters = sum(weight.numel() for weight in decoder.parameters())
        curve = [epoch.val_cider_d for epoch in card.history]
        new = Run(variant=variant, seed=card.seed, parameters=parameters, val_cider_d=curve)
        write_results(self._captions_file(new), self._design.caption(model, card.training_boxes == "annotated"))
        self._score(new)

    def _score(self, *new: Run) -> None:
        """Score the stored runs with any new one, and write the tables."""
        with locking(self.folder / ".lock"):
            stored = self._open()
            named = {each.name: each for each in [*stored.runs, *new]}
            runs = sorted((each for each in named.values() if self._captions_file(each).exists()), key=_table_order)
            sweep = self._design.summarise(stored.recipe, runs, {each.name: self._captions(each) for each in runs})
            if not new:  # The version tells which decoders the runs had.
                sweep = sweep.model_copy(update={"version": stored.version})
            for stem, table in tables_of(sweep).items():
                for extension, make in files_of(table).items():
                    write_whole(self.folder / f"{stem}.{extension}", make())
            sweep.save(self.folder / SWEEP)  # Last, since it marks the run as done.

    def _captions_file(self, run: Run) -> Path:
        return self.folder / f"captions/{run.name}.json"

    def _captions(self, run: Run) -> dict[str, str]:
        return {str(row["image_id"]): row["caption"] for row in read_json(self._captions_file(run))}


def _fingerprint(splits: Splits) -> str:
    """Describe the training set so that other pictures, references or given features give other words."""
    training = splits.usable("train")
    pairs = sorted(zip(training.references["image_id"], training.references["caption"], strict=True))
    digest = hashlib.sha256(json.dumps([pairs, splits.feature_digests("train")]).encode()).hexdigest()[:8]
    return f"{len(training):,} pictures, digest {digest}"


def _table_order(run: Run) -> tuple[int, str, int]:
    row = run.variant.removesuffix(CONTROL).removesuffix(BALANCED)
    return list(VARIANTS).index(row), run.variant, run.seed


def _refuse_earlier_decoders(sweep: Sweep, waiting: Sequence[PlannedRun], name: str) -> None:
    """Refuse to mix new runs with earlier ones that have plain dictionaries or AoA's random start."""
    earlier = [old.variant for old in sweep.runs if sweep.version == 1]
    begun = (each for each in waiting if (each.folder / SETTINGS).exists())
    earlier += [each.variant for each in begun if not Card.read(each.folder).sizes.standardised_dictionaries]
    for old in earlier:
        variant = variant_named(old)
        if variant.expectations or variant.attention != "top-down":
            raise CapLensError(
                f"The sweep {name} has runs of {old} from a CapLens whose dictionaries and AoA did not work, "
                "and new runs would not compare with them. It still opens on the Training page. Give another --name."
            )
