"""Trying one model on one picture."""

from functools import partial
from html import escape

import streamlit as st

from analysis.data.contract import CutShort
from analysis.data.pictures import Picture
from app.dashboard.background import ask, await_quick, show_unfinished
from app.dashboard.messages import redraw
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.picture_choice import choose_picture
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.viewer import preview
from app.models.registry import open_model
from app.workflows.models import ModelEntry

ALLOWED = "allowed-trials"  # The pictures that this visitor has asked to send, each with where to.


def show_trial(session: Session, entry: ModelEntry) -> None:
    if (picture := choose_picture(session).picture) is None:
        st.info("The dataset has no picture of this image. Upload one, or choose the dataset “samples”.")
        return
    shown, caption = st.columns([2, 3])
    shown.image(preview(picture), width="stretch", alt=picture.name)
    with caption:
        if _may_send(entry, picture):
            _show_caption(session, entry, picture)


def _may_send(entry: ModelEntry, picture: Picture) -> bool:
    """Ask before a picture leaves this computer, since the one on show may be from a private dataset."""
    allowed = st.session_state.setdefault(ALLOWED, set())
    sending = (entry.name, entry.destination, picture.key)
    if not entry.is_remote or sending in allowed:
        return True
    st.caption(plain(f"Nothing has been sent to {entry.destination} for this trial."))
    st.button("Send this picture", key=f"send-{sending}", on_click=allowed.add, args=[sending], icon=":material/send:")
    return False


def _show_caption(session: Session, entry: ModelEntry, picture: Picture) -> None:
    model = open_model(session.workspace, entry.name, session.device)
    work = ask(model, "trial", picture.key, partial(model.require_captions, [picture]))
    was_finished = work.finished.is_set()
    await_quick([work])
    if work.result is None:
        show_unfinished(work, f"trial-{entry.name}")
        return
    if not was_finished:
        redraw()  # The card above was drawn before the model was loaded.
    [caption] = work.result
    st.html(f'<p style="white-space:pre-line">{escape(caption.strip()) or "<i>(empty caption)</i>"}</p>')
    if isinstance(caption, CutShort):
        st.caption("It ends here because it reached the model's limit on length.")
    others = [name for name in session.models if name != entry.name and name not in session.unsent]
    show_link("compare", "Compare it with the others", {"models": [entry.name, *others]}, icon=":material/compare:")
