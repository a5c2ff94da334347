"""Choosing the device that models run on, and the precision of their heavy layers.

`python -m dic_models.device [NAME]` prints the choice as JSON, for a process that must not load torch itself.
"""

import json
import logging
import shutil
import sys
import warnings
from functools import cache
from typing import NamedTuple

import psutil
import torch

from analysis.base.errors import CapLensError
from analysis.base.memory import keep_freed_memory
from dic_models.sharing import is_out_of_memory, take_turns, turn

log = logging.getLogger("caplens")
INSTALLS = "“Devices” in docs/captioning.md has the install for each card and driver."


class Choice(NamedTuple):
    device: torch.device
    problem: str = ""  # Why the machine's GPU was passed over, and the cure.


def choose_device(name: str | None = None) -> torch.device:
    """The named device, else the first of CUDA, MPS and the CPU that works. It is logged when first chosen."""
    keep_freed_memory()
    device, problem = probe_choice(name)
    if problem:
        _log_once(logging.WARNING, problem)
    _log_once(logging.INFO, f"Running on {describe(device)}.")
    return device


@cache
def probe_choice(name: str | None) -> Choice:
    if name is not None:
        if problem := _problem(name):
            raise CapLensError(
                f"The device {name!r} is not available. {problem} Use cpu, cuda, cuda:N or mps, or leave --device out."
            )
        return Choice(torch.device(name))
    gpu = "mps" if torch.mps.is_available() else "cuda"
    if gpu == "cuda" and not has_card():
        return Choice(torch.device("cpu"))
    if problem := _problem(gpu):
        return Choice(torch.device("cpu"), f"The GPU cannot be used, so models run on the CPU. {problem}")
    return Choice(torch.device(gpu))


def describe(device: torch.device) -> str:
    """The device as a user would name it, with the precision of its heavy layers."""
    names = {"cpu": "the CPU", "mps": "Apple's GPU (mps)"}
    if device.type == "cuda":
        index = torch.cuda.current_device() if device.index is None else device.index
        names["cuda"] = f"{torch.cuda.get_device_name(index)} (cuda:{index})"
    return f"{names.get(device.type, device)}, in {str(fast_dtype(device)).removeprefix('torch.')}"


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # Torch answers for the current card.
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def total_memory(device: torch.device) -> int:
    """Return the number of bytes that a device has in all."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return torch.mps.recommended_max_memory() if device.type == "mps" else psutil.virtual_memory().total


def mixed_precision(device: torch.device) -> torch.autocast:
    enabled = fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)


def has_card() -> bool:
    """Whether there is a card to try. NVIDIA's driver brings nvidia-smi, even where torch cannot use the card."""
    return bool(shutil.which("nvidia-smi")) or torch.cuda.device_count() > 0


def _problem(name: str) -> str:
    """Torch's reason why the device cannot compute, with the cure, or "" if it can.

    A card that this build has no kernels for still counts as available, so only real work can tell.
    """
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            _compute(torch.device(name))
        except Exception as error:  # Torch has a different kind for each way of failing.
            # A warning may hold the very command to install. An error's later lines are for torch's developers.
            end = ". " if isinstance(error, NotImplementedError) else "\n"  # That one goes on to list every backend.
            said = [*(str(warning.message) for warning in warned), str(error).strip().partition(end)[0]]
            reasons = dict.fromkeys(" ".join(text.split()).rstrip(".") for text in said)
            return f"Torch {torch.__version__} says: {'. '.join(reasons)}.{_cure(name, ' '.join(said), error)}"
    return ""


def _compute(device: torch.device) -> None:
    """A product and a convolution, which come from different libraries."""
    if device.type == "mps":
        take_turns()
    with turn():
        ones = torch.ones(1, 1, 4, 4, device=device)
        torch.nn.functional.conv2d(ones @ ones, ones).item()


def _cure(name: str, reason: str, error: Exception) -> str:
    if is_out_of_memory(error):
        return " Another program holds the GPU's memory: close it, or choose a free card with --device cuda:N."
    if name.startswith("mps"):
        return " MPS is Apple's GPU, and needs a Mac with a recent macOS."
    if not name.startswith("cuda"):
        return ""
    if not torch.backends.cuda.is_built():
        return f" Install a torch that was built for CUDA. {INSTALLS}"
    if "driver" in reason:
        return f" Update the NVIDIA driver, or install a torch that was built for an older CUDA. {INSTALLS}"
    if "kernel image" in reason or "capability" in reason:
        return f" Install a torch that was built for this card. {INSTALLS}"
    return " Check the card with nvidia-smi, and CUDA_VISIBLE_DEVICES if it is set."


@cache
def _log_once(level: int, message: str) -> None:
    log.log(level, message)


def report(name: str | None = None) -> tuple[str, str]:
    """The device that `name` chooses, in words, and any problem. The first is empty if `name` is refused."""
    try:
        device, problem = probe_choice(name)
    except CapLensError as error:
        return "", str(error)
    return describe(device), problem


if __name__ == "__main__":
    print(json.dumps(report(*sys.argv[1:])))
