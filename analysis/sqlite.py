"""Opening a SQLite file that has a format version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from analysis.errors import CapLensError, DamagedFile, require_version
from analysis.files import explain


@contextmanager
def connected(path: Path, schema: str, supported: int) -> Iterator[sqlite3.Connection]:
    """A connection of its own, so that threads and processes can share the file. It commits if the block finishes.

    `schema` sets up a new file, and must set its `user_version`. The journal is SQLite's default one, because
    write-ahead logging does not work on a network drive.
    """
    what = f"workspace file {path}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=30)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            if version := db.execute("PRAGMA user_version").fetchone()[0]:
                require_version(f"The {what}", version, supported)
            else:
                db.executescript(schema)
            with db:
                yield db
    except OSError as error:
        raise CapLensError(f"Cannot use the {what}: {explain(error)}") from error
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits only add detail.
        kind = DamagedFile if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) else CapLensError
        raise kind(f"Cannot use the {what}: {error}. Check the file and its disk.") from error


def is_made(path: Path) -> bool:
    """Tell whether a database has been set up. An empty file may be holding its place and its permissions."""
    return path.is_file() and path.stat().st_size > 0
