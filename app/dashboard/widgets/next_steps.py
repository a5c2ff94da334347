"""The links that lead a newcomer from a model or a dataset to the first findings."""

import streamlit as st

from analysis.data.samples import SAMPLES
from app.dashboard import address
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.text import plain
from app.workspace.models import added_models

DATASET_SOURCE = "dataset-source"  # The name in the address of how the Data page first asks for a dataset.
ADD_PICTURES = {DATASET_SOURCE: "Upload"}
BRINGING = "bringing"  # In the address of a visitor who has a results file to bring.
BRING_RESULTS = {BRINGING: "results"}
FIRST_THE_DATASET = "**First add the dataset that your model captioned:** its references or photos. Then add the file."
NEXT = ":material/arrow_forward:"


def after_models(session: Session) -> None:
    """Once a model was added, lead on to the user's pictures."""
    place = st.container()  # Always there, so that the page below keeps its state when the link comes.
    if not added_models(session.workspace):
        return
    datasets = session.workspace.datasets().items()
    own = [name for name, key in datasets if name != SAMPLES and session.workspace.has_pictures(key)]
    with place.container(key="next", horizontal=True):
        if own:
            dataset = session.dataset.name if session.dataset.name in own else own[-1]
            choices = {"dataset": dataset, "data-tab": "Caption pictures"}
            show_link("data", plain(f"Next: caption {dataset}"), choices, icon=NEXT)
        else:
            show_link("data", "Next: add your pictures", ADD_PICTURES, icon=NEXT)


def after_data(session: Session) -> None:
    """Lead on from a dataset of the user's: to its captions, and then to its findings."""
    place = st.container()
    if session.dataset.name == SAMPLES:
        if address.get(BRINGING):
            place.container(key="next").markdown(FIRST_THE_DATASET)
        return
    with place.container(key="next", horizontal=True, vertical_alignment="center"):
        if session.usual:
            show_link("overview", plain(f"See the findings on {session.dataset.name}"), icon=NEXT)
            return
        if session.dataset.pictured:
            show_link("overview", "Next: caption the pictures and see the findings", icon=NEXT)
        label = "Or add a results file" if session.dataset.pictured else "Next: add a results file"
        choices = {"data-tab": "Add results"}
        st.button(label, on_click=address.change, args=[choices], type="tertiary", icon=":material/upload_file:")
