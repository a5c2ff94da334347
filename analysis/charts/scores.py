"""The tables of scores, and of the differences between models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from analysis.audit.comparisons import Verdict
from analysis.audit.report import HUMAN, Report
from analysis.audit.verdicts import (
    HOLLOW_LEADS,
    WITHHELD,
    Remark,
    comparisons_of,
    have_same_images,
    is_unpaired,
    listed,
    may_be_best,
    remarks_on_pairs,
    remarks_on_withheld,
    verdict_text,
)
from analysis.base.notes import counted
from analysis.charts.chart import Cell, Table
from analysis.charts.names import shown_names, with_shown_names
from analysis.charts.view import View
from analysis.metrics.metric import Description

SCALE = "Shown × 100, as in papers (except lengths and ratios), with 95% intervals."
NO_CAPTION = "no_caption"  # It joins the short table as soon as a model has such a text.
PLAIN_NAMES = {
    "bleu1": "Word overlap",
    "bleu2": "Two-word overlap",
    "bleu3": "Three-word overlap",
    "bleu4": "Phrase overlap",
    "meteor": "Overlap with synonyms",
    "rouge_l": "Sequence overlap",
    "cider_d": "Match to references",
    "spice": "Scene overlap",
    "chair_s": "Hallucinating captions",
    "chair_i": "Hallucinated objects",
    "gender_accuracy": "Gender accuracy by object",
    "action_accuracy": "Action accuracy",
    "attribute_accuracy": "Attribute accuracy",
    "quantifier_accuracy": "Quantifier accuracy",
    "lic": "Gender leakage",
}
"""The tables lead with these words, where a metric's label is a paper's shorthand."""


def headline_table(view: View) -> Table:
    """Make the short table, with a row for each model and a column for each headline metric."""
    scores = view.report.scores
    has_failures = (scores["model"].isin(view.models) & (scores["metric"] == NO_CAPTION) & (scores["value"] > 0)).any()
    names = [
        name for name, metric in view.report.metrics.items() if metric.headline or (name == NO_CAPTION and has_failures)
    ]
    data, by_metric = _scores(view, names)
    cells = by_metric.T
    sizes = {model: counted(images, "image") for model, images in view.report.images.items()}
    cells.insert(0, "Model", [Cell(model, sizes.get(model, "")) for model in cells.index])
    reading = _reading(view)
    if HUMAN in cells.index:
        reading += " Human: one reference against the rest, which seldom back its rarer words."
    if "image_match" in names:
        reading += " Image match is a cosine of picture and caption, to set models side by side."
    remarks = [*remarks_on_withheld(view.report, view.models, names), *remarks_on_pairs(view.report, view.models)]
    return _table(view, "Scores", reading, data, cells, remarks)


def full_table(view: View) -> Table:
    """Make the table with a row for every metric, in which each value has its support."""
    names = list(view.report.metrics)
    data, cells = _scores(view, names, support=True)
    reading = f"{_reading(view)} n is the support."
    remarks = remarks_on_withheld(view.report, view.models, names)
    return _table(view, "All scores", reading, data, cells.reset_index(names="Metric"), remarks)


def differences_table(view: View, model: str, other: str) -> Table:
    """Make the table of one model's scores minus another's."""
    report, metrics = view.report, view.report.metrics
    compared = comparisons_of(report, model, other)
    rows = compared[compared["low"].notna()]
    cells = [_difference_cells(metrics[row.metric], row) for row in rows.itertuples()]
    shared = counted(int(compared["images"].max()), "image") if compared["images"].notna().any() else "images"
    if is_unpaired(compared):
        test = f"an unpaired bootstrap, each on its own images, since they share {shared}"
    else:
        test = f"a paired bootstrap on the {shared} that both captioned"
    reading = f"Scaled as scores, by {test}; q is p after Benjamini-Hochberg."
    if (rows["verdict"] == Verdict.CANNOT_TELL).any():
        reading += " Cannot tell: q is 5% or more, and yet the interval does not show that the models are level."
    remarks = remarks_on_withheld(report, [model, other], list(metrics))
    if untested := [metrics[name].label for name in compared.loc[compared["low"].isna(), "metric"]]:
        remarks.append(Remark("Too few images to compare", f"{listed(untested)}."))
    table = pd.DataFrame(cells, columns=["Metric", "Difference", "95% interval", "q", "Verdict"])
    data = _scaled(rows, "difference", metrics)
    return _table(view, " minus ".join(shown_names([model, other]).values()), reading, data, table, remarks)


def _table(
    view: View, title: str, reading: str, data: pd.DataFrame, cells: pd.DataFrame, remarks: list[Remark]
) -> Table:
    metrics = view.report.metrics
    meanings = {metric.heading: metric.meaning for metric in metrics.values()}
    plain = {metrics[name].heading: words for name, words in PLAIN_NAMES.items() if name in metrics}
    table = Table(title, reading, data, view.provenance, cells, styles=view.with_human)
    return replace(table, meanings=meanings, remarks=remarks, plain_names=plain)


def _reading(view: View) -> str:
    if len(view.models) == 1:
        return f"{SCALE} Arrows point to better."
    if not have_same_images(view.report, view.models):
        return f"{SCALE} Arrows point to better; the models' images differ, so none is marked best."
    return f"{SCALE} Arrows point to better; bold is significantly best, and not by saying less."


def _scores(view: View, names: list[str], support: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return these metrics' tidy rows, and their cells with one row for each metric. A withheld value has both."""
    rows, metrics, models = view.report.scores, view.report.metrics, list(view.with_human)
    rows = rows[rows["model"].isin(models) & rows["metric"].isin(names)]
    comparable = have_same_images(view.report, view.models)
    cells, withheld = {}, []
    for name in names:
        metric, scores = metrics[name], rows[rows["metric"] == name]
        best = _best(view.report, metric, scores) if comparable else []
        column = {row.model: _cell(metric, row, row.model in best, support) for row in scores.itertuples()}
        for model in view.models:
            if reason := view.report.withheld(model).get(name):
                column[model] = Cell("–", WITHHELD)
                withheld.append({"model": model, "metric": name, WITHHELD: reason})
        cells[metric.heading] = [column.get(model, Cell("–")) for model in models]
    data = rows.assign(value=rows["value"].where(rows["enough"])).drop(columns="enough")
    if withheld:
        data = pd.concat([data, pd.DataFrame(withheld)], ignore_index=True).astype({"n": "Int64"})
    return _scaled(data, "value", metrics), pd.DataFrame(cells, index=models).T


