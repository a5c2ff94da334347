import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from analysis.data.dataset import Dataset

IMAGES = pd.DataFrame({"file_name": "", "path": "", "split": ""}, pd.Index(list("abcd"), name="image_id"))


@given(st.text("abcd", max_size=8), st.lists(st.sampled_from("abcd"), unique=True))
def test_an_images_references_keep_their_order_in_any_subset(owners, chosen):
    references = pd.DataFrame({"image_id": list(owners), "caption": list(map(str, range(len(owners))))}, dtype=str)
    subset = Dataset("letters", IMAGES, references).subset(chosen)
    assert subset.images.index.tolist() == chosen
    for image_id in "abcde":
        expected = [str(row) for row, owner in enumerate(owners) if owner == image_id and owner in chosen]
        assert subset.references_of(image_id) == expected
