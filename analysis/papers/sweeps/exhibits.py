"""A sweep's tables and chart, with the paper's figures beside ours."""

from collections import Counter
from typing import Final

import altair as alt
import pandas as pd

from analysis.base.notes import counted, listed
from analysis.charts.chart import GREY, INK, Cell, Chart, Table
from analysis.charts.palette import COLOURS
from analysis.charts.scores import PLAIN_NAMES
from analysis.metrics.registry import METRICS
from analysis.papers.sweeps.gain_exhibits import gain_tables
from analysis.papers.sweeps.paper import COLUMNS, COMPARISONS, FIGURES, shown_variant
from analysis.papers.sweeps.sweep import Claim, Sweep, figure

ANSWERS = {
    "holds": "yes",
    "reversed": "the opposite",
    "does not hold": "no",
    "no room": "no room",
    "cannot tell": "cannot tell",
}
UNDECIDED: Final = ("no room", "cannot tell")
VARIANT_MEANINGS = {
    "ud": "baseline",
    "ud-bd": "backdoor",
    "ud-bd-s": "backdoor, by keywords",
    "ud-bd-cc": "backdoor, by triples",
    "ud-fd-cor": "triples, unadjusted",
    "ud-fd": "front door",
    "ud-fd-ex": "front door, more triples",
    "ud-dic": "both adjustments",
    "ud-4lstm": "larger baseline",
    "aoa": "second baseline",
    "aoa-dic": "AoA, both adjustments",
}


def tables_of(sweep: Sweep) -> dict[str, Table]:
    """Make a sweep's tables, by file name."""
    if sweep.held_out:
        return gain_tables(sweep)
    tables = {"variants": variants_table(sweep), "runs": runs_table(sweep)}
    return tables | ({"claims": claims_table(sweep)} if sweep.claims else {})


def claims_summary(sweep: Sweep) -> str:
    """Say how many of the paper's claims held."""
    found = Counter(map(sweep.verdict_on, sweep.claims))
    undecided = sum(found[verdict] for verdict in UNDECIDED)
    return (
        f"Of the paper's {counted(len(sweep.claims), 'difference')} between these variants, {found['holds']} held, "
        f"{found['reversed']} went the opposite way, {found['does not hold']} fell short, and {undecided} could not "
        "be told."
    )


def variants_table(sweep: Sweep) -> Table:
    seeds, data, cells = Counter(run.variant for run in sweep.runs), [], []
    for variant, means in sweep.means.items():
        paper = FIGURES.get(variant, {})
        data += [
            {"variant": variant, "seeds": seeds[variant], "metric": metric}
            | {name: round(100 * number, 3) for name, number in mean}
            | {"paper": round(100 * paper[metric], 1) if metric in paper else None}
            for metric, mean in means.items()
        ]
        ours = {m: Cell(figure(mean.value), mean.interval) for m, mean in means.items()}
        note = "; ".join(filter(None, [VARIANT_MEANINGS.get(variant), counted(seeds[variant], "seed")]))
        cells.append({"Variant": Cell(shown_variant(variant), note)} | ours)
        if paper:
            cells.append(
                {"Variant": Cell("", "in the paper")} | {m: Cell("", figure(paper[m])) for m in paper if m in means}
            )
    noise = "pictures and seeds" if sweep.replicated else "pictures only, since no variant has two seeds"
    reading = (
        f"Means over seeds × 100, with 95% intervals over {noise}. The paper's figures are for full COCO after "
        "self-critical training, with its own word lists: compare the gaps between rows, not the values."
    )
    if sweep.recipe.get("preset") == "small" and "ud-dic" in sweep.means:
        cider = figure(FIGURES["ud-dic-1lstm"]["cider_d"])
        reading += f" UD-DIC has one LSTM here, so its claim against UD uses that row of the paper: CIDEr-D {cider}."
    return _table("Variants", reading, sweep, data, cells)


