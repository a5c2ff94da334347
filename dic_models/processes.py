"""The processes that share a job: one alone, or all that `torchrun` started, joined by Accelerate."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import nn

from analysis.base.errors import CapLensError
from dic_models.device import choose_device, has_card

Item = TypeVar("Item")
PATIENCE = timedelta(hours=12)  # The others wait while one process extracts, learns a dictionary or writes a table.


class Processes:
    """A process on its own. It needs no Accelerate, whose state is global and so fixes one device for good."""

    rank, count = 0, 1

    def __init__(self, device: torch.device) -> None:
        self.device = device

    @property
    def leads(self) -> bool:
        """Only the first process writes results and talks to the user."""
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> list[Item]:
        return list(items[self.rank :: self.count])

    def total(self, value: float) -> float:
        """The sum of every process's `value`."""
        return value

    def wait(self) -> None:
        """Until every process has come this far."""

    def averaging(self, network: nn.Module) -> nn.Module:
        """`network`, starting from the first process's weights, with its gradients averaged over the processes."""
        return network


class _Launched(Processes):
    _accelerator: Any

    def __init__(self, device: torch.device) -> None:
        from accelerate import Accelerator, InitProcessGroupKwargs

        nccl = device.type == "cuda" and torch.distributed.is_nccl_available()  # Torch for Windows lacks it.
        settings = InitProcessGroupKwargs(backend="nccl" if nccl else "gloo", timeout=PATIENCE)
        self._accelerator = Accelerator(cpu=device.type == "cpu", mixed_precision="no", kwargs_handlers=[settings])
        self.rank, self.count = self._accelerator.process_index, self._accelerator.num_processes
        super().__init__(device)

    def total(self, value: float) -> float:
        return float(self._accelerator.reduce(torch.tensor(value, dtype=torch.float64, device=self.device), "sum"))

    def wait(self) -> None:
        self._accelerator.wait_for_everyone()

    def averaging(self, network: nn.Module) -> nn.Module:
        self._accelerator.free_memory()  # Or it would hold on to every model of a sweep.
        return self._accelerator.prepare(network)


def _own_device(name: str | None) -> torch.device:
    """This process's card, or the CPU. A card that fails is refused, since the others would not fall back with it."""
    if name not in (None, "cpu", "cuda"):
        raise CapLensError(f"Under torchrun each process takes its own device, not {name}. Use cpu or cuda.")
    if name == "cpu" or (name is None and not has_card()):
        return choose_device("cpu")
    return choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")


@contextmanager
def launched(device: str | None) -> Iterator[Processes]:
    """This process, on the named device or else the best that works."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes(choose_device(device))
        return
    processes = _Launched(_own_device(device))
    yield processes
    processes.wait()
    torch.distributed.destroy_process_group()
