"""Hallucination by position and at matched length, CHAIR against recall, and stated counts against the boxes."""

import math
from collections.abc import Mapping
from functools import partial

import altair as alt
import pandas as pd

from analysis.charts import evidence
from analysis.charts.bars import bars
from analysis.charts.chart import (
    MOST_OVERLAID,
    UNSEEN,
    Cell,
    Chart,
    Table,
    by_model,
    estimate_tooltip,
    interval_text,
    model_colour,
    pick,
    with_names,
)
from analysis.charts.palette import Style
from analysis.charts.panels import Drawing, Panels
from analysis.charts.view import View, in_percent
from analysis.metrics.families.paragraphs import BEGINNINGS, OUTCOMES, QUARTERS, WHOLE
from analysis.stats.intervals import MIN_SUPPORT, TOO_FEW

MEASURES = {"CHAIRi": "chair_i", "CHAIRs": "chair_s"}
HEIGHT, PRINT_HEIGHT = 260, 190


def position_chart(view: View, human: bool = False) -> Chart | None:
    """Draw CHAIRi in each quarter of the captions. A click returns `model` and `part`."""
    points, styles = _points(view, human, "chair_i", list(QUARTERS))
    if not styles:
        return None
    spec, wide = _curves(points, styles, QUARTERS, "Quarter of the caption's words", "CHAIRi (%)")
    reading = "Of the objects named in each quarter of a caption, the share that CHAIR counts. Lines are 95% intervals."
    searches = partial(evidence.of_part, "chair_i")
    title = "Hallucination by position"
    chart = Chart(title, reading, points, view.provenance, spec, wide, PRINT_HEIGHT, searches)
    return chart.noting(view.why_withheld("chair_i"))


def length_chart(view: View, label: str, human: bool = False) -> Chart | None:
    """Draw one of the `MEASURES` for captions cut to each length. A click returns `model` and `part`."""
    points, styles = _points(view, human, MEASURES[label], list(BEGINNINGS))
    if not styles:
        return None
    spec, wide = _curves(points, styles, BEGINNINGS, "Captions cut after this many words", f"{label} (%)")
    reading = (
        "Every caption is cut to the same length, and a curve ends where the model's captions do. "
        "Padding still helps, so read it with recall. Lines are 95% intervals."
    )
    searches = partial(evidence.of_part, MEASURES[label])
    title = f"{label} at matched length"
    chart = Chart(title, reading, points, view.provenance, spec, wide, PRINT_HEIGHT, searches)
    return chart.noting(view.why_withheld("chair_i"))


def length_table(view: View) -> Table:
    """Make the table of CHAIRs, CHAIRi and recall at each length, in which the models of one length adjoin."""
    rows = view.report.paragraphs
    rows = in_percent(rows[rows["model"].isin(list(view.with_human)) & rows["part"].isin(list(BEGINNINGS))])
    rows = rows.sort_values("part", key=lambda parts: parts.map(BEGINNINGS), kind="stable")
    headings = {name: view.report.metrics[name].heading for name in rows["measure"].unique()}
    cells = []
    for (part, model), scores in rows.groupby(["part", "model"], sort=False):
        estimates = {headings[row.measure]: _cell(row.value, row.low, row.high) for row in scores.itertuples()}
        cells.append({"Cut to": part, "Model": model} | estimates)
    reading = "Shown × 100, with 95% intervals. A model is listed at the lengths that its captions reach."
    title = "CHAIR and recall at matched length"
    return Table(title, reading, rows, view.provenance, pd.DataFrame(cells), styles=view.with_human)


def recall_chart(view: View, label: str, human: bool = False) -> Chart | None:
    """Draw one of the `MEASURES` against object recall, for whole and cut captions. A click returns as above."""
    whole = view.report.scores.rename(columns={"metric": "measure"}).assign(part=WHOLE)
    cut = view.report.paragraphs
    rows = pd.concat([cut[cut["part"].isin(list(BEGINNINGS))], whole], ignore_index=True)
    rows = in_percent(rows[["model", "measure", "part", "value", "low", "high", "n", "enough"]])
    recalls = rows[rows["measure"] == "object_recall"][["model", "part", "value", "low", "high"]]
    recalls = recalls.rename(columns={"value": "recall", "low": "recall_low", "high": "recall_high"})
    points = rows[rows["measure"] == MEASURES[label]].merge(recalls).dropna(subset=["value", "recall"])
    points, styles = _on_show(view, human, points)
    if not styles:
        return None
    reading = (
        "Lower and further right is better. A large marker is a model's whole captions, with 95% intervals; "
        "its trail is the same captions cut to 10, 20, 40 and more words."
    )
    spec, wide = _trade_off(points, styles, label)
    searches = partial(evidence.of_part, MEASURES[label])
    title = f"{label} against object recall"
    chart = Chart(title, reading, points, view.provenance, spec, wide, None if wide else PRINT_HEIGHT, searches)
    return chart.noting(view.why_withheld("chair_i"))


