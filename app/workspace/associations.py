"""A dataset's backdoor estimates, computed once, and the saved ones that come with CapLens."""

import hashlib
from functools import cache

from analysis.causal.associations import Associations
from analysis.data.dataset import Dataset
from analysis.progress import Progress, silent
from analysis.text.wordlists import WordLists
from app.workspace.workspace import Workspace
from assets import ASSETS


@cache
def saved_associations() -> Associations:
    return Associations.open(ASSETS / "associations/coco-val2014.parquet")


def associations_of(
    workspace: Workspace, dataset: Dataset, key: str, lists: WordLists, progress: Progress = silent
) -> Associations:
    name = hashlib.sha256(repr((lists.name, lists.phrases)).encode()).hexdigest()[:32]
    path = workspace.root / "associations" / key / f"{name}.parquet"
    if not path.exists():
        Associations.of(dataset, lists, progress).save(path)
    return Associations.open(path)
