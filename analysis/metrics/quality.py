"""BLEU (Papineni et al. 2002), ROUGE-L (Lin 2004) and CIDEr-D (Vedantam et al. 2015), as pycocoevalcap has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import join, runs
from analysis.metrics.frequencies import ORDERS, DocumentFrequencies, Ngrams
from analysis.text.corpus import Corpus
from analysis.text.tokens import tokenize

CIDER_SIGMA = 6.0
ROUGE_BETA = 1.2


@dataclass(frozen=True, eq=False)
class Roles:
    """For each caption of a corpus: its image, whether it is a reference, and whether it is scored.

    A caption is scored against its image's references, itself excepted. All references count as CIDEr-D's documents.
    """

    image: np.ndarray
    reference: np.ndarray
    scored: np.ndarray


def count_quality(
    tokens: Corpus, roles: Roles, frequencies: DocumentFrequencies | None = None
) -> dict[str, np.ndarray]:
    """Counts for each caption, meaningful where it is scored. Their sums give the scores of any set of images."""
    references = np.flatnonzero(roles.reference)
    references = references[roles.image[references].argsort(kind="stable")]
    scored = np.flatnonzero(roles.scored)
    left, right = join(roles.image[scored], roles.image[references])
    other = scored[left] != references[right]
    caption, reference = scored[left][other], references[right][other]

    lengths = tokens.lengths
    closest = np.full(tokens.size, np.iinfo(np.int64).max)
    # The shorter of two equally close references wins.
    np.minimum.at(closest, caption, abs(lengths[caption] - lengths[reference]) << 32 | lengths[reference])
    counts = {"length": lengths, "reference_length": closest & 0xFFFFFFFF}
    similarity = np.zeros(tokens.size)
    by_image = roles.image.argsort(kind="stable")
    bigrams = (lengths - 1).clip(min=0)  # What pycocoevalcap's CIDEr-D takes for a caption's length.
    for order, ngrams in enumerate(frequencies.ngrams(tokens) if frequencies else _repeated_ngrams(tokens), 1):
        counts[f"guessed{order}"] = guessed = (lengths - order + 1).clip(min=0)
        counts[f"matched{order}"], cosines = _overlap(ngrams, guessed, roles, by_image, bigrams)
        similarity += cosines
    counts["cider_d"] = 10 / ORDERS * similarity / np.bincount(caption, minlength=tokens.size).clip(min=1)
    counts["rouge_l"] = _rouge_l(tokens, caption, reference)
    return counts


def bleu(sums: dict[str, np.ndarray], order: int) -> np.ndarray:
    """Corpus BLEU from summed counts. The two small constants are pycocoevalcap's."""
    precisions = [(sums[f"matched{n}"] + 1e-15) / (sums[f"guessed{n}"] + 1e-9) for n in range(1, order + 1)]
    brevity = np.minimum(0, 1 - (sums["reference_length"] + 1e-9) / (sums["length"] + 1e-15))
    return np.prod(precisions, axis=0) ** (1 / order) * np.exp(brevity)


def cider_d(
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    each: int = 1,
    frequencies: DocumentFrequencies | None = None,
) -> np.ndarray:
    """The CIDEr-D of `each` captions in a row for every image. By default these references are the documents.

    >>> cider_d(["a dog runs by", "a dog"], [["a dog runs by"], ["two cats"]]).round(6).tolist()
    [10.0, 0.0]
    """
    texts = [*captions, *(text for group in references for text in group)]
    images = np.arange(len(references))
    reference = np.arange(len(texts)) >= len(captions)
    image = np.concatenate([images.repeat(each), images.repeat([len(group) for group in references])])
    counts = count_quality(Corpus.of(texts).split(tokenize), Roles(image, reference, ~reference), frequencies)
    return counts["cider_d"][: len(captions)]


def _repeated_ngrams(tokens: Corpus) -> Iterator[Ngrams]:
    """An n-gram that occurs once matches nothing, and nor does a longer one that holds it, so these are left out."""
    starts, grams = np.arange(len(tokens.words)), tokens.words.astype(np.int64)
    for order in range(ORDERS):
        repeated = np.flatnonzero((np.bincount(grams) > 1)[grams])
        starts, grams = starts[repeated], grams[repeated]
        owners = tokens.captions[starts]
        yield Ngrams(grams, owners)
        if order + 1 < ORDERS:  # Two neighbours in one caption overlap to make an n-gram of the next order.
            first = np.flatnonzero((np.diff(starts) == 1) & (np.diff(owners) == 0))
            starts = starts[first]
            grams = pd.factorize(grams[first] * len(tokens.vocabulary) + tokens.words[starts + order + 1])[0]


