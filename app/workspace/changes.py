"""Pictures that were replaced under the same name since their dataset was added."""

from collections.abc import Iterable
from functools import lru_cache

from analysis.data.pictures import stamp
from analysis.readers.notes import counted, example
from app.workspace.workspace import Workspace


def changed_pictures(workspace: Workspace, key: str, image_ids: Iterable[str] | None = None) -> list[str]:
    """Among `image_ids`, or all the dataset's. A file that is gone is reported where it is opened, and not here."""
    added = _stamps(workspace, key)
    asked = added if image_ids is None else filter(added.__contains__, image_ids)
    return [image_id for image_id in asked if stamp(added[image_id][0]) not in (added[image_id][1], "")]


def change_notes(workspace: Workspace, key: str, image_ids: Iterable[str] | None = None) -> list[str]:
    """One note, or none if no picture changed."""
    if not (changed := changed_pictures(workspace, key, image_ids)):
        return []
    return [
        f"{counted(len(changed), 'picture')} changed on disk after this dataset was added "
        f"({'such as ' if len(changed) > 1 else ''}{example(changed)}), so references, boxes and captions stored "
        "before then may describe another picture. To clear this note, remove the dataset and add it again."
    ]


@lru_cache(maxsize=8)
def _stamps(workspace: Workspace, key: str) -> dict[str, tuple[str, str]]:
    return {image_id: (path, added) for image_id, path, added in workspace.stamps(key).astype(object).itertuples()}
