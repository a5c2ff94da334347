"""The captions of a visitor's latest uploads, all at a glance."""

from functools import partial
from html import escape

import streamlit as st

from analysis.data.pictures import Picture
from app.dashboard.background import ask, await_quick, show_unfinished
from app.dashboard.session import Session
from app.dashboard.widgets.picture_choice import select_picture, uploads
from app.dashboard.widgets.text import model_label
from app.dashboard.widgets.viewer import preview
from app.workspace.uploads import open_upload

UPLOADS_SHOWN = 12


def show_uploads(session: Session) -> None:
    """Offer the panel if there are several uploads. The models run only while it is open."""
    latest = uploads(session)[-UPLOADS_SHOWN:]
    if len(latest) < 2 or not session.runnable:
        return
    panel = st.expander(
        "Captions of your latest uploads", key="uploads-panel", icon=":material/photo_library:", on_change="rerun"
    )
    if not panel.open:
        return
    pictures = {label: picture for label in latest if (picture := open_upload(session.workspace, label))}
    subject, batch = tuple(pictures), list(pictures.values())
    works = {
        model.name: ask(model, "uploads", subject, partial(model.require_captions, batch))
        for model in session.open_models()
    }
    await_quick(works.values())
    finished = {name: work.result for name, work in works.items() if work.result is not None}
    with panel:
        for name in works.keys() - finished.keys():
            st.html(model_label(name, session.styles[name]))
            show_unfinished(works[name], f"uploads-{name}")
        for number, (label, picture) in enumerate(pictures.items()):
            _show_upload(session, label, picture, {name: replies[number] for name, replies in finished.items()})


def _show_upload(session: Session, label: str, picture: Picture, replies: dict[str, str]) -> None:
    lines = [f"<small>{escape(picture.name)}</small>"]
    lines += [f"{model_label(name, session.styles[name])} {escape(caption)}" for name, caption in replies.items()]
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.image(preview(picture), width=120, alt=picture.name)
        st.html("<br>".join(lines))
        st.button("Open", key=f"open-{label}", on_click=select_picture, args=[label])
