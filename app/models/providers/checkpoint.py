"""Our own captioners: the bundled ones, and any checkpoint that `caplens train` wrote."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.base.progress import Progress, silent
from analysis.data.contract import Ability
from analysis.data.pictures import Picture, stamp
from app.models.backbones import load_extractor
from app.models.provider import Provider, Settings, changed_meanwhile, register
from app.workspace.checkpoints import find_weights, outline_of
from app.workspace.workspace import Workspace
from dic_models.captioning.config import described
from dic_models.storage import WEIGHTS

if TYPE_CHECKING:
    from dic_models.captioning.captioner import RegionCaptioner


@register
class Checkpoint(Provider):
    """The source is the checkpoint's folder. Its few megabytes are not counted against the memory budget."""

    prefix = "checkpoint"
    abilities = frozenset({Ability.SCORE, Ability.ATTENTION, Ability.GRADIENTS, Ability.BOXES})

    def digest(self) -> str:
        with self.running() as captioner:
            return captioner.digest

    def load(self, progress: Progress) -> "RegionCaptioner":
        from dic_models.captioning.captioner import RegionCaptioner

        captioner = RegionCaptioner.load(Path(self.source), load_extractor(self.workspace, self.device))
        _ = captioner.digest  # Hashed now, while the file is the one that was loaded.
        if self._version != stamp(Path(self.source) / WEIGHTS):
            raise changed_meanwhile(self.source)
        return captioner

    def examine(self, progress: Progress) -> "Checkpoint":
        folder = find_weights(self.workspace, self.source).parent
        return Checkpoint(str(folder.absolute()), self.settings, self.workspace, self.device)

    def short_name(self) -> str:
        return Path(self.source).name

    def details(self) -> dict[str, str]:
        card, pictures = outline_of(Path(self.source))
        trained = f"{pictures:,} pictures of {card.dataset}"
        return {"Architecture": described(card.variant), "Trained on": trained, "Seed": str(card.seed)}

    def memory_key(self) -> Hashable:
        return super().memory_key(), self._version

    def prepare(self, pictures: Sequence[Picture], progress: Progress) -> None:
        load_extractor(self.workspace, self.device)(pictures, progress)

    def trained_on(self, image_id: str, picture: Picture) -> bool:
        with self.running() as captioner:
            return captioner.trained_on(image_id, picture)

    @cached_property
    def _version(self) -> str:
        """The weights as they were when first asked for, since training replaces them after each better epoch."""
        return stamp(Path(self.source) / WEIGHTS)


def load_checkpoint(workspace: Workspace, model: str, device: str | None = None) -> "RegionCaptioner":
    """Load one of our captioners bare, for the papers' experiments and the benchmarks, which work on regions."""
    return Checkpoint(model, Settings(), workspace, device).examine(silent).load(silent)
