"""Why a word was said: integrated gradients over the regions, and its chance in other versions of the picture."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from torch import Tensor
from torch.nn.utils.rnn import pad_packed_sequence

from dic_models.captioning.captioner import Description, RegionCaptioner
from dic_models.regions.batch import RegionBatch
from dic_models.regions.regions import Regions
from dic_models.sharing import device_work

GRADIENT_STEPS = 48


def next_word_scores(
    captioner: RegionCaptioner, batch: RegionBatch, words: Sequence[str]
) -> Float[Tensor, "picture position word"]:
    """For each picture, the log-probability of every word at each position, after the given words before it."""
    ids, rows = captioner.card.vocabulary.encode(words)[: len(words)], range(len(batch.present))
    logits, _ = captioner.decoder(batch, [ids for _ in rows], rows)
    return pad_packed_sequence(logits, batch_first=True)[0].log_softmax(-1)


@device_work()
def region_gradients(
    captioner: RegionCaptioner, description: Description, position: int
) -> Float[np.ndarray, "region"]:
    """Each region's share of the word's log-probability, in nats (Sundararajan et al. 2017).

    The baseline has the mean training feature in every box, so the shares sum to what the picture's content adds.
    """
    from captum.attr import IntegratedGradients

    batch, words = captioner.batch([description.regions]), description.words[: position + 1]
    word = captioner.card.vocabulary.index[words[-1]]

    def log_probability(features: Tensor, boxes: Tensor, present: Tensor) -> Tensor:
        return next_word_scores(captioner, RegionBatch(features, boxes, present), words)[:, position, word]

    shares = IntegratedGradients(log_probability).attribute(
        batch.features,
        baselines=captioner.decoder.regions.mean.expand_as(batch.features),
        additional_forward_args=(batch.boxes, batch.present),
        n_steps=GRADIENT_STEPS,
    )
    return shares[0].sum(-1).detach().cpu().numpy()


@device_work()
def word_probabilities(
    captioner: RegionCaptioner, versions: Sequence[Regions], caption: Sequence[str], forms: Sequence[str]
) -> list[float]:
    """For each version of a picture, the chance of any of a word's `forms` at one place in the first's caption.

    The place is where the caption has the word, or else where it came nearest to saying it. Holding the words
    before it fixed leaves the picture as the only thing that differs.
    """
    ids = [captioner.card.vocabulary.index[form] for form in forms]
    chances = next_word_scores(captioner, captioner.batch(versions), caption)[..., ids].exp().sum(-1)
    said = [place for place, word in enumerate(caption) if word in forms]
    return chances[:, said[0] if said else int(chances[0].argmax())].tolist()
