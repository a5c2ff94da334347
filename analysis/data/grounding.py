"""What two networks found when captions were checked against their pictures. It needs no references."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.text.wordlists import WordLists, load_word_lists

SIGLIP = "google/siglip-base-patch16-224"


def name_unless_built_in(lists: WordLists) -> str:
    return "" if lists.name == load_word_lists().name else lists.name


@dataclass(frozen=True, eq=False)
class Grounding:
    """The check of some captions against their pictures.

    network: the one that scored the matches.
    captions: `image_id`, `caption`, and its `match`, which is the cosine of the picture and the text.
    things: a row for each mention of a thing. It has the `row` of its caption in `captions`, the `thing`, its `start`
        and `end` in the text, and whether it was `found` in the picture.
    detections: `image_id` and `label`, for each object that the detector is sure of.
    embeddings: SigLIP's unit vector of each picture, indexed by `image_id`.
    word_lists: the name of those that said what a caption's things are, or "" for the built-in ones.
    """

    network: str
    captions: pd.DataFrame
    things: pd.DataFrame
    detections: pd.DataFrame
    embeddings: pd.DataFrame
    word_lists: str = ""

    def was_made_with(self, lists: WordLists) -> bool:
        return self.word_lists == name_unless_built_in(lists)

    def rows_of(self, image_ids: pd.Index, captions: "pd.Series[str]") -> np.ndarray:
        """Find the row of each image's caption, or -1 for one that was not checked."""
        return self._pairs.get_indexer(pd.MultiIndex.from_arrays([image_ids, captions]))

    def not_found(self, image_id: str, caption: str) -> Iterator[tuple[str, int, int]]:
        """Yield each thing of a caption that was not found in the picture, with its start and end."""
        if (image_id, caption) in self._pairs:
            missing = self._missing[self._missing["row"] == self._pairs.get_loc((image_id, caption))]
            yield from zip(missing["thing"], missing["start"].tolist(), missing["end"].tolist(), strict=True)

    def detected_in(self, image_id: str) -> list[str] | None:
        """List the label of each object that was detected in a picture. It is None if the picture was not checked."""
        if image_id not in self.embeddings.index:
            return None
        return self.detections.loc[self.detections["image_id"] == image_id, "label"].tolist()

    def ranked_by(self, phrase: np.ndarray) -> pd.Index:
        """Order the pictures by how well they match a phrase's vector, the best first."""
        return self.embeddings.index[np.argsort(-(self.embeddings.to_numpy() @ phrase), kind="stable")]

    @cached_property
    def _pairs(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.captions[["image_id", "caption"]])

    @cached_property
    def _missing(self) -> pd.DataFrame:
        return self.things[~self.things["found"]]
