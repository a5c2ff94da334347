"""A Hugging Face chat model or plain captioner, by its name on the hub or from a folder."""

import hashlib
import json
import logging
from collections.abc import Hashable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from analysis.base.errors import CapLensError
from analysis.base.progress import Progress
from analysis.data.contract import Ability, Captioner
from analysis.data.pictures import stamp
from app.models.memory import Footprint, check_fits
from app.models.provider import DEFAULT_PROMPT, Provider, Settings, changed_meanwhile, register
from app.workspace.workspace import Workspace

if TYPE_CHECKING:
    import torch

    from dic_models.pretrained.vision_language import Network

CHAT_TOKENS, CAPTION_TOKENS = 512, 50
# The files of a folder that make its model. Results or logs that are saved beside them change nothing.
MODEL_FILES = ("*.safetensors", "*config.json", "*.jinja", "chat_template.json", "tokenizer.*", "*.py")


class HuggingFaceSettings(Settings):
    prompt: str = Field(
        "",
        title="Prompt",
        description=f"What a chat model is asked; by default, “{DEFAULT_PROMPT}” A plain captioner goes on from it.",
        examples=[DEFAULT_PROMPT],
    )
    max_tokens: int | None = Field(
        None,
        ge=1,
        title="Most tokens",
        description=f"A caption's limit. Default: {CHAT_TOKENS}, or {CAPTION_TOKENS} for a plain captioner.",
    )
    temperature: float = Field(0, ge=0, le=10, title="Temperature", description="With 0, nothing is left to chance.")
    beams: int | None = Field(None, ge=1, le=64, title="Beams", description="Default: the model's own, usually 1.")
    tiles: bool | None = Field(
        None,
        title="Tiles",
        description="Whether a model such as SmolVLM also sees the picture in tiles, at many times the cost. "
        "Default: on a GPU, and not on the CPU.",
    )
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", title="Precision", description="auto is bfloat16 where the hardware has it, and otherwise float32."
    )
    revision: str | None = Field(None, title="Revision", description="A branch, tag or commit on the hub.")
    device: str | None = Field(None, title="Device", description="cpu, cuda, cuda:N or mps. --device overrules it.")
    batch: int = Field(8, ge=1, le=512, title="Pictures at once", description="It shrinks if they do not fit.")
    trust_remote_code: bool = False  # With no title, no page offers it.
    chat: bool = False
    parameters: int = 0


@register
class HuggingFace(Provider):
    prefix = "hf"
    title = "Hugging Face"
    on_pages = True
    source_help = "A name on the hub, such as HuggingFaceTB/SmolVLM-256M-Instruct, or a folder on the server."
    settings_type = HuggingFaceSettings
    settings: HuggingFaceSettings

    def __init__(self, source: str, settings: HuggingFaceSettings, workspace: Workspace, device: str | None) -> None:
        super().__init__(source, settings, workspace, device)
        self.batch = settings.batch
        self.abilities = frozenset({Ability.SCORE, Ability.ANSWER} if settings.chat else {Ability.SCORE})

    def examine(self, progress: Progress) -> "HuggingFace":
        """Pin the revision, and settle the defaults, so that the model stays the same on any day and device."""
        from dic_models.pretrained.repository import Repository

        given, folder = self.settings, Path(self.source).expanduser()
        source = str(folder.resolve()) if folder.is_dir() else self.source.removeprefix("https://huggingface.co/")
        if folder.is_dir() and given.revision:
            raise CapLensError(f"{source} is a folder, which has no revisions. Leave the revision out.")
        progress(f"Looking at {self.short_name()}", 0, 0)
        repository = Repository.open(source, given.revision, given.trust_remote_code)
        found = repository.examine()
        settled = {
            "revision": repository.revision,
            "precision": str(self._dtype()).removeprefix("torch."),
            "chat": found.chat,
            "parameters": found.parameters,
            "prompt": given.prompt or (DEFAULT_PROMPT if found.chat else ""),
            "max_tokens": given.max_tokens or (CHAT_TOKENS if found.chat else CAPTION_TOKENS),
            "tiles": self._tiles() if found.tiles else None,
        }
        examined = HuggingFace(source, given.model_copy(update=settled), self.workspace, self.device)
        check_fits(examined.short_name(), examined.footprint())
        return examined

    def short_name(self) -> str:
        return Path(self.source).name

    def digest(self) -> str:
        writing = self.settings.model_dump(
            include={"prompt", "max_tokens", "temperature", "beams", "tiles", "precision"}
        )
        return hashlib.sha256(json.dumps([self._version, writing], sort_keys=True).encode()).hexdigest()

    def details(self) -> dict[str, str]:
        kind = "chat model" if self.settings.chat else "plain captioner"
        return {"Network": f"a {kind} of {self.settings.parameters / 1e6:,.0f} million parameters"} | super().details()

    def footprint(self) -> Footprint:
        from dic_models.device import total_memory

        device = self._device()
        place = "the CPU" if device.type == "cpu" else f"{device.type}:{device.index or 0}"
        return Footprint(self.settings.parameters * self._dtype().itemsize, place, total_memory(device))

    def memory_key(self) -> Hashable:
        return self.prefix, self.source, self._version, self.settings.precision, self.device or self.settings.device

    def load(self, progress: Progress) -> "Network":
        from dic_models.pretrained.repository import Repository
        from dic_models.pretrained.vision_language import Network

        repository = Repository.open(self.source, self.settings.revision, self.settings.trust_remote_code)
        network = Network(*repository.load(self._device(), self._dtype(), progress))
        if self._version != self._present_version():
            raise changed_meanwhile(self.source)
        return network

    def captioner(self, loaded: Any) -> Captioner:
        from dic_models.pretrained.vision_language import Decoding, VisionLanguageCaptioner

        given = self.settings
        decoding = Decoding(given.prompt, given.max_tokens or CHAT_TOKENS, given.temperature, given.beams, given.tiles)
        return VisionLanguageCaptioner(self.short_name(), loaded, decoding, self.batch)

    @cached_property
    def _version(self) -> str:
        """The weights as they were when first asked for, so that one run never mixes two checkpoints."""
        return self._present_version()

    def _present_version(self) -> str:
        """Name the weights: by their commit or, since hashing gigabytes is slow, by their files' sizes and times."""
        if self.settings.revision:
            return f"{self.source}@{self.settings.revision}"
        files = sorted(path for pattern in MODEL_FILES for path in Path(self.source).glob(pattern))
        return json.dumps({path.name: stamp(path) for path in files})

    def _tiles(self) -> bool:
        if self.settings.tiles is None and self._device().type == "cpu":
            _say_no_tiles(self.short_name())
            return False
        return self.settings.tiles is not False

    def _device(self) -> "torch.device":
        from dic_models.device import choose_device

        return choose_device(self.device or self.settings.device)

    def _dtype(self) -> "torch.dtype":
        import torch

        from dic_models.device import fast_dtype

        precision = self.settings.precision
        return fast_dtype(self._device()) if precision == "auto" else getattr(torch, precision)


@cache
def _say_no_tiles(model: str) -> None:
    message = "On the CPU, %s sees each picture whole and not also in tiles, which is far quicker. %s"
    logging.getLogger("caplens").info(message, model, "`caplens model add` with --tiles turns them on.")
