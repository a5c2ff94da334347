"""What a captioner takes from its training set before the first step (sections 4.3 and 5.1 of the DIC paper).

The references give its words, keywords, triples and concepts. The features give its scaling and its visual dictionary.
"""

import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import torch
from jaxtyping import Float

from analysis.base.errors import CapLensError
from analysis.data.dataset import Dataset
from analysis.readers.conceptnet import Triple
from analysis.text.wordlists import load_word_lists
from dic_models.captioning.config import Variant, name_of
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.vocabulary import FUNCTION_WORDS, LEADING_WORDS, Vocabulary, split_words
from dic_models.regions.regions import Regions

MIN_WORD_COUNT = 5
MIN_KEYWORD_COUNT = 21
MIN_WEIGHT = 2.5  # The paper keeps the triples that are weighted above this.
VECTORS_PER_ATOM = 10

TripleSource = Callable[[Collection[str]], Mapping[Triple, float]]
"""A function that takes keywords, and returns the triples that link two of them with their weights."""


def choose_vocabulary(training: Dataset, variant: Variant, find_triples: TripleSource) -> Vocabulary:
    """Choose the words, and the entries of the dictionaries that the variant uses.

    Keywords are the frequent nouns, verbs and adjectives. Concepts are the annotated classes, or else COCO's.
    """
    counts = Counter(word for caption in training.references["caption"] for word in split_words(caption))
    known = sorted(word for word, count in counts.items() if count >= MIN_WORD_COUNT)
    if not set(known) - LEADING_WORDS:
        raise CapLensError(f"Too few words occur {MIN_WORD_COUNT} times in {training.name}. Add training references.")
    keywords: list[str] = []
    if variant.uses("S", "Z", "C"):
        keywords = [word for word in known if counts[word] >= MIN_KEYWORD_COUNT and _is_content(word)]
        if not keywords:
            raise CapLensError(
                f"No noun, verb or adjective occurs {MIN_KEYWORD_COUNT} times in {training.name}, so there is no "
                "keyword. Add training references."
            )
    triples: tuple[Triple, ...] = ()
    if variant.uses("Z", "C"):
        triples = _heaviest_triples(training, find_triples(frozenset(keywords)), variant)
    concepts: Sequence[str] = ()
    if variant.uses("D"):
        annotated = () if training.objects is None else training.objects["label"].unique()
        concepts = sorted(annotated) or load_word_lists().lemmas("object")
    return Vocabulary(("<end>", "<unknown>", *known), tuple(keywords), triples, tuple(concepts))


def _heaviest_triples(training: Dataset, weights: Mapping[Triple, float], variant: Variant) -> tuple[Triple, ...]:
    """Take the heaviest triples: those above the paper's weight, or the variant's multiple of their number."""
    wanted = round(variant.triples * sum(weight > MIN_WEIGHT for weight in weights.values()))
    if not wanted:
        raise CapLensError(
            f"No commonsense triple with a weight above {MIN_WEIGHT} links two frequent words of {training.name}. "
            "Add training references, or give triples that suit them with --conceptnet."
        )
    if wanted > len(weights):
        raise CapLensError(
            f"{name_of(variant)} needs {wanted:,} triples, and only {len(weights):,} link two frequent words "
            f"of {training.name}. Give all of ConceptNet with --conceptnet, or choose others with --variant."
        )
    # Many weights tie. A checksum breaks the ties without favouring the start of the alphabet.
    ranked = sorted(weights, key=lambda triple: (-weights[triple], zlib.crc32(" ".join(triple).encode()), triple))
    return tuple(sorted(ranked[:wanted]))


def _is_content(word: str) -> bool:
    from lemminflect import getAllLemmas

    if word in FUNCTION_WORDS or not word.isalpha():
        return False
    parts_of_speech = set(getAllLemmas(word)) or {"NOUN"}  # The lexicon lacks nouns such as frisbee and skateboarder.
    return bool(parts_of_speech & {"NOUN", "VERB", "ADJ"})


@torch.no_grad()
def initialise(decoder: Decoder, sample: Sequence[Regions], seed: int) -> None:
    """Set the decoder's feature scaling and its visual dictionary X from a sample of the training pictures."""
    features = torch.tensor(np.vstack([regions.features for regions in sample]), dtype=torch.float32)
    features = features.to(decoder.word_bias.device)
    decoder.regions.calibrate(features)
    if decoder.dictionaries.variant.uses("X"):
        visual = decoder.dictionaries.visual
        standardised = decoder.regions.standardise(features).cpu().numpy()
        atoms = learn_dictionary(standardised, len(visual), seed)
        visual.copy_(torch.from_numpy(atoms) * visual.shape[1] ** 0.5)  # As long as a standardised feature.


def learn_dictionary(vectors: Float[np.ndarray, "vector width"], atoms: int, seed: int) -> np.ndarray:
    """Learn `atoms` bases of unit length by online dictionary learning (Mairal et al.)."""
    from sklearn.decomposition import MiniBatchDictionaryLearning
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    random = np.random.default_rng(seed)
    vectors = normalize(random.permutation(vectors)[: VECTORS_PER_ATOM * atoms])
    start = vectors[np.arange(atoms) % len(vectors)] + random.normal(0, 1e-2, (atoms, vectors.shape[1]))
    learner = MiniBatchDictionaryLearning(
        atoms,
        alpha=0.1,
        max_iter=1,
        batch_size=max(256, atoms // 2),  # Each batch rewrites every atom, at a cost that grows with their square.
        fit_algorithm="cd",
        positive_code=True,  # Or an atom could be the opposite of the regions that it stands for.
        transform_max_iter=20,
        dict_init=start,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Training goes on to refine X.
        return normalize(learner.fit(vectors).components_)