def _best(report: Report, metric: Description, scores: pd.DataFrame) -> list[str]:
    """Find the models to print in bold. Values that are printed alike are treated alike."""
    values = scores[scores["enough"] & (scores["model"] != HUMAN)].set_index("model")["value"]
    texts = values.map(lambda value: _text(metric, value))
    if not metric.better or texts.nunique() < 2:
        return []
    merits = -values.abs() if metric.better == "zero" else metric.sign * values
    is_best = texts == texts[merits.idxmax()]
    others = list(texts.index[~is_best])
    return [model for model in texts.index[is_best] if may_be_best(report, metric.name, model, others)]


def _cell(metric: Description, row: Any, best: bool, support: bool) -> Cell:
    if not row.enough:
        return Cell("–", f"{metric.too_few} (n = {row.n:,})" if support else metric.too_few)
    value, low, high = (_text(metric, number) for number in (row.value, row.low, row.high))
    note = []
    if pd.notna(row.low):
        note.append(f"[{low}, {high}]" if support else f"{low}–{high}")
    if support:
        note.append(f"n = {row.n:,}")
    return Cell(value, " ".join(note), bold=best)


def _difference_cells(metric: Description, row: Any) -> tuple[str | Cell, ...]:
    return (
        metric.heading,
        Cell(_signed(metric, row.difference), bold=row.significant and row.verdict not in HOLLOW_LEADS),
        Cell(f"[{_signed(metric, row.low)}, {_signed(metric, row.high)}]"),
        Cell("< 0.001" if row.q < 0.001 else f"{row.q:.3f}"),
        with_shown_names(verdict_text(row), [row.model, row.other]),
    )


def _scaled(rows: pd.DataFrame, column: str, metrics: Mapping[str, Description]) -> pd.DataFrame:
    scale = rows["metric"].map(lambda name: metrics[name].scale).astype(float)
    # Adding zero turns -0.0 into 0.0.
    return rows.assign(**{name: (rows[name] * scale).round(4) + 0.0 for name in (column, "low", "high")})


def _text(metric: Description, value: float) -> str:
    return metric.format(value).replace("-", "−")


def _signed(metric: Description, value: float) -> str:
    text = _text(metric, value)
    return f"+{text}" if value > 0 and float(text) > 0 else text
