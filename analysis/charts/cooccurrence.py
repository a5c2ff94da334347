"""Heatmaps of objects against words, in the references, in a model's captions, and the one minus the other."""

from collections.abc import Sequence
from functools import lru_cache, partial

import pandas as pd

from analysis.audit.report import REFERENCES, Report
from analysis.charts import evidence
from analysis.charts.chart import UNLIKE, Chart
from analysis.charts.heatmap import Shading, heatmap, is_wide
from analysis.charts.names import shown_name, shown_names
from analysis.charts.view import View

HEATMAP_FAMILIES = ("action", "gender", "attribute", "object")
MEASURES = ("share", "count", "lift")
SHOWN_OBJECTS, SHOWN_WORDS = 16, 20
SHOWN_OBJECTS_BY_GENDER = 24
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
DETECTED_READINGS = {
    "share": "Of the {captions} of pictures in which an object was detected, the percentage that have the word.",
    "count": "How many {captions} have the word, of pictures in which the object was detected.",
    "lift": "How many times likelier the word is in {captions} of pictures with the detected object than in all.",
}


def grid_of(view: View, family: str) -> tuple[list[str], list[str]]:
    """List the objects and the words that a heatmap can show, commonest first."""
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
    """Draw the heatmap of a `source`, which is a model or `REFERENCES`, or return None if it would be empty.

    With `minus`, the references' values are taken from the model's. A click returns `object` and `word`.
    """
    if why_withheld(view, family, source, minus):
        return None
    all_objects, all_words = grid_of(view, family)
    words = list(words or all_words[:SHOWN_WORDS])
    shown = SHOWN_OBJECTS_BY_GENDER if family == "gender" else SHOWN_OBJECTS
    rows = view.report.cooccurrence
    rows = rows[(rows["family"] == family) & rows["source"].isin([source] if source == REFERENCES else view.models)]
    every = _cells(rows[rows["object"].isin(objects or all_objects[:shown]) & rows["word"].isin(words)], measure, minus)
    drawable = set(every.dropna(subset="value")["object"])
    objects = list(objects) or [name for name in all_objects[:shown] if name in drawable]
    cells = every[(every["source"] == source) & every["object"].isin(objects)]
    if cells["value"].isna().all():
        return None
    alike = [model for model in view.models if not why_withheld(view, family, model, minus)]
    scale = every.loc[every["source"].isin([source, *alike]), "value"]  # So that the models' shades compare.
    axes = {"object": objects, "word": words}
    if family == "gender":  # Two columns would leave a tall, empty chart.
        ranked = cells[cells["word"] == words[0]].sort_values("value", ascending=False, kind="stable")["object"]
        axes = {"word": words, "object": list(ranked)}
    spec = heatmap(cells, axes, SHADINGS[measure, minus], ["count", "n"], scale)
    detected = view.report.has_detected_objects
    title = _title(family, shown_names([source, *view.models])[source], minus, detected)
    reading = _reading(cells, family, measure, minus, detected)
    searches = partial(evidence.of_cooccurrence, family, source, minus, detected=detected)
    provenance = {name: value for name, value in view.provenance.items() if name != UNLIKE}  # It has one source.
    return Chart(title, reading, cells, provenance, spec, is_wide(axes), evidence=searches)


def why_withheld(view: View, family: str, source: str, minus: bool) -> str:
    """Say why a heatmap would mislead. If it would not, the text is empty."""
    if reason := view.report.withheld(source).get("object_recall") or view.report.withheld(source).get(
        "detected_recall"
    ):  # Every heatmap rests on the word lists.
        return f"Withheld for {shown_name(source)}: {reason}"
    if minus and family != "gender" and view.report.writes_paragraphs(source):
        return (
            f"Withheld for {shown_name(source)}: a paragraph has more of every word than a short reference, so "
            "the difference would only measure length. Choose the model's own captions instead."
        )
    return ""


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


def _title(family: str, source: str, minus: bool, detected: bool) -> str:
    words = f"{family} words" if family != "object" else "named objects" if detected else "other objects"
    subject = f"{'Detected objects' if detected else 'Objects'} and {words}"
    if source == REFERENCES:
        return f"{subject} in the references"
    return f"{subject}: {source} minus the references" if minus else f"{subject} in {source}'s captions"


def _reading(cells: pd.DataFrame, family: str, measure: str, minus: bool, detected: bool) -> str:
    readings = DETECTED_READINGS if detected else READINGS
    reading = readings[measure].format(captions="gendered captions" if family == "gender" else "captions")
    if minus:
        scaled = " (at one caption an image)" if measure == "count" else ""
        reading = f"{reading.removesuffix('.')}, minus the references'{scaled}."
    if "significant" in cells:
        reading += f" Bold: the {'shares differ' if minus else 'lift is not 1'} (G-test, Benjamini-Hochberg)."
    if family == "object":
        reading += " Blank: an object with itself."
    if cells["value"].isna().any():
        reading += " A dot: too few images."
    return reading
