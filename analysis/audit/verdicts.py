"""What a report's comparisons allow to be said, in the words that pages, printed text and exports share."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd

from analysis.audit.comparisons import Verdict
from analysis.audit.methods import ONE_SEED
from analysis.audit.report import Report
from analysis.base.notes import counted, listed
from analysis.metrics.registry import METRICS

WITHHELD = "withheld"
HOLLOW_LEADS = {Verdict.CAUTIOUS: "More cautious, not better", Verdict.EASIER_IMAGES: "Ahead on easier images"}
PAIRS_NAMED = 6
"""A remark names this many pairs of models, and counts the rest."""
VISIBLE = 0.005
"""A smaller difference in a share is not named as the cost of a lead."""

Pair = tuple[str, str]
Scored = dict[Pair, set[str]]
"""The names of the metrics on which a verdict holds, for each pair of models."""


class Remark(NamedTuple):
    """A remark stands under a table. Its `lead` is a few words, which are set in bold."""

    lead: str
    text: str

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}"


def comparisons_of(report: Report, model: str, other: str) -> pd.DataFrame:
    """Return the comparisons of two models, turned so that each difference is `model` minus `other`."""
    rows = report.comparisons
    forward = rows[(rows["model"] == model) & (rows["other"] == other)]
    if len(forward):
        return forward
    rows = rows[(rows["model"] == other) & (rows["other"] == model)]
    return rows.assign(
        model=model, other=other, difference=0 - rows["difference"], low=0 - rows["high"], high=0 - rows["low"]
    )


def is_unpaired(rows: pd.DataFrame) -> bool:
    """Tell whether a pair was compared on different images. A report with no verdicts had paired tests only."""
    return bool(((rows["verdict"] != "") & ~rows["paired"]).any())


def have_same_images(report: Report, models: Sequence[str]) -> bool:
    """Tell whether the models captioned the same images, and not merely as many."""
    rows = _among(report.comparisons, models)
    return len({*rows["images"].dropna(), *(report.images[model] for model in models)}) == 1


def may_be_best(report: Report, metric: str, model: str, others: Sequence[str]) -> bool:
    """Tell whether a model with the best value is significantly ahead of each of the others, and says no less."""
    rows = report.comparisons[report.comparisons["metric"] == metric]
    rows = _among(rows, [model, *others])
    rows = rows[((rows["model"] == model) | (rows["other"] == model))]
    leads = (rows["ahead"] == model) & (rows["cautious"] != model) & rows["significant"]
    return int(leads.sum()) == len(others)


def verdict_text(row: Any) -> str:
    """Put the verdict of a row of a report's comparisons into words."""
    if row.verdict == Verdict.BETTER:
        return f"{row.ahead} is better"
    if row.verdict == Verdict.CAUTIOUS:
        return f"{row.ahead} is more cautious, not better"
    if row.verdict == Verdict.EASIER_IMAGES:
        return f"{row.ahead} is ahead, on easier images"
    if row.verdict == Verdict.NO_DIFFERENCE:
        return "No clear difference"
    if row.verdict == Verdict.CANNOT_TELL:
        return "Cannot tell"
    if row.verdict == Verdict.TOO_FEW:
        return "Too few images to tell"
    if row.significant:
        return f"{row.model if row.difference > 0 else row.other} is higher"
    return "Not significant"  # It was saved before the power of a test was.


def method_verdict(row: Any) -> str:
    """Put the verdict of a row of a report's comparisons of methods into words."""
    if row.verdict == ONE_SEED:
        return "Cannot tell with one seed each"
    if row.verdict == Verdict.DIFFERENT:
        return f"{row.method if row.difference > 0 else row.other} is higher"
    return verdict_text(row)


def remarks_on_withheld(report: Report, models: Sequence[str], metrics: Sequence[str]) -> list[Remark]:
    """Give each reason for which some of these metrics are withheld, with the models that it holds for."""
    affected: dict[str, dict[str, None]] = {}
    for model in models:
        for metric, reason in report.withheld(model).items():
            if metric in metrics:
                affected.setdefault(reason, {})[model] = None
    return [Remark(f"Withheld for {listed(list(names))}", reason) for reason, names in affected.items()]


