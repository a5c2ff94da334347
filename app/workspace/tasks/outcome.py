"""What a task's test hands back."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Outcome:
    scores: pd.DataFrame  # As `paired_table` makes them.
    outputs: pd.DataFrame  # A row for each item, with what each way answered.
    altered: dict[str, int]  # How many pictures each of f_i and f_R changed.

    @property
    def summary(self) -> str:
        pictures = self.outputs["image_id"].nunique()
        altered = " and ".join(f"{judge} altered {count:,}" for judge, count in self.altered.items())
        return (
            f"{len(self.outputs):,} items from {pictures:,} pictures{altered and f', of which {altered}'}. "
            "Scores are times 100, with 95% intervals from a bootstrap over pictures."
        )
