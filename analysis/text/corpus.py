"""Many captions as one flat array of word numbers, so that NumPy does the counting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.base.arrays import runs
from analysis.text.grammar import EDGE

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Words = str | frozenset[str]
"""Some words, as a set or with spaces between them."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus holds the tokens of `size` captions, end to end.

    Token `i` is `vocabulary[words[i]]` and belongs to caption `captions[i]`.
    """

    vocabulary: list[str]
    words: np.ndarray
    captions: np.ndarray
    size: int

    @classmethod
    def of(cls, captions: "Sequence[str] | pd.Series[str]") -> "Corpus":
        """Split captions at plain white space only."""
        texts = pa.array(captions, pa.large_string())
        chunks = pc.ascii_split_whitespace(texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts)
        encoded = chunks.flatten().dictionary_encode()
        owners = pc.list_parent_indices(chunks).to_numpy().astype(np.int32)
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), owners, len(captions))

    def split(self, splitter: Callable[[str], list[str]]) -> "Corpus":
        """Split every token further. `splitter` runs once for each distinct token, which is what makes this fast."""
        numbers: dict[str, int] = {}
        pieces = [splitter(chunk) for chunk in self.vocabulary]
        flat = np.array([numbers.setdefault(word, len(numbers)) for piece in pieces for word in piece], np.int32)
        sizes = np.array([len(piece) for piece in pieces], np.int32)
        counts = sizes.take(self.words)
        # Each piece lies as far into `flat` as it lies into the result, but for a shift that a token's pieces share.
        shifts = sizes.cumsum(dtype=np.int32).take(self.words) - counts.cumsum(dtype=np.int32)
        sources = np.arange(len(counts), dtype=np.int32).repeat(counts)
        places = shifts.take(sources) + np.arange(len(sources), dtype=np.int32)
        return Corpus(list(numbers), flat.take(places), self.captions.take(sources), self.size)

    def containing(self, phrase: Sequence[str]) -> np.ndarray:
        """Return the caption of each occurrence of these words in a row."""
        if not phrase or any(word not in self.numbers for word in phrase):
            return np.zeros(0, int)
        room = max(len(self.words) - len(phrase) + 1, 0)
        starts = np.flatnonzero(self.words[:room] == self.numbers[phrase[0]])
        for offset, word in enumerate(phrase):
            starts = starts[self.words[starts + offset] == self.numbers[word]]
        first, last = self.captions[starts], self.captions[starts + len(phrase) - 1]
        return first[first == last]

    def occurrences(self, phrases: Sequence[Sequence[str]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Find the phrases of one word, then of two, and so on, as their first tokens and their places in `phrases`.

        All tokens walk a trie in step.
        """
        size, numbers = len(self.vocabulary), self.numbers
        nodes = {-1: 0}  # From an edge, which is a node and a word in one number, to the node that it leads to.
        ending = {}
        for number, phrase in enumerate(phrases):
            if all(map(numbers.__contains__, phrase)):
                node = 0
                for word in phrase:
                    node = nodes.setdefault(node * size + numbers[word], len(nodes))
                ending[node] = number
        edges = pd.Index(np.array(list(nodes)))
        ends = np.array([ending.get(node, -1) for node in range(len(nodes))])

        owners = np.append(self.captions, -1)
        first_states = edges.get_indexer(np.arange(size))
        tokens = np.flatnonzero((first_states > 0).take(self.words))
        states, length = first_states.take(self.words[tokens]), 1
        while len(tokens):
            whole = ends[states] >= 0
            yield tokens[whole], ends[states[whole]]
            going = owners[tokens + length] == owners[tokens]
            tokens = tokens[going]
            states = edges.get_indexer(states[going] * size + self.words[tokens + length])
            tokens, states = tokens[states > 0], states[states > 0]
            length += 1

    def word(self, tokens: np.ndarray, offset: int, words: Words | Callable[[str], bool]) -> np.ndarray:
        """Tell whether the word `offset` places after each token is one of `words`, or passes that test."""
        if not len(tokens):
            return np.zeros(0, bool)
        places, inside = self.shift(tokens, offset)
        numbers = np.where(inside, self.words[places], -1)
        if not callable(words):
            return self.marking(words).take(numbers)
        present = np.flatnonzero(np.bincount(numbers[inside]))
        table = np.zeros(len(self.vocabulary) + 1, bool)
        table[present] = [words(self.vocabulary[number]) for number in present.tolist()]
        return table[numbers]

    def shift(self, tokens: np.ndarray, offset: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the token `offset` places after each one, and whether that lies in the same caption."""
        wanted = tokens + offset
        places = np.minimum(wanted, len(self.words) - 1) if offset > 0 else np.maximum(wanted, 0)
        return places, (places == wanted) & (self.captions[places] == self.captions[tokens])

    def marking(self, words: Words) -> np.ndarray:
        """Mark these words in the vocabulary. One more entry, the last, stands for a caption's edge."""
        listed, numbers = words.split() if isinstance(words, str) else words, self.numbers
        table = np.zeros(len(numbers) + 1, bool)
        table[[numbers[word] for word in listed if word in numbers]] = True
        table[-1] = EDGE in listed
        return table

    def frequencies(self, captions: np.ndarray) -> np.ndarray:
        """Count how many of these captions have each word."""
        owners, words = self._distinct
        wanted = np.bincount(captions, minlength=self.size) > 0
        return np.bincount(words[wanted[owners]], minlength=len(self.numbers))

    def incidence(self) -> "csr_array":
        """Mark the words that each caption has, shaped (caption, word)."""
        from scipy.sparse import csr_array  # It is slow to import, and a plain audit does without it.

        owners, words = self._distinct
        return csr_array((np.ones(len(words)), (owners, words)), shape=(self.size, len(self.vocabulary)))

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """These are the caption and the word of each token, without the repeats within a caption."""
        # The keys are nearly in order already, which a stable sort makes use of.
        keys = np.sort((self.captions.astype(np.int64) << 32) | self.words, kind="stable")
        keys = keys[runs(keys)[0]]
        return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.captions))

    @cached_property
    def starts(self) -> np.ndarray:
        return self.captions.searchsorted(np.arange(self.size, dtype=self.captions.dtype))