def remarks_on_pairs(report: Report, models: Sequence[str]) -> list[Remark]:
    """Say which of these models are level, cannot be told apart, lead by saying less, or have different images."""
    decisive = [name for name, metric in report.metrics.items() if metric.headline and metric.better]
    rows = _among(report.comparisons, models)
    rows = rows[rows["metric"].isin(decisive) & (rows["verdict"] != "")]
    level: Scored = {}
    unknown: Scored = {}
    unpaired = []
    for (model, other), tests in rows.groupby(["model", "other"], sort=False):
        pair = str(model), str(other)
        if is_unpaired(tests):
            unpaired.append(f"{listed(pair)} share {counted(int(tests['images'].iloc[0]), 'image')}")
        if tests["significant"].any():
            continue
        is_level = tests["verdict"] == Verdict.NO_DIFFERENCE
        for scored, own in ((level, tests[is_level]), (unknown, tests[~is_level])):
            if len(own):
                scored[pair] = set(own["metric"])

    remarks = [remark for verdict in HOLLOW_LEADS for remark in _remarks_on_hollow_leads(report, rows, verdict)]
    mixed = level.keys() & unknown.keys()
    if level:
        which = (_level_scores(report, level) or ", on some scores") if mixed else ""
        remarks.append(Remark("No clear difference", f"{_which_pairs(list(level), models)}{which}."))
    if unknown:
        which = ", on other scores" if mixed else ""
        remarks.append(Remark("Cannot tell", f"{_which_pairs(list(unknown), models)}{which}."))
    return remarks + [Remark("Compared unpaired", f"{_some_pairs(unpaired)}.")] * bool(unpaired)


def _remarks_on_hollow_leads(report: Report, leads: pd.DataFrame, verdict: Verdict) -> list[Remark]:
    """Name the models that each one leads with this verdict. Leads of the same kind share a remark."""
    leads = leads[leads["verdict"] == verdict]
    behind = leads["other"].where(leads["model"] == leads["ahead"], leads["model"])
    rivals: dict[tuple[str, str], list[str]] = {}
    for (model, rival), own in leads.groupby(["ahead", behind], sort=False):
        cost = "left out harder images"
        if verdict == Verdict.CAUTIOUS:
            cost = _cost_of_lead(report, comparisons_of(report, str(model), str(rival)), own["metric"])
        rivals.setdefault((str(model), f"on {_labels(report, own['metric'])}, but {cost}"), []).append(str(rival))
    leaders: dict[str, list[str]] = {}
    for (model, how), names in rivals.items():
        leaders.setdefault(f"{listed(names)} {how}", []).append(model)
    texts = (f"{'each of ' * (len(names) > 1)}{listed(names)} leads {what}." for what, names in leaders.items())
    return [Remark(HOLLOW_LEADS[verdict], text) for text in texts]


def _cost_of_lead(report: Report, comparisons: pd.DataFrame, metrics: Iterable[str]) -> str:
    """Name the scores which show that the first model of a pair leads on these metrics by saying less."""
    differences = comparisons.set_index("metric")["difference"]
    companions = {name: up for lead in metrics if lead in METRICS for name, up in METRICS[lead].read_with.items()}
    signs = [
        f"{'higher' if more_is_silence else 'lower'} on {report.metrics[name].label}"
        for name, more_is_silence in companions.items()
        if differences.get(name, 0) * (1 if more_is_silence else -1) >= VISIBLE
    ]
    return f"is {listed(signs)}" if signs else "says less"


def _among(rows: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    return rows[rows["model"].isin(models) & rows["other"].isin(models)]


def _labels(report: Report, metrics: Iterable[str]) -> str:
    return listed([report.metrics[name].label for name in metrics])


def _which_pairs(pairs: Sequence[Pair], models: Sequence[str]) -> str:
    """Name pairs of these models in the shortest way: as all those among some models, or all but a few, or one by one.

    >>> _which_pairs([("a", "b"), ("a", "c"), ("b", "c")], "abcd"), _which_pairs([("a", "b"), ("c", "d")], "abcd")
    ('any two of a, b and c', 'a and b; c and d')
    """
    named = set(map(frozenset, pairs))
    among = [model for model in models if any(model in pair for pair in pairs)]
    others = [listed(pair) for pair in combinations(among, 2) if frozenset(pair) not in named]
    if len(pairs) < 3 or len(others) > min(PAIRS_NAMED, len(pairs) // 2 - 1):
        return _some_pairs([listed(pair) for pair in pairs])
    every = f"any two of {'these models' if len(among) == len(models) else listed(among)}"
    return f"{every} (except {'; '.join(others)})" if others else every


def _level_scores(report: Report, level: Scored) -> str:
    """Name the scores on which all these pairs are level."""
    for_all = set.intersection(*level.values())
    return f", on {_labels(report, [name for name in report.metrics if name in for_all])}" if for_all else ""


def _some_pairs(pairs: Sequence[str]) -> str:
    rest = len(pairs) - PAIRS_NAMED
    return "; ".join([*pairs[:PAIRS_NAMED], *([f"and {counted(rest, 'more pair')}"] if rest > 0 else [])])
