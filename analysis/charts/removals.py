"""What removing each object did to each model's captions over a dataset."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd

from analysis.base.notes import counted
from analysis.causal.effects import ALL_OBJECTS, CONTROL, DROPPED, ERASED, FAILED, MEASURES, UNCONTROLLED
from analysis.charts.bars import bars
from analysis.charts.chart import Cell, Chart, Table
from analysis.charts.names import shown_name
from analysis.charts.palette import Style
from analysis.stats.intervals import MIN_SUPPORT, TOO_FEW

SHOWN_OBJECTS = 12


def effects_table(
    effects: pd.DataFrame, pictures: Mapping[str, int], styles: Mapping[str, Style], provenance: Mapping[str, object]
) -> Table:
    """Tabulate each model's figures over all objects. `pictures` is how many each has captions of."""
    rows = effects[effects["object"] == ALL_OBJECTS]
    sizes = set(pictures.values())
    scope = counted(max(sizes), "picture")
    if len(sizes) > 1:
        each = ", ".join(f"{shown_name(model)}: {size:,}" for model, size in pictures.items())
        scope = f"each model's own pictures ({each})"
    cells = []
    for model, treatment in product(rows["model"].unique(), (ERASED, CONTROL, DROPPED, UNCONTROLLED, FAILED)):
        measures = rows[(rows["model"] == model) & (rows["treatment"] == treatment)]
        if figures := {str(row.measure).capitalize(): _cell(row) for row in measures.itertuples()}:
            cells.append({"Model": model, "Removal": treatment} | figures)
    reading = (
        f"In %, with Wilson's 95% intervals, on {scope}; n counts "
        "cases. The control erases as much elsewhere, so only what erasing does beyond it is the "
        "object's effect. An erasure has failed if the detector still finds the object, or if that fills the picture. "
        "Dropping takes away regions and leaves the pixels. "
    ) + " ".join(f"{measure.capitalize()}: {meaning[0].lower()}{meaning[1:]}" for measure, meaning in MEASURES.items())
    return Table("All objects together", reading, effects.round(4), provenance, pd.DataFrame(cells), styles=styles)


def effects_chart(
    effects: pd.DataFrame, measure: str, styles: Mapping[str, Style], provenance: Mapping[str, object]
) -> Chart | None:
    """Draw the objects with the most removals, if there are any. A click returns `model` and `object`."""
    rows = effects[(effects["measure"] == measure) & (effects["object"] != ALL_OBJECTS) & (effects["n"] >= MIN_SUPPORT)]
    names = rows[rows["treatment"] == ERASED].groupby("object")["n"].sum().nlargest(SHOWN_OBJECTS).index.tolist()
    if not names:
        return None
    rows = rows[rows["object"].isin(names)].assign(**(100 * rows[["value", "low", "high"]]).round(2))
    erased, control = (rows[rows["treatment"] == treatment] for treatment in (ERASED, CONTROL))
    points = erased.merge(control[["model", "object", "value"]].rename(columns={"value": "control"}), how="left")
    top = points[["high", "control"]].max().max()
    spec = bars(points, "object", names, styles, f"{measure.capitalize()} (%)", top, ["control"], "control").spec
    reading = f"{MEASURES[measure]} Bars: the object is erased. Upright ticks: the control. Lines: 95% intervals."
    return Chart(
        f"{measure.capitalize()} by object", reading, points, provenance, spec, wide=True, key="Ticks: a hole elsewhere"
    )


def _cell(row: Any) -> Cell:
    if row.n < MIN_SUPPORT:
        return Cell("–", TOO_FEW)
    return Cell(f"{100 * row.value:.1f}", f"[{100 * row.low:.1f}, {100 * row.high:.1f}] n={row.n:,}")
