"""Means over training seeds, with an error for both the choice of test pictures and the luck of training."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from analysis.stats.intervals import t_interval
from analysis.stats.significance import t_test


class Contrast(NamedTuple):
    """A contrast is a mean or a difference of means, with its standard error and its degrees of freedom."""

    value: float
    error: float
    freedom: float

    def interval(self) -> tuple[float, float]:
        return t_interval(self.value, self.error, self.freedom)

    def p(self, null: float) -> float:
        """Test the value against `null`. With no spread to speak of, as when no run ever errs, nothing is tested."""
        return t_test(self.value - null, self.error, self.freedom) if self.error > 1e-4 else np.nan


def contrast(seeds: Mapping[str, np.ndarray], signs: Mapping[str, int]) -> Contrast:
    """Estimate a signed sum of variants' means. `seeds` has each variant's draws, shaped (seed, draw).

    The variance is the bootstrap's plus each variant's own between its seeds, as in Welch's test. A variant with one
    seed borrows that of the others. Noise that depends on both seed and picture is in both terms, so the intervals err
    on the wide side. The degrees of freedom are Satterthwaite's.
    """
    draws = np.sum([sign * seeds[name].mean(axis=0) for name, sign in signs.items()], axis=0)
    spreads = {name: (rows[:, 0].var(ddof=1), len(rows) - 1) for name, rows in seeds.items() if len(rows) > 1}
    pooled_freedom = sum(freedom for _, freedom in spreads.values())
    pooled = sum(spread * freedom for spread, freedom in spreads.values()) / max(pooled_freedom, 1), pooled_freedom
    variance, doubt = np.nanvar(draws[1:]), 0.0
    for name in signs:
        spread, freedom = spreads.get(name, pooled)
        variance += spread / len(seeds[name])
        doubt += (spread / len(seeds[name])) ** 2 / max(freedom, 1)
    return Contrast(float(draws[0]), float(variance**0.5), variance**2 / doubt if doubt else np.inf)
