"""The Data page's form for results, which shows what it read and lets the user correct it before it is stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from analysis.base.errors import CapLensError
from analysis.data.pictures import stamp
from analysis.readers.options import ReadOptions
from app.dashboard import address
from app.dashboard.pages.data.adding import UPLOAD, choose_source, name_field
from app.dashboard.session import Session
from app.dashboard.widgets.forms import Form, typed_path
from app.dashboard.widgets.text import plain
from app.workflows.data import importing
from app.workflows.data.previewing import Preview, preview_results
from app.workspace.workspace import Outcome, Workspace

AUTOMATIC = "Automatic"
LONGEST_CELL = 160  # Characters.
# What a message calls each of the `ReadOptions` here.
FIELDS = {
    "id_column": "“Image column”",
    "caption_columns": "“Caption columns”",
    "model_column": "“Model column”",
    "questions": "“Questions file”",
    "trust": "“Take it as it is”",
}


@dataclass(frozen=True)
class _Request:
    """What the form holds. `files` and `questions` are uploads, or paths on the server."""

    files: Sequence[Any]
    name: str
    options: ReadOptions
    questions: Any

    @property
    def identity(self) -> tuple[object, ...]:
        return _identity(self.files), self.name, self.options, _identity([self.questions] if self.questions else [])

    @contextmanager
    def opened(self, workspace: Workspace) -> Iterator[tuple[dict[str, Path], ReadOptions]]:
        if all(isinstance(file, Path) for file in self.files):
            yield importing.named_files(self.files, self.name), replace(self.options, questions=self.questions)
        else:
            with importing.received_results(workspace, self.files, self.name, self.options, self.questions) as received:
                yield received


def results_form(session: Session) -> None:
    workspace, dataset, key = session.workspace, session.dataset.name, session.dataset_key
    st.caption(
        f"Any model's captions of **{plain(dataset)}**, the dataset chosen in the sidebar: JSON, a table, a workbook, "
        "Parquet, an evaluation log or a batch's output. You see what was read before it is added."
    )
    form = Form("add-results")
    upload = choose_source("results", UPLOAD) == UPLOAD
    files = _choose_files(form, upload)
    name = name_field("Model name (optional)", form)
    request, preview = _Request(files, name, ReadOptions(), None), None
    if files:
        preview_place = st.container()
        with st.container(border=True):
            request, preview = _correct(session, form, request, upload)
        with preview_place:
            _show_preview(preview)
    overwrite = st.checkbox("Replace results that have the same name", key=form.key("replace"))
    form.show_outcome()  # By the button, since a preview pushes the top out of sight.

    def add() -> list[Outcome]:
        with request.opened(workspace) as (paths, options):
            return importing.add_results(workspace, dataset, paths, overwrite, key, options)

    ready = bool(preview and preview.models)
    form.submit("Add results", (key, request.identity), add, _show_models, st.button, disabled=not ready)


def _choose_files(form: Form, upload: bool) -> list[Any]:
    if upload:
        return form.uploader("Results files", "files", accept_multiple_files=True)
    typed = st.text_area("Results files, one on each line", key=form.key("paths"), placeholder="~/runs/blip.json")
    return [path for line in typed.splitlines() if (path := typed_path(line))]


def _correct(session: Session, form: Form, request: _Request, upload: bool) -> tuple[_Request, Preview]:
    """Draw the fields that say how to read the files, and read them so. The columns on offer come from that reading."""
    st.caption("If it was read wrongly, say where things are.")
    columns_place = st.container()
    label = "Questions file, if the ids are those of questions"
    questions = form.uploader(label, "questions") if upload else typed_path(st.text_input(label, key=form.key("asked")))
    # Other files have other columns, so they get fields of their own.
    files = hash(_identity(request.files))
    image_key, model_key, captions_key = (form.key(f"{field}-{files}") for field in ("image", "model", "captions"))
    label = "Take it as it is, even if it does not look like captions of these images"
    trust = st.checkbox(label, key=form.key(f"trust-{files}"))
    chosen = st.session_state
    options = ReadOptions(
        chosen.get(image_key), tuple(chosen.get(captions_key, ())), chosen.get(model_key), trust=trust
    )
    request = replace(request, options=options, questions=questions)
    preview = _preview(session, request)
    with columns_place:
        left, right = st.columns(2)
        left.selectbox("Image column", preview.columns, None, key=image_key, placeholder=AUTOMATIC)
        right.selectbox("Model column", preview.columns, None, key=model_key, placeholder=AUTOMATIC)
        st.multiselect("Caption columns, one for each model", preview.columns, key=captions_key, placeholder=AUTOMATIC)
    return request, preview


def _preview(session: Session, request: _Request) -> Preview:
    """Read the files, but only when they or what the user says about them have changed."""
    identity = session.dataset_key, request.identity
    last, preview = st.session_state.get("results-preview", (None, None))
    if last == identity:
        return preview
    try:
        with st.spinner("Reading"), request.opened(session.workspace) as (paths, options):
            preview = preview_results(session.dataset, paths, options, FIELDS)
    except CapLensError as error:
        preview = Preview([], [], str(error))
    st.session_state["results-preview"] = identity, preview
    return preview


def _identity(files: Sequence[Any]) -> tuple[object, ...]:
    return tuple((file, stamp(file)) if isinstance(file, Path) else file.file_id for file in files)


def _show_preview(preview: Preview) -> None:
    if preview.problem:
        st.error(plain(preview.problem), icon=":material/error:")
    if preview.first_rows is not None:
        st.caption("The file begins:")
        _show_rows(preview.first_rows)
    for model in preview.models:
        st.markdown(f"**{plain(model.model)}**: {plain(model.summary)}")
        _show_rows(model.rows)
        if model.notes:
            st.warning("\n".join(f"- {plain(note)}" for note in model.notes))


def _show_rows(rows: pd.DataFrame) -> None:
    """Draw a table whose cells wrap, so that a caption can be read beside its reference."""
    shortened = rows.map(lambda cell: cell if len(cell) <= LONGEST_CELL else f"{cell[:LONGEST_CELL]}…")
    st.table(shortened.map(plain).rename(columns=plain), hide_index=True)


def _show_models(added: Sequence[Outcome]) -> None:
    """Where the sidebar names its models, the new ones join them."""
    if chosen := address.get_all("models"):
        address.change({"models": list(dict.fromkeys([*chosen, *(results.name for results in added)]))})
