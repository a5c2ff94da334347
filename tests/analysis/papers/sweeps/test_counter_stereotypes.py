from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.data.dataset import Dataset
from analysis.export.formats import files_of
from analysis.papers.sweeps.counter_stereotypes import CounterStereotypes
from analysis.papers.sweeps.exhibits import tables_of
from analysis.papers.sweeps.gain_exhibits import gain_sentences, gain_summary, gains_chart
from analysis.papers.sweeps.gains import summarise_gains
from analysis.papers.sweeps.sweep import HeldOut, Run, Sweep
from tests.analysis.papers.sweeps.test_estimates import simulated


def dataset(captions):
    ids = pd.Index([str(number) for number in range(len(captions))], name="image_id")
    images = pd.DataFrame({"file_name": "", "path": "", "split": ""}, ids)
    return Dataset("scenes", images, pd.DataFrame({"image_id": ids, "caption": captions}))


@pytest.fixture(scope="module")
def stereotypes():
    counts = {
        "a man riding a skateboard": 30,
        "a woman riding a skateboard": 2,
        "a woman holding a hair drier": 15,
        "a man holding a hair drier": 10,
        "a man with a dog": 40,
        "a woman with a dog": 10,
        "a cat sitting": 19,
        "a zebra grazing": 30,
    }
    return CounterStereotypes.of(dataset([caption for caption, count in counts.items() for _ in range(count)]))


def test_a_stereotype_needs_support_and_is_relative_to_the_whole_set(stereotypes):
    usual = stereotypes.described()
    assert [usual[word] for word in ("male", "female", "ride", "graze")] == [
        ["skateboard"],
        ["hair drier"],
        ["skateboard"],
        ["zebra"],
    ]
    assert not {"dog", "cat"} & {name for objects in usual.values() for name in objects}


@pytest.mark.parametrize(
    ("caption", "against"),
    [
        ("a woman with a skateboard", True),
        ("a man with a hair drier", True),
        ("a man holding a skateboard", True),
        ("a zebra running", True),
        ("a man riding a skateboard", False),
        ("a woman with a skateboard and a hair drier", False),
        ("a man and a woman with a skateboard", False),
        ("a woman with a dog", False),
        ("a zebra in a field", False),
        ("a cat running", False),
    ],
)
def test_which_pictures_go_against_a_stereotype(stereotypes, caption, against):
    assert stereotypes.pictures(dataset([caption])) == ["0"] * against


def scored(stereotypes, references, said):
    test = dataset(references)
    draws = stereotypes.draws(test, {run: dict(zip(test.images.index, own, strict=True)) for run, own in said.items()})
    return {measure: [draws[run][measure][0] for run in said] for measure in next(iter(draws.values()))}


def test_neither_saying_less_nor_saying_both_counts_as_right(stereotypes):
    references = ["a woman holding a skateboard"] * 8 + ["a man with a hair drier"] * 8
    said = {
        "right": references,
        "stereotyped": ["a man riding a skateboard"] * 8 + ["a woman with a hair drier"] * 8,
        "cautious": ["a person with a thing"] * 16,
        "both": ["a man jumping and a woman holding a skateboard"] * 16,
    }
    found = scored(stereotypes, references, said)
    assert found["right_gender"] == found["right_action"] == [1, 0, 0, 0]
    assert found["no_wrong_gender"] == found["no_usual_action"] == [1, 0, 1, 1]


def test_always_saying_man_scores_a_half_however_many_men_there_are(stereotypes):
    references = ["a woman with a skateboard"] * 6 + ["a man with a hair drier"] * 30
    assert scored(stereotypes, references, {"man": ["a man"] * 36})["right_gender"] == [0.5]
    assert "right_gender" not in scored(stereotypes, references[6:], {"man": ["a man"] * 30})


@pytest.mark.parametrize(
    ("dic", "control", "seeds", "verdict", "words"),
    [
        (0.1, 0.2, 3, "better", "UD-DIC is better than UD"),
        (-0.1, 0.2, 3, "worse", "UD-DIC is worse than UD"),
        (0.0, 0.2, 3, "no clear gain", "no clear gain over UD on every measure. The control shows that"),
        (0.0, 0.0, 3, "cannot tell", "The control cannot be told from UD"),
        (0.1, 0.2, 1, "cannot tell", "No verdict yet"),
    ],
)
def test_no_gain_is_reported_only_if_the_control_shows_that_one_could_be_seen(dic, control, seeds, verdict, words):
    means = {"ud": 0.5, "ud-control": 0.5 + control, "ud-dic": 0.5 + dic}
    runs = [Run(variant=name, seed=seed, parameters=1, val_cider_d=[]) for name in means for seed in range(seeds)]
    random, agreeing = np.random.default_rng(0), 0
    for _ in range(40):
        found = simulated(random, means, dict.fromkeys(means, seeds), 0.005, 0.005)
        draws = {run.name: {"right_gender": found[run.variant][run.seed]} for run in runs}
        sweep = summarise_gains({}, runs, draws, HeldOut(baseline="ud", removed=1, kept=9, usual={}), 9)
        verdicts = {gain.variant: gain.verdict for gain in sweep.gains}
        agreeing += verdicts["ud-dic"] == verdict and words in " ".join([gain_summary(sweep), *gain_sentences(sweep)])
    assert agreeing >= 30


def test_a_version_2_sweep_opens_and_exports():
    sweep = Sweep.open(Path(__file__).with_name("version-2.json"))
    assert "UD (control)" in files_of(tables_of(sweep)["variants"])["tex"]()
    assert len(tables_of(sweep)["runs"].rows) == len(sweep.runs) == 6
    assert "Right gender: UD-BD" in files_of(gains_chart(sweep))["svg"]()
