import pandas as pd

from analysis.causal.balancing import balance_gender
from analysis.data.dataset import Dataset


def test_each_object_ends_as_often_with_men_as_with_women():
    counts = {"a man on a snowboard": 9, "a woman on a snowboard": 2, "a girl with a cat": 5, "a boy with a cat": 3}
    counts |= {"a snowboard": 4, "a man and a woman on a snowboard": 2, "a man smiles": 6}
    captions = [text for text, count in counts.items() for _ in range(count)]
    ids = list(map(str, range(len(captions))))
    images = pd.DataFrame({"file_name": "", "path": "", "split": ""}, pd.Index(ids, name="image_id"))
    balanced = balance_gender(Dataset("toy", images, pd.DataFrame({"image_id": ids, "caption": captions})))
    expected = counts | {"a man on a snowboard": 2, "a girl with a cat": 3}
    assert balanced.references["caption"].value_counts().to_dict() == expected
    assert balanced.images.index.tolist() == balanced.references["image_id"].tolist()
