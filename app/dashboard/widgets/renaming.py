"""Renaming a model from a page."""

from collections.abc import Sequence

import streamlit as st

from app.dashboard import address
from app.dashboard.session import Session
from app.dashboard.widgets.forms import Form
from app.workspace.importing import Added
from app.workspace.renaming import rename_model
from app.workspace.workspace import MAX_NAME


def rename_form(session: Session, model: str, results_key: str | None = None) -> None:
    """A field for the new name of one model of the chosen dataset."""
    form = Form(f"rename-{[session.dataset_key, results_key, model]}")

    def rename() -> list[Added]:
        summary = rename_model(session.workspace, session.dataset.name, model, name, results_key)
        return [Added(name.strip(), summary, ())]

    def follow(renamed: Sequence[Added]) -> None:
        if model in (chosen := address.get_all("models")):
            address.change({"models": [renamed[0].name if each == model else each for each in chosen]})
        st.session_state.pop(f"{form.name}-outcome")  # This form goes with the old name.

    with st.form(form.name, border=False):
        name = st.text_input("New name", model, MAX_NAME, key=form.key("name"))
        st.caption("Its results, its removals and its place in this dataset's studies all take the new name.")
        form.submit("Save the name", form.name, rename, follow)
    form.show_outcome()
