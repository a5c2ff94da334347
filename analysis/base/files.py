"""Files that several processes use: written whole or not at all, and locked."""

import errno
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from analysis.base.errors import CapLensError

BUSY_SECONDS = 2 if sys.platform == "win32" else 0

Result = TypeVar("Result")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            when_free(lambda: os.replace(scratch, path))
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CapLensError(f"Could not write {path}: {explain(error)}") from error


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locking(path: Path) -> Iterator[None]:
    """Hold a lock against other threads and processes. Blocks may nest, and a killed process lets go."""
    from filelock import FileLock  # It is slow to import, and an audit needs no lock.

    try:
        with FileLock(path, is_singleton=True):
            yield
    except OSError as error:
        culprit = path.parent if error.filename in (None, str(path)) else error.filename  # The block's own may fail.
        raise CapLensError(f"Cannot use {culprit}: {explain(error)}") from error


def is_locked(path: Path) -> bool:
    """Tell whether a process, on this machine or another, is inside `locking(path)`."""
    from filelock import FileLock, Timeout

    try:
        if path.exists():
            with FileLock(path, timeout=0.2):  # Long enough to outlast another process that is only asking too.
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def when_free(action: Callable[[], Result]) -> Result:
    """Do something to a file. Windows refuses while another process is reading or replacing it, so wait there."""
    if not BUSY_SECONDS:
        return action()
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

    busy = retry_if_exception_type(PermissionError)
    return Retrying(retry=busy, stop=stop_after_delay(BUSY_SECONDS), wait=wait_fixed(0.02), reraise=True)(action)


def explain(error: OSError) -> str:
    """Give the system's reason for a failure, and say what to do about it."""
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        cure = "It is read-only for you: change its permissions, or use another folder."
    elif error.errno in (errno.ENOSPC, errno.EDQUOT):
        cure = "Free some space or choose another folder."
    else:
        cure = "Check the folder and its disk."
    return f"{error.strerror or error}. {cure}"
