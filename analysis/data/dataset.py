"""Pictures, references, object boxes and splits, whatever file they came from."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.base.errors import CapLensError, UnreadablePicture
from analysis.base.notes import Note
from analysis.data.groups import group_name, in_order, no_groups
from analysis.data.objects import Objects
from analysis.data.pictures import Picture

PART_JOINER = ", "
BOX = ["left", "top", "right", "bottom"]
SEGMENTATION = ["segmentation", "width", "height"]


def part_name(split: str | None, group: str | None) -> str | None:
    """Name a part of a dataset, as jobs and stored runs do.

    >>> part_name("test", "age=old"), part_name(None, None)
    ('test, age=old', None)
    """
    if group and "=" not in group:
        raise CapLensError(f"{group!r} names no group. Write its column and its label, such as age=old.")
    return PART_JOINER.join(filter(None, (split, group))) or None


class Segmentation(NamedTuple):
    """An object's mask as a COCO file gave it, in JSON, with the size in pixels of the image that it was drawn on."""

    text: bytes
    width: float
    height: float


class _ByImage:
    """A table whose image ids are numbered once, since hashing COCO's again would slow every click."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._numbers, self._ids = table["image_id"].factorize()

    def among(self, image_ids: pd.Index) -> pd.DataFrame:
        return self.table[np.isin(self._numbers, self._ids.get_indexer(image_ids))]

    def rows_of(self, image_id: str) -> np.ndarray:
        number = self._ids.get_loc(image_id) if image_id in self._ids else -1
        start, stop = self._sorted.searchsorted([number, number + 1])
        return self._order[start:stop]

    @cached_property
    def _order(self) -> np.ndarray:
        return self._numbers.argsort(kind="stable")

    @cached_property
    def _sorted(self) -> np.ndarray:
        return self._numbers[self._order]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset is three tables joined by `image_id`, a string such as "391895".

    images: indexed by `image_id`, with `file_name`, `path` ("" with no picture) and `split` ("" with none).
        A Karpathy split of COCO also has `imgid`, its own number for each image.
    references: `image_id` and `caption`.
    objects: `image_id`, `label` and a box (`BOX`) in fractions of the picture, NaN where it is not known.
        None when the dataset has no object annotations, which differs from a picture with no object.
        A dataset that was read with its masks also has the columns `SEGMENTATION`.
    notes: what the reader skipped or could not match, each a sentence with a count and an example.
    stored_masks: reads those columns for one image of a stored dataset, whose masks stay on the disk.
    groups: the user's labels, indexed by `image_id`. Each column is a way to group images, with "" for no label.
    """

    name: str
    images: pd.DataFrame
    references: pd.DataFrame
    objects: pd.DataFrame | None = None
    notes: tuple[Note, ...] = ()
    stored_masks: Callable[[str], pd.DataFrame] | None = None
    groups: pd.DataFrame = field(default_factory=no_groups)

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def splits(self) -> list[str]:
        return sorted(set(self.images["split"].unique()) - {""})

    @cached_property
    def pictured(self) -> list[str]:
        """List the ids of the images whose picture is at hand."""
        return self.images.index[self.images["path"] != ""].tolist()

    def subset(self, image_ids: Iterable[str]) -> "Dataset":
        images = self.images.loc[list(image_ids)]
        objects = None if self._objects is None else self._objects.among(images.index)
        return replace(self, images=images, references=self._references.among(images.index), objects=objects)

    def split(self, name: str) -> "Dataset":
        if name not in self.splits:
            raise CapLensError(f"{self.name} has no split {name!r}. Its splits: {', '.join(self.splits) or 'none'}.")
        return self.subset(self.images.index[self.images["split"] == name])

    @cached_property
    def group_names(self) -> dict[str, tuple[str, str]]:
        """Give the column and the label of each group that these images have, by its name, such as "age=old"."""
        labels = self.labels_of(self.images.index)
        groups = [(column, label) for column in labels.columns for label in in_order(labels[column])]
        return {group_name(*group): group for group in groups}

    def labels_of(self, image_ids: pd.Index) -> pd.DataFrame:
        return self.groups.reindex(image_ids, fill_value="")

    def in_group(self, name: str, image_ids: pd.Index) -> np.ndarray:
        """Mark the images that belong to a group. Its name may be typed in any letter case."""
        typed = "=".join(part.strip() for part in name.split("=", 1)).casefold()
        for known, (column, label) in self.group_names.items():
            if known.casefold() == typed:
                return (self.labels_of(image_ids)[column] == label).to_numpy()
        some = ", ".join(list(self.group_names)[:20]) or "none. Add a file of labels"
        raise CapLensError(f"{self.name} has no group {name!r}. Its groups: {some}.")

    def with_groups(self, labels: pd.DataFrame) -> "Dataset":
        """Add ways to group the images. A column takes the place of one with its name."""
        kept = self.groups.drop(columns=labels.columns, errors="ignore")
        return replace(self, groups=kept.join(labels, how="outer").fillna("").astype(str).rename_axis("image_id"))

    def part(self, name: str | None) -> "Dataset":
        """Select what `part_name` names: a split, a group, a group within a split, or with None everything."""
        if not name or name in self.splits or "=" not in name:
            return self.split(name) if name else self
        split, _, group = name.partition(PART_JOINER)
        whole, group = (self.split(split), group) if split in self.splits else (self, name)
        return whole.subset(whole.images.index[whole.in_group(group, whole.images.index)])

    def references_of(self, image_id: str) -> list[str]:
        return self._captions[self._references.rows_of(image_id)].tolist()

    def objects_of(self, image_id: str) -> Objects | None:
        """Return the annotated boxes, or None if the dataset has no usable ones for this image."""
        if self._objects is None:
            return None
        rows = self._objects.table.iloc[self._objects.rows_of(image_id)]
        boxes = rows[BOX].to_numpy(np.float32)
        return None if np.isnan(boxes).any() else Objects(boxes, tuple(rows["label"]))

    def segmentations_of(self, image_id: str) -> list[Segmentation | None]:
        """Return the segmentation of each of an image's objects, in their order, or None for one that has none."""
        if self._objects is None:
            return []
        rows = self._objects.table.iloc[self._objects.rows_of(image_id)]
        if self.stored_masks and len(rows):
            rows = self.stored_masks(image_id)
        given = rows.reindex(columns=SEGMENTATION).itertuples(index=False)
        return [Segmentation(*row) if isinstance(row[0], bytes) else None for row in given]

    def picture(self, image_id: str, annotated: bool = False) -> Picture:
        """Open an image's picture. With `annotated` it carries the dataset's boxes, and no detector runs on it."""
        path = str(self.images.at[image_id, "path"])
        if not path:
            raise UnreadablePicture(f"{self.name} has no picture for image {image_id}. Add it again with its pictures.")
        if not os.path.exists(path):
            raise UnreadablePicture(f"Cannot read {path}: it is missing. If it has moved, see the Data page.")
        return Picture.open(path, self.objects_of(image_id) if annotated else None)

    @cached_property
    def _captions(self) -> np.ndarray:
        return self.references["caption"].to_numpy(object)

    @cached_property
    def _references(self) -> _ByImage:
        return _ByImage(self.references)

    @cached_property
    def _objects(self) -> _ByImage | None:
        return None if self.objects is None else _ByImage(self.objects)
