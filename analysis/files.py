"""Writing a file whole or not at all, and one process at a time."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import CapLensError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            os.replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CapLensError(
            f"Could not write {path}: {error.strerror or error}. Free some space or choose another folder."
        ) from error


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locking(path: Path) -> Iterator[None]:
    """Wait for other threads and processes. Blocks may nest, and a killed process lets go."""
    from filelock import FileLock  # It is slow to import, and an audit needs no lock.

    try:
        with FileLock(path, is_singleton=True):
            yield
    except OSError as error:
        raise CapLensError(f"Cannot use {path.parent}: {error.strerror}. Check the folder and its disk.") from error
