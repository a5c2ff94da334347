"""Comparing two models, and what may be said of each difference between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.audit.report import tidy
from analysis.metrics.captions import Need
from analysis.metrics.metric import Metric
from analysis.metrics.registry import METRICS, Scores, score_together
from analysis.metrics.sums import Difference, Score
from analysis.stats.significance import FALSE_DISCOVERY_RATE, benjamini_hochberg

PAIRED_FROM = 50
"""Models are compared on their shared images if those are this many, or half of all that one of them captioned."""
QUIETER = 0.05
"""A model that is this far behind on a metric which a score is read with says less, whatever the test finds."""
EASIER = 0.005
"""The shared images are the easier ones if a model scores this much better on them than on all of its own."""
CHANCE = 0.05  # The p value under which a model is taken to say less. Correcting it would favour that model.


class Verdict(StrEnum):
    """What a comparison allows one to say. The first three are said of the model that is `ahead`."""

    BETTER = "better"
    CAUTIOUS = "more cautious"
    EASIER_IMAGES = "ahead on easier images"
    DIFFERENT = "different"
    NO_DIFFERENCE = "no clear difference"
    CANNOT_TELL = "cannot tell"
    TOO_FEW = "too few images"


class Side(NamedTuple):
    """One model of a pair, with its scores `alone` and those that are `compared`, by metric."""

    name: str
    alone: dict[str, Score]
    compared: dict[str, Score]


@dataclass(frozen=True, eq=False)
class Pair:
    """Two models, scored with one CIDEr-D table and over the concepts and words that both support.

    shared: how many images both captioned. paired: whether they are scored on those, or each on its own.
    """

    model: Side
    other: Side
    shared: int
    paired: bool

    @classmethod
    def of(cls, results: Mapping[str, Scores], model: str, other: str) -> "Pair":
        (ours, theirs), shared, paired = score_for_comparing([results[model], results[other]])
        return cls(
            Side(model, results[model].metrics, ours), Side(other, results[other].metrics, theirs), shared, paired
        )

    def differences(self) -> dict[str, Difference]:
        """Give the model's score minus the other's, for each metric that both have."""
        ours, theirs = self.model.compared, self.other.compared
        names = [name for name in ours if name in theirs and METRICS[name].compared]
        return {name: Difference.of(ours[name], theirs[name]) for name in names}


def score_for_comparing(results: Sequence[Scores]) -> tuple[list[dict[str, Score]], int, bool]:
    """Score some models as a `Pair` holds them. Also return its `shared` and `paired`."""
    slices = [scores.slice for scores in results]
    shared = np.all([own.chosen for own in slices], axis=0)
    fewest = min(own.chosen.sum() for own in slices)
    paired = bool(shared.sum() >= min(PAIRED_FROM, fewest / 2))
    common = any((own.captions.captioned != slices[0].captions.captioned).any() for own in slices)

    def scored(images: np.ndarray | bool) -> list[dict[str, Score]]:
        parts = [own.part(own.chosen & images, common) for own in slices]
        return [scores.metrics for scores in score_together(parts)]

    compared = scored(shared if paired else True)
    described = shared & np.all([own.captions.described for own in slices], axis=0)
    if paired and (described != shared).any():
        # Where one model gave no caption, the other's is left out too, or failing on hard images would be a lead.
        for scores, narrower in zip(compared, scored(described), strict=True):
            scores |= {name: score for name, score in narrower.items() if Need.CAPTION in METRICS[name].needs}
    if all((own.chosen == shared).all() for own in slices):
        # Metrics that are made on request take too long to be made again for every pair.
        compared = [alone.metrics | scores for alone, scores in zip(results, compared, strict=True)]
    return compared, int(shared.sum()), paired


def comparison_table(results: Mapping[str, Scores]) -> pd.DataFrame:
    """Compare each pair of these models, as one family of tests."""
    rows = [row for model, other in combinations(results, 2) for row in rows_of(Pair.of(results, model, other))]
    return tidy("comparisons", judge(rows))


def judge(rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """Correct the tests of these rows together, and add each one's `q`, `significant` and `verdict` to it."""
    for row, q in zip(rows, benjamini_hochberg([row["p"] for row in rows]), strict=True):
        row |= {"q": q, "significant": q < FALSE_DISCOVERY_RATE}
        row["verdict"] = _verdict(row).value
    return rows


