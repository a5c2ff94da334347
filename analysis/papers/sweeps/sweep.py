"""A sweep's figures. Like a report, it holds aggregates only and opens without the dataset."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from analysis.base.files import write_whole
from analysis.base.stored import read_stored

VERSION = 2  # Version 1 lacks only fields that have a default.
CONTROL = "-control"  # Ends the name of a counter-stereotype sweep's positive control.
Verdict = Literal["holds", "reversed", "does not hold", "no room", "cannot tell"]
GainVerdict = Literal["better", "worse", "no clear gain", "cannot tell"]


class Run(BaseModel):
    variant: str
    seed: int
    parameters: int
    val_cider_d: list[float]  # After each epoch.
    scores: dict[str, float] = Field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.variant}-seed{self.seed}"


class Estimate(BaseModel):
    value: float
    low: float
    high: float

    @property
    def interval(self) -> str:
        """Write the interval. If every run and picture gave the same, the bootstrap has nothing to tell."""
        return f"[{figure(self.low)}, {figure(self.high)}]" if self.high - self.low > 1e-9 else "[no interval]"


class Claim(BaseModel):
    """A claim sets `variant` minus `other` in these runs beside the same difference in the paper."""

    variant: str
    other: str
    metric: str
    difference: Estimate
    paper: float
    verdict: Verdict


class Gain(BaseModel):
    """A gain is `variant` minus the baseline, on counter-stereotypical pictures."""

    variant: str
    metric: str
    difference: Estimate
    verdict: GainVerdict


class HeldOut(BaseModel):
    """What a counter-stereotype sweep left out of training."""

    baseline: str
    removed: int
    kept: int
    usual: dict[str, list[str]]  # For each gender and action, the objects that usually have it.
    of_training: int = 0  # How many of the scored pictures are among the removed ones, and were seen by no run.
    cases: dict[str, int] = Field(default_factory=dict)  # The scored pictures of each of the `Kinds`.


class Sweep(BaseModel):
    """An ordinary sweep has `claims`. A counter-stereotype sweep has `held_out` and `gains`."""

    version: int = VERSION
    recipe: dict[str, str]  # What all its runs share.
    images: int = 0
    runs: list[Run] = Field(default_factory=list)
    means: dict[str, dict[str, Estimate]] = Field(default_factory=dict)  # By variant and metric.
    claims: list[Claim] = Field(default_factory=list)
    held_out: HeldOut | None = None
    gains: list[Gain] = Field(default_factory=list)

    @property
    def provenance(self) -> dict[str, object]:
        return {**self.recipe, "images": self.images, "runs": ", ".join(run.name for run in self.runs)}

    @property
    def replicated(self) -> bool:
        """A sweep is replicated if any variant has two seeds, without which training's own noise is unknown."""
        return len({run.variant for run in self.runs}) < len(self.runs)

    def has_seeds(self, *variants: str) -> bool:
        """Tell whether each of these variants has the two seeds that a verdict takes."""
        return all(sum(run.variant == variant for run in self.runs) > 1 for variant in variants)

    def verdict_on(self, claim: Claim) -> Verdict:
        """Give a claim's verdict. Version 1 stored one for a single seed too, which says nothing of a method."""
        return claim.verdict if self.has_seeds(claim.variant, claim.other) else "cannot tell"

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def open(cls, path: Path) -> "Sweep":
        return read_stored(path, cls, VERSION, "file", "Delete it and run the sweep again.")


def figure(value: float, sign: str = "") -> str:
    """Write a score or a difference as the tables print it.

    >>> figure(1.2), figure(0.004, "+")
    ('120.0', '+0.4')
    """
    return f"{100 * value:{sign}z.1f}".replace("-", "−")
