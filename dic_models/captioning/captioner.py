"""A trained decoder behind the `Captioner` contract, with the abilities that only our own models have."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from analysis.data.pictures import Picture
from dic_models.captioning.beam import SEARCH_VERSION, BeamSearch, Decoded
from dic_models.captioning.card import Card
from dic_models.captioning.decoder import Decoder
from dic_models.regions.batch import RegionBatch
from dic_models.regions.extractor import Extractor
from dic_models.regions.regions import Regions
from dic_models.sharing import device_work
from dic_models.storage import WEIGHTS, read_weights, require_extractor


@dataclass(frozen=True, eq=False)
class Description(Decoded):
    """A caption with each word's probability, and its attention over `regions`."""

    regions: Regions

    @property
    def text(self) -> str:
        return " ".join(self.words)


@device_work()
def load_decoder(folder: Path, card: Card, device: torch.device) -> Decoder:
    decoder = Decoder(card.variant, card.sizes, card.vocabulary)
    read_weights(folder, decoder)
    return decoder.requires_grad_(False).to(device)


class RegionCaptioner:
    def __init__(self, folder: Path, card: Card, decoder: Decoder, extractor: Extractor) -> None:
        self.folder, self.card, self.decoder, self.extractor = folder, card, decoder, extractor
        self.name = folder.name
        self._search = BeamSearch(decoder, card.vocabulary)

    @classmethod
    def load(cls, folder: Path, extractor: Extractor) -> "RegionCaptioner":
        card = Card.read(folder)
        require_extractor(folder, card.extractor, extractor.identity)
        return cls(folder, card, load_decoder(folder, card, extractor.device), extractor)

    @cached_property
    def digest(self) -> str:
        """Changes whenever this model's captions could."""
        settings = repr((self.card.extractor, SEARCH_VERSION)).encode()
        return hashlib.sha256((self.folder / WEIGHTS).read_bytes() + settings).hexdigest()

    def trained_on(self, image_id: str, picture: Picture) -> bool:
        return self.card.trained_on(image_id, picture.name)

    def caption(self, pictures: Sequence[Picture]) -> list[str]:
        return [description.text for description in self.describe(pictures)]

    def caption_without(self, picture: Picture, labels: Sequence[str]) -> list[str]:
        """For each class, the caption once its regions are dropped."""
        [regions] = self.extractor([picture])
        return [description.text for description in self.describe_regions([regions.without([x]) for x in labels])]

    def describe(self, pictures: Sequence[Picture]) -> list[Description]:
        return self.describe_regions(self.extractor(pictures))

    def describe_regions(self, pictures: Sequence[Regions]) -> list[Description]:
        decoded = self._search.decode(self._checked(pictures))
        return [Description(**vars(found), regions=regions) for found, regions in zip(decoded, pictures, strict=True)]

    def batch(self, pictures: Sequence[Regions]) -> RegionBatch:
        return RegionBatch.of(self._checked(pictures), self.extractor.device)

    def _checked(self, pictures: Sequence[Regions]) -> Sequence[Regions]:
        for regions in pictures:
            require_extractor(self.folder, self.card.extractor, regions.extractor)
        return pictures
