"""CIDEr-D's document frequencies, counted once on some references in order to score captions of other images."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.text.corpus import Corpus
from analysis.text.tokens import tokenize

ORDERS = 4


class Ngrams(NamedTuple):
    """A number for every n-gram of one order (equal n-grams get equal numbers), and the caption that it is in."""

    numbers: np.ndarray
    owners: np.ndarray
    documents: np.ndarray | None = None  # By number: how many of `among` images have it. None: count them here.
    among: int = 0


class DocumentFrequencies:
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        tokens = Corpus.of([text for group in references for text in group]).split(tokenize)
        images = np.arange(len(references)).repeat([len(group) for group in references])
        self._images, self._words = len(references), pd.Index(tokens.vocabulary)
        self._orders: list[tuple[pd.Index, np.ndarray]] = []
        for numbers, owners, prefixes, last in _all_ngrams(tokens):
            keys = pd.Index(prefixes * len(self._words) + last)
            pairs = pd.unique(numbers * self._images + images[owners])
            self._orders.append((keys, np.bincount(pairs // self._images, minlength=len(keys))))

    def ngrams(self, tokens: Corpus) -> Iterator[Ngrams]:
        words, rows = self._words.get_indexer(tokens.vocabulary), np.zeros(1, np.int64)
        for (numbers, owners, prefixes, last), (keys, counts) in zip(_all_ngrams(tokens), self._orders, strict=True):
            known = (rows[prefixes] >= 0) & (words[last] >= 0)
            rows = keys.get_indexer(np.where(known, rows[prefixes] * len(self._words) + words[last], -1))
            documents = np.zeros(len(rows), np.int64)
            documents[rows >= 0] = counts[rows[rows >= 0]]
            yield Ngrams(numbers, owners, documents, self._images)


def _all_ngrams(tokens: Corpus) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each order: the numbers and owners, then by number, the n-gram one word shorter and the last word."""
    size, owners = len(tokens.vocabulary), np.append(tokens.captions, -1)
    starts, numbers = np.arange(len(tokens.words)), np.zeros(len(tokens.words), np.int64)
    for order in range(ORDERS):
        whole = owners[starts + order] == owners[starts]
        starts = starts[whole]
        numbers, keys = pd.factorize(numbers[whole] * size + tokens.words[starts + order])
        yield numbers, owners[starts], *np.divmod(keys, max(size, 1))
