"""Captions drawn at random from a decoder, under the same rules as beam search."""

import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from dic_models.captioning.decoder import Decoder
from dic_models.captioning.grammar import Grammar
from dic_models.captioning.vocabulary import END, MAX_WORDS
from dic_models.regions.batch import RegionBatch


@torch.no_grad()
def sample(decoder: Decoder, grammar: Grammar, batch: RegionBatch, each: int, temperature: float) -> list[list[int]]:
    """`each` captions in a row for every picture, as word ids that finish with END."""
    device = batch.present.device
    memory = decoder.encode(batch).take(torch.arange(len(batch.present), device=device).repeat_interleave(each))
    entries, state = decoder.entries(), decoder.start(memory)
    said = torch.full((len(memory.mean), 1 + MAX_WORDS), END, device=device)  # Column 0 starts the caption.
    going = torch.arange(len(said), device=device)
    for position in range(1, 1 + MAX_WORDS):
        state = decoder.step(memory, entries, state, decoder.words(said[going, position - 1])).state
        scores = decoder.logits(state.hidden[-1]).float() / temperature
        # Inverting the cumulative distribution takes one random number a row; `multinomial` takes one a word.
        below = grammar.restrict(scores, said[going, 1:position]).softmax(-1).cumsum(-1)
        drawn = (below <= torch.rand(len(going), 1, device=device) * below[:, -1:]).sum(-1)
        said[going, position] = drawn  # With no word allowed, `below` is NaN and this is END.
        if not len(kept := (drawn != END).nonzero().flatten()):
            break
        going, memory, state = going[kept], memory.take(kept), state.take(kept)
    return [[*(word for word in caption if word != END), END] for caption in said.tolist()]


def forbidden(grammar: Grammar, captions: PackedSequence) -> Bool[Tensor, "token word"]:
    """At each word of sampled captions, the words that `sample` could not have drawn."""
    steps = captions.data.split(captions.batch_sizes.tolist())
    said, masks = captions.data.new_zeros(len(steps[0]), 0), []
    for words in steps:
        said, free = said[: len(words)], torch.zeros(len(words), len(grammar.function), device=words.device)
        mask = grammar.restrict(free, said).isinf() | (said.shape[1] == MAX_WORDS)
        masks.append(mask.scatter(1, words[:, None], False))
        said = torch.cat([said, words[:, None]], dim=1)
    return torch.cat(masks)
