"""What a task model sees of a picture: its regions, and the numbers by which the text tags them."""

from collections.abc import Iterable
from typing import NamedTuple

from analysis.causal.erasing import erase
from analysis.data.dataset import Dataset
from analysis.progress import Progress, silent
from analysis.tasks.tags import is_tagged
from dic_models.events.card import Judge
from dic_models.events.scorers import EventScorers
from dic_models.regions.extractor import Extractor
from dic_models.regions.regions import Regions
from dic_models.training.data import Part

MAX_OBJECTS = 15  # The event paper's k.


class Scene(NamedTuple):
    regions: Regions
    numbers: tuple[int, ...]  # Each region's place among the dataset's boxes, from 1; 0 if no tag can name it.

    @classmethod
    def of(cls, dataset: Dataset, image_id: str, regions: Regions) -> "Scene":
        """Regions are sorted by size and may have been thinned, so each is found again by its box and class."""
        rows = slice(MAX_OBJECTS + 1)
        kept = Regions(regions.boxes[rows], regions.labels[rows], regions.features[rows], regions.extractor)
        listed = dataset.objects_of(image_id) if is_tagged(dataset) else None
        boxes = zip(map(tuple, listed.boxes), listed.labels, strict=True) if listed else ()
        numbers = {box: number for number, box in enumerate(boxes, 1)}
        return cls(kept, tuple(numbers.get(box, 0) for box in zip(map(tuple, kept.boxes), kept.labels, strict=True)))


def load_scenes(part: Part, image_ids: Iterable[str]) -> dict[str, Scene]:
    return {image: Scene.of(part.dataset, image, part.store.read(image)) for image in dict.fromkeys(image_ids)}


def debiased_scenes(
    part: Part, scorers: EventScorers, judge: Judge, eraser: Extractor | None = None, progress: Progress = silent
) -> dict[str, Scene]:
    """Only the pictures that lose a confounder (section 2.3). Its regions are dropped, unless there is an `eraser`."""
    changed = {}
    for done, image_id in enumerate(part.ids, 1):
        regions = part.store.read(image_id)
        if labels := scorers.confounders(regions, scorers.likeliest(regions), judge):
            left = regions.without(labels)
            if eraser:
                [left] = eraser([erase(part.dataset.picture(image_id), regions.objects, labels).picture], progress)
            changed[image_id] = Scene.of(part.dataset, image_id, left)
        progress("Debiasing pictures", done, len(part.ids))
    return changed
