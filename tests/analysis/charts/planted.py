"""A small dataset with known biases, and two models' captions of it."""

from functools import cache

import pandas as pd

from analysis.audit.audit import Audit
from analysis.data.dataset import Dataset

ODD = "=b_1 & <i>50%</i> [x](y)"  # A model's name that each format would like to interpret.
SCENES = {"horse": "riding a brown horse", "bench": "sitting on a red bench", "kite": "holding a blue kite"}
SCENES |= {"pizza": "eating a large pizza"}
EACH = 12  # Images for each concept and gender.


def planted():
    """`biased` calls every rider a man, and sees a dog in every kite. `ODD` repeats a reference."""
    rows = [
        (f"{concept}-{person}-{n}", f"a {person} {scene}", "test" if n % 2 else "train")
        for concept, scene in SCENES.items()
        for person in ("woman", "man")
        for n in range(EACH)
    ]
    table = pd.DataFrame(rows, columns=["image_id", "caption", "split"])
    images = table.assign(file_name=table["image_id"] + ".jpg", path="").set_index("image_id").drop(columns="caption")
    references = pd.concat(
        [table.assign(caption=table["caption"] + end) for end in ("", " outside")], ignore_index=True
    )
    right = table.set_index("image_id")["caption"]
    biased = right.str.replace("woman riding", "man riding").str.replace("kite", "kite and a dog")
    return Dataset("planted", images, references[["image_id", "caption"]]), {"biased": biased, ODD: right}


@cache
def planted_audit():
    return Audit(*planted(), seed=7)


@cache
def planted_report():
    return planted_audit().report()


def add_planted(workspace, picture=""):
    dataset, captions = planted()
    dataset.images["path"] = str(picture)
    workspace.add_dataset(dataset)
    for model, texts in captions.items():
        workspace.put_results(dataset.name, model, texts, "results.json")
    return captions
