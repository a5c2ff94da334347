"""Heatmaps of objects against words, in the references, in a model's captions, and the one minus the other."""

from collections.abc import Sequence
from functools import lru_cache, partial

import pandas as pd

from analysis.audit.report import REFERENCES, Report
from analysis.charts import evidence
from analysis.charts.chart import Chart
from analysis.charts.heatmap import Shading, heatmap, is_wide
from analysis.charts.view import View

HEATMAP_FAMILIES = ("action", "gender", "attribute", "object")
MEASURES = ("share", "count", "lift")
SHOWN_OBJECTS, SHOWN_WORDS = 16, 20
SHADINGS = {
    ("share", False): Shading("Share of captions (%)"),
    ("count", False): Shading("Captions", format=",.0f"),
    ("lift", False): Shading("Lift", "ratio", ".1f"),
    ("share", True): Shading("Difference in share (points)", "difference", "+.0f"),
    ("count", True): Shading("Difference in captions", "difference", "+,.0f"),
    ("lift", True): Shading("Difference in lift", "difference", "+.1f"),
}
READINGS = {
    "share": "Of the {captions} that name an object, the percentage that also have the word.",
    "count": "How many {captions} name the object and have the word.",
    "lift": "How many times likelier the word is in {captions} that name the object than in all of them.",
}


def grid_of(view: View, family: str) -> tuple[list[str], list[str]]:
    """The objects and the words that a heatmap can show, commonest first."""
    return _grid(view.report, family)


@lru_cache(maxsize=8)  # Overview asks for it once for each finding's link.
def _grid(report: Report, family: str) -> tuple[list[str], list[str]]:
    rows = report.cooccurrence
    rows = rows[rows["family"] == family]
    objects = rows.groupby(["object", "source"], observed=True)["n"].max().groupby("object", observed=True).sum()
    words = rows.groupby("word", observed=True)["count"].sum()
    objects, words = (counts[counts > 0].sort_values(ascending=False, kind="stable") for counts in (objects, words))
    return list(objects.index), list(words.index)


def cooccurrence_chart(
    view: View,
    family: str,
    source: str,
    measure: str = "share",
    minus: bool = False,
    objects: Sequence[str] = (),
    words: Sequence[str] = (),
) -> Chart | None:
    """`source` is a model or `REFERENCES`. A click returns `object` and `word`. None with nothing to draw."""
    all_objects, all_words = grid_of(view, family)
    words = list(words or all_words[:SHOWN_WORDS])
    objects = list(objects or all_objects[: SHOWN_WORDS + 4 if family == "gender" else SHOWN_OBJECTS])
    rows = view.report.cooccurrence
    rows = rows[(rows["family"] == family) & (rows["source"] == source)]
    rows = rows[rows["object"].isin(objects) & rows["word"].isin(words)]
    cells = _cells(rows, measure, minus)
    if cells["value"].isna().all():
        return None
    axes = {"object": objects, "word": words}
    if family == "gender":  # Two columns would leave a tall, empty chart.
        ranked = cells[cells["word"] == words[0]].sort_values("value", ascending=False, kind="stable")["object"]
        axes = {"word": words, "object": list(ranked)}
    spec = heatmap(cells, axes, SHADINGS[measure, minus], ["count", "n"])
    whose = "the references" if source == REFERENCES else source
    title = f"Objects and {'other objects' if family == 'object' else family + ' words'}"
    title += f": {whose} minus the references" if minus else f" in {whose}" + "'s captions" * (source != REFERENCES)
    reading = _reading(cells, family, measure, minus)
    behind = partial(evidence.of_cooccurrence, family, source, minus)
    return Chart(title, reading, cells, view.provenance, spec, is_wide(axes), evidence=behind)


def _cells(rows: pd.DataFrame, measure: str, minus: bool) -> pd.DataFrame:
    value = (rows[measure] - rows[f"reference_{measure}"] if minus else rows[measure]).astype(float)
    value = value if measure == "count" else value.where(rows["enough"])
    cells = rows[["source", "object", "word", "count", "n"]].assign(
        measure=f"{measure} minus the references'" if minus else measure,
        value=(value * (100 if measure == "share" else 1)).round(3),
    )
    if minus or measure == "lift":
        cells["significant"] = rows["difference_significant" if minus else "significant"].eq(True) & value.notna()
    return cells


def _reading(cells: pd.DataFrame, family: str, measure: str, minus: bool) -> str:
    reading = READINGS[measure].format(captions="gendered captions" if family == "gender" else "captions")
    if minus:
        reading = f"{reading[:-1]}, minus the references'{' (at one caption an image)' * (measure == 'count')}."
    if "significant" in cells:
        reading += f" Bold: the {'shares differ' if minus else 'lift is not 1'} (G-test, Benjamini-Hochberg)."
    reading += " Blank: an object with itself." * (family == "object")
    return reading + (" A dot: too few images." if cells["value"].isna().any() else "")
