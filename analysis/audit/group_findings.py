"""Findings about groups, slices and methods. Each of their tables has already corrected its own family of tests."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.audit.comparisons import Verdict
from analysis.audit.findings import MOST_OF_A_KIND
from analysis.audit.gaps import OTHERS
from analysis.audit.report import records
from analysis.audit.subsets import AND
from analysis.base.notes import counted, listed
from analysis.data.groups import group_name
from analysis.data.runs import described, on_their_own
from analysis.metrics.metric import Description
from analysis.metrics.registry import METRICS

Finding = dict[str, Any]
WORDS_NAMED = 4


def between_unrelated(comparisons: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Drop the comparisons of a method's single checkpoints. One seed's lead says nothing of its method."""
    alone = on_their_own(models)
    return comparisons[comparisons["model"].isin(alone) & comparisons["other"].isin(alone)]


def of_methods(comparisons: pd.DataFrame) -> list[Finding]:
    found = []
    leads = comparisons[(comparisons["verdict"] == Verdict.BETTER) & comparisons["metric"].isin(_told())]
    for row in records(leads.sort_values("q", kind="stable"))[: 2 * MOST_OF_A_KIND]:
        first, second = (
            described(row.method, row.step, row.seeds),
            described(row.other, row.other_step, row.other_seeds),
        )
        ahead, behind = (first, second) if row.ahead == row.method else (second, first)
        metric = METRICS[row.metric]
        sentence = (
            f"{ahead} is better than {behind} on {metric.label} by {_size(metric, row.difference, row.low, row.high)}, "
            "allowing for the spread between seeds."
        )
        test = f"t test over images and seeds, {_corrected(comparisons)}"
        found.append(_finding("method", "", sentence, test, row.q, **worst_first(row.metric)))
    return found


def of_gaps(gaps: pd.DataFrame, groups: pd.DataFrame, detected: bool) -> list[Finding]:
    found = []
    margins = gaps["metric"].map(lambda name: METRICS[name].margin).astype(float)
    notable = gaps[gaps["significant"] & gaps["metric"].isin(_told()) & (gaps["difference"].abs() >= margins)]
    notable = notable.assign(family=[METRICS[name].family for name in notable["metric"]]).sort_values(
        "p", kind="stable"
    )
    distinct = notable.drop_duplicates(["model", "column", "family"])  # BLEU and CIDEr-D would say the same.
    for row in records(distinct.groupby("model").head(MOST_OF_A_KIND)):
        metric = METRICS[row.metric]
        own = groups[
            (groups["model"] == row.model) & (groups["column"] == row.column) & (groups["metric"] == row.metric)
        ]
        values = own.set_index("group")["value"].to_dict()
        worse, better = (row.group, row.other) if metric.sign * row.difference < 0 else (row.other, row.group)
        named = {label: OTHERS if label == OTHERS else group_name(row.column, label) for label in (worse, better)}
        # A gap in a mean over concepts is over those that both groups support, and so not that of their two scores.
        if np.isclose(values[row.group] - values.get(row.other, np.nan), row.difference):
            named = {label: f"{name} ({metric.format(values[label])})" for label, name in named.items()}
        turn = 1 if row.difference > 0 else -1  # The other figures are told in the direction of the gap.
        sentence = (
            f"{row.model} does worse on {metric.label} for {named[worse]} than for {named[better]}: a gap of "
            f"{_size(metric, row.difference, row.low, row.high)}.{_adjustment(metric, row, turn, detected)}"
        )
        if not np.isnan(row.human_difference):
            sentence += f" For the human baseline it is {metric.format(turn * row.human_difference)}."
        shown = worse if worse != OTHERS else better
        evidence = {"group": group_name(row.column, shown), **worst_first(row.metric)}
        found.append(_finding("gap", row.model, sentence, f"Bootstrap, {_corrected(gaps)}", row.q, **evidence))
    return found