def counts_chart(view: View, human: bool = False) -> Chart | None:
    """Draw how the numbers that captions state compare with the boxes. A click returns `model` and `part`."""
    points, styles = _points(view, human, "counts", list(OUTCOMES))
    if not styles:
        return None
    spec, wide = bars(points, "part", OUTCOMES, styles, "Share of the stated counts (%)", 100, ["count"])
    reading = (
        "Counts such as “three dogs”, set against the annotated boxes. Fewer is no mistake where a caption counts "
        "only some, as in “two people on the left”. Lines are 95% intervals."
    )
    chart = Chart("Counts against the boxes", reading, points, view.provenance, spec, wide, evidence=evidence.of_count)
    return chart.noting(view.why_withheld("chair_i"))


def why_missing(view: View, chart: str) -> str:
    """Say why the chart of "position", "length", "recall" or "counts" has nothing to draw."""
    if not view.scored_on("chair_i").models:
        return view.why_withheld("chair_i")
    if chart != "recall" and any("the table paragraphs" in str(note.fields.get("parts")) for note in view.report.notes):
        return "This report was saved without these figures. Audit the captions again to see them."
    if chart == "counts" and not view.report.provenance["annotated"]:
        return "Counts are checked against object annotations, and this dataset has none. Add its instances file."
    if chart == "counts":
        return f"Too few counts: a value needs {MIN_SUPPORT}, such as “three dogs”, of a class that has boxes."
    if chart == "length" and position_chart(view):
        return f"These captions are shorter than the least length that is matched, {min(BEGINNINGS.values())} words."
    return f"Too few images: a value needs {MIN_SUPPORT} named objects that references or annotations can judge."


def _points(view: View, human: bool, measure: str, parts: list[str]) -> tuple[pd.DataFrame, dict[str, Style]]:
    rows = view.report.paragraphs
    return _on_show(view, human, in_percent(rows[(rows["measure"] == measure) & rows["part"].isin(parts)]))


def _on_show(view: View, human: bool, points: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Style]]:
    """Keep the points of the models on show, and give the styles of those that have any. With no value, none has."""
    styles = view.with_human if human else view.styles
    points = points[points["model"].isin(list(styles))]
    drawn = set(points["model"]) if points["value"].notna().any() else set()
    return points, {model: style for model, style in styles.items() if model in drawn}


def _curves(
    points: pd.DataFrame, styles: Mapping[str, Style], parts: Mapping[str, int], across: str, up: str
) -> Drawing:
    """Draw a line for each model over some parts of the captions, set a little apart so that intervals show."""
    drawn = with_names(points).assign(interval=interval_text(points)).dropna(subset="value")
    reached = [part for part in parts if part in set(drawn["part"])]
    if len(styles) > MOST_OVERLAID:
        return _curves_in_panels(drawn, styles, {part: parts[part] for part in reached}, across, up)
    number_alone = r"replace(datum.value, regexp('\\D', 'g'), '')"
    axis = alt.Axis(title=across, labelAngle=0, labelExpr=number_alone, values=reached)
    base = alt.Chart(drawn).encode(
        x=alt.X(
            "part:O", scale=alt.Scale(domain=_to_scale(reached, parts), paddingInner=0.4, paddingOuter=0.3), axis=axis
        ),
        xOffset=alt.XOffset("model:N", scale=alt.Scale(domain=list(styles))),
        y=alt.Y("value:Q", axis=alt.Axis(title=up, tickCount=5)),
    )
    colour = model_colour(styles)
    layers = [
        base.mark_line(strokeWidth=1.5, aria=False).encode(color=colour),
        base.mark_rule(aria=False).encode(y="low:Q", y2="high:Q", color=colour),
        base.mark_point(filled=True, size=55, opacity=1, aria=False).encode(**by_model(styles)),
        _clickable(base, estimate_tooltip("part", ["count"])),
    ]
    return Drawing(alt.layer(*layers).resolve_scale(color="independent", shape="independent").properties(height=HEIGHT))


