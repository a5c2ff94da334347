"""Small multiples: a panel for each model, side by side under its name.

The panels are stretches of one axis and not facets, which would not fit themselves to a page's width.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from analysis.charts.chart import GREY, by_model, name_lines
from analysis.charts.names import shown_names
from analysis.charts.palette import Style

NARROW_PANELS = 5  # The most that can be read in one column of a paper.
BACKDROP: dict[str, Any] = {"color": GREY, "opacity": 0.12, "aria": False}
GUTTER = 0.05  # Of a panel's width, on each side.
LEVEL_LINES = 3  # The most lines of a name that stands level.
ROW_NAME_PIXELS = 20  # What the panels have less than a legend.
SLANTED_LETTERS = 22  # On one line of a slanted name.
NAME_LINE_PIXELS = 12


class Drawing(NamedTuple):
    """A drawing is a chart's specification, and whether it needs both columns of a paper."""

    spec: alt.LayerChart | alt.FacetChart  # What `alt.layer` is declared to return.
    wide: bool = False


@dataclass(frozen=True)
class Panels:
    """The models' panels all run from `start` to `end`. `column` names the model of a row of data."""

    styles: Mapping[str, Style]
    start: float
    end: float
    column: str = "model"
    inset: float = 0.08  # Of a panel's width, so that a marker at either end stays inside.

    def place(self, rows: pd.DataFrame, values: pd.Series) -> pd.Series:
        """Find where a value of each row lies across the whole chart."""
        fraction = (values - self.start) / (self.end - self.start) if self.end > self.start else values * 0 + 0.5
        margin = GUTTER + self.inset
        return (self._index(rows) + margin + fraction * (1 - 2 * margin)).round(4)

    def with_edges(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the `left` and `right` edges and the `middle` of each row's panel."""
        index = self._index(rows)
        return rows.assign(left=index + GUTTER, middle=index + 0.5, right=index + 1 - GUTTER)

    def markers(self) -> dict[str, Any]:
        """Make the colour and marker channels. The panels' names stand in for a legend."""
        return by_model(self.styles, column=self.column, with_legend=False)

    def draw(self, layers: Sequence[alt.Chart], title: str | Sequence[str], height: int, below: int = 8) -> Drawing:
        """Join layers whose `x` fields are places, with the models' names above them and a title below."""
        scale = alt.Scale(domain=[0, len(self.styles)], nice=False)
        bare: dict[str, Any] = {"ticks": False, "domain": False, "grid": False}
        nothing = alt.Chart(pd.DataFrame({"place": [0]})).mark_point(opacity=0, size=0, aria=False)
        names = nothing.encode(x=alt.X("place:Q", scale=scale, axis=self._names_axis(**bare)))
        foot = nothing.mark_text(text=title, y="height", dy=below, baseline="top", aria=False)
        foot = foot.encode(x=alt.datum(len(self.styles) / 2))
        spec = alt.layer(names, foot, *layers).resolve_scale(color="independent", shape="independent")
        return Drawing(spec.properties(height=height), len(self.styles) > NARROW_PANELS)

    def backdrop(self) -> alt.Chart:
        """Shade each panel from top to bottom."""
        panels = self.with_edges(pd.DataFrame({self.column: list(self.styles)}))
        return alt.Chart(panels).mark_rect(**BACKDROP).encode(x="left:Q", x2="right:Q")

    def _index(self, rows: pd.DataFrame) -> pd.Series:
        return rows[self.column].map({name: index for index, name in enumerate(self.styles)}).astype(float)

    def _names_axis(self, **style: Any) -> alt.Axis:
        """Write the names level where the chart has room for them in a few lines, and else slanted."""
        names = list(shown_names(self.styles).values())
        letters = _fewest_letters(names)
        level = [name_lines(name, letters) for name in names]
        depth = max(map(len, level))
        level = [[""] * (depth - len(own)) + own for own in level]  # Blank lines bring a short name down to its panel.
        slanted = [name_lines(name, SLANTED_LETTERS) for name in names]
        widest = max(_pixels(line) for own in level for line in own)
        has_room = f"legend_room - {ROW_NAME_PIXELS} >= {len(names) * (widest + 6):.0f}"

        def either(if_level: object, if_slanted: object) -> str:
            return f"({has_room} ? {json.dumps(if_level)} : {json.dumps(if_slanted)})"

        label = f"{either(level, slanted)}[floor(datum.value)]"
        return alt.Axis(
            title=None,
            orient="top",
            values=[index + 0.5 for index in range(len(names))],
            tickCount=len(names),  # Or a narrow page would drop every other name.
            labelExpr=label,
            labelAngle=alt.ExprRef(either(0, 50)),  # To the left, over the corner that the rows' names leave empty.
            labelAlign=alt.ExprRef(either("center", "right")),
            labelBaseline=alt.ExprRef(either("bottom", "middle")),
            labelLineHeight=NAME_LINE_PIXELS,
            labelPadding=alt.ExprRef(either(4 + NAME_LINE_PIXELS * (depth - 1), 7 * max(map(len, slanted)))),
            labelOffset=alt.ExprRef(f"{has_room} ? 0 : 5 * (length({label}) - 1)"),
            labelLimit=0,
            labelOverlap=False,
            labelFlush=False,
            **style,
        )


def _pixels(line: str) -> float:
    """Estimate the width of a line of an axis's text."""
    return sum(9 if letter.isupper() or letter in "mw" else 3.5 if letter in "fijlrt-./: " else 6.7 for letter in line)


def _fewest_letters(names: Sequence[str]) -> int:
    """Find the shortest lines in which every name fits `LEVEL_LINES`, broken only after a space or punctuation.

    >>> _fewest_letters(["UD-DIC", "show_edit_tell_xe"]), _fewest_letters(["UD", "AoA-DIC"])
    (7, 7)
    """
    pieces = [piece for name in names for piece in re.findall(r"[^-_/: ]*[-_/: ]?", name)]
    letters = max(min(max(map(len, names)), 7), *map(len, pieces))
    while any(len(name_lines(name, letters)) > LEVEL_LINES for name in names):
        letters += 1
    return letters
