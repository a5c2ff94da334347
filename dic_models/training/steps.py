"""A captioner's optimiser and its steps, which come out the same however many processes share them."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import nn

from analysis.base.errors import CapLensError
from dic_models.captioning.attention import AttentionOnAttention
from dic_models.captioning.config import Schedule
from dic_models.captioning.decoder import Decoder
from dic_models.device import mixed_precision
from dic_models.processes import Processes
from dic_models.regions.batch import RegionBatch
from dic_models.regions.store import RegionStore
from dic_models.sharing import BatchSize
from dic_models.training.objectives import CrossEntropy

DICTIONARY_RATE = 0.1  # Section 4.5 of the DIC paper.
AOA_HIGHEST_RATE = 3e-4  # At the small preset's own rate, attention on attention does worse on unseen pictures.
WARM_UP = 0.15
MAX_GRADIENT_NORM = 1.0


def build_optimiser(decoder: Decoder, schedule: Schedule) -> torch.optim.AdamW:
    """Make an AdamW whose groups each take their `share` of the learning rate.

    A resume file numbers the weights in this order: matrices, vectors, dictionaries.
    """
    slowed = isinstance(decoder.attention, AttentionOnAttention) and schedule.learning_rate > AOA_HIGHEST_RATE
    attention_share = AOA_HIGHEST_RATE / schedule.learning_rate if slowed else 1.0
    rest = [
        (weight, attention_share if name.startswith("attention.") else 1.0)
        for name, weight in decoder.named_parameters()
        if not name.startswith("dictionaries.")
    ]
    matrices = [(weight, share, schedule.weight_decay) for weight, share in rest if weight.ndim > 1]
    vectors = [(weight, share, 0.0) for weight, share in rest if weight.ndim == 1]
    groups = [
        {"params": [weight for weight, *_ in alike], "share": share, "weight_decay": decay}
        for (share, decay), alike in groupby(matrices + vectors, key=lambda entry: entry[1:])
    ]
    groups.append({"params": list(decoder.dictionaries.parameters()), "share": DICTIONARY_RATE})
    return torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, schedule: Schedule, epochs_done: float) -> None:
    """Set each group's rate from the position in the run alone, so that resuming needs no scheduler state."""
    position = epochs_done / schedule.epochs
    if schedule.decay == "steps":
        factor = 0.8 ** (epochs_done // 5)
    elif position < WARM_UP:
        factor = 0.04 + 0.96 * position / WARM_UP
    else:
        factor = (1 + math.cos(math.pi * (position - WARM_UP) / (1 - WARM_UP))) / 2
    for group in optimiser.param_groups:
        group["lr"] = schedule.learning_rate * factor * group["share"]


def clip_gradients(network: nn.Module, loss: float, epoch: int) -> None:
    """Clip the gradients before a step of `epoch`, counted from 0, and stop a run that has diverged."""
    norm = nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    if not (math.isfinite(loss) and math.isfinite(norm.item())):
        raise CapLensError(
            f"The loss or its gradient became NaN or infinite in epoch {epoch + 1}. Train again with a lower "
            "--learning-rate. If this run has saved weights, they are untouched, and the new run needs a new --name."
        )


class Trainer:
    """Takes the steps of an objective. `network` is its decoder, as `Processes.averaging` returned it."""

    def __init__(self, objective: CrossEntropy, network: nn.Module, store: RegionStore, processes: Processes) -> None:
        self.objective, self.network, self.store, self.processes = objective, network, store, processes
        self._at_once = BatchSize(objective.schedule.batch_pictures)

    def backward(self, whole_batch: Sequence[str]) -> tuple[float, float]:
        """Set the gradients to those of the batch's mean loss for a word. Returns that loss, and the mean reward.

        A batch that does not fit in memory is taken in parts, whose gradients add up to the same.
        """
        while True:
            self.network.zero_grad()
            try:
                return self._backward(whole_batch)
            except RuntimeError as error:
                if self.processes.count > 1:  # The others are already waiting for this one's gradients.
                    raise
                self._at_once.shrink(min(self._at_once.size, len(whole_batch)), error)

    def _backward(self, whole_batch: Sequence[str]) -> tuple[float, float]:
        processes, size = self.processes, self._at_once.size
        ids, weight = processes.share(whole_batch), 1
        if not ids:  # This process must still take part in the averaging, so it repeats a picture with no weight.
            ids, weight = [whole_batch[0]], 0
        parts = [ids[start : start + size] for start in range(0, len(ids), size)]
        batches = [RegionBatch.of(self.store.load(part), processes.device) for part in parts]
        with mixed_precision(processes.device):
            targets = [
                self.objective.captions(batch, part, whole_batch) for batch, part in zip(batches, parts, strict=True)
            ]
        own_words = sum(len(caption) for target in targets for caption in target.captions)
        words = processes.total(weight * own_words)
        own_loss = 0.0
        for batch, target in zip(batches, targets, strict=True):
            with mixed_precision(processes.device):  # Anew, since weights that it cast for sampling take no gradient.
                loss = self.objective.loss(self.network, batch, target) * weight / words
            (loss * processes.count).backward()
            own_loss += loss.item()
        own_reward = weight * sum(target.reward for target in targets)
        return processes.total(own_loss), processes.total(own_reward) / len(whole_batch)

    def epoch(
        self, optimiser: torch.optim.Optimizer, seed: int, number: int, report: Callable[[int, int], None]
    ) -> tuple[float, float]:
        """Train epoch `number` of the objective's schedule, counted from 0, and return its mean loss and reward."""
        random = np.random.default_rng([seed, number])  # Seeded by epoch, so a resumed run needs no generator state.
        torch.manual_seed(int(random.integers(2**63)) + self.processes.rank)
        schedule = self.objective.schedule
        order = random.permutation(self.store.ids).tolist()
        results = []
        for start in range(0, len(order), schedule.batch_pictures):
            whole_batch = order[start : start + schedule.batch_pictures]
            loss, reward = self.backward(whole_batch)
            results.append((loss, reward))
            clip_gradients(self.network, loss, number)
            set_learning_rate(optimiser, schedule, number + start / len(order))
            optimiser.step()
            report(start + len(whole_batch), len(order))
        loss, reward = np.mean(results, axis=0).tolist()
        return loss, reward
