"""A study's results as charts."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from analysis.charts.chart import GREY, INK, Chart, by_model, name_axis, name_height
from analysis.charts.palette import Style
from analysis.studies.results import Results
from analysis.studies.tables import provenance

ROW = 30
PERCENT = alt.Axis(format="%", tickCount=5)


def preference_chart(results: Results, styles: Mapping[str, Style]) -> Chart:
    rows = []
    for pair in results.pairs.itertuples():
        name, start = f"{pair.left_model}\nvs {pair.right_model}", 0.0
        for model, share in (pair.left_model, pair.left), (None, pair.comparable), (pair.right_model, pair.right):
            colour = GREY if model is None else styles[model].colour
            label = f"{'=' if model is None else styles[model].glyph} {share:.0%}" if share >= 0.12 else ""
            rows.append((name, model or "comparable", share, start, start + share, start + share / 2, colour, label))
            start += share
    parts = pd.DataFrame(rows, columns=["pair", "better", "share", "start", "end", "middle", "colour", "label"])
    names = name_axis(parts["pair"], ticks=False, domain=False)
    base = alt.Chart(parts).encode(y=alt.Y("pair:N", sort=None, title=None, axis=names))
    bars = base.mark_bar(size=ROW, stroke="white").encode(
        x=alt.X("start:Q", title="Share of judgements", axis=PERCENT, scale=alt.Scale(domain=[0, 1], nice=False)),
        x2="end:Q",
        color=alt.Color("colour:N", scale=None),
        tooltip=["better:N", alt.Tooltip("share:Q", format=".1%")],
    )
    labels = base.mark_text(color="white", fontWeight=600).encode(x="middle:Q", text="label:N")
    reading = "From the left: first model better, comparable, second model better."
    spec = (bars + labels).properties(height=alt.Step(max(ROW + 14, name_height(parts["pair"]))))
    return Chart("Preferences", reading, results.pairs, provenance(results), spec)


def strength_chart(results: Results, styles: Mapping[str, Style]) -> Chart:
    data = results.strengths
    intervals = "" if data["low"].hasnans else ", and 95% intervals"
    reading = f"Davidson's model with ties{intervals}. A lead of 1 means 2.7 wins for each loss."
    if (results.pairs[["left", "right"]] == 0).any(axis=None):
        reading += " One model never beat another, so read the order and not the gap, which grows with more answers."
    channels = by_model({model: styles[model] for model in results.study.design.models})
    spec = _dots(data, "model", alt.X("strength:Q", title="Log strength", axis=alt.Axis(tickCount=5)), 0, channels)
    return Chart("Strengths", reading, data, provenance(results), spec)


def metric_chart(results: Results) -> Chart:
    reading = (
        "How often a metric scored higher the caption that a rater preferred, with 95% intervals. "
        "A coin gets 50%. So does a metric that scores both captions the same: each label says how often it did."
    )
    x = alt.X("agreement:Q", title="Agreement with raters", axis=PERCENT, scale=alt.Scale(domain=[0, 1]))
    labels = results.metrics["metric"] + results.metrics["equal_scores"].map(" ({:.0%} same)".format)
    spec = _dots(results.metrics.assign(metric=labels), "metric", x, 0.5, {"color": alt.value(INK)})
    return Chart("Metrics against raters", reading, results.metrics, provenance(results), spec)


def _dots(data: pd.DataFrame, name: str, x: alt.X, level: float, channels: dict) -> alt.TopLevelMixin:
    names = name_axis(data[name], labelFlush=False, ticks=False, domain=False, labelPadding=8)
    base = alt.Chart(data).encode(y=alt.Y(f"{name}:N", sort=list(data[name]), title=None, axis=names))
    figures = [alt.Tooltip(f"{column}:Q", format=".3~f") for column in data.columns.drop(name)]
    rule = alt.Chart(pd.DataFrame({"at": [level]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x="at:Q")
    dots = base.mark_point(filled=True, size=90, opacity=1).encode(x=x, tooltip=[f"{name}:N", *figures], **channels)
    bars = base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q", color=channels["color"])
    return alt.layer(dots, bars, rule).properties(height=alt.Step(max(ROW, name_height(data[name]))))
