"""Control of the allocator and the garbage collector. Each of these affects the whole process."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


def keep_freed_memory() -> None:
    """Make glibc keep freed arrays for reuse.

    By default it returns large ones to the kernel, and faulting them in again takes up to half the CPU time.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8  # From malloc.h.
        mallopt(trim_threshold, 512 << 20)
        mallopt(mmap_threshold, 32 << 20)
        mallopt(arena_max, 1)  # Or what one thread frees is of no use to another.


def grow_heap(megabytes: int) -> None:
    """Set this much of the heap aside for arrays, after `keep_freed_memory`. It takes no memory until it is used.

    NumPy asks Linux for huge pages for large arrays only. Small ones that reuse their place fault 500 times less often.
    """
    import numpy as np

    arrays = [np.empty(16 << 20, np.uint8) for _ in range(megabytes // 16)]
    arrays.clear()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, and afterwards hide from it what the block made.

    Imports and parsed JSON make a million objects and no garbage, which it would scan over and over.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_everything() -> None:
    """Free all garbage, including what was alive when this module hid it from the collector."""
    hiding = gc.get_freeze_count() > 0
    gc.unfreeze()
    gc.collect()
    if hiding:
        gc.freeze()


def settle_imports() -> None:
    """Hide the imported modules from the garbage collector, which Streamlit runs after every click."""
    _settle(len(sys.modules))


@cache
def _settle(modules: int) -> None:
    """Freeze what is alive, once for each number of imported modules."""
    gc.collect()
    gc.freeze()
