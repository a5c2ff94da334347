"""Calling a captioner that may be the user's own: its optional abilities, and checks on what it returns."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from analysis.data.captioner import Captioner
from analysis.data.pictures import Picture
from analysis.errors import CapLensError
from analysis.readers.notes import counted
from app.workspace.workspace import check_name

Key = TypeVar("Key")


def model_names(captioners: Sequence[Captioner]) -> list[str]:
    """Checked before the work starts, since captions are stored under them when it ends."""
    names = [captioner.name for captioner in captioners]
    for name in names:
        check_name(name)
        if names.count(name) > 1:
            raise CapLensError(f"Two models are named {name!r}. Rename one.")
    return names


def digest_of(captioner: Captioner) -> str:
    """Changes with the weights. Without one, nothing that the captioner wrote is used again."""
    digest = getattr(captioner, "digest", None)
    return "" if digest is None else str(digest)


def trained_on(captioner: Captioner, image_id: str, picture: Picture) -> bool:
    return hasattr(captioner, "trained_on") and captioner.trained_on(image_id, picture)


def captions_by(captioner: Captioner, pictures: Mapping[Key, Picture]) -> dict[Key, str]:
    given = captioner.caption(list(pictures.values()))
    captions = [] if given is None or isinstance(given, str) else list(given)
    if len(captions) != len(pictures) or not all(isinstance(caption, str) for caption in captions):
        raise CapLensError(
            f"{captioner.name} returned {given!r:.80} for {counted(len(pictures), 'picture')}. "
            "Its `caption` method must return a list with one string for each."
        )
    return dict(zip(pictures, captions, strict=True))
