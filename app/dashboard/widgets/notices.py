"""Notices that the chosen dataset lacks captions or their check, or that its pictures have changed."""

import streamlit as st

from analysis.audit.audit import Audit
from analysis.base.notes import Note, counted, listed
from analysis.charts.names import shown_names
from app.dashboard import address
from app.dashboard.audits import chosen_lists, count_unchecked
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.jobs import caption_button, job_button, under_way
from app.dashboard.widgets.menus import SPLIT
from app.dashboard.widgets.text import plain
from app.workflows.captioning.dataset import caption_job, needs_check
from app.workflows.data.picture_files import change_notes
from app.workflows.grounding import grounding_job
from app.workspace.workspace import Workspace

CHECKING = "It takes about a second a picture on a CPU, and resumes if it is stopped. The first run downloads 1 GB."


def show_notice(session: Session, opening: str, uncaptioned: bool, split: str | None = None) -> None:
    """Draw a notice that begins with `opening`, in Markdown. With `uncaptioned`, the ways to get captions follow."""
    with st.container(key="notice", horizontal=True, wrap=False, vertical_alignment="center"):
        scope = f"the {split} split" if split else f"“{session.dataset.name}”"
        whose = "chosen model" if address.get("models") else "model"
        lack = plain(f"No {whose} has captioned {scope} yet.") if uncaptioned else ""
        st.markdown(f"{opening} {lack}", width="stretch")
        if uncaptioned:
            caption_button(session, split)
            show_link("data", "Add data", icon=":material/add:")
    if uncaptioned and not opening and session.dataset.pictured and session.runnable:
        checking = " Each caption is then checked against its picture." if needs_check(session.dataset) else ""
        names = listed(list(shown_names(session.runnable).values()))
        st.caption(plain(f"Captioning runs {names}; the sidebar chooses others.{checking} You can close this tab."))


def offer_check(session: Session, audit: Audit) -> None:
    """Offer to check captions against their pictures, where there are no references or others have been checked."""
    split = address.get(SPLIT)
    wanted = audit.models and audit.dataset.pictured and (audit.grounding or audit.dataset.references.empty)
    other_lists = audit.grounding and not audit.grounding.was_made_with(audit.word_lists)
    if not (wanted and ((unchecked := count_unchecked(session, split, audit)) or other_lists)):
        return
    job = under_way(caption_job(session.workspace, session.dataset.name, [], split))
    if not job.arguments.get("check"):  # No captioning is under way that will go on to check its captions.
        lists = chosen_lists(session)
        job = under_way(grounding_job(session.workspace, session.dataset.name, split, None, session.device, lists))
    with st.container(key="check", horizontal=True, wrap=False, vertical_alignment="center"):
        if other_lists:
            st.markdown("The pictures were searched for the things of other word lists.", width="stretch")
        elif audit.grounding:
            st.markdown(f"Not checked against their pictures: {counted(unchecked, 'caption')}.", width="stretch")
        else:
            st.markdown(
                "**No references are needed.** CapLens can score how well each caption matches its picture, and mark "
                "the things that it does not find there.",
                width="stretch",
            )
        job_button(job, "Check against the pictures", CHECKING, session.dataset_key)


def note_models_not_run(session: Session) -> None:
    """Name the models that are too many to be on show, on a page that runs models."""
    if session.hidden and not address.get("models"):
        names = [name for model, name in shown_names(session.styles).items() if model in session.hidden]
        some = listed(names) if len(names) <= 3 else f"{len(names)} more models, such as {names[-1]}"
        st.caption(plain(f"Not shown: {some}. Choose any in the sidebar."))


def note_models_left_out(session: Session) -> None:
    """Say why a model that has captions, or that was picked in the sidebar, is missing from the page."""
    hidden = [model for model in session.beyond_usual if model not in session.results]
    if hidden and not address.get("models"):
        more = counted(len(hidden), "more model")
        st.caption(plain(f"Not shown: {more}, such as {hidden[-1]}. Choose any in the sidebar."))
    if absent := [model for model in address.get_all("models") if model not in session.results]:
        st.caption(
            plain(f"Not shown, for want of captions of this dataset: {', '.join(absent)}. Make them on the Data page.")
        )


def warn_of_changes(session: Session, image_id: str | None = None) -> None:
    """Warn if pictures have changed on disk: that of one image, or any of the dataset's."""
    if image_id is None:
        notes = _all_change_notes(session.workspace, session.dataset_key, session.revision)
    else:
        notes = change_notes(session.workspace, session.dataset_key, [image_id])
    for note in notes:
        st.warning(plain(note), icon=":material/warning:")


@st.cache_resource(max_entries=8, ttl="2m", refresh_mode="background", show_spinner=False)
def _all_change_notes(workspace: Workspace, key: str, revision: str) -> list[Note]:
    return change_notes(workspace, key)