def claims_table(sweep: Sweep) -> Table:
    rows: dict[tuple[str, str], dict[str, Cell]] = {}
    for claim in sweep.claims:
        pair = claim.variant, claim.other
        row = rows.setdefault(pair, {"Claim": Cell(COMPARISONS[pair], _pair(claim))})
        note = f"{figure(claim.difference.value, '+')} ({figure(claim.paper, '+')})"
        verdict = sweep.verdict_on(claim)
        row[claim.metric] = Cell(ANSWERS[verdict], note, bold=verdict not in UNDECIDED)
    reading = (
        "Yes: the difference here is significant in the paper's direction. The opposite: it is significant in the "
        "other. No: it is significantly short of the paper's, though a smaller one may remain. No room: the baseline "
        "is too near a perfect score for the paper's gain. With each answer are the difference here and, in brackets, "
        "that between the paper's closest rows, × 100. Arrows point to better. A cell is blank where the paper has no "
        "figure."
    )
    if single := [shown_variant(variant) for variant in sweep.means if not sweep.has_seeds(variant)]:
        reading += f" There is one seed of {listed(single)}, which is too few for an answer."
    return _table("Whether the paper's claims hold", reading, sweep, _claim_rows(sweep), list(rows.values()))


def runs_table(sweep: Sweep) -> Table:
    data = [
        {"variant": run.variant, "seed": run.seed, "parameters": run.parameters}
        | {metric: round(100 * value, 3) for metric, value in run.scores.items()}
        for run in sweep.runs
    ]
    cells = [
        {"Run": Cell(shown_variant(run.variant), f"seed {run.seed}; {run.parameters / 1e6:.1f} M parameters")}
        | {metric: Cell(figure(value)) for metric, value in run.scores.items()}
        for run in sweep.runs
    ]
    reading = (
        "Each run's scores × 100, with the weights of its best epoch on val. The accuracies are means over the "
        "concepts that all these runs support."
    )
    return _table("Runs", reading, sweep, data, cells)


def claims_chart(sweep: Sweep, metric: str) -> Chart:
    rows = pd.DataFrame(_claim_rows(sweep)).query("metric == @metric")
    shown = rows.assign(comparison=[_pair(claim) for claim in sweep.claims if claim.metric == metric])
    base = alt.Chart(shown).encode(y=alt.Y("comparison:N", sort=None, title=None, axis=alt.Axis(labelLimit=220)))
    title = f"Difference in {_heading(metric)}"
    sources = ["here", "paper"]
    marks = (
        base.transform_calculate(here="datum.value")
        .transform_fold([*sources], ["source", "at"])
        .mark_point(filled=True, size=70, opacity=1)
        .encode(
            x=alt.X("at:Q", title=title, axis=alt.Axis(tickCount=6, format="~f")),
            color=alt.Color("source:N", title=None, scale=alt.Scale(domain=sources, range=[COLOURS[0], GREY])),
            shape=alt.Shape("source:N", title=None, scale=alt.Scale(domain=sources, range=["circle", "diamond"])),
            tooltip=["comparison", "value", "low", "high", "paper", "verdict"],
        )
    )
    zero = alt.Chart().mark_rule(color=INK, strokeDash=[3, 3], opacity=0.5).encode(x=alt.datum(0))
    spans = base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q")
    return Chart(
        f"Differences in {PLAIN_NAMES[metric].lower()}",
        f"{METRICS[metric].meaning} Each line is a 95% interval: one that covers both zero and the paper's figure "
        "cannot tell them apart.",
        rows,
        sweep.provenance,
        alt.layer(zero, spans, marks).properties(height=alt.Step(30)),
    )


def _claim_rows(sweep: Sweep) -> list[dict]:
    return [
        {"comparison": f"{claim.variant} − {claim.other}", "metric": claim.metric}
        | {name: round(100 * number, 3) for name, number in (*claim.difference, ("paper", claim.paper))}
        | {"verdict": sweep.verdict_on(claim)}
        for claim in sweep.claims
    ]


def _table(title: str, reading: str, sweep: Sweep, data: list[dict], cells: list[dict[str, Cell]]) -> Table:
    columns = [next(iter(cells[0])), *(metric for metric in COLUMNS if any(metric in row for row in cells))]
    grid = pd.DataFrame({_heading(name): [row.get(name, Cell("")) for row in cells] for name in columns})
    meanings = {_heading(metric): METRICS[metric].meaning for metric in COLUMNS}
    plain = {_heading(metric): PLAIN_NAMES[metric] for metric in COLUMNS if metric in PLAIN_NAMES}
    return Table(title, reading, pd.DataFrame(data), sweep.provenance, grid, meanings=meanings, plain_names=plain)


def _pair(claim: Claim) -> str:
    return f"{shown_variant(claim.variant)} − {shown_variant(claim.other)}"


def _heading(name: str) -> str:
    return METRICS[name].heading if name in METRICS else name
