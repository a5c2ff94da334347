"""The TSV files of bottom-up attention (Anderson et al. 2018), which reach 25 GB and so are read a row at a time."""

import base64
import codecs
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from jaxtyping import Float

from analysis.base.errors import CapLensError
from analysis.base.files import write_whole
from analysis.base.progress import Progress
from analysis.data.ids import id_from_name

MAX_ROW = 50_000_000  # In bytes; a hundred regions take 1.1 million.
INDEX_VERSION = 2


class Features(NamedTuple):
    boxes: Float[np.ndarray, "region 4"]  # In fractions of the picture.
    vectors: Float[np.ndarray, "region feature"]

    def require_finite(self, place: str, image_id: str) -> None:
        if not (np.isfinite(self.vectors).all() and np.isfinite(self.boxes).all()):
            raise CapLensError(f"{place} has a NaN or an infinity for {image_id}. Extract or download it again.")


class Row(NamedTuple):
    line: int
    offset: int


def index_rows(path: Path, cache: Path, progress: Progress) -> dict[str, Row]:
    """Find where each image's row starts. Every row is checked now, so that no run stops on one hours later."""
    with _opened(path) as file:
        stat = path.stat()
        key = repr((INDEX_VERSION, str(path.resolve()), stat.st_size, stat.st_mtime_ns))
        stored = cache / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        with suppress(FileNotFoundError, ValueError):
            return {image_id: Row(*row) for image_id, row in json.loads(stored.read_bytes()).items()}
        if file.read(2) == b"\x1f\x8b":
            raise CapLensError(f"{path} is gzipped, and training reads its rows in any order. Unpack it first.")
        file.seek(0)
        rows, width = {}, 0
        for line, text in enumerate(iter(lambda: file.readline(MAX_ROW), b""), 1):
            is_header = text[:20].removeprefix(codecs.BOM_UTF8).lower().startswith(b"image_id")
            if text.strip() and not is_header:
                image_id, found = _parse(path, line, text)
                width = width or found.vectors.shape[1]
                if found.vectors.shape[1] != width:
                    raise CapLensError(
                        f"{path}, line {line}, has features {found.vectors.shape[1]:,} wide for image {image_id}, "
                        f"where the first row's are {width:,} wide. It is cut short, or from another extractor."
                    )
                found.require_finite(f"{path}, line {line},", image_id)
                rows[image_id] = Row(line, file.tell() - len(text))
            progress(f"Checking {path.name} (MB)", file.tell() >> 20, stat.st_size >> 20)
    if not rows:
        raise CapLensError(f"{path} is empty. Download it again.")
    write_whole(stored, json.dumps(rows))
    return rows


def read_row(path: Path, row: Row) -> Features:
    with _opened(path) as file:
        file.seek(row.offset)
        return _parse(path, row.line, file.readline(MAX_ROW))[1]


def _parse(path: Path, line: int, text: bytes) -> tuple[str, Features]:
    if len(text) == MAX_ROW:
        raise CapLensError(f"{path}, line {line}, passes the limit of {MAX_ROW:,} bytes. Check the file.")
    try:
        name, width, height, number, boxes, vectors = text.rstrip().split(b"\t")
        count = int(float(number))
        size = np.array([float(width), float(height)] * 2).clip(min=1)
        fractions = _floats(boxes).reshape(count, 4) / size
        found = Features(fractions.clip(0, 1), _floats(vectors).reshape(count, -1))
        return id_from_name(name.decode("utf-8-sig")), found
    except (ValueError, OverflowError) as error:
        raise CapLensError(
            f"{path}, line {line}, is cut short or is no row of bottom-up features: image_id, image_w, image_h, "
            "num_boxes, boxes and features, with tabs between them. Download the file again."
        ) from error


def _floats(field: bytes) -> np.ndarray:
    """Decode a field of base64. Python 3 ports of the extractor write b'...' around it."""
    return np.frombuffer(base64.b64decode(field.removeprefix(b"b'").removesuffix(b"'"), validate=True), "<f4")


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb", buffering=1 << 18) as file:
            yield file
    except OSError as error:
        raise CapLensError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
