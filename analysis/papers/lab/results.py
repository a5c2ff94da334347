"""The lab's results over seeds, and its verdict on whether the adjusted decoders did better than UD.

One run is no result: another seed, or the same seed on another processor, can reverse the decoders' order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from analysis.papers.lab.run import ADJUSTED, AGAINST, MODELS, PLAIN, WITH, Run
from analysis.papers.lab.world import World
from analysis.stats.seeds import Contrast
from analysis.stats.significance import bonferroni

MIN_SEEDS = 3
LEARNED = 0.9  # A decoder that has learned to see names the right person in at least this share of its captions.
BETTER, WORSE, UNCLEAR = "better than", "worse than", "not clearly different from"


@dataclass(frozen=True, eq=False)
class Results:
    """Results are the means, with 95% intervals, of runs that differ in their seed alone.

    Each seed draws its own scenes, so the spread between seeds covers both the scenes and the luck of training.
    """

    runs: Sequence[Run]

    @property
    def worlds(self) -> list[World]:
        return [run.world for run in self.runs]

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Each `model` has a mean accuracy on the `scenes` with and against the association, and one `by_seed`."""
        rows = []
        for model in MODELS.values():
            for scenes in (WITH, AGAINST):
                by_seed = [run.accuracy(model, scenes) for run in self.runs]
                rows.append({"model": model, "scenes": scenes, **_summary(self._mean(by_seed)), "by_seed": by_seed})
        return pd.DataFrame(rows)

    @cached_property
    def gains(self) -> pd.DataFrame:
        """Each adjusted `model` has a gain over UD against the association, paired by seed, and an `outcome`."""
        rows = []
        for model in ADJUSTED:
            gain = self._mean([run.accuracy(model, AGAINST) - run.accuracy(PLAIN, AGAINST) for run in self.runs])
            outcome = UNCLEAR
            if bonferroni(gain.p(0.0), len(ADJUSTED)):
                outcome = BETTER if gain.value > 0 else WORSE
            rows.append({"model": model, **_summary(gain, least=-1), "outcome": outcome})
        return pd.DataFrame(rows)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A decoder's P(Y|do(X)) is its mean P(Y) over the scenes that show X, of which half have the object."""
        rows = []
        for model in MODELS.values():
            chances = np.array([run.chances(model) for run in self.runs])
            with_object, without_object = chances.mean(axis=0)
            halves = {"with_object": with_object, "without_object": without_object}
            rows.append({"estimate": model, **_summary(self._mean(chances.mean(axis=1).tolist())), **halves})
        return pd.DataFrame(rows)

    @property
    def verdict(self) -> str:
        """The verdict says how the baseline did, and how each adjusted decoder compares with it."""
        plain = self.accuracy[self.accuracy["model"] == PLAIN].set_index("scenes")["value"]
        opening = (
            f"Over {len(self.runs)} seeds, the baseline UD has the right word in {plain[WITH]:.1%} of the scenes that "
            f"go with the association, and in {plain[AGAINST]:.1%} of those against it."
        )
        return f"{opening} Against it, {self._comparison()}{self._unfinished()}"

    def _mean(self, by_seed: Sequence[float]) -> Contrast:
        # A few seeds can agree exactly by chance, so their spread is taken to be at least one scene.
        least_spread = 1 / np.count_nonzero(~self.runs[0].usual)
        error = max(np.std(by_seed, ddof=1), least_spread) / np.sqrt(len(by_seed))
        return Contrast(float(np.mean(by_seed)), float(error), len(by_seed) - 1)

    def _comparison(self) -> str:
        clauses = []
        for outcome in (BETTER, WORSE, UNCLEAR):
            gains = self.gains[self.gains["outcome"] == outcome]
            names = [
                f"{_variant(row.model)} ({100 * row.value:+z.1f} points [{100 * row.low:z.1f}, {100 * row.high:z.1f}])"
                for row in gains.itertuples()
            ]
            if names:
                clauses.append(f"{_listed(names)} {'are' if names[1:] else 'is'} {outcome} UD")
        unclear = self.gains[self.gains["outcome"] == UNCLEAR]
        by_correction = (unclear["low"] * unclear["high"] > 0).any()
        return "; ".join(clauses) + (", once the three comparisons are allowed for." if by_correction else ".")

    def _unfinished(self) -> str:
        """Name the decoders that get the person wrong. Nothing confounds the person, so those have yet to see."""
        counts = {model: sum(run.sees_person(model) < LEARNED for run in self.runs) for model in MODELS.values()}
        names = [f"{_variant(model)} with {count} of the seeds" for model, count in counts.items() if count]
        if not names:
            return ""
        return f" Training fell short for {_listed(names)}: even the person, whom nothing confounds, is often wrong."


def results_of(runs: Iterable[Run]) -> list[Results]:
    """Gather runs by their tie and strength, and leave out any setting that has too few seeds."""
    in_order = sorted(runs, key=lambda run: run.world)
    groups = [trained_alike(list(own)) for _, own in groupby(in_order, key=lambda run: run.world.setting)]
    return [Results(alike) for alike in groups if len(alike) >= MIN_SEEDS]


def trained_alike(runs: Sequence[Run]) -> list[Run]:
    """Keep the most runs that were trained in one way. An earlier release's had another schedule."""
    return max(([other for other in runs if other.settings == run.settings] for run in reversed(runs)), key=len)


def too_few_seeds(runs: Sequence[Run]) -> str:
    alike = len(trained_alike(runs))
    others = " that one release of CapLens trained" if alike < len(runs) else ""
    return f"No result yet: it takes {MIN_SEEDS} seeds, and this setting has {alike}{others}. One run is largely luck."


def _summary(mean: Contrast, least: float = 0) -> dict[str, float]:
    low, high = mean.interval()
    return {"value": mean.value, "low": max(low, least), "high": min(high, 1)}


def _variant(model: str) -> str:
    return model.split()[0]


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
