"""Human evaluation: make a blind study, hand out its links, and watch the answers arrive."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.studies.results import Results
from analysis.studies.store import Store
from analysis.studies.study import Study, design_summary, progress_summary
from app.dashboard import address
from app.dashboard.actions import single_click
from app.dashboard.messages import redraw
from app.dashboard.pages.human_evaluation.choice import (
    FORM_CLOSED,
    NEW,
    VIEW,
    choose_deleted,
    choose_study,
    linked_study,
    missing_study,
)
from app.dashboard.pages.human_evaluation.form import open_awaited, study_form
from app.dashboard.pages.human_evaluation.items import show_items
from app.dashboard.pages.human_evaluation.raters import manage_study, show_deleted, show_raters
from app.dashboard.pages.human_evaluation.results import show_results
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_one, switched_on
from app.dashboard.widgets.jobs import watch
from app.dashboard.widgets.text import plain
from app.workflows.studies import study_styles, unfinished_jobs
from app.workspace.studies import study_store

REFRESH_SECONDS = 5
VIEWS = ("Results", "Raters", "Items")


def render(session: Session) -> None:
    store, jobs = study_store(session.workspace), unfinished_jobs(session.workspace)
    studies, deleted = store.studies(), store.deleted()
    open_awaited(studies)
    study = linked_study(studies, deleted)
    making = switched_on(NEW)
    _title_row(studies, deleted, study, making)
    for job in jobs:
        watch(job)
    if making:
        study_form(session)
    elif study is None:
        raise missing_study()
    elif study.deleted:
        show_deleted(store, study)
    else:
        _show_study(session, store, study)


def _title_row(studies: Sequence[Study], deleted: Sequence[Study], study: Study | None, making: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Human evaluation", anchor=False)
        if deleted:
            choose_deleted(deleted, study)
        if studies and not making:
            choose_study(studies, study)
        if not making:
            _step_button("New study", "add", {NEW: True})
        elif studies:
            _step_button("Back to the studies", "arrow_back", FORM_CLOSED)


def _step_button(label: str, icon: str, choices: address.Choices) -> None:
    """Draw a button that changes the address. Another takes its place, and a double click must not press that too."""
    st.button(label, icon=f":material/{icon}:", key=single_click(icon), on_click=address.change, args=[choices])


def _show_study(session: Session, store: Store, study: Study) -> None:
    revision = store.revision(study)
    results = _results(store, revision, study.model_dump_json())
    styles = study_styles(session.workspace, study)
    st.caption(plain(" ".join([design_summary(study, results.items), *study.design.notes])))
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_one("View", VIEWS, VIEW, **UNLABELLED)
        st.markdown(plain(progress_summary(study, results.raters)), width="stretch")
        manage_study(store, study)
    if view == "Raters":
        show_raters(store, results)
    elif view == "Items":
        show_items(store, results, styles)
    else:
        show_results(results, styles)
    st.session_state["study-drawn"] = True
    _follow(store, study, revision)


@st.cache_resource(max_entries=8, show_spinner=False)
def _results(store: Store, revision: str, study_json: str) -> Results:
    return Results.of(store, Study.model_validate_json(study_json))


@st.fragment(run_every=REFRESH_SECONDS)
def _follow(store: Store, study: Study, shown: str) -> None:
    """Draw the page again after a change, but not in the run that drew it: busy raters would never let that end."""
    if st.session_state.pop("study-drawn", False):
        return
    with suppress(CapLensError):  # The full run shows the error.
        if store.revision(study) == shown:
            return
    redraw()
