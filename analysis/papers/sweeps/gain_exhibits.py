"""A counter-stereotype sweep's verdicts in words, and its tables and chart."""

from collections import Counter

import altair as alt
import pandas as pd

from analysis.base.notes import counted, listed
from analysis.charts.chart import GREY, INK, Cell, Chart, Table
from analysis.charts.palette import COLOURS
from analysis.papers.sweeps.gains import MEASURES
from analysis.papers.sweeps.paper import shown_variant
from analysis.papers.sweeps.sweep import CONTROL, Gain, GainVerdict, HeldOut, Sweep, figure

_VERDICTS: dict[GainVerdict, str] = {
    "better": "is better than",
    "worse": "is worse than",
    "no clear gain": "has no clear gain over",
    "cannot tell": "cannot be told from",
}


def gain_summary(sweep: Sweep) -> str:
    """Sum up the verdicts on each variant in a sentence."""
    assert sweep.held_out is not None
    if not (tested := [gain for gain in _replicated(sweep) if not gain.variant.endswith(CONTROL)]):
        return "No verdict yet: that takes two seeds of the baseline, and two of another variant."
    base = shown_variant(sweep.held_out.baseline)
    sentences = []
    for variant in dict.fromkeys(gain.variant for gain in tested):
        found = Counter(gain.verdict for gain in tested if gain.variant == variant)
        clauses = []
        for verdict, count in found.most_common():
            measures = "every measure" if count == found.total() else f"{count} of {found.total()} measures"
            clauses.append(f"{_VERDICTS[verdict]} {base} on {measures}")
        control = " The control shows that the test can see one." if found["no clear gain"] else ""
        sentences.append(f"{shown_variant(variant)} {listed(clauses)}.{control}")
    return " ".join(sentences)


def gain_sentences(sweep: Sweep) -> list[str]:
    """Put each measure's verdicts into words, with their differences from the baseline."""
    assert sweep.held_out is not None
    base, gains = shown_variant(sweep.held_out.baseline), _replicated(sweep)
    sentences = []
    for measure, (label, _) in MEASURES.items():
        own = sorted((gain for gain in gains if gain.metric == measure), key=lambda gain: CONTROL in gain.variant)
        if own:
            sentences.append(f"{label}: {' '.join(_gain_sentence(gain, base) for gain in own)}")
    return sentences


def _gain_sentence(gain: Gain, base: str) -> str:
    name = "The control" if gain.variant.endswith(CONTROL) else shown_variant(gain.variant)
    is_decided = gain.verdict in ("better", "worse")
    only_corrected = not is_decided and gain.difference.low * gain.difference.high > 0
    why = ", which is not significant among this many tests" if only_corrected else ""
    return f"{name} {_VERDICTS[gain.verdict]} {base}, at {_difference(gain)}{why}."


def _replicated(sweep: Sweep) -> list[Gain]:
    assert sweep.held_out is not None
    return [gain for gain in sweep.gains if sweep.has_seeds(sweep.held_out.baseline, gain.variant)]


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
    kinds = ["tested", "control"]
    shown = rows.assign(
        comparison=[f"{MEASURES[gain.metric][0]}: {shown_variant(gain.variant)}" for gain in gains],
        kind=[kinds[gain.variant.endswith(CONTROL)] for gain in gains],
    )
    title = f"Gain over {shown_variant(sweep.held_out.baseline)}, × 100"
    base = alt.Chart(shown).encode(
        y=alt.Y("comparison:N", sort=None, title=None, axis=alt.Axis(labelLimit=260)),
        color=alt.Color("kind:N", legend=None, scale=alt.Scale(domain=kinds, range=[COLOURS[0], GREY])),
    )
    zero = alt.Chart().mark_rule(color=INK, strokeDash=[3, 3], opacity=0.5).encode(x=alt.datum(0))
    spans = base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q")
    marks = base.mark_point(filled=True, size=70, opacity=1).encode(
        x=alt.X("value:Q", title=title, axis=alt.Axis(tickCount=6, format="~f")),
        shape=alt.Shape("kind:N", legend=None, scale=alt.Scale(domain=kinds, range=["circle", "diamond"])),
        tooltip=list(rows.columns),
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
            row[MEASURES[measure][0]] = Cell(figure(mean.value), mean.interval)
            data.append(
                {"variant": variant, "seeds": seeds, "metric": measure}
                | {name: round(100 * number, 3) for name, number in mean}
                | {f"gain_{name}": round(100 * number, 3) for name, number in (gain.difference if gain else ())}
                | {"verdict": gain.verdict if gain else ""}
            )
        cells.append(row)
    noise = "pictures and seeds" if sweep.replicated else "pictures only, since no variant has two seeds"
    reading = (
        f"Means over seeds × 100, with 95% intervals over {noise}. Higher is better. "
        f"{_scored(sweep.images, sweep.held_out)} The runs trained on {sweep.held_out.kept:,} pictures, with "
        f"{sweep.held_out.removed:,} counter-stereotypical ones left out. The control trained on as many, chosen at "
        "random from all that are not scored."
    )
    meanings = dict(MEASURES.values())
    return Table("Variants", reading, pd.DataFrame(data), sweep.provenance, pd.DataFrame(cells), meanings=meanings)


def _scored(images: int, held_out: HeldOut) -> str:
    scored = f"They are of {counted(images, 'counter-stereotypical picture')} that no run trained on"
    if held_out.cases:
        kinds = "{men:,} with a man, {women:,} with a woman and {actions:,} with an unusual action"
        scored += f": {kinds.format_map(held_out.cases)}. A picture can be of two kinds."
    else:
        scored += ", with men and women counted together."
    if held_out.of_training:
        scored += f" Of them all, {held_out.of_training:,} were set aside from the train split, with its kind of boxes."
    return scored


def _runs_table(sweep: Sweep) -> Table:
    rows = [{"Run": run.name} | {MEASURES[m][0]: 100 * value for m, value in run.scores.items()} for run in sweep.runs]
    reading = "Each run's scores × 100, with the weights of its best epoch on val."
    data = pd.DataFrame(rows).round(3)
    cells = data.assign(Run=[f"{shown_variant(run.variant)}, seed {run.seed}" for run in sweep.runs])
    return Table("Runs", reading, data, sweep.provenance, cells, decimals=1)


def _difference(gain: Gain) -> str:
    return f"{figure(gain.difference.value, '+')} {gain.difference.interval}"
