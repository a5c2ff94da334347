"""A captioner's training run: seeded, resumable after any epoch, and keeping the weights that do best on val."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from analysis.base.errors import CapLensError
from analysis.base.progress import Progress, silent
from analysis.metrics.overlap import cider_d
from dic_models.captioning.beam import BeamSearch
from dic_models.captioning.card import VERSION, Card, Epoch
from dic_models.captioning.decoder import Decoder
from dic_models.processes import Processes
from dic_models.sharing import device_work
from dic_models.storage import RESUME, SETTINGS, read_weights, reserving, write_settings, write_weights
from dic_models.training.data import SplitRegions
from dic_models.training.objectives import CrossEntropy, Reinforce
from dic_models.training.preparation import initialise
from dic_models.training.resume import Position, read_resume_file, write_resume_file
from dic_models.training.steps import Trainer, build_optimiser

_SETTING_NAMES = {
    "schedule": "schedule (--epochs, --learning-rate, --batch-pictures)",
    "self_critical": "self-critical schedule (--epochs, --learning-rate, --frequencies, --hallucination-penalty)",
    "vocabulary": "vocabulary (from the references and --conceptnet)",
    "training_boxes": "kind of boxes (--detect)",
    "training_pictures": "set of training pictures",
}
_NOT_SETTINGS = ("history", "version", "feature_digests")
_LESS_MEMORY = "Close other programs that use it and run this again, or train a smaller --preset under a new --name."
_MORE_PROCESSES = "Run this again with more processes, or with fewer --batch-pictures under a new --name."


def train(
    card: Card,
    training: SplitRegions,
    validation: SplitRegions,
    folder: Path,
    processes: Processes,
    progress: Progress = silent,
    start: Path | None = None,
) -> Iterator[Epoch]:
    """Train what `card` describes into `folder`, yielding each epoch once it is safely on disk.

    A self-critical card goes on from the checkpoint in `start`, and has that one's history.
    """
    resuming = (folder / RESUME).exists()
    if resuming:
        card = _with_dictionaries_of(Card.read(folder), card)
    finished = check_folder(card, folder)
    processes.wait()  # No process writes until all have looked.
    if finished:
        return
    # Batches shrink as captions end. oneDNN compiles a CPU kernel for each shape, and by default keeps too few.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")
    with device_work(_LESS_MEMORY if processes.count == 1 else _MORE_PROCESSES):
        torch.manual_seed(card.seed)
        decoder = Decoder(card.variant, card.sizes, card.vocabulary).to(processes.device)
        objective = _objective(card, decoder, training)
        epochs = objective.schedule.epochs
        optimiser = build_optimiser(decoder, objective.schedule)

        history = card.history[: card.earlier_epochs]
        if resuming:
            position = read_resume_file(folder, decoder, optimiser)
            history = [Epoch.model_validate(figures) for figures in position.history]
        elif start:
            read_weights(start, decoder)
        elif processes.leads:
            initialise(decoder, training.sample(card.seed), card.seed)
        card = card.model_copy(update={"history": history, "version": VERSION})

        with reserving(folder, card) if processes.leads and not resuming else nullcontext():
            trainer = Trainer(objective, processes.averaging(decoder), training.store, processes)
            for number in range(len(history) - card.earlier_epochs, epochs):
                report = partial(progress, f"Epoch {number + 1} of {epochs}")
                loss, reward = trainer.epoch(optimiser, card.seed, number, report)
                score = _validate(card, decoder, validation, processes)
                card.history.append(Epoch(loss=loss, val_cider_d=score, reward=reward if card.self_critical else None))
                if processes.leads:
                    _save_epoch(folder, card, decoder, optimiser)
                yield card.history[-1]
        processes.wait()


def _objective(card: Card, decoder: Decoder, training: SplitRegions) -> CrossEntropy:
    if card.self_critical:
        return Reinforce(card.self_critical, decoder, card.vocabulary, training.dataset)
    return CrossEntropy(card.schedule, decoder, card.vocabulary, training.dataset)


def _with_dictionaries_of(stored: Card, card: Card) -> Card:
    """Give `card` the kind of dictionaries that a stored run began with, which no option chooses."""
    standardised = stored.sizes.standardised_dictionaries
    return card.model_copy(update={"sizes": replace(card.sizes, standardised_dictionaries=standardised)})


def check_folder(card: Card, folder: Path) -> bool:
    """Refuse a folder that holds another run, and say whether it holds this one, finished."""
    if not (folder / SETTINGS).exists():
        return False
    stored = Card.read(folder)
    card = _with_dictionaries_of(stored, card)
    changed = [name for name, value in card if name not in _NOT_SETTINGS and value != getattr(stored, name)]
    if changed:
        settings = " and ".join(_SETTING_NAMES.get(name, name) for name in changed)
        raise CapLensError(
            f"{folder} holds a run with another {settings}. "
            "Repeat its options to resume it, or give this run a new --name."
        )
    return stored.finished


def _save_epoch(folder: Path, card: Card, decoder: Decoder, optimiser: torch.optim.Optimizer) -> None:
    """Store the card's last epoch. The weights come first, so that no card tells of weights that a disk refused."""
    if card.kept == len(card.history) - 1:
        write_weights(folder, decoder)
    write_settings(folder, card)
    if card.finished:
        (folder / RESUME).unlink(missing_ok=True)
    else:
        position = Position(done=len(card.history), history=[epoch.model_dump() for epoch in card.history])
        write_resume_file(folder, decoder, optimiser, position)


def _validate(card: Card, decoder: Decoder, validation: SplitRegions, processes: Processes) -> float:
    """Score the decoder's CIDEr-D on val. Each process captions its share, and its other captions score nothing."""
    ids = validation.ids
    captions = BeamSearch(decoder, card.vocabulary).captions(validation.store, processes.share(ids))
    references = [validation.dataset.references_of(image_id) for image_id in ids]
    scores = cider_d([captions.get(image_id, "") for image_id in ids], references)
    return processes.total(float(scores.sum())) / len(ids)
