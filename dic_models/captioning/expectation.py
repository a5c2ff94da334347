"""EXPT, and the dictionaries that it takes expectations over."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from jaxtyping import Float
from torch import Tensor, nn

from dic_models.captioning.config import Dictionary, Sizes, Variant
from dic_models.captioning.vocabulary import UNKNOWN, Vocabulary, split_words

Entries = Float[Tensor, "entry width"]


def expectation(
    entries: Entries, query: Float[Tensor, "batch width"]
) -> tuple[Float[Tensor, "batch width"], Float[Tensor, "batch entry"]]:
    """Equation 25: the expected entry, and each entry's probability."""
    probabilities = (query @ entries.T).softmax(-1)
    return probabilities @ entries, probabilities


class Dictionaries(nn.Module):
    """Those that a variant uses. Every parameter here trains at a tenth of the learning rate.

    A keyword's or concept's embedding is its words' embedding plus an offset of its own. With free embeddings,
    nothing would tie the entry named "dog" to dogs, and showing the entries that a word drew on would mean nothing.
    """

    keyword_ids: Tensor
    triple_ids: Tensor
    concept_words: Tensor
    concept_starts: Tensor

    def __init__(self, variant: Variant, sizes: Sizes, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.variant = variant
        if variant.uses("S", "Z", "C"):
            self.keyword_offsets = nn.Parameter(torch.zeros(len(vocabulary.keywords), sizes.width))
            self._keep("keyword_ids", [vocabulary.index[word] for word in vocabulary.keywords])
        if variant.uses("Z", "C"):
            self.relations = nn.Parameter(torch.randn(len(vocabulary.relations), sizes.width) * 0.1)
            self.triple = nn.Linear(3 * sizes.width, sizes.width)
            keyword = {word: row for row, word in enumerate(vocabulary.keywords)}
            rows = [(keyword[s], vocabulary.relations.index(p), keyword[o]) for s, p, o in vocabulary.triples]
            self._keep("triple_ids", rows)
        if variant.uses("X"):
            atoms = round(sizes.visual_atoms * variant.atoms)
            self.visual = nn.Parameter(torch.randn(atoms, sizes.width) / sizes.width**0.25)
        if variant.uses("D"):
            self.concept_offsets = nn.Parameter(torch.zeros(len(vocabulary.concepts), sizes.width))
            names = [
                [vocabulary.index.get(word, UNKNOWN) for word in split_words(name)] for name in vocabulary.concepts
            ]
            self._keep("concept_words", [word for name in names for word in name])
            self._keep("concept_starts", [0, *accumulate(map(len, names[:-1]))])

    def forward(self, word_embeddings: Float[Tensor, "word width"]) -> dict[Dictionary, Entries]:
        entries: dict[Dictionary, Entries] = {}
        words = word_embeddings.detach()
        if self.variant.uses("S", "Z", "C"):
            entries["S"] = words[self.keyword_ids] + self.keyword_offsets
        if self.variant.uses("Z", "C"):  # Equation 16.
            tables = entries["S"], self.relations, entries["S"]
            parts = [table.index_select(0, ids) for table, ids in zip(tables, self.triple_ids.T, strict=True)]
            entries["Z"] = entries["C"] = torch.relu(self.triple(torch.cat(parts, dim=-1)))
        if self.variant.uses("X"):
            entries["X"] = self.visual
        if self.variant.uses("D"):  # "Traffic light" is the mean of its words.
            means = nn.functional.embedding_bag(self.concept_words, words, self.concept_starts, mode="mean")
            entries["D"] = means + self.concept_offsets
        return {name: entries[name] for name in self.variant.expectations}

    def _keep(self, name: str, ids: Sequence[object]) -> None:
        self.register_buffer(name, torch.tensor(ids, dtype=torch.long), persistent=False)
