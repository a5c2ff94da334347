"""Features that users bring in place of pictures: bottom-up regions, or a video's clips. They stay on disk."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from analysis.base.errors import CapLensError
from analysis.base.notes import counted, example
from analysis.base.progress import Progress, silent
from analysis.data.ids import clean_id
from analysis.readers.bottom_up import Features, index_rows, read_row

MAX_MEGABYTES = 100  # For one picture or video; a hundred bottom-up regions take 0.8.
# What a folder may hold, in the order that it is looked for. The official training features end in .tsv.0 and .tsv.1.
_FOLDERS = (("[!.]*", r"\.npz$"), ("*_att/[!.]*", r"\.npz$"), ("[!.]*", r"\.tsv(\.\d+)?$"), ("[!.]*", r"\.npy$"))


@dataclass(frozen=True)
class FeatureFiles:
    """The files of features of a dataset. `places` says where each image's are, and how to read them."""

    source: str
    kind: str
    width: int
    places: Mapping[str, tuple[str, Callable[[], Features]]]

    @property
    def identity(self) -> str:
        """Name these features, as a checkpoint records its extractor."""
        return f"{self.kind} files, {self.width} wide"

    def require(self, image_ids: Sequence[str]) -> None:
        if missing := [image_id for image_id in image_ids if image_id not in self.places]:
            raise CapLensError(
                f"{self.source} has no features for {counted(len(missing), 'record')} of {len(image_ids):,}, such as "
                f"{example(missing)}. Give every file of features, or take those records out of the dataset."
            )

    def digests(self, image_ids: Iterable[str]) -> dict[str, str]:
        """Hash the features of those images that the files hold, which tells apart two sets of the same width."""
        vectors = {image_id: self.read(image_id).vectors for image_id in image_ids if image_id in self.places}
        return {image_id: hashlib.sha256(found.tobytes()).hexdigest()[:8] for image_id, found in vectors.items()}

    def read(self, image_id: str) -> Features:
        place, read = self.places[image_id]
        found = read()
        if found.vectors.shape[1] != self.width:
            raise CapLensError(
                f"{place} has features {found.vectors.shape[1]:,} wide for {image_id}, where the first record's are "
                f"{self.width:,} wide. Use the features of one extractor."
            )
        found.require_finite(place, image_id)
        return found


def open_features(paths: Sequence[Path], cache: Path, progress: Progress = silent) -> FeatureFiles:
    """Index the features in TSV files, or in folders of those, of `<id>.npz` regions or of `<id>.npy` clips.

    A TSV file is read through once, to check it and find where its rows start. That index is kept in `cache`.
    """
    places: dict[str, tuple[str, Callable[[], Features]]] = {}
    kinds, widths = set(), {}
    for file in (file for path in paths for file in _files(path)):
        kinds.add("clip" if file.suffix.lower() == ".npy" else "bottom-up")
        if read := {".npz": _read_regions, ".npy": _read_clips}.get(file.suffix.lower()):
            places[clean_id(file.stem)] = str(file), partial(read, file)
        else:
            rows = index_rows(file, cache, progress)
            widths[file] = read_row(file, next(iter(rows.values()))).vectors.shape[1]
            for image_id, row in rows.items():
                places[image_id] = f"{file}, line {row.line},", partial(read_row, file, row)
    source = " with ".join(map(str, paths))
    if len(kinds) > 1:
        raise CapLensError(f"{source} mixes pictures' regions with videos' clips (.npy). Give one kind.")
    if len(set(widths.values())) > 1:
        listed = ", ".join(f"{file.name} is {width:,} wide" for file, width in widths.items())
        raise CapLensError(f"The files of features differ: {listed}. Use the features of one extractor.")
    _, first = next(iter(places.values()))
    return FeatureFiles(source, kinds.pop(), first().vectors.shape[1], places)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for pattern, ending in _FOLDERS:
        if found := sorted(file for file in path.glob(pattern) if re.search(ending, file.name, re.IGNORECASE)):
            return found
    raise CapLensError(f"{path} holds no .tsv, .npz or .npy file. Give the folder that holds the features.")


def _read_regions(path: Path) -> Features:
    """Read `cocobu_att/<id>.npz`, with its boxes from `cocobu_box/<id>.npy`."""
    folder = path.absolute().parent
    boxes_path = folder.with_name(folder.name.removesuffix("_att") + "_box") / f"{path.stem}.npy"
    vectors, boxes = _matrix(path), _matrix(boxes_path)
    if boxes.shape != (len(vectors), 4):
        raise CapLensError(f"{boxes_path} does not have one box for each of the {len(vectors)} regions in {path}.")
    # These files lack the picture's size. Bottom-up boxes reach its edges, so their extent stands for it.
    size = boxes[:, 2:].max(axis=0).clip(min=1)
    return Features(boxes / np.tile(size, 2), vectors)


def _read_clips(path: Path) -> Features:
    """Read a video's clips. Each gets its stretch of the video as a box, with time running from left to right."""
    vectors = _matrix(path)
    edges = np.linspace(0, 1, len(vectors) + 1)
    top, bottom = np.zeros(len(vectors)), np.ones(len(vectors))
    return Features(np.column_stack([edges[:-1], top, edges[1:], bottom]), vectors)


def _matrix(path: Path) -> np.ndarray:
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive, archive.open("feat.npy") as stored:
                _check_size(path, archive.getinfo("feat.npy").file_size)
                array = np.lib.format.read_array(stored, allow_pickle=False)
        else:
            _check_size(path, path.stat().st_size)
            with path.open("rb") as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
        array = array.astype(np.float32)
    except OSError as error:
        raise CapLensError(f"Cannot read {path}: {error.strerror}. Download the features again.") from error
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise CapLensError(
            f"{path} is cut short, or is no NumPy array of numbers (named feat, in an .npz file). Download it again."
        ) from error
    matrix = array[0] if array.ndim == 3 and len(array) == 1 else array
    if matrix.ndim != 2 or not matrix.size:
        raise CapLensError(f"{path} has the shape {array.shape}. It needs a row for each region or clip.")
    return matrix


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MEGABYTES * 1e6:
        raise CapLensError(f"{path} is past the limit of {MAX_MEGABYTES} MB for one record's features. Check the file.")
