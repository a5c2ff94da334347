"""Means over seeds, with intervals for both the choice of test pictures and the luck of training."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from analysis.papers.sweeps.paper import COLUMNS, COMPARISONS, FIGURES, gap
from analysis.papers.sweeps.sweep import Claim, Estimate, Run, Sweep, Verdict
from analysis.stats.seeds import Contrast, contrast
from analysis.stats.significance import discoveries

Draws = Mapping[str, Mapping[str, np.ndarray]]
"""By run and metric, the value and then its paired resamples over pictures."""


def mean_of(found: Contrast, metric: str) -> Estimate:
    """Give a mean with its interval, cut to what the metric can be. With two seeds it often reaches far beyond."""
    low, high = np.clip(found.interval(), 0, _highest(metric))
    return Estimate(value=found.value, low=low, high=high)


def difference_of(found: Contrast, metric: str) -> Estimate:
    low, high = np.clip(found.interval(), -_highest(metric), _highest(metric))
    return Estimate(value=found.value, low=low, high=high)


def _highest(metric: str) -> float:
    return 10.0 if metric == "cider_d" else 1.0


def with_scores(
    recipe: dict[str, str], runs: Sequence[Run], draws: Draws, images: int, wanted: Iterable[str]
) -> tuple[Sweep, dict[str, dict[str, np.ndarray]]]:
    """Make a sweep with its runs' scores and its variants' means. Also return the draws by metric and variant.

    A metric that any run has too few cases for is left out.
    """
    metrics = [metric for metric in wanted if all(metric in draws[run.name] for run in runs)]
    variants = list(dict.fromkeys(run.variant for run in runs))
    seeds = {
        metric: {name: np.array([draws[run.name][metric] for run in runs if run.variant == name]) for name in variants}
        for metric in metrics
    }
    sweep = Sweep(
        recipe=recipe,
        images=images,
        runs=[run.model_copy(update={"scores": {m: float(draws[run.name][m][0]) for m in metrics}}) for run in runs],
        means={name: {m: mean_of(contrast(seeds[m], {name: 1}), m) for m in metrics} for name in variants},
    )
    return sweep, seeds


def summarise(recipe: dict[str, str], runs: Sequence[Run], draws: Draws, images: int) -> Sweep:
    """Make an ordinary sweep, with a verdict on each of the paper's claims that its runs bear on."""
    sweep, seeds = with_scores(recipe, runs, draws, images, COLUMNS)
    tested = {
        (one, other, metric): contrast(seeds[metric], {one: 1, other: -1})
        for one, other in COMPARISONS
        for metric in seeds
        if {one, other} <= sweep.means.keys() and metric in FIGURES[one].keys() & FIGURES[other].keys()
    }
    return sweep.model_copy(update={"claims": _judge(tested, sweep)})


def _judge(tested: Mapping[tuple[str, str, str], Contrast], sweep: Sweep) -> list[Claim]:
    """Give each of the paper's claims a verdict.

    A significant difference bears a claim out or reverses it. Any other fails the claim if it is significantly short
    of the paper's, unless no model could reach that. Each of the two families of tests is corrected by
    Benjamini-Hochberg. One seed is not tested.
    """
    papers = [gap(*claim, sweep.recipe.get("preset", "")) for claim in tested]

    def differ_from(values: Iterable[float]) -> np.ndarray:
        p = [found.p(value) for found, value in zip(tested.values(), values, strict=True)]
        return discoveries(np.where([sweep.has_seeds(one, other) for one, other, _ in tested], p, np.nan))

    moved, unlike = differ_from([0.0] * len(papers)), differ_from(papers)
    claims = []
    for row, ((one, other, metric), found) in enumerate(tested.items()):
        verdict: Verdict = "cannot tell"
        if moved[row] and papers[row]:
            verdict = "holds" if found.value * papers[row] > 0 else "reversed"
        elif unlike[row] and (found.value - papers[row]) * papers[row] < 0:
            needed = sweep.means[other][metric].value + papers[row]
            verdict = "does not hold" if 0 <= needed <= _highest(metric) else "no room"
        difference = difference_of(found, metric)
        claims.append(
            Claim(variant=one, other=other, metric=metric, difference=difference, paper=papers[row], verdict=verdict)
        )
    return claims
