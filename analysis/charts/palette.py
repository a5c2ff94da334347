"""One colour and one marker for each model, on every page and in every file."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

# Okabe and Ito's palette without its black and yellow, which vanish on a dark or a light page, then two of Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#AA4499", "#999933")
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
GLYPHS = "●■▲◆▼✚▶"
RESERVED = {"ud": 0, "ud-dic": 1, "aoa-dic": 2, "ud-bd": 3}


class Style(NamedTuple):
    colour: str
    shape: str  # Vega-Lite's name for the marker.
    glyph: str  # The same marker as a character.


def model_styles(models: Iterable[str]) -> dict[str, Style]:
    """Pass every model of a dataset or report, not just those on show, so that hiding one moves no colour."""
    names = list(dict.fromkeys(models))
    taken = {RESERVED[name] for name in names if name in RESERVED}
    free = (slot for slot in count() if slot not in taken)
    slots = {name: RESERVED[name] if name in RESERVED else next(free) for name in names}
    return {
        name: Style(COLOURS[slot % len(COLOURS)], SHAPES[slot % len(SHAPES)], GLYPHS[slot % len(GLYPHS)])
        for name, slot in slots.items()
    }
