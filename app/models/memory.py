"""The models that this process has loaded, kept within a budget of memory for each device."""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from analysis.base.errors import CapLensError
from analysis.base.memory import collect_everything

BUDGET_VARIABLE = "CAPLENS_MODEL_MEMORY"
MOST_UNCOUNTED = 16  # Idle models of unknown or no size, such as each epoch of a checkpoint that is in training.
USUAL_SHARE = 0.8  # Of a device's memory. The rest is for activations, the backbones and the pages.


class Footprint(NamedTuple):
    """The bytes that a model's weights take, on which device, and how many bytes that device has."""

    size: int = 0
    device: str = ""
    capacity: int = 0


def budget(capacity: int) -> float:
    """Work out how many bytes of weights may be loaded on a device of this size."""
    if not (given := os.environ.get(BUDGET_VARIABLE)):
        return USUAL_SHARE * capacity
    try:
        return float(given) * 1e9
    except ValueError:
        raise CapLensError(f"{BUDGET_VARIABLE} is {given!r}. Set it to a number of gigabytes, such as 16.") from None


def check_fits(model: str, footprint: Footprint) -> None:
    if footprint.size and footprint.size > (allowed := budget(footprint.capacity)):
        raise CapLensError(
            f"{model} is too large for memory: its weights take {footprint.size / 1e9:,.1f} GB, and models may use "
            f"{allowed / 1e9:,.1f} GB on {footprint.device}. Choose a smaller model, a lower precision or another "
            f"device, or set {BUDGET_VARIABLE} to more gigabytes."
        )


@dataclass(eq=False)
class _Slot:
    footprint: Footprint
    loaded: Any = None
    users: int = 0
    turn: threading.Lock = field(default_factory=threading.Lock)


class LoadedModels:
    """Loads each model once. To make room, it lets go of the idle ones that were used longest ago."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot] = {}  # The one that was used longest ago comes first.
        self._changed = threading.Condition()

    def __contains__(self, key: Hashable) -> bool:
        slot = self._slots.get(key)
        return slot is not None and slot.loaded is not None

    @contextmanager
    def using(self, key: Hashable, footprint: Footprint, load: Callable[[], Any], alone: bool) -> Iterator[Any]:
        """Give what `load` made for this key, which stays loaded for the block. If `alone`, other threads wait."""
        slot = self._take(key, footprint)
        try:
            with slot.turn:
                if slot.loaded is None:
                    slot.loaded = load()
                if alone:
                    yield slot.loaded
            if not alone:
                yield slot.loaded
        finally:
            with self._changed:
                slot.users -= 1
                self._changed.notify_all()

    def unload(self, key: Hashable) -> None:
        """Let go of a model, unless it is at work."""
        with self._changed:
            if key in self._slots and not self._slots[key].users:
                self._drop(key)

    def make_room(self) -> None:
        """Let go of every idle model that counts against a budget, for another process that may need the memory."""
        with self._changed:
            for key in [key for key, slot in self._slots.items() if slot.footprint.size and not slot.users]:
                self._drop(key)

    def _take(self, key: Hashable, footprint: Footprint) -> _Slot:
        with self._changed:
            while key not in self._slots and not self._fits(footprint):
                idle = [other for other, slot in self._rivals(footprint).items() if not slot.users]
                if idle:
                    self._drop(idle[0])
                else:
                    self._changed.wait()
            uncounted = [other for other, slot in self._slots.items() if not (slot.footprint.size or slot.users)]
            if key not in self._slots and len(uncounted) >= MOST_UNCOUNTED:
                self._drop(uncounted[0])
            slot = self._slots.pop(key, _Slot(footprint))
            self._slots[key] = slot
            slot.users += 1
            return slot

    def _rivals(self, footprint: Footprint) -> dict[Hashable, _Slot]:
        """Find the models that take memory on the same device."""
        slots = self._slots.items()
        return {key: slot for key, slot in slots if slot.footprint.size and slot.footprint.device == footprint.device}

    def _fits(self, footprint: Footprint) -> bool:
        taken = sum(slot.footprint.size for slot in self._rivals(footprint).values())
        return not (taken and footprint.size) or taken + footprint.size <= budget(footprint.capacity)

    def _drop(self, key: Hashable) -> None:
        self._slots.pop(key).loaded = None
        collect_everything()  # A network's modules refer to each other, so its memory comes back only now.
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()  # Or other processes, such as jobs, could not have it.


LOADED = LoadedModels()