def _overlap(
    ngrams: Ngrams, totals: np.ndarray, roles: Roles, by_image: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For one order: each caption's clipped matches (BLEU), and its summed similarity to the references (CIDEr-D).

    `totals` counts each caption's n-grams, with those that occur once and only add to its norm.
    """
    (grams, owners, documents, among), size = ngrams, len(roles.image)
    rank, bits = np.empty_like(by_image), size.bit_length()
    rank[by_image] = np.arange(size)
    keys = grams << bits | rank[owners]
    # One sort brings together the captions of an image that share an n-gram. Narrow integers sort faster.
    keys = np.sort(keys.astype(np.min_scalar_type(keys.max(initial=0))))
    first, frequency = runs(keys)
    keys = keys[first].astype(np.int64)
    gram, caption = keys >> bits, by_image[keys & (1 << bits) - 1]
    group = np.diff(gram << bits | roles.image[caption], prepend=-1).astype(bool).cumsum()

    scored, references = np.flatnonzero(roles.scored[caption]), np.flatnonzero(roles.reference[caption])
    if documents is None:
        documents = np.bincount(gram[references[runs(group[references])[0]]], minlength=gram.max(initial=0) + 1)
        among = int(np.count_nonzero(np.bincount(roles.image[roles.reference])))
    rarest = np.log(among or 1)
    weight = (rarest - np.log(documents.clip(min=1)))[gram] * frequency
    once = totals - np.bincount(owners, minlength=size)
    norm = np.sqrt(np.bincount(caption, weight**2, size) + once * rarest**2)
    norm[norm == 0] = 1

    left, right = join(group[scored], group[references])
    left, right = scored[left], references[right]
    other = left != right
    left, right = left[other], right[other]
    ours, theirs = caption[left], caption[right]

    clipped = np.zeros(len(keys), np.int64)
    np.maximum.at(clipped, left, np.minimum(frequency[left], frequency[right]))
    cosine = np.minimum(weight[left], weight[right]) * weight[right] / (norm[ours] * norm[theirs])
    cosine *= np.exp(-((lengths[ours] - lengths[theirs]) ** 2) / (2 * CIDER_SIGMA**2))
    return np.bincount(caption, clipped, size), np.bincount(ours, cosine, size)


def _rouge_l(tokens: Corpus, caption: np.ndarray, reference: np.ndarray) -> np.ndarray:
    common = np.zeros(len(caption))
    pairs = (-tokens.lengths[caption]).argsort()
    # References of about one length share a table, so that a long one does not widen it for all.
    group = np.sqrt(tokens.lengths[reference[pairs]]).astype(int)
    for chosen in (pairs[group == number] for number in np.unique(group)):
        common[chosen] = _common_subsequence(tokens, caption[chosen], reference[chosen])
    precision, recall = np.zeros((2, tokens.size))
    np.maximum.at(precision, caption, common / tokens.lengths[caption].clip(min=1))
    np.maximum.at(recall, caption, common / tokens.lengths[reference].clip(min=1))
    return (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision).clip(min=1e-30)


def _common_subsequence(tokens: Corpus, caption: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The length of each pair's longest common subsequence. The longest captions must come first.

    This is the textbook table, filled for all pairs at once: one step for each word of the captions.
    """
    lengths, starts = tokens.lengths[caption], tokens.starts[caption]
    places = np.arange(tokens.lengths[reference].max())[:, None]
    words = tokens.words.take(tokens.starts[reference] + places, mode="clip")
    words[places >= tokens.lengths[reference]] = -1
    table = np.zeros((len(places) + 1, len(caption)), np.min_scalar_type(len(places)))
    for step in range(lengths[0]):
        going = np.count_nonzero(lengths > step)
        common, same = table[:, :going], words[:, :going] == tokens.words[starts[:going] + step]
        np.maximum(common[1:], common[:-1] + same, out=common[1:])
        for power in range(len(places).bit_length()):  # A running maximum, faster than `np.maximum.accumulate`.
            np.maximum(common[2**power :], common[: -(2**power)], out=common[2**power :])
    return table[-1]