def rows_of(pair: Pair) -> Iterator[dict[str, Any]]:
    """Describe each difference of a pair, with who is ahead and whether that comes from saying less."""
    differences, avoiding = pair.differences(), _avoiding_hard_images(pair)
    for name, difference in differences.items():
        metric, ours, theirs = METRICS[name], pair.model.compared[name], pair.other.compared[name]
        ahead = "" if _is_padding(difference, ours, theirs) else _ahead(metric, pair, ours.value, theirs.value)
        quieter = _saying_less(metric, pair, differences)
        saying_less = quieter | avoiding if metric.read_with else set()
        if np.isnan(difference.low):
            ahead, saying_less = "", set()
        yield {
            "model": pair.model.name,
            "other": pair.other.name,
            "metric": name,
            "difference": difference.value,
            "low": difference.low,
            "high": difference.high,
            "p": difference.p,
            "images": pair.shared,
            "paired": pair.paired,
            "ahead": ahead,
            "cautious": ahead if ahead in saying_less else min(saying_less, default=""),
            "says less": ahead in quieter,
        }


def _ahead(metric: Metric, pair: Pair, ours: float, theirs: float) -> str:
    """Name the model with the better value, if either has one."""
    lead = abs(theirs) - abs(ours) if metric.better == "zero" else metric.sign * (ours - theirs)
    if np.isnan(lead) or abs(lead) < 1e-9:
        return ""
    return pair.model.name if lead > 0 else pair.other.name


def _is_padding(difference: Difference, ours: Score, theirs: Score) -> bool:
    """Tell whether a difference vanishes, turns round or could be chance once the scores are unpadded."""
    if ours.unpadded is None or theirs.unpadded is None:
        return False
    unpadded = Difference.of(ours.unpadded, theirs.unpadded)
    return unpadded.value * difference.value <= 0 or difference.p < CHANCE <= unpadded.p


def _saying_less(metric: Metric, pair: Pair, differences: Mapping[str, Difference]) -> set[str]:
    """Name the models whose score on this metric may come from saying less than the other."""
    found = set()
    lead = abs(differences[metric.name].value)
    for name, more_is_silence in metric.read_with.items():
        difference = differences.get(name)
        if difference is None or not difference.value:
            continue
        # A gap that could be chance still counts if it is as large as the lead, which it could then explain.
        if difference.p < CHANCE or abs(difference.value) >= np.fmin(lead, QUIETER):
            ours_is_higher = difference.value > 0
            found.add(pair.model.name if ours_is_higher == more_is_silence else pair.other.name)
    return found


def _avoiding_hard_images(pair: Pair) -> set[str]:
    """Name the models that left out images on which their rival makes more mistakes."""
    found = set()
    for side, rival in ((pair.model, pair.other), (pair.other, pair.model)):
        for name in rival.compared:
            metric = METRICS[name]
            if metric.per_caption and Need.CAPTION in metric.needs and _finds_shared_images_easier(metric, rival):
                found.add(side.name)
    return found


def _finds_shared_images_easier(metric: Metric, side: Side) -> bool:
    """Tell whether a model does better on the compared images than on all its own."""
    compared, alone = side.compared[metric.name], side.alone[metric.name]
    if not metric.sign * (compared.value - alone.value) >= EASIER:
        return False
    return Difference.of(compared, alone).p < CHANCE


def _verdict(row: Mapping[str, Any]) -> Verdict:
    metric = METRICS[row["metric"]]
    if np.isnan(row["low"]):
        return Verdict.TOO_FEW
    if not row["significant"]:
        level = -metric.margin <= row["low"] <= 0 <= row["high"] <= metric.margin
        return Verdict.NO_DIFFERENCE if level else Verdict.CANNOT_TELL
    if not metric.sign or not row["ahead"]:
        return Verdict.DIFFERENT
    if row["ahead"] != row["cautious"]:
        return Verdict.BETTER
    return Verdict.CAUTIOUS if row["says less"] else Verdict.EASIER_IMAGES
