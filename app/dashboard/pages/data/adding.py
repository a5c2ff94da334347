"""The Data page's forms: a dataset, captions by our models, their check against the pictures, and the COCO sample."""

from functools import partial

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.base.notes import counted
from analysis.charts.names import shown_names
from analysis.data.grounding import SIGLIP
from analysis.data.pictures import SUFFIXES
from app.dashboard import address
from app.dashboard.actions import action_button
from app.dashboard.audits import chosen_lists
from app.dashboard.session import Session
from app.dashboard.widgets.forms import Form, number_field, typed_path
from app.dashboard.widgets.jobs import FIRST_RUN, start
from app.dashboard.widgets.next_steps import DATASET_SOURCE
from app.dashboard.widgets.notices import CHECKING
from app.dashboard.widgets.text import plain
from app.models.registry import open_model
from app.workflows.captioning.dataset import caption_job, sending_notices, with_check
from app.workflows.data import importing
from app.workflows.data.download import DEFAULT_COUNT, DEFAULT_NAME, MAX_COUNT, download_job
from app.workflows.grounding import grounding_job
from app.workspace.models import runnable_names
from app.workspace.workspace import MAX_NAME, Outcome, Workspace

UPLOAD, PATH = "Upload", "Path on the server"


def dataset_form(workspace: Workspace) -> None:
    st.caption(
        "COCO, a Karpathy split, Flickr, VisualCOMET, VCR, VATEX, a table of captions, Parquet, or just pictures."
    )
    form = Form("add-dataset")
    form.show_outcome()
    upload = choose_source("dataset", UPLOAD if address.get(DATASET_SOURCE) == UPLOAD else PATH) == UPLOAD

    def add() -> list[Outcome]:
        if upload:
            return [importing.add_uploaded_dataset(workspace, references, instances, pictures, name)]
        path, folder = typed_path(references), typed_path(pictures)
        if path is None:
            path, folder = folder, None
        if path is None:
            raise CapLensError("No path was given. Type the path of a references file, or of a folder of pictures.")
        return [importing.add_dataset(workspace, path, typed_path(instances), folder, name)]

    with st.form("dataset-form", border=False):
        if upload:
            pictures = form.uploader("Pictures", "pictures", type=SUFFIXES, accept_multiple_files=True)
            references = form.uploader("References: people's captions, with the pictures or alone", "references")
            instances = form.uploader("COCO instances file, for boxes (optional)", "instances")
        else:
            references = st.text_input("References file or folder", key=form.key("path"), placeholder="~/coco")
            instances = st.text_input(
                "COCO instances file, for boxes (optional)",
                key=form.key("instances-path"),
                placeholder="Found by itself in a COCO folder",
            )
            pictures = st.text_input(
                "Folder of pictures (optional)",
                key=form.key("pictures-path"),
                placeholder="Found by itself if it is beside the references",
            )
        name = name_field("Dataset name (optional)", form)
        form.submit("Add dataset", None, add, lambda added: address.change({"dataset": added[0].name}))


def caption_form(session: Session) -> None:
    dataset, known = session.dataset, runnable_names(session.workspace)
    if not dataset.pictured:
        st.info(f"**{plain(dataset.name)}** has no pictures. Give their folder under Datasets, or choose another.")
        return
    st.caption(
        f"Runs on **{plain(dataset.name)}** in the background, so you can leave this page. Pictures that a model was "
        f"trained on are left out. {FIRST_RUN}"
    )
    models = st.multiselect(
        "Models to run", known, session.runnable, shown_names(known).__getitem__, key="caption-models"
    )
    split = _choose_split(session, "Split", "caption")
    opened = [open_model(session.workspace, model, session.device) for model in models]
    for notice in sending_notices(session.workspace, dataset.name, opened, split or None):
        st.info(plain(notice), icon=":material/send:")
    job = caption_job(session.workspace, dataset.name, models, split or None, session.device)
    job = with_check(job, dataset, chosen_lists(session))
    action_button("Start captioning", session.dataset_key, partial(start, job), type="primary", disabled=not models)


def check_form(session: Session) -> None:
    workspace, dataset = session.workspace, session.dataset
    if not (dataset.pictured and workspace.results(dataset.name)):
        st.info(f"Checking captions against pictures needs both. Add them to **{plain(dataset.name)}** first.")
        return
    st.caption(
        f"Scores how well every model's captions match the pictures of **{plain(dataset.name)}**, and marks the things "
        f"that are not found there. It needs no references. {CHECKING}"
    )
    split = _choose_split(session, "Pictures to check", "check")
    stored = workspace.grounding(session.dataset_key)
    meaning = "A CLIP-like model on the Hugging Face hub, or its folder on the server."
    network = st.text_input("Model for the match", stored.network if stored else SIGLIP, help=meaning)
    job = grounding_job(
        workspace, dataset.name, split or None, network or SIGLIP, session.device, chosen_lists(session)
    )
    action_button("Start checking", session.dataset_key, partial(start, job), type="primary")


def _choose_split(session: Session, label: str, form: str) -> str:
    """Offer the splits that have pictures, and return one, or "" for everything."""
    images = session.dataset.images
    splits = images["split"][images["path"] != ""].value_counts().sort_index().drop("", errors="ignore")
    sizes = {"": len(session.dataset.pictured), **(splits.to_dict() if len(splits) > 1 else {})}
    return st.selectbox(
        label,
        list(sizes),
        list(sizes).index("test") if "test" in sizes else 0,
        lambda name: f"{name or 'Everything'} ({counted(sizes[name], 'picture')})",
        key=f"{form}-split-{session.dataset_key}",
    )


def download_form(workspace: Workspace) -> None:
    st.caption(
        "Pictures, references and boxes of COCO val2017 from images.cocodataset.org, without the pictures that the "
        "bundled models were trained on. The photos belong to their Flickr authors, under their own licences."
    )
    form = Form("download")
    form.show_outcome()

    def start() -> list[Outcome]:
        if count is None:
            raise CapLensError(f"Give a number of pictures from 1 to {MAX_COUNT:,}.")
        download_job(workspace, name.strip(), count).start()
        return []

    with st.form("download-form", border=False):
        count = number_field("Pictures", 1, MAX_COUNT, DEFAULT_COUNT, "download-count")
        name = st.text_input("Name of the sample", DEFAULT_NAME, max_chars=MAX_NAME)
        form.submit("Download the sample", None, start)


def name_field(label: str, form: Form) -> str:
    return st.text_input(label, key=form.key("name"), max_chars=MAX_NAME, placeholder="The file's name")


def choose_source(form: str, default: str) -> str | None:
    return st.segmented_control(
        "Source", [PATH, UPLOAD], default=default, required=True, key=f"{form}-source", label_visibility="collapsed"
    )
