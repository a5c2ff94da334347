"""Uploaders that take their files at once, and the freeing of uploads."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from analysis.base.errors import CapLensError
from app.dashboard.actions import Turn
from app.dashboard.messages import leave_message, read_message

Kept = TypeVar("Kept")


def take_uploads(
    label: str, keep: Callable[[str, bytes], Kept], then: Callable[[list[Kept]], object], **style: Any
) -> list[str]:
    """Draw an uploader that gives each file's name and content to `keep`, once, and then stands empty.

    `keep` must not call Streamlit, and refuses a file by raising `CapLensError`. If it kept any, its results go to
    `then`, which may change the address. Return the refusals' messages, until the visitor's next step.
    The label identifies the uploader, so no two on a page may share one.
    """
    turn = Turn.of(label)
    key = f"uploader-{turn.key}"
    files = _listed(st.session_state.get(key))

    def keep_each() -> tuple[list[Kept], list[str]]:
        kept, messages = [], []
        for file in files:
            try:
                kept.append(keep(file.name, file.getvalue()))
            except CapLensError as error:
                messages.append(str(error))
        return kept, messages

    def finish(outcome: tuple[list[Kept], list[str]]) -> None:
        kept, messages = outcome
        release(files)
        leave_message(label, messages)
        if kept:
            then(kept)

    if files:
        # The turn's uploader is spent, so a file that was dropped on it now would never be read.
        st.file_uploader("Reading the files…", key=f"reading-{turn.key}", disabled=True, **style)
        turn.take(keep_each, finish)
    # No `on_change` callback: a click can stop one half way, or have it called again on files that were freed.
    st.file_uploader(label, key=key, **style)
    return read_message(label) or []


def release(files: UploadedFile | list[UploadedFile] | None) -> None:
    """Free uploads, which Streamlit holds in memory until the visitor leaves, even when the uploader is gone."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in _listed(files):
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def _listed(files: UploadedFile | list[UploadedFile] | None) -> list[UploadedFile]:
    """List an uploader's value, without the placeholders that Streamlit leaves for files that it no longer holds."""
    return [file for file in (files if isinstance(files, list) else [files]) if isinstance(file, UploadedFile)]
