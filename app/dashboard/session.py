"""One visitor's choice of dataset and models. It lives in the URL, so it survives a reload and can be shared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from analysis.charts.palette import Style, dataset_styles
from analysis.data.dataset import Dataset
from app.dashboard.navigation import page
from app.workspace.models import picture_models
from app.workspace.workspace import StoredResults, Workspace

USUAL_MODELS = 6  # On show until some are chosen. Those with captions of the dataset come first.


@dataclass(frozen=True)
class Session:
    """What every page starts from. Its dataset and captions are shared with other visitors: never change them."""

    workspace: Workspace
    device: str | None
    dataset: Dataset
    dataset_key: str
    models: list[str]  # Those chosen in the sidebar.
    runnable: list[str]  # Those of `models` with a checkpoint, which can caption any picture.
    results: dict[str, StoredResults]  # Those of `models` with stored captions of this dataset.
    styles: dict[str, Style]
    usual: tuple[StoredResults, ...] = ()  # The results that are on show when no model is chosen.

    def captions(self, model: str) -> "pd.Series[str]":
        return _captions(self.workspace, self.results[model])


def choose(workspace: Workspace, device: str | None) -> Session:
    datasets = workspace.datasets()
    name = st.sidebar.selectbox("Dataset", datasets, key="dataset", bind="query-params")
    trained = picture_models(workspace)
    stored = {results.model: results for results in workspace.results(name)}
    styles = dataset_styles(stored, trained)
    if set(earlier := st.session_state.get("models", [])) - set(styles):  # Another dataset's would linger in the URL.
        st.session_state["models"] = [model for model in earlier if model in styles]
    usual = list(styles)[:USUAL_MODELS]
    unchosen = "All models" if len(usual) == len(styles) else f"The first {len(usual)} of {len(styles)}"
    models = st.sidebar.multiselect("Models", styles, key="models", bind="query-params", placeholder=unchosen) or usual
    return Session(
        workspace,
        device,
        _dataset(workspace, name, datasets[name]),
        datasets[name],
        models,
        [model for model in models if model in trained],
        {model: stored[model] for model in models if model in stored},
        styles,
        tuple(stored[model] for model in usual if model in stored),
    )


def link_to(name: str, choices: Mapping[str, Any]) -> None:
    """`go_to` for widgets that are bound to the URL, which would miss a value set before they were first drawn."""
    st.session_state.update(choices)
    fresh = {key: value for key, value in choices.items() if value and key not in st.query_params}
    st.switch_page(page(name), query_params=fresh)


def keep_picture() -> None:
    """For a page with no picture chooser of its own: Streamlit drops a URL parameter whose widget is not drawn."""
    if picture := st.session_state.get("picture") or st.query_params.get("picture"):
        st.sidebar.selectbox(
            "Picture in Compare", [picture], index=None, key="picture", bind="query-params", accept_new_options=True
        )


@st.cache_resource(max_entries=4, show_spinner="Opening the dataset")
def _dataset(workspace: Workspace, name: str, key: str) -> Dataset:
    return workspace.dataset(name)


@st.cache_resource(max_entries=32, show_spinner=False)
def _captions(workspace: Workspace, results: StoredResults) -> "pd.Series[str]":
    return workspace.captions(results)
