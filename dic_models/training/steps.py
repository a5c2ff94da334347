"""One batch's gradients and one epoch's steps, which come out the same however many processes share them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from analysis.errors import CapLensError
from dic_models.device import mixed_precision
from dic_models.processes import Processes
from dic_models.regions.batch import RegionBatch
from dic_models.regions.store import RegionStore
from dic_models.training.objectives import CrossEntropy
from dic_models.training.optimiser import set_learning_rate

MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Stepper:
    objective: CrossEntropy
    network: nn.Module  # The objective's decoder, as `Processes.averaging` returned it.
    store: RegionStore
    processes: Processes

    def backward(self, joined: Sequence[str]) -> tuple[float, float]:
        """Add the gradients of the batch's mean loss for a word. Returns that loss, and the mean reward."""
        processes = self.processes
        ids = processes.share(joined)
        # A process with no picture left must still take part in the averaging, so it repeats one with no weight.
        weight, ids = (1, ids) if ids else (0, [joined[0]])
        batch = RegionBatch.of(self.store.load(ids), processes.device)
        with mixed_precision(processes.device):
            lesson = self.objective.lesson(batch, ids, joined)
        with mixed_precision(processes.device):  # Anew, since weights that it cast for sampling take no gradient.
            loss = self.objective.loss(self.network, batch, lesson)
        loss = loss * weight / processes.total(weight * sum(map(len, lesson.captions)))
        (loss * processes.count).backward()
        return processes.total(loss.item()), processes.total(weight * lesson.reward) / len(joined)

    def epoch(
        self, optimiser: torch.optim.Optimizer, seed: int, number: int, report: Callable[[int, int], None]
    ) -> tuple[float, float]:
        """The mean loss and reward of epoch `number` of the objective's schedule, counted from 0."""
        random = np.random.default_rng([seed, number])  # Seeded by epoch, so a resumed run needs no generator state.
        torch.manual_seed(int(random.integers(2**63)) + self.processes.rank)
        schedule, order, results = self.objective.schedule, random.permutation(self.store.ids).tolist(), []
        for start in range(0, len(order), schedule.batch_pictures):
            joined = order[start : start + schedule.batch_pictures]
            optimiser.zero_grad()
            results.append(self.backward(joined))
            norm = nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
            if not np.isfinite([results[-1][0], norm.item()]).all():
                raise CapLensError(
                    f"The loss or its gradient became NaN or infinite in epoch {number + 1}. Any earlier epoch's "
                    "weights are untouched; train again under a new --name with a lower --learning-rate."
                )
            set_learning_rate(optimiser, schedule, number + start / len(order))
            optimiser.step()
            report(start + len(joined), len(order))
        loss, reward = np.mean(results, axis=0).tolist()
        return loss, reward