def of_words(words: pd.DataFrame) -> list[Finding]:
    found = []
    for _, rows in words.groupby(["model", "column", "group"], sort=False):
        first = records(rows)[0]
        group, quoted = group_name(first.column, first.group), [f"“{word}”" for word in rows["word"][:WORDS_NAMED]]
        sentence = (
            f"{first.model} says {listed(quoted)} more for {group} than for the other groups: {quoted[0]} in "
            f"{first.share:.0%} of its captions against {first.other_share:.0%}."
        )
        if np.isnan(first.reference_share):
            sentence += " With no references to set that against, the pictures themselves may differ so."
        else:
            sentence += (
                f" In the references it is {first.reference_share:.0%} against {first.reference_other_share:.0%}."
            )
        test = "Test of shares, Benjamini-Hochberg over every word and group"
        evidence = {"group": group, "word": first.word}
        found.append(_finding("group word", first.model, sentence, test, first.q, **evidence))
    return _few_of_each(found)


def of_slices(slices: pd.DataFrame) -> list[Finding]:
    """Tell each model's weak slices once. A whole group is left to the gaps, which use all its images."""
    test = f"t test on held-out images, {_corrected(slices)}"
    is_group = slices["slice"].str.contains("=") & ~slices["slice"].str.contains(AND)
    told = slices[slices["confirmed"] & ~is_group].drop_duplicates(["model", "slice"])
    found = [
        _finding(
            "slice",
            row.model,
            slice_sentence(METRICS[row.metric], row),
            test,
            row.q,
            slice=row.slice,
            other=row.other,
            worst=row.metric,
        )
        for row in records(told)
    ]
    return _few_of_each(found)


def worst_first(metric: str) -> dict[str, str]:
    """Give the filter that orders images by a metric, if single captions can be ranked on it."""
    return {"worst": metric} if metric in METRICS and METRICS[metric].ranks_captions else {}


def slice_sentence(metric: Description, row: Any) -> str:
    """Put a row of a report's slices into words."""
    if row.other:
        behind = metric.sign * row.elsewhere < 0
        size, rest = _size(metric, row.value, row.low, row.high), metric.format(abs(row.elsewhere))
        return (
            f"On “{row.slice}”, {row.model} is behind {row.other} on {metric.label} by {size}, over {row.n:,} held-out "
            f"images. Elsewhere it is {'behind' if behind else 'ahead'} by {rest}."
        )
    value, low, high, elsewhere = map(metric.format, (row.value, row.low, row.high, row.elsewhere))
    figures = f"{value} (95% interval {low} to {high}) against {elsewhere} elsewhere, on {row.n:,} held-out images"
    human = "" if np.isnan(row.human) else f" The human baseline has {metric.format(row.human)} there."
    return f"{row.model} is weak on “{row.slice}”: {metric.label} is {figures}.{human}"


def _adjustment(metric: Description, row: Any, turn: int, detected: bool) -> str:
    if np.isnan(row.adjusted):
        return ""
    low, high = map(metric.format, sorted((turn * row.adjusted_low, turn * row.adjusted_high)))
    verdict = "" if row.adjusted_significant else ", which could be chance"
    objects = "detected objects" if detected else "objects"
    adjusted = metric.format(turn * row.adjusted)
    return f" Among pictures with the same {objects} it is {adjusted} ({low} to {high}){verdict}."


def _size(metric: Description, difference: float, low: float, high: float) -> str:
    least, most = map(metric.format, sorted(np.sign(difference) * np.array([low, high])))
    return f"{metric.format(abs(difference))} (95% interval {least} to {most})"


def _told() -> list[str]:
    """List the metrics on which a difference can be a finding."""
    return [name for name, metric in METRICS.items() if metric.headline and metric.in_findings and metric.sign]


def _corrected(rows: pd.DataFrame) -> str:
    return f"Benjamini-Hochberg over {counted(int(rows['q'].notna().sum()), 'test')}"


def _finding(kind: str, model: str, sentence: str, test: str, q: float, **evidence: str) -> Finding:
    filters = {name: value for name, value in {"model": model, **evidence}.items() if value}
    return {"kind": kind, "model": model, "sentence": sentence, "test": test, "q": q, "evidence": filters}


def _few_of_each(findings: list[Finding]) -> list[Finding]:
    told: Counter[str] = Counter()
    kept = []
    for finding in findings:
        told[finding["model"]] += 1
        if told[finding["model"]] <= MOST_OF_A_KIND:
            kept.append(finding)
    return kept
