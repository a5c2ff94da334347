"""COCO's captions and instances files, and Karpathy's splits of them."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from analysis.base.errors import CapLensError
from analysis.base.notes import Note, counted, example, notes_on_cases
from analysis.data.dataset import BOX, Dataset
from analysis.data.ids import Matcher, among, are_row_names, clean_id, clean_ids
from analysis.readers.entries import Entries, keys_of
from analysis.readers.tables import find_header
from analysis.readers.text import read_json_as

# In the order of their ids, from 1. A dash is an id that COCO does not use.
_CLASSES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,-,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,-,backpack,umbrella,-,-,handbag,tie,suitcase,"
    "frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,-,"
    "wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,"
    "couch,potted plant,bed,-,dining table,-,-,toilet,-,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,"
    "toaster,sink,refrigerator,-,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
CATEGORIES = {str(number): name for number, name in enumerate(_CLASSES.split(","), 1) if name != "-"}


class _Annotation(msgspec.Struct, gc=False):
    """Outlines are most of an official file, and would take several GB as Python lists, so they stay encoded."""

    image_id: Any = None
    category_id: Any = None
    bbox: Any = None
    segmentation: msgspec.Raw = msgspec.Raw()


class _Instances(msgspec.Struct):
    annotations: list[_Annotation]
    images: Any = None
    categories: Any = None


def coco_captions(path: Path, document: dict[str, Any]) -> tuple[pd.DataFrame, Entries]:
    """Return the images that a captions file lists, which may be none, and its captions."""
    annotations = document.get("annotations") or []
    keys = keys_of(path, annotations)
    if "category_id" in keys and "caption" not in keys:
        raise CapLensError(
            f"{path} is an instances file: it has {counted(len(annotations), 'box')} and no caption. "
            "Give it as the instances, with a captions file as the references."
        )
    return _listed(path, document.get("images"))[["image_id", "file_name"]], Entries.of_objects(path, annotations)


def karpathy_captions(path: Path, document: dict[str, Any]) -> Entries:
    """Return the captions of a file in the format of Karpathy's splits."""
    entries = [
        {
            "image_id": image.get("cocoid", image.get("imgid")),
            "file_name": "/".join(str(image[key]) for key in ("filepath", "filename") if image.get(key)),
            "own_number": image.get("imgid") if "cocoid" in image else None,
            "split": image.get("split"),
            "caption": image.get("sentences"),
        }
        for image in document["images"]
    ]
    return Entries.of_objects(path, entries)


def with_objects(dataset: Dataset, path: Path, masks: bool = False) -> Dataset:
    """Add the boxes of an instances file to a dataset, and with `masks` any segmentations, still encoded."""
    if are_row_names(dataset.images.index):
        wording = "$subject: its boxes were not used, since the references number their rows and name no image."
        return replace(dataset, notes=(*dataset.notes, Note("unused boxes", wording, subject=path.name)))
    document, found = _read_instances(path)
    annotations = document.annotations
    listed = _listed(path, document.images).drop_duplicates("image_id").set_index("image_id")
    ours = _matched(path, dataset, listed["file_name"], found["image_id"])
    names = _category_names(path, document.categories or [])
    sizes = _look_up(listed[["width", "height"]], found["image_id"], np.nan)
    objects = pd.DataFrame(_boxes(annotations, sizes.to_numpy(float)), found.index, BOX)
    objects.insert(0, "image_id", _look_up(ours, found["image_id"], ""))
    objects.insert(1, "label", _look_up(pd.Series(names or CATEGORIES), found["category_id"], ""))
    if masks and any(segmentations := [_outline(entry) for entry in annotations]):
        objects = objects.assign(segmentation=segmentations, width=sizes["width"], height=sizes["height"])
    foreign = objects["image_id"] == ""
    unnamed = ~foreign & (objects["label"] == "")
    objects = objects[~foreign & ~unnamed]
    unplaced = objects["image_id"][objects[BOX].isna().any(axis=1)]
    absent = dataset.images.index[~among(dataset.images.index, ours)]
    foreign_ids, category_ids = found["image_id"][foreign], found["category_id"][unnamed]
    cases = [
        ("unknown ids", "skipped $cases of images that are not in the dataset", "box", foreign_ids),
        ("unknown categories", "skipped $cases with an unknown category id", "box", category_ids),
        ("unusable boxes", "kept only the class of $cases with no usable bbox or image size", "object", unplaced),
        ("unannotated images", "it has nothing on $cases, taken to hold no annotated object", "image", absent),
    ]
    notes = [note for case in cases for note in notes_on_cases(path.name, *case)]
    if not names:
        wording = "$subject: it lists no categories, so its category ids were read as COCO's."
        notes.insert(0, Note("no categories", wording, subject=path.name))
    return replace(dataset, objects=objects.reset_index(drop=True), notes=(*dataset.notes, *notes))


