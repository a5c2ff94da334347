"""A click on a bar of the removal experiment lists the captions that the bar counted."""

import random

import pandas as pd
import pytest

from analysis.causal.effects import (
    CONTROL,
    DROPPED,
    ERASED,
    MEASURES,
    ORIGINAL,
    counted_cases,
    removal_cases,
    removal_effects,
)
from analysis.charts.palette import model_styles
from analysis.charts.removals import effects_chart

OBJECTS = ["horse", "dog", "bench"]


def random_trials(seed):
    """Captions as their words, so that the test can count without the word lists. Some are absent, as from a file."""
    chance = random.Random(seed)

    def caption():
        return (
            chance.choice(["man", "woman", "someone"]),
            chance.choice(["riding", "sitting", "near"]),
            *chance.sample(OBJECTS, 2),
        )

    trials = {}
    for model in "ab":
        for image_id in map(str, range(90)):
            original = trials[model, image_id, "", ORIGINAL] = caption()
            for label in OBJECTS:
                for treatment in ERASED, CONTROL, DROPPED:
                    trials[model, image_id, label, treatment] = chance.choice([original, caption()])
    return {key: words for key, words in trials.items() if key[0] == "a" or chance.random() < 0.9}


def count(measure, label, before, after):
    others = set(before[2:]) - {label}
    return {
        "gender flips": ({before[0], after[0]} == {"man", "woman"}, before[0] != "someone"),
        "action flips": (before[1] not in ("near", after[1]), before[1] != "near"),
        "still named": (label in before and label in after, label in before),
        "others kept": (len(others & set(after)), len(others)),
    }[measure]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("measure", MEASURES)
def test_every_bar_opens_exactly_its_cases(measure, seed):
    words = random_trials(seed)
    rows = [(*key, "{} {} a {} and a {}".format(*caption)) for key, caption in words.items()]
    trials = pd.DataFrame(rows, columns=["model", "image_id", "object", "treatment", "caption"])
    bars = effects_chart(removal_effects(trials), measure, model_styles(["a", "b"]), {}).data
    cases = removal_cases(trials)
    assert len(bars) == 6
    for bar in bars.itertuples():
        expected = {
            image_id: count(measure, label, words[model, image_id, "", ORIGINAL], after)
            for (model, image_id, label, treatment), after in words.items()
            if (model, label, treatment) == (bar.model, bar.object, ERASED) and (model, image_id, "", ORIGINAL) in words
        }
        opened = counted_cases(cases, bar.object, measure, bar.model)
        listed = sorted(zip(opened["image_id"], opened["hits"], opened["n"], strict=True))
        assert listed == sorted((image_id, hits, n) for image_id, (hits, n) in expected.items() if n)
        assert (opened["hits"].sum(), opened["n"].sum()) == (bar.hits, bar.n)
