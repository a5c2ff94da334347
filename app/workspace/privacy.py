"""Keeping a workspace from the computer's other users, since it holds private pictures and raters' tokens."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from analysis.files import is_shared
from app.workspace.leftovers import FOLDERS

DATABASES = ("catalogue", "captions", "removals", "studies")
OWN_NAMES = {*FOLDERS, "catalogue.lock", *(f"{name}.sqlite{end}" for name in DATABASES for end in ("", "-journal"))}


def make_private(root: Path) -> None:
    """Create the workspace's folder for its owner alone, or close the one that is there.

    A folder that a team shares on purpose stays open to the team. One that is not the workspace's alone, such as a
    project's folder or /tmp, is left as it is, and the workspace's own files in it are closed.
    """
    with suppress(OSError):  # A workspace on a read-only disk still opens.
        root.mkdir(mode=stat.S_IRWXU, parents=True, exist_ok=True)
        if sys.platform == "win32":  # It has no such modes, and a user's own folders are private already.
            return
        status = root.stat()
        outsiders = stat.S_IRWXO if is_shared(root) else stat.S_IRWXO | stat.S_IRWXG
        if not status.st_mode & outsiders:
            return
        names = set(os.listdir(root))
        is_ours = status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
        places = [root] if is_ours and names <= OWN_NAMES else [root / name for name in names & OWN_NAMES]
        for place in places:
            with suppress(FileNotFoundError):
                status = place.lstat()
                if status.st_mode & outsiders and status.st_uid == os.geteuid() and not place.is_symlink():
                    place.chmod(stat.S_IMODE(status.st_mode) & ~outsiders)
