"""Where the labels of a picture's boxes go: each against its own box, and hiding as little as it can."""

from collections.abc import Sequence
from typing import NamedTuple

LINE_PIXELS, LETTER_PIXELS = 19, 6.6  # About what a label takes in the viewer's type.
CLASH, FACE = 10, 3  # How much worse it is to cover another label, or a box's top third, than the rest of a box.


class Area(NamedTuple):
    """A rectangle, in pixels of the picture as it is shown."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def top_third(self) -> "Area":
        return self._replace(bottom=self.top + (self.bottom - self.top) / 3)

    def share_under(self, other: "Area") -> float:
        across = max(min(self.right, other.right) - max(self.left, other.left), 0)
        down = max(min(self.bottom, other.bottom) - max(self.top, other.top), 0)
        return across * down / max((self.right - self.left) * (self.bottom - self.top), 1)


def place_labels(labelled: Sequence[tuple[Area, str]], boxes: Sequence[Area], picture: Area) -> list[Area]:
    """Find a place in the picture for each box's label. `boxes` are all that should stay in sight."""
    things = [box for box in boxes if box != picture]
    choices = [_places(box, LETTER_PIXELS * (len(label) + 1), picture) for box, label in labelled]
    placed: dict[int, Area] = {}

    def harm(place: Area) -> float:
        hidden = sum(box.share_under(place) + FACE * box.top_third.share_under(place) for box in things)
        return hidden + CLASH * sum(place.share_under(other) for other in placed.values())

    for number in sorted(range(len(choices)), key=lambda number: len(choices[number])):  # The least free go first.
        placed[number] = min(choices[number], key=harm)
    return [placed[number] for number in range(len(choices))]


def _places(box: Area, width: float, picture: Area) -> list[Area]:
    """List the places that touch a box, the most usual first. Each is moved into the picture if it sticks out."""
    above, below = box.top - LINE_PIXELS, box.bottom
    inside = [box.top, box.bottom - LINE_PIXELS]
    corners = [(left, top) for top in [above, below, *inside] for left in (box.left, box.right - width)]
    corners += [(left, top) for top in inside for left in (box.right, box.left - width)]
    places = []
    for left, top in corners:
        left = max(min(left, picture.right - width), 0)
        top = max(min(top, picture.bottom - LINE_PIXELS), 0)
        places.append(Area(left, top, left + width, top + LINE_PIXELS))
    return list(dict.fromkeys(places))
