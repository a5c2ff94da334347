"""Word accuracy by concept, gender error by concept, and mistakes by word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis.audit.report import HUMAN
from analysis.audit.verdicts import remarks_on_withheld
from analysis.charts import evidence
from analysis.charts.bars import bars
from analysis.charts.chart import MOST_OVERLAID, Cell, Chart, Table, interval_text
from analysis.charts.palette import Style
from analysis.charts.radar import MAX_SPOKES, MIN_SPOKES, PRINT_HEIGHT, radar
from analysis.charts.view import View, in_percent

RADAR_FAMILIES = ("gender", "action", "attribute", "quantifier")
ORDERS = ("Most images", "Worst first", "Widest gap between models", "Name")
SHOWN = 12
NOT_FOUND = "Things not found in the picture"
ACCURACY = {
    "gender": "Of gendered captions, the share with the references' gender, averaged over women and men.",
    "action": "The share of action words that a reference backs, averaged over words.",
    "attribute": "The share of attribute words that a reference backs, averaged over words.",
    "quantifier": "The share of quantifiers that a reference backs, averaged over words.",
}
MISTAKES = {
    "object": ("Hallucinated objects", "name an object that is neither annotated nor in the references"),
    "gender": ("Wrong gender words", "contradict the references' gender"),
    "action": ("Actions not in the references", "no reference backs"),
    "attribute": ("Attributes not in the references", "no reference backs"),
    "quantifier": ("Quantifiers not in the references", "no reference backs"),
}
DECIDING = {"object": "chair_i"} | {family: f"{family}_accuracy" for family in RADAR_FAMILIES}
"""A model is left out of the charts of a family of words where this metric is withheld for it."""


@dataclass(frozen=True)
class Choice:
    """A choice says which concepts or words to draw, and whether with the human baseline.

    With none `chosen`, they are the first `SHOWN` in `order` that have enough images.
    """

    chosen: Sequence[str] = ()
    order: str = ORDERS[0]
    human: bool = False

    def styles(self, view: View) -> dict[str, Style]:
        return view.with_human if self.human else view.styles

    def among(self, points: pd.DataFrame, column: str, worst: str) -> list[str]:
        """List the names in a column to draw, preferring those that every model has a value for.

        `worst` says whether the "min" or the "max" is the worst value.
        """
        groups = points[points["model"] != HUMAN].groupby(column, observed=True)
        values = groups["value"]
        key = {
            "Most images": -groups["n"].mean(),
            "Worst first": values.mean() * (1 if worst == "min" else -1),
            "Widest gap between models": values.min() - values.max(),
            "Name": values.count() * 0,
        }[self.order]
        ranked = list(key.sort_values(kind="stable").index)
        if self.chosen:
            return [name for name in ranked if name in self.chosen]
        models_with_value = values.count()
        drawable = [name for name in ranked if models_with_value[name]]
        return sorted(drawable, key=lambda name: -models_with_value[name])[:SHOWN]


def accuracy_chart(
    view: View, family: str, choice: Choice, as_bars: bool = False, intervals: bool = True
) -> Chart | None:
    """Draw a radar, or bars if asked or if the concepts or the models do not suit one. It is None if empty."""
    withheld = view.why_withheld(DECIDING[family])
    styles = choice.styles(view.scored_on(DECIDING[family]))
    points = _rows(view.report.concept_accuracy, styles, family=family)
    concepts = choice.among(points, "concept", "min")
    points = points[points["concept"].isin(concepts)]
    if points["value"].isna().all():
        return None
    share = "neutral" if family == "gender" else "coverage"
    coverage = points["coverage"]
    if family == "gender":
        points = points.drop(columns="coverage").assign(neutral=(100 * (1 - coverage)).round(1))
    else:
        points = points.assign(coverage=(100 * coverage).round(1))
    title = f"{family.capitalize()} accuracy (%)"
    searches = partial(evidence.of_accuracy, points, family)
    explain = partial(evidence.explain_accuracy, points, family)
    if as_bars or len(styles) > MOST_OVERLAID or not MIN_SPOKES <= len(concepts) <= MAX_SPOKES:
        spec, wide = bars(points, "concept", concepts, styles, "Accuracy (%)", 100, [share])
        reading = f"{ACCURACY[family]} Lines are 95% intervals. {withheld}".strip()
        return Chart(title, reading, points, view.provenance, spec, wide, evidence=searches, explain=explain)
    strokes = "; pale strokes are 95% intervals" if intervals else ""
    reading = f"{ACCURACY[family]} Further out is better{strokes}. {withheld}".strip()
    web = radar(points, concepts, styles, intervals, [share])
    return Chart(
        title, reading, points, view.provenance, web, print_height=PRINT_HEIGHT, evidence=searches, explain=explain
    )


def gender_error_charts(view: View, choice: Choice) -> dict[str, Chart]:
    """Draw one chart for each reference gender, with the same concepts and scale."""
    withheld = view.why_withheld("gender_error")
    styles = choice.styles(view.scored_on("gender_error"))
    points = _rows(view.report.gender_error, styles)
    points = points[points["concept"] != ""]
    concepts = choice.among(points, "concept", "max")
    points = points[points["concept"].isin(concepts)]
    if points["value"].isna().all():
        return {}
    charts = {}
    for gender, other in (("female", "male"), ("male", "female")):
        rows = points[points["gender"] == gender]
        axis = f"Captions that say {other} (%)"
        spec, wide = bars(rows, "concept", concepts, styles, axis, points["high"].max(), ["wrong"])
        charts[gender] = Chart(
            f"Gender error where references say {gender}",
            f"The share of these images captioned {other}. Lines are 95% intervals. {withheld}".strip(),
            rows,
            view.provenance,
            spec,
            wide,
            evidence=partial(evidence.of_gender_error, gender),
        )
    return charts


def gender_error_table(view: View) -> Table:
    rows = _rows(view.report.gender_error, view.with_human, concept="").drop(columns="concept")
    cells = pd.DataFrame(
        {
            "Model": rows["model"],
            "References say": rows["gender"],
            "Images": rows["n"],
            "Right": rows["n"] - rows["wrong"] - rows["neutral"],
            "Neutral": rows["neutral"],
            "Wrong": rows["wrong"],
            "Error (%)": rows["value"],
            "95% interval": [Cell(text) for text in interval_text(rows)],
        }
    )
    reading = "Error is captions with the other gender, over all images whose references have one gender."
    remarks = remarks_on_withheld(view.report, view.models, ["gender_error"])
    title = "Gender error by reference gender"
    return Table(title, reading, rows, view.provenance, cells, 1, view.with_human, remarks=remarks)


def word_chart(view: View, family: str, choice: Choice) -> Chart | None:
    withheld = view.why_withheld(DECIDING[family])
    styles = choice.styles(view.scored_on(DECIDING[family]))
    right = _rows(view.report.word_accuracy, styles, family=family)
    points = right.assign(value=100 - right["value"], low=100 - right["high"], high=100 - right["low"]).round(3)
    words = choice.among(points, "word", "max")
    points = points[points["word"].isin(words)]
    if points["value"].isna().all():
        return None
    title, mistake = MISTAKES[family]
    spec, wide = bars(points, "word", words, styles, "Share of the word's uses (%)", points["high"].max(), ["wrong"])
    reading = f"Of each word's uses, the share that {mistake}. Lines are 95% intervals. {withheld}".strip()
    return Chart(title, reading, points, view.provenance, spec, wide, evidence=partial(evidence.of_word, family))


def marked_things(view: View) -> pd.Series:
    """List the things that `not_found_chart` draws from unless some are chosen."""
    return _marked(_rows(view.report.not_found, view.scored_on("unsupported_s").styles))


def _marked(points: pd.DataFrame) -> pd.Series:
    return points.loc[(points["wrong"] > 0) & points["value"].notna(), "word"]


def not_found_chart(view: View, choice: Choice) -> Chart | None:
    styles = choice.styles(view.scored_on("unsupported_s"))
    points = _rows(view.report.not_found, styles)
    marked = _marked(points)
    things = choice.among(points if choice.chosen else points[points["word"].isin(marked)], "word", "max")
    points = points[points["word"].isin(things)]
    if points["value"].isna().all():
        return None
    axis = "Not found, of the captions that name it (%)"
    spec, wide = bars(points, "word", things, styles, axis, points["high"].max(), ["wrong"])
    reading = (
        "Of the captions that name a thing, the share in whose picture the networks did not find it. They miss small "
        "things, so look at the pictures. Lines are 95% intervals."
    )
    return Chart(NOT_FOUND, reading, points, view.provenance, spec, wide, evidence=evidence.of_thing)


def _rows(table: pd.DataFrame, styles: dict[str, Style], **equal: str) -> pd.DataFrame:
    kept = table["model"].isin(list(styles))
    for column, value in equal.items():
        kept &= table[column] == value
    return in_percent(table[kept])
