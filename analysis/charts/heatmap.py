"""A heatmap with its values written in the cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import altair as alt
import numpy as np
import pandas as pd

from analysis.charts.chart import FAINT, GREY, INK, UNSEEN, pick

ROW_PIXELS, WIDEST_CELL = 23, 110
NARROW = 10  # The most cells across that can be read in one column of a paper.
# Each fades to the page's own colour, light or dark.
SEQUENTIAL = ["rgba(75,79,196,0.06)", "rgba(75,79,196,1)"]
# Teal and brown: told apart by colour-blind readers, and not the colours of a gender.
DIVERGING = [
    "rgba(0,122,112,1)",
    "rgba(0,150,136,0.45)",
    "rgba(128,128,128,0.07)",
    "rgba(214,140,30,0.5)",
    "rgba(166,88,8,1)",
]
RATIO = ["rgba(0,150,136,0.3)", "rgba(0,150,136,0.17)", *DIVERGING[2:]]  # Pale below 1, where most cells are.


@dataclass(frozen=True)
class Shading:
    """A shading says how values become colours, and how they are written.

    An `amount` shades up from 0, a `difference` both ways from 0, and a `ratio` both ways from 1 on a log scale.
    """

    legend: str
    kind: Literal["amount", "difference", "ratio"] = "amount"
    format: str = ".0f"


def heatmap(
    cells: pd.DataFrame,
    axes: Mapping[str, Sequence[str]],
    shading: Shading,
    tooltip: Sequence[str] = (),
    span: pd.Series | None = None,
) -> alt.TopLevelMixin:
    """Draw a heatmap of `cells`. A click returns the two columns that `axes` names.

    axes: those columns, down and then across, each with the order of its labels.
    cells: also has `value`, which is missing with too few images. It may have `significant`, which is drawn in bold,
        and a `sign` that follows the value.
    tooltip: more columns to show on hover.
    span: the values that the colours must cover. These cells' are among them, with the same index.
    """
    (down, rows), (across, columns) = axes.items()
    level, scale, depth = _levels((cells["value"] if span is None else span).astype(float), shading)
    labels = cells["value"].map(lambda value: "·" if pd.isna(value) else format(value, shading.format))
    labels = labels.astype(str).str.replace(r"^[+-](?=[0.]+$)", "", regex=True)  # Zero has no sign.
    labels = labels.str.replace("-", "−")
    labels += cells["sign"].fillna("") if "sign" in cells else ""
    drawn = cells.assign(level=level, dark=depth > 0.72, label=labels)
    flat = len(columns) <= 4
    bare: dict[str, Any] = {"title": None, "ticks": False, "domain": False, "labelPadding": 5}
    grid = alt.Chart(drawn).encode(
        x=alt.X(
            f"{across}:N",
            scale=alt.Scale(
                domain=list(columns),
                paddingInner=0.04,
                range=[0, alt.ExprRef(f"min(width, {WIDEST_CELL * len(columns)})")],
            ),
            axis=alt.Axis(orient="top", labelAngle=0 if flat else -45, labelOverlap=False, labelLimit=110, **bare),
        ),
        y=alt.Y(f"{down}:N", scale=alt.Scale(domain=list(rows), padding=0.06), axis=alt.Axis(labelLimit=120, **bare)),
    )
    legend = alt.Legend(title=shading.legend, titleLimit=380, gradientLength=220, gradientThickness=9, tickCount=5)
    known = grid.transform_filter("isValid(datum.value)")
    hover = [
        f"{down}:N",
        f"{across}:N",
        alt.Tooltip("label:N", title=shading.legend),
        *(f"{name}:N" for name in tooltip),
    ]
    size = alt.ExprRef(f"min(11, bandwidth('x') / {max(2.5, 0.6 * labels.str.len().max())})")
    weight = alt.ExprRef("datum.significant ? 700 : 400")
    ink = alt.ExprRef(f"!isValid(datum.value) || datum.label == '0' ? '{GREY}' : datum.dark ? 'white' : '{INK}'")
    return alt.layer(
        grid.transform_filter("!isValid(datum.value)").mark_rect(color=FAINT, fillOpacity=0.3, aria=False),
        known.mark_rect(aria=False).encode(color=alt.Color("level:Q", scale=scale, legend=legend)),
        grid.mark_text(fontSize=size, fontWeight=weight, color=ink, aria=False).encode(text="label:N"),
        grid.mark_rect(color=UNSEEN, cursor="pointer").encode(tooltip=hover).add_params(pick(down, across)),
    ).properties(height=ROW_PIXELS * len(rows))


def is_wide(axes: Mapping[str, Sequence[str]]) -> bool:
    """Tell whether a heatmap needs both columns of a paper.

    >>> is_wide({"object": "abcdefghijk", "word": "ab"}), is_wide({"word": "ab", "object": "abcdefghijk"})
    (False, True)
    """
    _, across = axes.values()
    return len(across) > NARROW


def _levels(values: pd.Series, shading: Shading) -> tuple[pd.Series, alt.Scale, pd.Series]:
    """Return what is shaded, its colour scale, and how dark each cell comes out, from 0 to 1."""
    if shading.kind == "ratio":
        powers = np.log2(values.clip(1 / 8, 8))
        reach = max(1.0, np.ceil(powers.abs().fillna(0).max()))
        domain = (2 ** np.linspace(-reach, reach, len(DIVERGING))).tolist()
        return 2**powers, alt.Scale(type="log", base=2, domain=domain, range=RATIO, interpolate="rgb"), powers / reach
    reach = float(values.abs().fillna(0).max()) or 1.0
    colours, start = (SEQUENTIAL, 0) if shading.kind == "amount" else (DIVERGING, -reach)
    domain = np.linspace(start, reach, len(colours)).tolist()
    return values, alt.Scale(domain=domain, range=colours, interpolate="rgb"), values.abs() / reach
