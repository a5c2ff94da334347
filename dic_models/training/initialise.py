"""What a decoder takes from the training features before its first step."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float

from dic_models.captioning.decoder import Decoder
from dic_models.regions.regions import Regions

VECTORS_PER_ATOM = 10


@torch.no_grad()
def initialise(decoder: Decoder, sample: Sequence[Regions], seed: int) -> None:
    features = torch.tensor(np.vstack([regions.features for regions in sample]), dtype=torch.float32)
    features = features.to(decoder.word_bias.device)
    decoder.regions.calibrate(features)
    if decoder.dictionaries.variant.uses("X"):
        visual = decoder.dictionaries.visual
        atoms = learn_dictionary(decoder.regions.standardise(features).cpu().numpy(), len(visual), seed)
        visual.copy_(torch.from_numpy(atoms) * visual.shape[1] ** 0.5)  # As long as a standardised feature.


def learn_dictionary(vectors: Float[np.ndarray, "vector width"], atoms: int, seed: int) -> np.ndarray:
    """Unit-length bases from online dictionary learning (Mairal et al.), as section 4.3 of the DIC paper asks."""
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
