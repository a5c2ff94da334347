"""Add the images of a dataset whose references have one gender, as DATASET-gendered.

python -m benchmarks.gendered_subset DATASET

They hold every picture that goes against a gender stereotype, so a counter-stereotype sweep on them tests the same
pictures for gender as one on the whole dataset, with less to train on.
"""

import argparse
from dataclasses import replace

from analysis import Audit
from app.workspace.workspace import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset")
    workspace = Workspace.locate().secured()
    whole = workspace.dataset(parser.parse_args().dataset)
    audit = Audit(whole, {})
    gendered = {*audit.images(model="References", gender="male"), *audit.images(model="References", gender="female")}
    subset = whole.subset(image_id for image_id in whole.images.index if image_id in gendered)
    workspace.add_dataset(replace(subset, name=f"{whole.name}-gendered"))
    print(subset.images["split"].value_counts().to_string())


if __name__ == "__main__":
    main()