def _read_instances(path: Path) -> tuple[_Instances, pd.DataFrame]:
    """Read an instances file, and the `image_id` and `category_id` of each annotation."""
    wrong_file = CapLensError(
        f"{path} is not a COCO instances file, whose annotations each have an image_id and a category_id. "
        "Give a file such as instances_val2014.json."
    )
    try:
        document = read_json_as(path, _Instances, object_hook=_with_outline_encoded)
    except msgspec.ValidationError as error:
        raise wrong_file from error
    entries = document.annotations
    found = _ids({key: list(map(attrgetter(key), entries)) for key in ("image_id", "category_id")})
    if entries and (found == "").all().any():
        raise wrong_file
    return document, found


def _with_outline_encoded(entry: dict[str, Any]) -> dict[str, Any]:
    if outline := entry.pop("segmentation", None):
        with suppress(ValueError, RecursionError):  # Half a surrogate pair, or lists nested hundreds deep.
            entry["segmentation"] = msgspec.Raw(msgspec.json.encode(outline))
    return entry


def _outline(entry: _Annotation) -> bytes | None:
    return None if (text := bytes(entry.segmentation)) in (b"", b"[]", b"null") else text


def _matched(path: Path, dataset: Dataset, file_names: "pd.Series[str]", used: "pd.Series[str]") -> "pd.Series[str]":
    """Find the dataset's id for each of the file's. Names go first, since two files may number their images apart."""
    match = Matcher.of(dataset.images)
    theirs = file_names.index.union(used.unique()).to_series()
    ours = match(file_names.reindex(theirs.index, fill_value=""))
    by_id = (ours == "").all() | ~among(theirs.index, file_names.index[file_names != ""])
    ours[by_id] = match(theirs[by_id])
    if (ours == "").all():
        named = f"{counted(len(theirs), 'image')}, such as {example(theirs)}" if len(theirs) else "no image"
        raise CapLensError(
            f"{path} shares no image with {dataset.name}. It names {named}; the dataset has {len(dataset):,}, such as "
            f"{example(dataset.images.index)}. Give the instances file of the same split."
        )
    return ours


def _look_up(table: Any, keys: "pd.Series[str]", missing: object) -> Any:
    """Return the row of a series or a frame for each key. Each distinct key is looked up once."""
    numbers, distinct = keys.factorize()
    return table.reindex(distinct, fill_value=missing).take(numbers).set_axis(keys.index)


def _listed(path: Path, images: Any) -> pd.DataFrame:
    images = images or []
    keys = keys_of(path, images)
    id_key = find_header(keys, ["id", "image_id"]) or "id"
    name_key = find_header(keys, ["file_name"]) or "file_name"
    sizes = {side: _numbers([image.get(side) for image in images]) for side in ("width", "height")}
    names = {"image_id": id_key, "file_name": name_key}
    return _ids({name: [image.get(key) for image in images] for name, key in names.items()}).assign(**sizes)


def _category_names(path: Path, categories: Any) -> dict[str, str]:
    keys_of(path, categories)
    return {clean_id(category.get("id")): clean_id(category.get("name")).lower() for category in categories}


def _ids(columns: dict[str, list[Any]]) -> pd.DataFrame:
    table = pd.DataFrame({name: clean_ids(cells) for name, cells in columns.items()}, dtype=str)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="entry"))


def _boxes(annotations: list[_Annotation], sizes: np.ndarray) -> np.ndarray:
    """Convert COCO's left, top, width and height in pixels to `BOX`, with NaN for a box that cannot be placed."""
    bboxes = (entry.bbox for entry in annotations)
    given = [box if type(box) is list and len(box) == 4 else [None] * 4 for box in bboxes]
    boxes = _numbers(list(chain.from_iterable(given))).reshape(-1, 4)
    usable = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] >= 0).all(axis=1) & (sizes > 0).all(axis=1)
    boxes[~usable] = np.nan
    boxes[:, 2:] += boxes[:, :2]
    return (boxes / np.tile(sizes, 2)).clip(0, 1).astype(np.float32)


def _numbers(values: list[Any]) -> np.ndarray:
    """Convert values to floats, with NaN for one that is no number."""
    try:
        return np.fromiter(values, float, len(values))
    except (TypeError, ValueError, OverflowError):
        return np.fromiter(map(_number, values), float, len(values))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
