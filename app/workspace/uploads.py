"""Uploaded pictures. A working copy of each is kept on disk, so it outlives a reload and holds no memory."""

import re
from dataclasses import replace
from pathlib import Path

from analysis.base.files import replacing
from analysis.data.pictures import Picture
from app.workspace.workspace import Workspace

_LABEL = re.compile(r"(?P<name>.*) \(upload (?P<key>[0-9a-f]{12})\)", re.DOTALL)


def store_upload(workspace: Workspace, name: str, content: bytes) -> str:
    """Keep an uploaded picture, and return the label that `open_upload` knows it by."""
    picture = Picture.from_bytes(name, content).decoded()
    key = picture.digest[:12]
    with replacing(_path(workspace, key)) as scratch:
        picture.image.save(scratch, compress_level=1)
    return f"{name} (upload {key})"


def open_upload(workspace: Workspace, label: str) -> Picture | None:
    """Open the picture that has this label. None if the label is not an upload's, or the picture is gone."""
    parts = _LABEL.fullmatch(label)
    if parts is None or not (path := _path(workspace, parts["key"])).exists():
        return None
    return replace(Picture.open(path), name=parts["name"])


def has_upload(workspace: Workspace, label: str) -> bool:
    parts = _LABEL.fullmatch(label)
    return parts is not None and _path(workspace, parts["key"]).exists()


def _path(workspace: Workspace, key: str) -> Path:
    return workspace.root / "uploads" / f"{key}.png"
