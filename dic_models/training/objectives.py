"""The two losses of the DIC paper. Both are a weighted cross-entropy, of references or of the model's own captions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from analysis.data.dataset import Dataset
from analysis.metrics.reward import Reward
from dic_models.captioning.config import Schedule, SelfCritical
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.grammar import Grammar
from dic_models.captioning.sampling import forbidden, sample
from dic_models.captioning.vocabulary import Vocabulary, split_words
from dic_models.regions.batch import RegionBatch


class Lesson(NamedTuple):
    """Captions to make more likely or, with a negative weight, less. `rows` are their pictures in the batch."""

    captions: list[list[int]]
    rows: list[int]
    weights: np.ndarray
    reward: float = 0.0  # Summed over the pictures.


class CrossEntropy:
    """Equation 29."""

    def __init__(self, schedule: Schedule, decoder: Decoder, vocabulary: Vocabulary, training: Dataset) -> None:
        self.schedule, self.decoder, self.vocabulary, self.training = schedule, decoder, vocabulary, training

    def lesson(self, batch: RegionBatch, ids: Sequence[str], joined: Sequence[str]) -> Lesson:
        """For the pictures `ids`, which are this process's share of the batch `joined`."""
        self.decoder.train()
        pairs = [(row, text) for row, image in enumerate(ids) for text in self.training.references_of(image)]
        captions = [self.vocabulary.encode(split_words(text)) for _, text in pairs]
        return Lesson(captions, [row for row, _ in pairs], np.ones(len(pairs)))

    def loss(self, network: nn.Module, batch: RegionBatch, lesson: Lesson) -> Tensor:
        """Summed over words. `network` is the decoder, or a wrapper that shares its gradients."""
        logits, targets = network(batch, lesson.captions, lesson.rows)
        scores = self._adjusted(logits, targets).log_softmax(-1, dtype=torch.float32)
        words = scores.gather(1, targets.data[:, None])[:, 0]
        if smoothing := self.schedule.label_smoothing:
            words = (1 - smoothing) * words + smoothing * scores.mean(-1)
        captions = pad_packed_sequence(targets._replace(data=words))[0].sum(0)
        return -(captions * captions.new_tensor(lesson.weights)).sum()

    def _adjusted(self, logits: PackedSequence, targets: PackedSequence) -> Tensor:
        return logits.data


class Reinforce(CrossEntropy):
    """Equation 30.

    A sample's baseline is the mean reward of the picture's other samples (Luo 2020), which needs no greedy pass.
    Dropout is off, so that the captions come from the very distribution that is being changed.
    """

    schedule: SelfCritical

    def __init__(self, schedule: SelfCritical, decoder: Decoder, vocabulary: Vocabulary, training: Dataset) -> None:
        super().__init__(schedule, decoder, vocabulary, training)
        self.grammar = Grammar(vocabulary, decoder.word_bias.device)
        self.reward = Reward(training, schedule.frequencies == "training", schedule.hallucination_penalty)

    def lesson(self, batch: RegionBatch, ids: Sequence[str], joined: Sequence[str]) -> Lesson:
        each = self.schedule.samples
        captions = sample(self.decoder.eval(), self.grammar, batch, each, self.schedule.temperature)
        texts = [" ".join(self.vocabulary.words[word] for word in caption[:-1]) for caption in captions]
        rewards = self.reward(texts, ids, joined)
        advantages = (rewards - rewards.mean(1, keepdims=True)) * each / (each - 1)
        rows = np.arange(len(ids)).repeat(each).tolist()
        return Lesson(captions, rows, advantages.flatten(), float(rewards.mean(1).sum()))

    def _adjusted(self, logits: PackedSequence, targets: PackedSequence) -> Tensor:
        """As when sampled. Left in, a forbidden word would be a free way to make a bad caption less likely."""
        return (logits.data / self.schedule.temperature).masked_fill(forbidden(self.grammar, targets), -torch.inf)
