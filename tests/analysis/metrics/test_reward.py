import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.metrics.reward import Reward

PETS = Dataset(
    "pets",
    pd.DataFrame(index=["1", "2", "3"]),
    pd.DataFrame({"image_id": ["1", "2", "3"], "caption": ["a puppy sleeps", "a cat eats", "a bird sleeps"]}),
    pd.DataFrame({"image_id": ["1", "1"], "label": ["couch", "teddy bear"]}),
)
CAPTIONS = ["a dog sleeps on a sofa", "a bear and a cat", "a cat eats", "a cat on a sofa"]


def rewards(whole=True, penalty=0.0, batch=("1", "2")):
    return Reward(PETS, whole, penalty)(CAPTIONS, ["1", "2"], batch)


def test_only_an_object_that_no_reference_or_box_has_is_penalised():
    np.testing.assert_allclose(rewards() - rewards(penalty=0.5), [[0, 0.5], [0, 0.5]])


def test_the_two_kinds_of_frequency_agree_only_when_the_batch_is_everything():
    np.testing.assert_allclose(rewards(whole=False, batch=PETS.images.index), rewards())
    assert rewards(whole=False)[0, 0] > rewards()[0, 0] > 0  # "Sleeps" is rarer in the batch.
