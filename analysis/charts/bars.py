"""Estimates in named rows, with intervals: a lane for each model in every row or, where that is too tall, a column."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from analysis.charts.chart import (
    GREY,
    INK,
    UNSEEN,
    by_model,
    estimate_tooltip,
    interval_text,
    legend_height,
    model_colour,
    name_axis,
    name_height,
    pick,
    with_names,
)
from analysis.charts.palette import Style
from analysis.charts.panels import BACKDROP, NARROW_PANELS, Drawing, Panels
from analysis.stats.intervals import TOO_FEW

LANE_PIXELS, CELL_PIXELS = 11, 27
FEW = 20  # A value that rests on fewer cases is printed with their number.
TALLEST = 450  # Of a plot and its legend. With the title and the axis, that prints 4.5 inches high.


def bars(
    points: pd.DataFrame,
    column: str,
    names: Sequence[str],
    styles: Mapping[str, Style],
    axis: str,
    top: float,
    hover: Sequence[str],
    tick: str = "",
) -> Drawing:
    """Draw `points`, which has `model`, `column`, `value`, `low`, `high` and `n`. A click returns the first two.

    `tick` names a column of values to set them against, which are drawn as upright ticks.
    """
    every = pd.MultiIndex.from_product([list(styles), names], names=["model", column]).to_frame(index=False)
    points = with_names(every.merge(points, how="left"))
    points["interval"] = interval_text(points)
    tooltip = estimate_tooltip(column, hover)
    height = round(len(names) * (len(styles) + 0.9) * LANE_PIXELS)
    if is_too_tall(height, styles):
        panels = Panels(styles, 0, min(100, 10 * (top // 10 + 1)), inset=0)
        return cells(points, column, names, panels, axis, tooltip, beside=tick, as_bars=True)

    rows = alt.Chart(points).encode(
        y=alt.Y(
            f"{column}:N",
            scale=alt.Scale(domain=list(names), paddingInner=0.9 / (len(styles) + 0.9), paddingOuter=0.1),
            axis=alt.Axis(title=None, ticks=False, labelPadding=6, labelLimit=120),
        ),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(domain=list(styles))),
    )
    known = rows.transform_filter("isValid(datum.value)")
    scale = alt.Scale(domain=[0, top], nice=True)
    value = alt.X("value:Q", scale=scale, stack=None, axis=alt.Axis(title=axis, tickCount=5))
    colour = model_colour(styles)
    layers = [
        known.mark_bar(opacity=0.4, height=alt.RelativeBandSize(1), aria=False).encode(x=value, color=colour),
        known.mark_rule(color=INK, opacity=0.7, aria=False).encode(x="low:Q", x2="high:Q"),
        known.mark_point(filled=True, size=45, opacity=1, aria=False).encode(x=value, **by_model(styles)),
        rows.transform_filter("!isValid(datum.value)").mark_text(
            text=TOO_FEW, x=4, align="left", fontSize=10, fontStyle="italic", color=GREY
        ),
        *([known.mark_tick(color=INK, thickness=2.5, size=10, aria=False).encode(x=f"{tick}:Q")] if tick else []),
        # The whole row answers a click, so that a bar of no length does too.
        rows.mark_rect(color=UNSEEN, cursor="pointer").encode(tooltip=tooltip).add_params(pick("model", column)),
    ]
    return Drawing(alt.layer(*layers).resolve_scale(color="independent", shape="independent").properties(height=height))


def is_too_tall(height: int, styles: Mapping[str, Style]) -> bool:
    """Tell whether a plot with a lane for each model should give way to `cells`, which one model gains nothing by."""
    return len(styles) > 1 and height + legend_height(styles) > TALLEST


def cells(
    points: pd.DataFrame,
    column: str,
    names: Sequence[str],
    panels: Panels,
    axis: str,
    tooltip: Sequence[alt.Tooltip],
    decimals: int = 0,
    beside: str = "",
    as_bars: bool = False,
    too_few: str = TOO_FEW,
) -> Drawing:
    """Draw a table with a column for each model, in which a cell has its value over a small plot of it.

    The plot is a bar or a marker, with the interval. The values of `beside` are ticks on bars, and else open circles.
    """
    figures = ["value", "low", "high", *filter(None, [beside])]
    placed = panels.with_edges(points).assign(**{f"at_{name}": panels.place(points, points[name]) for name in figures})
    placed["label"] = [f"{value:z.{decimals}f}".replace("-", "−") for value in points["value"].astype(float)]
    few = (points["n"] < FEW) & points["value"].notna()
    placed["label"] += points["n"].map(" ({:.0f})".format).where(few, "")
    rows = alt.Chart(placed).encode(
        y=alt.Y(
            f"{column}:N",
            scale=alt.Scale(domain=list(names), paddingInner=0.08),
            axis=name_axis(names, title=None, ticks=False, domain=False, labelPadding=4),
        )
    )
    known, colour = rows.transform_filter("isValid(datum.value)"), model_colour(panels.styles)
    below = 6.5  # Pixels from the middle of a cell down to its plot.
    whole, interval = {"x": "left:Q", "x2": "right:Q"}, {"x": "at_low:Q", "x2": "at_high:Q"}
    if as_bars:
        bar = known.mark_rule(strokeWidth=8, opacity=0.6, yOffset=below, aria=False)
        plot = [
            bar.encode(x="left:Q", x2="at_value:Q", color=colour),
            known.mark_rule(color=INK, yOffset=below, aria=False).encode(**interval),
        ]
        other = known.mark_point(shape="M0,-1V1", size=120, color=INK, opacity=1, yOffset=below, aria=False)
    else:
        marker = known.mark_point(filled=True, size=40, opacity=1, yOffset=below, aria=False)
        plot = [
            known.mark_rule(strokeWidth=1.5, yOffset=below, aria=False).encode(color=colour, **interval),
            marker.encode(x="at_value:Q", **panels.markers()),
        ]
        other = known.mark_point(size=25, color=GREY, opacity=1, yOffset=below, aria=False)
    size = alt.ExprRef(f"min(11, width / {len(panels.styles) * 0.65 * max(3, placed['label'].str.len().max())})")
    layers = [
        known.mark_rect(**BACKDROP).encode(**whole),
        *plot,
        *([other.encode(x=f"at_{beside}:Q")] if beside else []),
        known.mark_text(color=INK, fontSize=size, dy=-4, aria=False).encode(x="middle:Q", text="label:N"),
        rows.transform_filter("!isValid(datum.value)").mark_text(text="–", color=GREY, aria=False).encode(x="middle:Q"),
        rows.mark_rect(color=UNSEEN, cursor="pointer")
        .encode(tooltip=list(tooltip), **whole)
        .add_params(pick("model", column)),
    ]
    keys = [f"Each cell runs from {panels.start:zg} to {panels.end:zg}".replace("-", "−")]
    if few.any():
        keys.append(f"In brackets: n, if under {FEW}")
    if points["value"].hasnans:
        keys.append(f"A dash: {too_few}")
    lines = [". ".join(keys)] if len(panels.styles) > NARROW_PANELS else [keys[0], ". ".join(keys[1:])]
    return panels.draw(layers, [axis, *filter(None, lines)], len(names) * max(CELL_PIXELS, name_height(names)))
