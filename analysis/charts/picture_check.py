"""What a check against the pictures found, in forms that need only a few photos: its scores, and what it marked."""

import pandas as pd

from analysis.charts import evidence
from analysis.charts.chart import Cell, Chart, Table
from analysis.charts.estimates import points_in_rows, scaled
from analysis.charts.view import View

TITLES = {
    "unsupported_s": "Captions with a thing that was not found (%)",
    "detected_recall": "Detected objects that the captions name (%)",
}
MOST_THINGS = 20


def score_chart(view: View, name: str) -> Chart | None:
    """Draw each model's value of one of the `TITLES`, with its interval. A click returns `model`."""
    scores = view.report.scores
    points = scores[scores["model"].isin(view.models) & (scores["metric"] == name) & scores["enough"]]
    if points.empty:
        return None
    metric = view.report.metrics[name]
    points = scaled(points.drop(columns="enough"), metric, "value", "low", "high")
    styles = {model: style for model, style in view.styles.items() if model in set(points["model"])}
    spec, wide = points_in_rows(points.assign(row=points["model"]), "row", list(styles), styles, metric)
    reading = f"{metric.meaning} Lines are 95% intervals."

    def searches(mark: evidence.Mark) -> evidence.Evidence:
        return {evidence.ALL: {"model": mark["model"]} | evidence.worst_first(name)}

    return Chart(TITLES[name], reading, points, view.provenance, spec, wide, evidence=searches)


def marked_table(view: View) -> Table:
    """Count the captions in which each thing was not found, for the things that most often were not."""
    withheld, view = view.why_withheld("unsupported_s"), view.scored_on("unsupported_s")
    rows = view.report.not_found
    rows = rows.loc[rows["model"].isin(view.models), ["word", "model", "wrong", "n"]]
    marks = rows.groupby("word", observed=True)["wrong"].sum()
    things = marks[marks > 0].nlargest(MOST_THINGS).index
    rows = rows[rows["word"].isin(things)]
    counts = {
        (row.word, row.model): Cell(f"{row.wrong:,} of {row.n:,}", bold=bool(row.wrong)) for row in rows.itertuples()
    }
    cells = {model: [counts.get((thing, model), Cell("–")) for thing in things] for model in view.models}
    reading = (
        "Of the captions that name a thing, those in whose picture the networks did not find it. A dash: never named. "
        "The networks miss small things, so look at the pictures."
    )
    table = pd.DataFrame({"Thing": list(things)} | cells)
    return Table("Things that were not found", reading, rows, view.provenance, table, styles=view.styles).noting(
        withheld
    )


def exhibits_of(view: View) -> list[Chart | Table | None]:
    return [*(score_chart(view, name) for name in TITLES), marked_table(view)]
