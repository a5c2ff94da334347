"""The resume file, from which a stopped run of a captioner or a task model goes on.

It is a safetensors file with the network's weights as `network/NAME` and the optimiser's state as
`optimiser/PARAMETER/NAME`. Its metadata has the format's `version` and the run's `position`, as JSON.
"""

import json
from collections import defaultdict
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from analysis.base.errors import CapLensError, require_version
from analysis.base.files import write_whole
from dic_models.sharing import is_out_of_memory
from dic_models.storage import RESUME

VERSION = 2


class Position(BaseModel):
    """How far a run has come."""

    done: int  # The finished units of work: a captioner's epochs, or a task model's pools of batches.
    history: list[dict[str, float | None]]  # The figures of each finished epoch.


def write_resume_file(folder: Path, network: nn.Module, optimiser: torch.optim.Optimizer, position: Position) -> None:
    """Store the weights and the optimiser's state in full precision, so that a resumed run equals an unbroken one."""
    tensors = {f"network/{name}": tensor.cpu() for name, tensor in network.state_dict().items()}
    for parameter, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{parameter}/{name}": tensor.cpu() for name, tensor in state.items()}
    metadata = {"version": str(VERSION), "position": json.dumps(position.model_dump())}
    write_whole(folder / RESUME, save(tensors, metadata))


def read_resume_file(folder: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> Position:
    """Put the stored state into `network` and `optimiser`, and return the position to go on from."""
    path = folder / RESUME
    try:
        metadata, tensors = _read(path)
        version = int(metadata.get("version", 1))  # A task model's file of version 1 has it inside `run`.
        require_version(path, version, VERSION)
        if version == 1:
            position = _position_of_version_1(metadata)
            tensors = {_key_of_version_1(key): tensor for key, tensor in tensors.items()}
        else:
            position = Position.model_validate(json.loads(metadata["position"]))
        _restore(tensors, network, optimiser)
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):  # The file is sound, and deleting it would lose the run.
            raise
        raise CapLensError(f"{path} is damaged, or from another run. Delete it to train from the start.") from error
    return position


def _read(path: Path) -> tuple[dict[str, str], dict[str, Tensor]]:
    with safe_open(path, "pt") as stored:
        keys = stored.keys()
        # Copies, because Windows cannot replace a file that is still mapped.
        return stored.metadata() or {}, {key: stored.get_tensor(key).clone() for key in keys}


def _restore(tensors: dict[str, Tensor], network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    weights = {}
    states: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        owner, name = key.split("/", 1)
        if owner == "network":
            weights[name] = tensor
        else:
            parameter, name = name.split("/")
            states[int(parameter)][name] = tensor
    network.load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(states)})


def _position_of_version_1(metadata: dict[str, str]) -> Position:
    """Version 1 has two layouts: `history` for a captioner, and `run` for a task model."""
    if "history" in metadata:
        history = json.loads(metadata["history"])
        return Position(done=len(history), history=history)
    run = json.loads(metadata["run"])
    return Position(done=run["done"], history=[{"val_loss": loss} for loss in run["losses"]])


def _key_of_version_1(key: str) -> str:
    owner, name = key.split("/")
    return f"network/{name}" if owner in ("decoder", "network") else f"optimiser/{key}"
