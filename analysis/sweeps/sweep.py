"""A sweep's figures. Like a report, it holds aggregates only and opens without the dataset."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from analysis.files import write_whole
from analysis.stored import read_stored

VERSION = 1
Verdict = Literal["holds", "does not hold", "cannot tell"]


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


class Claim(BaseModel):
    """`variant` minus `other`, here and in the paper."""

    variant: str
    other: str
    metric: str
    difference: Estimate
    paper: float
    verdict: Verdict


class Sweep(BaseModel):
    version: int = VERSION
    recipe: dict[str, str]  # What all its runs share.
    images: int = 0
    runs: list[Run] = Field(default_factory=list)
    means: dict[str, dict[str, Estimate]] = Field(default_factory=dict)  # By variant and metric.
    claims: list[Claim] = Field(default_factory=list)

    @property
    def replicated(self) -> bool:
        """Whether any variant has two seeds, without which nothing is known of training's own noise."""
        return len({run.variant for run in self.runs}) < len(self.runs)

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def open(cls, path: Path) -> "Sweep":
        return read_stored(path, cls, VERSION, "file", "Delete it and run the sweep again.")
