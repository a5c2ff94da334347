"""Compare: each model's caption of one picture, and where it looked for any word."""

import math
from collections.abc import Iterator, Sequence

import streamlit as st

from app.dashboard.pages.compare.captions import (
    Focus,
    ShownCaption,
    find_focus,
    live_captions,
    show_caption,
    show_references,
    show_stored_captions,
)
from app.dashboard.pages.compare.explanation import can_explain, choose_view, show_explanation
from app.dashboard.pages.compare.uploads import show_uploads
from app.dashboard.session import Session
from app.dashboard.widgets.notices import note_models_not_run
from app.dashboard.widgets.picture_choice import Chosen, choose_picture
from app.dashboard.widgets.sending import offer_sending

KEY = (
    "✕ marks a hallucinated object or wrong gender. ? marks an action, attribute or number that the references lack, "
    "or a thing that a check did not find."
)
UNREFERENCED_KEY = "? marks a thing that a check did not find in the picture."
ROW_PIXELS = 930  # What the pictures of one row share on a laptop.


def render(session: Session) -> None:
    st.title("Compare", anchor=False)
    chosen = choose_picture(session)
    captions = live_captions(session, chosen)
    focus = find_focus(session, chosen, captions)
    with st.container():  # Each part keeps its place whether or not it is empty, or what follows is drawn twice.
        show_uploads(session)
        offer_sending(session)
        note_models_not_run(session)
    paragraphs = [caption for caption in captions if caption.is_paragraph]
    sentences = [caption for caption in captions if not caption.is_paragraph]
    view_above, paragraph_rows, sentence_rows = st.container(), st.container(), st.container()
    with sentence_rows:
        for caption in _in_columns(sentences):
            show_caption(session, chosen, caption, focus)
        _show_legend(session, chosen, captions)
    with st.container():
        show_stored_captions(session, chosen, captions)
        show_references(session, chosen)
    if chosen.picture is None:
        st.info("This dataset has no picture of this image, so no model can be run on it. Upload a picture.")
        return
    explained = [caption for caption in sentences if can_explain(caption)]
    with view_above if paragraphs else st.container():
        view = choose_view(captions)
    if focus:
        with paragraph_rows:
            _show_paragraphs(session, chosen, paragraphs, focus, view)
        _show_explanations(session, explained, focus, view)
    if not (paragraphs or explained):
        st.image(chosen.picture.image, width=480, alt="The chosen picture")


def per_row(models: int) -> int:
    """Choose four columns where that saves a row, and otherwise three.

    >>> [per_row(models) for models in (1, 3, 4, 6, 7)]
    [3, 3, 4, 3, 4]
    """
    return min(3, 4, key=lambda columns: math.ceil(models / columns))


def _in_columns(captions: Sequence[ShownCaption]) -> Iterator[ShownCaption]:
    """Yield each caption while its column is open."""
    columns = per_row(len(captions))
    for start in range(0, len(captions), columns):
        for caption, column in zip(captions[start:], st.columns(columns, gap="medium"), strict=False):
            with column:
                yield caption


def _show_paragraphs(
    session: Session, chosen: Chosen, captions: Sequence[ShownCaption], focus: Focus, view: str
) -> None:
    """Give each paragraph a row of its own, with its picture beside it, so that a click's answer is in sight."""
    for caption in captions:
        text, picture = st.columns([2, 1], gap="medium")
        with text:
            show_caption(session, chosen, caption, focus)
        with picture:
            show_explanation(session, caption, focus, view, ROW_PIXELS // 3)


def _show_explanations(session: Session, captions: Sequence[ShownCaption], focus: Focus, view: str) -> None:
    for caption in _in_columns(captions):
        show_explanation(session, caption, focus, view, ROW_PIXELS // per_row(len(captions)))


def _show_legend(session: Session, chosen: Chosen, captions: Sequence[ShownCaption]) -> None:
    sentences = []
    if any(map(can_explain, captions)):
        sentences.append("Click a word to see where the models looked. Bars show each word's probability.")
    if chosen.image_id and any(caption.words for caption in captions):
        sentences.append(UNREFERENCED_KEY if session.dataset.references.empty else KEY)
    if sentences:
        st.caption(" ".join(sentences))
