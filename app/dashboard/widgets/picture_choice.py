"""Choosing one picture, from the dataset or by upload. The choice is in the URL, and shared by the pages."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from analysis.data.ids import Matcher
from analysis.data.pictures import MAX_MEGAPIXELS, Picture
from app.dashboard import address
from app.dashboard.session import Session
from app.dashboard.visitor import visitor
from app.dashboard.widgets.choices import mirror
from app.dashboard.widgets.notices import warn_of_changes
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.uploaders import take_uploads
from app.workspace.uploads import has_upload, open_upload, store_upload

KEY = "picture"
LISTED = 300  # Sending every id of a large dataset would slow each click. The rest can be typed.


@dataclass(frozen=True)
class Chosen:
    image_id: str | None  # None for an upload.
    picture: Picture | None  # None for an image that the dataset has no picture of.


def choose_picture(session: Session) -> Chosen:
    ids = session.dataset.images.index
    wanted = address.get(KEY) or ""
    upload = open_upload(session.workspace, wanted)
    if upload:
        _remember_upload(wanted)
    image_id = None if upload else _find(session, wanted)
    current = image_id or wanted
    place = 0 if image_id is None else ids.get_loc(image_id)
    options = list(dict.fromkeys([*uploads(session), *ids[max(0, place - LISTED // 2) :][:LISTED], current]))

    with st.container(horizontal=True, vertical_alignment="bottom", key="picture-choice"):
        st.selectbox(
            "Picture",
            options,
            options.index(current),
            **mirror(KEY, current, lambda label: label),
            accept_new_options=True,
            placeholder="Choose, or type an id or file name",
            width=290,
        )
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            neighbour = options[(options.index(current) + step) % len(options)]
            st.button(label, icon=f":material/{icon}:", on_click=select_picture, args=[neighbour])
        refusals = take_uploads(
            "Or upload pictures",
            partial(store_upload, session.workspace),
            _show_uploaded,
            accept_multiple_files=True,
            help=f"JPEG, PNG, WebP, AVIF, GIF, BMP or TIFF, of up to {MAX_MEGAPIXELS} megapixels. "
            "To measure a model on many, add them as a dataset on the Data page.",
        )
    with st.container():  # Always there, so that the page below is not drawn twice as the messages go.
        for refusal in refusals:
            st.error(plain(refusal), icon=":material/broken_image:")
        if image_id is not None:
            warn_of_changes(session, image_id)

    if image_id is None and upload is None:
        cure = f"It is neither an image of {session.dataset.name} nor an upload that this workspace holds."
        raise address.Missing("the picture", KEY, [wanted], cure)
    if image_id is None:
        return Chosen(None, upload)
    has_picture = session.dataset.images.at[image_id, "path"] != ""
    return Chosen(image_id, session.dataset.picture(image_id) if has_picture else None)


def select_picture(label: str) -> None:
    address.change({KEY: label})


def uploads(session: Session) -> list[str]:
    """List the labels of this browser's uploads that the workspace still holds, oldest first."""
    return [label for label in _uploads_of(visitor()) if has_upload(session.workspace, label)]


@st.cache_resource(max_entries=1000, show_spinner=False)
def _uploads_of(name: str) -> list[str]:
    return []


def _remember_upload(label: str) -> None:
    if label not in (labels := _uploads_of(visitor())):
        labels.append(label)


def _find(session: Session, wanted: str) -> str | None:
    """The image with this id or file name. With none asked for, it is the first."""
    images = session.dataset.images
    if not wanted:
        return images.index[0]
    return wanted if wanted in images.index else Matcher.of(images).find(wanted) or None


def _show_uploaded(labels: list[str]) -> None:
    for label in labels:
        _remember_upload(label)
    select_picture(labels[0])
