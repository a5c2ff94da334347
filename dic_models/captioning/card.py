"""The JSON half of a checkpoint: all that is needed to rebuild the decoder, and how it was trained."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from dic_models.captioning.config import Schedule, SelfCritical, Sizes, Variant
from dic_models.captioning.vocabulary import Vocabulary
from dic_models.storage import Settings, read_settings

VERSION = 3


class Epoch(BaseModel):
    loss: float
    val_cider_d: float
    reward: float | None = None  # In a self-critical epoch, the sampled captions' mean reward.


class Card(Settings):
    version: int = VERSION
    variant: Variant
    sizes: Sizes
    schedule: Schedule
    self_critical: SelfCritical | None = None  # Its epochs follow those of `schedule` in `history`.
    training_boxes: Literal["annotated", "detected", "given"]
    feature_digests: dict[str, str] = Field(default_factory=dict)  # Of a few images' given features, by id.
    history: list[Epoch] = Field(default_factory=list)
    vocabulary: Vocabulary

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """Mark the dictionaries of versions 1 and 2 as plain. The fields that version 1 lacks have defaults."""
        if stored.get("version", VERSION) < 3 and isinstance(stored.get("sizes"), dict):
            return stored | {"sizes": stored["sizes"] | {"standardised_dictionaries": False}}
        return stored

    @classmethod
    def read(cls, folder: Path) -> "Card":
        return read_settings(folder, cls, VERSION)

    @property
    def epochs(self) -> int:
        return self.schedule.epochs + (self.self_critical.epochs if self.self_critical else 0)

    @property
    def earlier_epochs(self) -> int:
        """The number of epochs in `history` that come from the model which a self-critical run started from."""
        return self.schedule.epochs if self.self_critical else 0

    @property
    def finished(self) -> bool:
        return len(self.history) == self.epochs

    @property
    def kept(self) -> int | None:
        """The place in `history` of the epoch whose weights are stored: the last stage's best on val."""
        stage = range(self.earlier_epochs, len(self.history))
        # Of epochs that tie, the latest is kept.
        return max(reversed(stage), key=lambda place: self.history[place].val_cider_d, default=None)