def _curves_in_panels(
    drawn: pd.DataFrame, styles: Mapping[str, Style], parts: Mapping[str, int], across: str, up: str
) -> Drawing:
    """Draw each model's line in a panel of its own, all to one scale."""
    panels = Panels(styles, min(parts.values()), max(parts.values()))
    placed = drawn.assign(place=panels.place(drawn, drawn["part"].map(parts)))
    base = alt.Chart(placed).encode(x="place:Q", y=alt.Y("value:Q", axis=alt.Axis(title=up, tickCount=5)))
    colour = model_colour(styles)
    layers = [
        panels.backdrop(),
        base.mark_line(strokeWidth=1.5, aria=False).encode(color=colour),
        base.mark_rule(aria=False).encode(y="low:Q", y2="high:Q", color=colour),
        base.mark_point(filled=True, size=36, opacity=1, aria=False).encode(**panels.markers()),
        _clickable(base, estimate_tooltip("part", ["count"])),
    ]
    first_and_last = pd.DataFrame(
        {"part": sorted({min(parts, key=parts.__getitem__), max(parts, key=parts.__getitem__)})}
    )
    ends = pd.DataFrame({"model": list(styles)}).merge(first_and_last, how="cross")
    ticks = ends.assign(
        place=panels.place(ends, ends["part"].map(parts)), tick=ends["part"].str.replace(r"\D", "", regex=True)
    )
    ticks_layer = alt.Chart(ticks).mark_text(y="height", dy=4, baseline="top", fontSize=10, aria=False)
    return panels.draw([*layers, ticks_layer.encode(x="place:Q", text="tick:N")], across, HEIGHT, below=20)


def _to_scale(reached: list[str], parts: Mapping[str, int]) -> list[str]:
    """Put empty places between the parts, so that the axis is to scale and a slope means what it shows.

    >>> _to_scale(["ten", "forty"], {"ten": 10, "twenty": 20, "forty": 40, "sixty": 60})
    ['ten', '20', '30', 'forty']
    """
    names = {parts[part]: part for part in reached}
    places = range(min(names, default=0), max(names, default=-1) + 1, math.gcd(*parts.values()))
    return [names.get(place, str(place)) for place in places]


def _trade_off(points: pd.DataFrame, styles: Mapping[str, Style], label: str) -> Drawing:
    across = ["Object recall (%)"]
    if (points["part"] != WHOLE).any():
        across.append("Trails: the same captions, cut shorter")
    recall = alt.X("recall:Q", scale=alt.Scale(zero=False, padding=12)).axis(title=across, tickCount=6)
    crowded = len(styles) > MOST_OVERLAID
    faded = 0.4 if crowded else 1  # Or the lines would hide the markers.
    chair = alt.Y("value:Q", scale=alt.Scale(zero=not crowded)).axis(title=f"{label} (%)", tickCount=5)
    base = alt.Chart(with_names(points).assign(interval=interval_text(points))).encode(x=recall, y=chair)
    whole = base.transform_filter(alt.datum.part == WHOLE)
    colour = model_colour(styles)
    tooltip = [*estimate_tooltip("part", []), alt.Tooltip("recall:Q", title="recall (%)", format=".1f")]
    layers = [
        base.mark_line(strokeWidth=1, opacity=0.5 * faded, aria=False).encode(color=colour),
        base.mark_circle(size=18, opacity=0.7 * faded, aria=False).encode(color=colour),
        whole.mark_rule(opacity=faded, aria=False).encode(y="low:Q", y2="high:Q", color=colour),
        whole.mark_rule(opacity=faded, aria=False).encode(x="recall_low:Q", x2="recall_high:Q", color=colour),
        whole.mark_point(filled=True, size=90, opacity=1, aria=False).encode(**by_model(styles)),
        _clickable(base, tooltip),
    ]
    spec = alt.layer(*layers).resolve_scale(color="independent", shape="independent")
    return Drawing(spec.properties(height=HEIGHT), crowded)


def _clickable(base: alt.Chart, tooltip: list[alt.Tooltip]) -> alt.Chart:
    marks = base.mark_circle(size=130, color=UNSEEN, cursor="pointer")
    return marks.encode(tooltip=tooltip).add_params(pick("model", "part"))


def _cell(value: float, low: float, high: float) -> Cell:
    return Cell("–", TOO_FEW) if pd.isna(value) else Cell(f"{value:.1f}", f"{low:.1f}–{high:.1f}")
