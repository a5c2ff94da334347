"""ROUGE-L (Lin 2004), as pycocoevalcap has it."""

import numpy as np

from analysis.text.corpus import Corpus

BETA = 1.2
_BLOCK = 16384  # Pairs in one table, which then fits the processor's cache.


def rouge_l(tokens: Corpus, caption: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each caption's score, from every pair of a caption and one of its references."""
    lengths, common = tokens.lengths, np.zeros(len(caption))
    words = tokens.words.astype(np.min_scalar_type(-1 - len(tokens.vocabulary)))
    # References of about one length share a table, so that a long one does not widen it for all.
    group = np.sqrt(lengths).astype(np.uint8)[reference]
    for number in np.flatnonzero(np.bincount(group)):
        pairs = np.flatnonzero(group == number)
        for block in np.split(pairs, range(_BLOCK, len(pairs), _BLOCK)):
            block = block[(-lengths[caption[block]]).argsort()]
            common[block] = _common_subsequence(tokens, words, caption[block], reference[block])
    precision, recall = np.zeros((2, tokens.size))
    np.maximum.at(precision, caption, common / lengths.clip(min=1)[caption])
    np.maximum.at(recall, caption, common / lengths.clip(min=1)[reference])
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision).clip(min=1e-30)


def _common_subsequence(tokens: Corpus, words: np.ndarray, caption: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The length of each pair's longest common subsequence. The longest captions must come first.

    This is the textbook table, filled for all pairs at once: one step for each word of the captions.
    """
    lengths, starts = tokens.lengths[caption], tokens.starts[caption]
    places = np.arange(tokens.lengths[reference].max())[:, None]
    theirs = words.take(tokens.starts[reference] + places, mode="clip")
    theirs[places >= tokens.lengths[reference]] = -1
    table = np.zeros((len(places) + 1, len(caption)), np.min_scalar_type(len(places)))
    for step in range(lengths[0]):
        going = np.count_nonzero(lengths > step)
        common, same = table[:, :going], theirs[:, :going] == words[starts[:going] + step]
        np.maximum(common[1:], common[:-1] + same, out=common[1:])
        for power in range(len(places).bit_length()):  # A running maximum, faster than `np.maximum.accumulate`.
            np.maximum(common[2**power :], common[: -(2**power)], out=common[2**power :])
    return table[-1]
