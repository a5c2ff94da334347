import json
from pathlib import Path

import numpy as np
import pytest

from analysis.base.errors import CapLensError
from analysis.export.formats import files_of
from analysis.papers.sweeps.estimates import difference_of, summarise
from analysis.papers.sweeps.exhibits import claims_chart, tables_of
from analysis.papers.sweeps.sweep import Run, Sweep
from analysis.stats.seeds import contrast


def simulated(random, means, seeds, luck, pictures):
    """Each variant's draws of CIDEr-D, with this much spread between seeds and between test sets."""
    return {
        name: (mean + random.normal(0, pictures) + random.normal(0, luck, (seeds[name], 1)))
        + np.append(0, random.normal(0, pictures, 300))
        for name, mean in means.items()
    }


@pytest.mark.parametrize(("luck", "pictures"), [(0.02, 0.005), (0.01, 0.01), (0.002, 0.01)])
def test_intervals_cover_the_true_difference(luck, pictures):
    random, means, seeds = np.random.default_rng(0), {"a": 1.0, "b": 1.1, "c": 1.03}, {"a": 3, "b": 3, "c": 1}
    contrasts = [contrast(simulated(random, means, seeds, luck, pictures), {"c": 1, "a": -1}) for _ in range(400)]
    found = [difference_of(each, "cider_d") for each in contrasts]
    assert 0.92 < np.mean([each.low < 0.03 < each.high for each in found]) < 0.98


def test_a_variant_whose_seeds_vary_more_than_the_others_is_not_called_different_for_that():
    random, steady = np.random.default_rng(0), {"a": 1.0, "b": 1.0}
    p = []
    for _ in range(1000):
        draws = simulated(random, steady, {"a": 3, "b": 3}, 0.002, 0.002)
        draws |= simulated(random, {"c": 1.0}, {"c": 3}, 0.03, 0.002)
        p.append(contrast(draws, {"c": 1, "a": -1}).p(0))
    assert np.mean(np.array(p) < 0.05) < 0.09


@pytest.mark.parametrize(
    ("gain", "noise", "seeds", "verdict"),
    [
        (0.02, 0.002, 3, "holds"),
        (0.0, 0.002, 3, "does not hold"),
        (-0.05, 0.002, 3, "reversed"),
        (0.02, 0.05, 3, "cannot tell"),
        (0.2, 0.002, 1, "cannot tell"),
    ],
)
def test_a_claim_is_judged_against_zero_and_against_the_paper(gain, noise, seeds, verdict):
    means = {"ud": 1.0, "ud-dic": 1 + gain}
    runs = [Run(variant="ud", seed=seed, parameters=1, val_cider_d=[]) for seed in range(3)]
    runs += [Run(variant="ud-dic", seed=seed, parameters=1, val_cider_d=[]) for seed in range(seeds)]
    random, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        found = simulated(random, means, {"ud": 3, "ud-dic": seeds}, noise, noise)
        [claim] = summarise({}, runs, {run.name: {"cider_d": found[run.variant][run.seed]} for run in runs}, 9).claims
        verdicts.append(claim.verdict)
    assert (claim.variant, claim.other, claim.paper) == ("ud-dic", "ud", 0.035)
    assert verdicts.count(verdict) >= 30


@pytest.mark.parametrize(
    ("metric", "level", "verdict"),
    [("gender_accuracy", 0.8, "does not hold"), ("gender_accuracy", 0.95, "no room"), ("chair_s", 0.02, "no room")],
)
def test_a_gain_that_no_model_could_reach_is_not_held_against_a_claim(metric, level, verdict):
    runs = [Run(variant=name, seed=seed, parameters=1, val_cider_d=[]) for name in ("ud", "ud-dic") for seed in (0, 1)]
    random = np.random.default_rng(0)
    draws = {run.name: {metric: level + np.append(0, random.normal(0, 0.002, 300))} for run in runs}
    assert [claim.verdict for claim in summarise({}, runs, draws, 9).claims] == [verdict]


def test_intervals_stay_within_a_metrics_range_and_claim_no_certainty():
    runs = [Run(variant=name, seed=seed, parameters=1, val_cider_d=[]) for name in ("ud", "ud-dic") for seed in (0, 1)]
    shares = dict(zip((run.name for run in runs), [0.1, 0.9, 0.0, 0.0], strict=True))
    sweep = summarise({}, runs, {name: {"chair_s": np.full(9, share)} for name, share in shares.items()}, 9)
    assert [means["chair_s"].interval for means in sweep.means.values()] == ["[0.0, 100.0]", "[no interval]"]
    assert sweep.claims[0].difference.interval == "[−100.0, 100.0]"


def test_a_version_1_sweep_opens_and_exports_and_a_newer_one_is_refused(tmp_path):
    sweep = Sweep.open(Path(__file__).with_name("version-1.json"))
    tables = tables_of(sweep)
    assert "128.8" in files_of(tables["variants"])["tex"]()
    assert len(tables["runs"].rows) == len(sweep.runs) > 2
    assert len(tables["claims"].data) == len(sweep.claims) > 0
    chart = claims_chart(sweep, "cider_d")
    assert "UD-DIC − UD" in files_of(chart)["svg"]() and "ud-dic − ud" in chart.data["comparison"].tolist()
    (tmp_path / "sweep.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(CapLensError, match="format version 99"):
        Sweep.open(tmp_path / "sweep.json")
