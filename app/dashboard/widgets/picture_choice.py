"""Choosing one picture, from the dataset or by upload. The choice is in the URL, and shared by the pages."""

from dataclasses import dataclass

import streamlit as st

from analysis.data.pictures import MAX_MEGAPIXELS, Picture
from analysis.errors import CapLensError
from analysis.readers.ids import Matcher
from app.dashboard.session import Session
from app.dashboard.widgets.changes import warn_of_changes
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.upload import release
from app.workspace.uploads import open_upload, store_upload

KEY = "picture"
LISTED = 300  # Sending every id of a large dataset would slow each click. The rest can be typed.


@dataclass(frozen=True)
class Chosen:
    image_id: str | None  # None for an upload.
    picture: Picture | None  # None for an image that the dataset has no picture of.


def choose_picture(session: Session) -> Chosen:
    ids = session.dataset.images.index
    wanted = st.session_state.get(KEY) or st.query_params.get(KEY) or ""
    upload = open_upload(session.workspace, wanted)
    if upload:
        _remember_upload(wanted)
    image_id = None if upload else _find(session, wanted)
    place = 0 if image_id is None else ids.get_loc(image_id)
    options = [*uploads(), *ids[max(0, place - LISTED // 2) :][:LISTED]]
    current = st.session_state[KEY] = image_id or wanted

    with st.container(horizontal=True, vertical_alignment="bottom", key="picture-choice"):
        st.selectbox(
            "Picture",
            options,
            index=None,
            key=KEY,
            bind="query-params",
            accept_new_options=True,
            placeholder="Choose, or type an id or file name",
            width=290,
        )
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            neighbour = options[(options.index(current) + step) % len(options)]
            st.button(label, icon=f":material/{icon}:", on_click=select_picture, args=[neighbour])
        key = f"uploader-{st.session_state.get('upload-turn', 0)}"
        st.file_uploader(
            "Or upload pictures",
            accept_multiple_files=True,
            key=key,
            on_change=_take_uploads,
            args=[session, key],
            help=f"JPEG, PNG, WebP, AVIF, GIF, BMP or TIFF, of up to {MAX_MEGAPIXELS} megapixels.",
        )
    with st.container():  # Always there, so that the page below is not drawn twice as the messages go.
        for problem in st.session_state.pop("picture-problems", []):
            st.error(plain(problem), icon=":material/broken_image:")
        if image_id is not None:
            warn_of_changes(session, image_id)

    if image_id is None:
        return Chosen(None, upload)
    has_picture = session.dataset.images.at[image_id, "path"] != ""
    return Chosen(image_id, session.dataset.picture(image_id) if has_picture else None)


def select_picture(label: str) -> None:
    st.session_state[KEY] = label


def uploads() -> list[str]:
    """This visitor's uploads, oldest first."""
    return st.session_state.setdefault("uploads", [])


def _remember_upload(label: str) -> None:
    if label not in uploads():
        uploads().append(label)


def _find(session: Session, wanted: str) -> str:
    dataset = session.dataset
    same_dataset = st.session_state.get("picture-dataset", dataset.name) == dataset.name
    st.session_state["picture-dataset"] = dataset.name
    found = wanted if wanted in dataset.images.index else wanted and Matcher.of(dataset.images).find(wanted)
    if wanted and not found and same_dataset:
        st.warning(plain(f"{dataset.name} has no image {wanted!r}, so its first is shown."))
    return found or dataset.images.index[0]


def _take_uploads(session: Session, key: str) -> None:
    stored, problems = [], []
    for file in st.session_state[key]:
        try:
            stored.append(store_upload(session.workspace, file.name, file.getvalue()))
        except CapLensError as error:
            problems.append(str(error))
    release(st.session_state[key])
    for label in stored:
        _remember_upload(label)
    if stored:
        select_picture(stored[0])
    # A new key empties the uploader, ready for more.
    st.session_state.update({"picture-problems": problems, "upload-turn": st.session_state.get("upload-turn", 0) + 1})
