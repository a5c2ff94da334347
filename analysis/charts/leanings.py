"""A word's probability before and after each thing of one picture is erased, against the controls' band."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from analysis.causal.leaning import CONTROLS, Leaning
from analysis.causal.words import Word
from analysis.charts.bars import is_too_tall
from analysis.charts.chart import (
    GREY,
    UNSEEN,
    Chart,
    by_model,
    model_colour,
    name_axis,
    name_height,
    name_tooltip,
    pick,
    with_names,
)
from analysis.charts.palette import Style
from analysis.charts.panels import Drawing, Panels

LANE_PIXELS = 14
FIGURES = ["p_before", "p_after", "control_low", "control_high"]


def leanings_chart(
    leanings: Mapping[str, Sequence[Leaning]], word: Word, styles: Mapping[str, Style], provenance: Mapping[str, object]
) -> Chart | None:
    """Draw the erasures that count, of the models that can score the word. A click returns `label`."""
    records = [
        {"model": model, **each.as_record()}
        for model, own in leanings.items()
        for each in own
        if each.scored and each.check.counts and (each.before or each.after)
    ]
    if not records:
        return None
    data = pd.DataFrame(records)
    data[FIGURES] = (100 * data[FIGURES].astype(float)).round(2)
    labels, styles = data["label"].unique().tolist(), {model: styles[model] for model in data["model"]}
    top, title = max(1, data[FIGURES].max().max()), f"Probability of {word.label} (%)"
    height = round(len(labels) * (len(styles) + 0.8) * LANE_PIXELS)
    if is_too_tall(height, styles):
        spec, wide = _in_panels(with_names(data), labels, Panels(styles, 0, math.ceil(top)), title)
    else:
        spec, wide = _in_lanes(with_names(data), labels, styles, top, title, height)
    reading = (
        "Each line runs from the whole picture (tick) to the picture without that thing (marker). The grey band is "
        f"where a hole of that shape elsewhere leaves the word 95 times in 100, judged from {CONTROLS} such holes."
    )
    key = "Tick: the whole picture. Marker: without the thing. Grey: holes elsewhere"
    return Chart(f"What erasing each thing does to {word.label}", reading, data, provenance, spec, wide, key=key)


def _in_lanes(
    data: pd.DataFrame, labels: list[str], styles: Mapping[str, Style], top: float, title: str, height: int
) -> Drawing:
    rows = alt.Chart(data).encode(
        y=_label_axis(labels, 0.8 / (len(styles) + 0.8)),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(domain=list(styles))),
    )
    before = alt.X("p_before:Q", scale=alt.Scale(domain=[0, top], nice=True), axis=alt.Axis(title=title, tickCount=5))
    layers = [*_erasures(rows, before, styles, by_model(styles)), _clickable(rows)]
    return Drawing(alt.layer(*layers).resolve_scale(color="independent", shape="independent").properties(height=height))


def _in_panels(data: pd.DataFrame, labels: list[str], panels: Panels, title: str) -> Drawing:
    placed = panels.with_edges(data).assign(**{figure: panels.place(data, data[figure]) for figure in FIGURES})
    rows = alt.Chart(placed).encode(y=_label_axis(labels, 0.4))
    layers = [
        panels.backdrop(),
        *_erasures(rows, alt.X("p_before:Q"), panels.styles, panels.markers()),
        _clickable(rows).encode(x="left:Q", x2="right:Q"),
    ]
    return panels.draw(layers, [title, f"Each panel spans 0 to {panels.end:g}"], len(labels) * name_height(labels))


def _label_axis(labels: list[str], gap: float) -> alt.Y:
    scale = alt.Scale(domain=labels, paddingInner=gap, paddingOuter=0.1)
    return alt.Y("label:N", scale=scale, axis=name_axis(labels, title=None, ticks=False, labelPadding=8))


def _erasures(
    rows: alt.Chart, before: alt.X, styles: Mapping[str, Style], markers: Mapping[str, Any]
) -> list[alt.Chart]:
    colour = model_colour(styles)
    band = rows.mark_bar(color=GREY, opacity=0.4, minBandSize=2, aria=False)
    return [
        band.encode(x="control_low:Q", x2="control_high:Q"),
        rows.mark_rule(strokeWidth=2, aria=False).encode(x=before, x2="p_after:Q", color=colour),
        rows.mark_tick(thickness=2, size=11, aria=False).encode(x=before, color=colour),
        rows.mark_point(filled=True, size=70, opacity=1, aria=False).encode(x="p_after:Q", **markers),
    ]


def _clickable(rows: alt.Chart) -> alt.Chart:
    hover = [name_tooltip(), *(alt.Tooltip(f"{name}:N") for name in ("label", "verdict", "reason"))]
    return rows.mark_rect(color=UNSEEN, cursor="pointer").encode(tooltip=hover).add_params(pick("label"))
