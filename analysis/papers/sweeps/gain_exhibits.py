"""A counter-stereotype sweep's verdicts in words, and its tables and chart."""

import altair as alt
import numpy as np
import pandas as pd

from analysis.base.notes import counted
from analysis.charts.chart import INK, Cell, Chart, Table
from analysis.charts.palette import COLOURS
from analysis.papers.sweeps.gains import MEASURES
from analysis.papers.sweeps.paper import shown_variant
from analysis.papers.sweeps.sweep import CONTROL, Estimate, Gain, HeldOut, Sweep, figure


def gain_sentences(sweep: Sweep) -> list[str]:
    """Put the verdict on each variant and measure into words."""
    assert sweep.held_out is not None
    baseline = sweep.held_out.baseline
    if not (gains := [gain for gain in sweep.gains if sweep.has_seeds(baseline, gain.variant)]):
        return ["No verdict yet: that takes two seeds of a variant, and two of the baseline."]
    controls = {gain.metric: gain for gain in gains if gain.variant == baseline + CONTROL}
    tested = [gain for gain in gains if gain.variant != baseline + CONTROL]
    if not tested:
        return [f"{MEASURES[measure][0]}: the control gains {_difference(gain)}." for measure, gain in controls.items()]
    sentences = []
    for gain in tested:
        control = controls.get(gain.metric)
        reason = "the interval is too wide" if control and control.verdict == "better" else "no control shows a gain"
        name, base = shown_variant(gain.variant), shown_variant(baseline)
        says = {
            "better": f"{name} is better than {base}",
            "worse": f"{name} is worse than {base}",
            "no clear gain": f"{name} is not clearly better than {base}, and falls short of the control",
            "cannot tell": f"these runs cannot tell {name} from {base}, since {reason}",
        }
        beside = f" The control gains {_difference(control)}." if control else ""
        sentences.append(f"{MEASURES[gain.metric][0]}: {says[gain.verdict]}, at {_difference(gain)}.{beside}")
    return sentences


def gain_tables(sweep: Sweep) -> dict[str, Table]:
    """Make a counter-stereotype sweep's tables, by file name."""
    return {"variants": _variants_table(sweep), "runs": _runs_table(sweep)}


def gains_chart(sweep: Sweep) -> Chart:
    assert sweep.held_out is not None
    gains = sorted(sweep.gains, key=lambda gain: list(MEASURES).index(gain.metric))
    rows = pd.DataFrame(
        {"comparison": f"{MEASURES[gain.metric][0]}: {gain.variant}", "verdict": gain.verdict}
        | {name: round(100 * number, 3) for name, number in gain.difference}
        for gain in gains
    )
    shown = rows.assign(comparison=[f"{MEASURES[gain.metric][0]}: {shown_variant(gain.variant)}" for gain in gains])
    title = f"Gain over {shown_variant(sweep.held_out.baseline)}, × 100"
    base = alt.Chart(shown).encode(y=alt.Y("comparison:N", sort=None, title=None, axis=alt.Axis(labelLimit=260)))
    zero = alt.Chart().mark_rule(color=INK, strokeDash=[3, 3], opacity=0.5).encode(x=alt.datum(0))
    spans = base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q")
    marks = base.mark_point(filled=True, size=70, opacity=1, color=COLOURS[0]).encode(
        x=alt.X("value:Q", title=title, axis=alt.Axis(tickCount=6, format="~f")), tooltip=list(rows.columns)
    )
    reading = "Lines are 95% intervals. The control saw such pictures in training, so it shows what a gain looks like."
    spec = alt.layer(zero, spans, marks).properties(height=alt.Step(30))
    return Chart("Gains on counter-stereotypical pictures", reading, rows, sweep.provenance, spec)


def _variants_table(sweep: Sweep) -> Table:
    assert sweep.held_out is not None
    gains = {(gain.variant, gain.metric): gain for gain in sweep.gains}
    data, cells = [], []
    for variant, means in sweep.means.items():
        seeds = sum(run.variant == variant for run in sweep.runs)
        row = {"Variant": Cell(shown_variant(variant), counted(seeds, "seed"))}
        for measure, mean in means.items():
            gain = gains.get((variant, measure))
            mean = mean if measure == "cider_d" else Estimate(**{end: np.clip(share, 0, 1) for end, share in mean})
            row[MEASURES[measure][0]] = Cell(figure(mean.value), f"[{figure(mean.low)}, {figure(mean.high)}]")
            data.append(
                {"variant": variant, "seeds": seeds, "metric": measure}
                | {name: round(100 * number, 3) for name, number in mean}
                | {f"gain_{name}": round(100 * number, 3) for name, number in (gain.difference if gain else ())}
                | {"verdict": gain.verdict if gain else ""}
            )
        cells.append(row)
    noise = "pictures and seeds" if sweep.replicated else "pictures only, since no variant has two seeds"
    reading = (
        f"Means over seeds × 100, with 95% intervals over {noise}. {_scored(sweep.images, sweep.held_out)} Training "
        f"left out {sweep.held_out.removed:,} such pictures and kept {sweep.held_out.kept:,}. The control's kept as "
        "many at random, but none that is scored."
    )
    meanings = dict(MEASURES.values())
    return Table("Variants", reading, pd.DataFrame(data), sweep.provenance, pd.DataFrame(cells), meanings=meanings)


def _scored(images: int, held_out: HeldOut) -> str:
    sentence = f"They are of {counted(images, 'counter-stereotypical picture')}"
    if held_out.of_training:
        sentence += f", {held_out.of_training:,} of them from the training set and with its kind of boxes"
    if not held_out.cases:
        return f"{sentence}, with men and women counted together."
    kinds = "{men:,} with a man, {women:,} with a woman and {actions:,} with an unusual action"
    return f"{sentence}: {kinds.format_map(held_out.cases)}."


def _runs_table(sweep: Sweep) -> Table:
    rows = [{"Run": run.name} | {MEASURES[m][0]: 100 * value for m, value in run.scores.items()} for run in sweep.runs]
    reading = "Each run's scores × 100, with the weights of its best epoch on val."
    data = pd.DataFrame(rows).round(3)
    cells = data.assign(Run=[f"{shown_variant(run.variant)}, seed {run.seed}" for run in sweep.runs])
    return Table("Runs", reading, data, sweep.provenance, cells, decimals=1)


def _difference(gain: Gain) -> str:
    return f"{figure(gain.difference.value, '+')} [{figure(gain.difference.low)}, {figure(gain.difference.high)}]"
