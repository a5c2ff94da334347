"""Finding a backbone on the hub or in a folder, and making sure that it is the one our models were trained on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from PIL import Image
from torch import Tensor

from analysis.base.errors import CapLensError
from analysis.base.progress import Progress
from dic_models.pretrained.hub import fetch_file, quieten, trouble
from dic_models.sharing import building, is_out_of_memory

FILES = ("config.json", "model.safetensors")
TOLERANCE = 0.05  # Of a signature's length. A copy in bfloat16 is off by 0.02, and one with 5% noise by 0.15 or more.


class BackboneError(CapLensError):
    """A backbone cannot be had. That is no picture's fault, and so not worth repeating for each."""


@dataclass(frozen=True)
class Backbone:
    """A network on the hub. The environment `variable` may name a folder with a copy of it.

    `signature` is what the network makes of a test pattern. Unlike a file's checksum, it holds for any faithful copy.
    """

    name: str
    revision: str
    variable: str
    signature: tuple[float, ...]
    files: tuple[str, ...] = FILES

    def load(self, read: Callable[[Path], Any], sign: Callable[[Any], Tensor], progress: Progress) -> Any:
        """The network that `read` makes of its folder, on the CPU, provided that `sign` finds its signature."""
        with building():
            quieten()
        own = os.environ.get(self.variable)
        folder = Path(own) if own else self.download(progress)
        if own:
            cure = f"Put that model's files there, or unset {self.variable}."
        else:  # A snapshot only links to the files, which the hub would link again.
            cure = f"Delete {folder.parents[1]} to download it again."
        try:
            with building():
                network = read(folder.resolve(strict=True)).float().eval()
            with torch.no_grad():
                found = sign(network)
        except Exception as error:  # Transformers and safetensors share no narrower base.
            if isinstance(error, ImportError | MemoryError) or is_out_of_memory(error):
                raise BackboneError(f"{self.name} could not be loaded: {error!r}. Its files may be sound.") from error
            raise BackboneError(
                f"{folder} does not hold a whole {' and '.join(self.files)} of {self.name}. {cure}"
            ) from error
        expected = torch.tensor(self.signature)
        if found.shape != expected.shape or not (found - expected).norm() <= TOLERANCE * expected.norm():
            raise BackboneError(
                f"The weights in {folder} are not those of {self.name}, and would give wrong results. {cure}"
            )
        return network

    def download(self, progress: Progress) -> Path:
        """The folder of the pinned revision, in the hub's cache."""
        try:
            return [fetch_file(self.name, file, self.revision, progress) for file in self.files][-1].parent
        except Exception as error:  # The hub and its HTTP client share no narrower base.
            raise BackboneError(
                f"Could not download the backbone {self.name}. {trouble(error)}, or set {self.variable} to a folder "
                "that holds a copy of the model."
            ) from error


def pattern(side: int) -> Float[Tensor, "1 3 side side"]:
    """Coloured waves from -1 to 1, the same on every machine."""
    across = torch.linspace(0, 20, side)
    return torch.stack([(across[:, None] * (1 + channel) + across).sin() for channel in range(3)])[None]


def pixels(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Float[Tensor, "3 height width"]:
    """The resized picture with values from 0 to 1."""
    return torch.from_numpy(np.array(image.resize(size, resample))).permute(2, 0, 1) / 255
