"""Equation 26 of the DIC paper: the one decoder that every variant configures."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from dic_models.captioning.attention import AttentionOnAttention, TopDownAttention
from dic_models.captioning.config import Dictionary, Sizes, Variant
from dic_models.captioning.expectation import Dictionaries, Entries, expectation
from dic_models.captioning.vocabulary import END, Vocabulary
from dic_models.regions.batch import RegionBatch, RegionEmbedding

Rows = Int[Tensor, "row"] | slice


class Memory(NamedTuple):
    """What stays the same at every word, with a row for each caption being read or written."""

    mean: Tensor
    keys: Tensor
    values: Tensor
    present: Tensor

    def take(self, rows: Rows) -> "Memory":
        return Memory(*(part[rows] for part in self))


class State(NamedTuple):
    """The query LSTMs' states, then g's. The last hidden vector is the paper's o."""

    hidden: tuple[Tensor, ...]
    cells: tuple[Tensor, ...]

    def take(self, rows: Rows) -> "State":
        return State(tuple(part[rows] for part in self.hidden), tuple(part[rows] for part in self.cells))


class Step(NamedTuple):
    state: State
    attention: Float[Tensor, "row region"]
    drawn: dict[Dictionary, Float[Tensor, "row entry"]]


class Decoder(nn.Module):
    def __init__(self, variant: Variant, sizes: Sizes, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, expectations = sizes.width, len(variant.expectations)
        queries = variant.lstms or (1 + expectations if sizes.separate_queries else 1)
        self.regions = RegionEmbedding(sizes.feature, width, sizes.dropout)
        self.words = nn.Embedding(len(vocabulary.words), width)  # Also the weights of the last layer.
        nn.init.normal_(self.words.weight, std=0.1)
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary.words)))
        self.queries = nn.ModuleList(nn.LSTMCell(3 * width, width) for _ in range(queries))
        self.attention = (
            TopDownAttention(width, sizes.attention_width)
            if variant.attention == "top-down"
            else AttentionOnAttention(width, sizes.heads)
        )
        self.dictionaries = Dictionaries(variant, sizes, vocabulary)
        if variant.uses("Z"):
            self.triple_query = nn.Linear(2 * width, width)  # The paper's query is twice as wide as Z's entries.
        inputs = (1 + expectations + queries) * width
        self.recurrent_g = variant.output == "lstm"
        self.g = nn.LSTMCell(inputs, width) if self.recurrent_g else nn.Linear(inputs, 2 * width)
        self.dropout = nn.Dropout(sizes.dropout)
        self._pass_words_through(variant.expectations, width)

    @torch.no_grad()
    def _pass_words_through(self, expectations: Sequence[Dictionary], width: int) -> None:
        """Start g so that it passes an expectation over words on to the last layer, whose weights are those words.

        Weight on the entry "dog" then raises the word "dog" from the first step. Without this nothing ties an entry
        to its word. An LSTM's weights are those of four gates, and the third writes to the cell.
        """
        written = self.g.weight_ih[2 * width : 3 * width] if isinstance(self.g, nn.LSTMCell) else self.g.weight[:width]
        for name, weights in zip(expectations, written.split(width, dim=1)[1:], strict=False):
            if name != "X":
                nn.init.eye_(weights)

    def entries(self) -> dict[Dictionary, Entries]:
        return self.dictionaries(self.words.weight, self.regions)

    def encode(self, batch: RegionBatch) -> Memory:
        regions = self.dropout(self.regions(batch))
        mean = (regions * batch.present[..., None]).sum(1) / batch.present.sum(1, keepdim=True)
        return Memory(mean, *self.attention.prepare(regions), batch.present)

    def start(self, memory: Memory) -> State:
        zeros = (torch.zeros_like(memory.mean),) * (len(self.queries) + 1)
        return State(zeros, zeros)

    def step(
        self, memory: Memory, entries: dict[Dictionary, Entries], state: State, previous: Float[Tensor, "row width"]
    ) -> Step:
        """Advance by one word, given the embedding of the word before it."""
        u = torch.cat([memory.mean, previous, state.hidden[-1]], dim=-1)
        states = [lstm(u, (state.hidden[n], state.cells[n])) for n, lstm in enumerate(self.queries)]
        h = [hidden for hidden, _ in states]
        attended, attention = self.attention(memory.keys, memory.values, memory.present, h[0])
        expected, drawn = [], {}
        for number, name in enumerate(entries, start=1):
            query = h[number % len(h)]
            if name == "Z":
                query = self.triple_query(torch.cat([attended, query], dim=-1))
            vector, drawn[name] = expectation(entries[name], self.dictionaries.scale(query))
            expected.append(vector)
        joined = torch.cat([attended, *expected, *h], dim=-1)
        if self.recurrent_g:
            states.append(self.g(joined, (state.hidden[-1], state.cells[-1])))
        else:
            states.append((nn.functional.glu(self.g(joined)), state.cells[-1]))
        return Step(State(*zip(*states, strict=True)), attention, drawn)

    def logits(self, output: Float[Tensor, "row width"]) -> Float[Tensor, "row word"]:
        return nn.functional.linear(self.dropout(output), self.words.weight, self.word_bias)

    def forward(
        self, batch: RegionBatch, captions: Sequence[Sequence[int]], pictures: Sequence[int]
    ) -> tuple[PackedSequence, PackedSequence]:
        """Read captions by teacher forcing, and return the logits before each word of each caption, and those words.

        `pictures` gives each caption's row in `batch`. Packing skips the steps after a caption has ended.
        """
        device = batch.features.device
        pairs = [torch.tensor([[END, *caption[:-1]], caption]).T for caption in captions]
        packed = pack_sequence(pairs, enforce_sorted=False).to(device)  # type: ignore[arg-type]
        previous, targets = packed.data.T
        longest_first = torch.tensor(pictures, device=device)[packed.sorted_indices]
        memory = self.encode(batch).take(longest_first)
        entries, state, outputs = self.entries(), self.start(memory), []
        for words in self.dropout(self.words(previous)).split(packed.batch_sizes.tolist()):
            if len(words) < len(memory.mean):
                memory, state = memory.take(slice(len(words))), state.take(slice(len(words)))
            state = self.step(memory, entries, state, words).state
            outputs.append(state.hidden[-1])
        return packed._replace(data=self.logits(torch.cat(outputs))), packed._replace(data=targets)
