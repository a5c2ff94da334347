"""The file that holds the check of a dataset's captions against its pictures: a zip file of tables."""

import io
import json
import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.base.errors import require_version
from analysis.base.files import replacing
from analysis.data.grounding import Grounding
from analysis.data.pictures import stamp

FILE = "grounding.zip"
VERSION = 1
TABLES = ("captions", "things", "detections")


def write_grounding(path: Path, grounding: Grounding) -> None:
    about = {"version": VERSION, "network": grounding.network, "word_lists": grounding.word_lists}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("about.json", json.dumps(about | {"pictures": grounding.embeddings.index.tolist()}))
        with archive.open("embeddings.npy", "w", force_zip64=True) as file:
            np.save(file, grounding.embeddings.to_numpy())
        for name in TABLES:
            archive.writestr(f"{name}.parquet", getattr(grounding, name).to_parquet())


def read_grounding(path: Path) -> Grounding | None:
    """Open a stored check. One that is damaged counts as none, since checking again makes it anew from the caches."""
    return _read(path, stamp(path))


@lru_cache(maxsize=2)
def _read(path: Path, version: str) -> Grounding | None:
    try:
        with zipfile.ZipFile(path) as archive:
            about = json.loads(archive.read("about.json"))
            require_version(path, about["version"], VERSION)
            tables = {name: pd.read_parquet(io.BytesIO(archive.read(f"{name}.parquet"))) for name in TABLES}
            vectors = np.load(io.BytesIO(archive.read("embeddings.npy")), allow_pickle=False)
            embeddings = pd.DataFrame(vectors, pd.Index(about["pictures"], name="image_id"))
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        return None
    return Grounding(about["network"], **tables, embeddings=embeddings, word_lists=about.get("word_lists", ""))
