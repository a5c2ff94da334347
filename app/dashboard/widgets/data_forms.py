"""The Data page's forms: a dataset, results, captions by our models, and the COCO sample."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from analysis.data.pictures import SUFFIXES
from analysis.errors import CapLensError
from analysis.readers.notes import counted
from app.dashboard.session import Session
from app.dashboard.widgets.jobs import FIRST_RUN
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.upload import release
from app.workspace import importing
from app.workspace.captioning import caption_job
from app.workspace.download import DEFAULT_COUNT, DEFAULT_NAME, download_job
from app.workspace.models import picture_models
from app.workspace.workspace import MAX_NAME, Workspace

UPLOAD, PATH = "Upload", "Path on the server"
UPLOADERS = ("references", "instances", "pictures", "results")


def dataset_form(workspace: Workspace) -> None:
    st.caption("COCO, a Karpathy split, Flickr, VisualCOMET, VCR, VATEX, a CSV of captions, or just pictures.")
    _show_outcome("dataset")
    upload = _source("dataset", PATH) == UPLOAD
    with st.form("dataset-form", border=False):
        if upload:
            st.file_uploader("References (leave out to add only pictures)", key=_key("references"))
            st.file_uploader("COCO instances file, for boxes (optional)", key=_key("instances"))
            st.file_uploader("Pictures (optional)", SUFFIXES, accept_multiple_files=True, key=_key("pictures"))
        else:
            st.text_input("References file or folder", key=_key("path"), placeholder="~/coco")
            st.text_input(
                "COCO instances file, for boxes (optional)",
                key=_key("instances-path"),
                placeholder="Found by itself in a COCO folder",
            )
            st.text_input(
                "Folder of pictures (optional)",
                key=_key("pictures-path"),
                placeholder="Found by itself if it is beside the references",
            )
        st.text_input("Dataset name (optional)", key=_key("name"), max_chars=MAX_NAME, placeholder="The file's name")
        submit = partial(_attempt, "dataset", partial(_add_dataset, workspace, upload))
        st.form_submit_button("Add dataset", type="primary", on_click=submit)


def results_form(session: Session) -> None:
    st.caption(
        f"Any model's captions of **{plain(session.dataset.name)}**, the dataset chosen in the sidebar: COCO results, "
        "JSON Lines, a map from id to caption, CSV or TSV, gzipped or not."
    )
    _show_outcome("results")
    upload = _source("results", UPLOAD) == UPLOAD
    with st.form("results-form", border=False):
        if upload:
            st.file_uploader("Results files, one for each model", accept_multiple_files=True, key=_key("results"))
        else:
            st.text_area("Results files, one on each line", key=_key("results-paths"), placeholder="~/runs/blip.json")
        st.text_input("Model name (optional)", key=_key("model"), max_chars=MAX_NAME, placeholder="The file's name")
        st.checkbox("Replace results that have the same name", key=_key("replace"))
        submit = partial(_attempt, "results", partial(_add_results, session.workspace, session.dataset.name, upload))
        st.form_submit_button("Add results", type="primary", on_click=submit)


def caption_form(session: Session) -> None:
    dataset, known = session.dataset, list(picture_models(session.workspace))
    if not dataset.pictured:
        st.info(f"**{plain(dataset.name)}** has no pictures. Add it again with them, or choose another in the sidebar.")
        return
    if not known:
        st.info("There is no checkpoint to caption with. Train one with `caplens train`.")
        return
    st.caption(
        f"Runs on **{plain(dataset.name)}** in the background, so you can leave this page. Pictures that a model was "
        f"trained on are left out. {FIRST_RUN}"
    )
    models = st.multiselect("Models to run", known, session.runnable or known[:1], key="caption-models")
    splits = dataset.images["split"][dataset.images["path"] != ""].value_counts().sort_index().drop("", errors="ignore")
    sizes = {"": len(dataset.pictured), **(splits.to_dict() if len(splits) > 1 else {})}
    split = st.selectbox(
        "Split",
        list(sizes),
        list(sizes).index("test") if "test" in sizes else 0,
        lambda name: f"{name or 'Everything'} ({counted(sizes[name], 'picture')})",
        key=f"caption-split-{session.dataset_key}",
    )
    if st.button("Start captioning", type="primary", disabled=not models):
        caption_job(session.workspace, dataset.name, models, split or None, session.device).start()


def download_form(workspace: Workspace) -> None:
    st.caption(
        "Pictures, references and boxes of COCO val2017 from images.cocodataset.org, without the pictures that the "
        "bundled models were trained on. The photos belong to their Flickr authors, under their own licences."
    )
    with st.form("download-form", border=False):
        count = st.number_input("Pictures", 1, 5000, DEFAULT_COUNT, step=100)
        name = st.text_input("Name of the sample", DEFAULT_NAME, max_chars=MAX_NAME)
        if st.form_submit_button("Download the sample", type="primary"):
            try:
                download_job(workspace, name.strip(), count).start()
            except CapLensError as error:
                st.error(plain(error), icon=":material/error:")


def _add_dataset(workspace: Workspace, upload: bool) -> list[importing.Added]:
    if upload:
        added = importing.add_uploaded_dataset(workspace, *map(_value, ("references", "instances", "pictures", "name")))
    elif path := _path(_value("path")):
        instances, pictures = _path(_value("instances-path")), _path(_value("pictures-path"))
        added = importing.add_dataset(workspace, path, instances, pictures, _value("name"))
    else:
        raise CapLensError("No path was given. Type the path of a references file or a folder.")
    st.session_state.update(dataset=added.name, models=[])
    return [added]


def _add_results(workspace: Workspace, dataset: str, upload: bool) -> list[importing.Added]:
    name, overwrite = _value("model"), _value("replace")
    if upload:
        added = importing.add_uploaded_results(workspace, dataset, _value("results"), name, overwrite)
    else:
        paths = [path for line in _value("results-paths").splitlines() if (path := _path(line))]
        added = importing.add_results(workspace, dataset, importing.named_files(paths, name), overwrite)
    if chosen := st.session_state.get("models"):
        st.session_state["models"] = list(dict.fromkeys([*chosen, *(results.name for results in added)]))
    return added


def _attempt(form: str, add: Callable[[], Sequence[importing.Added]]) -> None:
    """A callback, because only before the sidebar is drawn can its choices be changed."""
    try:
        with st.spinner("Reading"):
            st.session_state[f"{form}-outcome"] = add()
    except CapLensError as error:
        st.session_state[f"{form}-outcome"] = str(error)
    else:  # New keys empty the forms. After an error they keep what was entered.
        for field in UPLOADERS:
            files = st.session_state.get(_key(field)) or []
            release(files if isinstance(files, list) else [files])
        st.session_state["data-round"] = st.session_state.get("data-round", 0) + 1


def _show_outcome(form: str) -> None:
    outcome = st.session_state.pop(f"{form}-outcome", [])
    with st.container():
        if isinstance(outcome, str):
            st.error(plain(outcome), icon=":material/error:")
            return
        for added in outcome:
            st.success(plain(added.summary), icon=":material/check:")
            if added.notes:
                st.warning("\n".join(f"- {plain(note)}" for note in added.notes))


def _source(form: str, default: str) -> str | None:
    return st.segmented_control(
        "Source", [PATH, UPLOAD], default=default, required=True, key=f"{form}-source", label_visibility="collapsed"
    )


def _path(typed: str) -> Path | None:
    """Windows's "Copy as path" adds quotation marks."""
    text = typed.strip().strip("\"'")
    return Path(os.path.expanduser(text)) if text else None


def _key(field: str) -> str:
    return f"data-{field}-{st.session_state.get('data-round', 0)}"


def _value(field: str) -> Any:
    if _key(field) not in st.session_state:  # A second click, on a form that the first has already replaced.
        raise CapLensError("That form was already sent. Fill it in again to add something else.")
    return st.session_state[_key(field)]
