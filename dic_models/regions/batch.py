"""Several pictures' regions as padded tensors, and the layer that embeds them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dic_models.regions.regions import Regions


class RegionBatch(NamedTuple):
    features: Float[Tensor, "picture region feature"]
    boxes: Float[Tensor, "picture region 4"]
    present: Bool[Tensor, "picture region"]

    @classmethod
    def of(cls, pictures: Sequence[Regions], device: torch.device) -> "RegionBatch":
        def padded(rows: list[Tensor]) -> Tensor:
            return pad_sequence(rows, batch_first=True).to(device)

        return cls(
            padded([torch.tensor(regions.features, dtype=torch.float32) for regions in pictures]),
            padded([torch.tensor(regions.boxes, dtype=torch.float32) for regions in pictures]),
            padded([torch.ones(len(regions), dtype=torch.bool) for regions in pictures]),
        )


class RegionEmbedding(nn.Module):
    """Standardised features and box geometry, brought to a network's width."""

    mean: Tensor
    spread: Tensor

    def __init__(self, feature: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature))
        self.register_buffer("spread", torch.ones(feature))
        self.features = nn.Linear(feature, width)
        self.geometry = nn.Linear(5, width, bias=False)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def calibrate(self, features: Float[Tensor, "region feature"]) -> None:
        self.mean.copy_(features.mean(0))
        self.spread.copy_(features.std(0, correction=0).clamp(min=1e-2))

    def forward(self, batch: RegionBatch) -> Float[Tensor, "picture region width"]:
        areas = (batch.boxes[..., 2:] - batch.boxes[..., :2]).prod(-1, keepdim=True)
        geometry = torch.cat([batch.boxes, areas], dim=-1) * 4 - 2
        return self.embed(self.dropout(self.standardise(batch.features)), self.geometry(geometry))

    def standardise(self, features: Float[Tensor, "*region feature"]) -> Float[Tensor, "*region feature"]:
        return (features - self.mean) / self.spread

    def embed(
        self, standard: Float[Tensor, "*region feature"], place: Tensor | float = 0.0
    ) -> Float[Tensor, "*region width"]:
        """Embed standardised features. `place` is their boxes' embedding, if they have boxes."""
        return self.norm(torch.relu(self.features(standard) + place))
