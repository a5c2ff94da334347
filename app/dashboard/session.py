"""One visitor's choice of dataset and models. It lives in the URL, so it survives a reload and can be shared."""

from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from analysis.base.errors import CapLensError
from analysis.charts.palette import Style, dataset_styles
from analysis.data.dataset import Dataset
from analysis.data.runs import finals_first
from app.dashboard.widgets.choices import choose_listed, choose_several
from app.dashboard.widgets.text import plain
from app.models.model import Model
from app.models.registry import open_model, remote_models
from app.workspace.models import runnable_names
from app.workspace.workspace import StoredResults, Workspace

USUAL_MODELS, USUAL_RESULTS = 6, 10  # On show until some are chosen: more, if they have captions of the dataset.


@dataclass(frozen=True)
class Session:
    """What every page starts from. Its dataset and captions are shared with other visitors: never change them."""

    workspace: Workspace
    device: str | None
    dataset: Dataset
    dataset_key: str
    models: list[str]  # Those chosen in the sidebar.
    runnable: list[str]  # Those of `models` that can caption any picture, and may be shown one.
    results: dict[str, StoredResults]  # Those of `models` with stored captions of this dataset.
    styles: dict[str, Style]
    usual: tuple[StoredResults, ...] = ()  # The results that are on show when no model is chosen.
    revision: str = ""  # With `dataset_key`, the key of any cache that holds the pictures' paths.
    # Models on another computer get pictures only once they are chosen by name. These are not, with where they run.
    unsent: dict[str, str] = field(default_factory=dict)
    beyond_usual: tuple[str, ...] = ()  # The models with captions that are too many to be on show unless chosen.

    @property
    def hidden(self) -> set[str]:
        """The models that the sidebar offers and that are not chosen."""
        return set(self.styles) - set(self.models)

    def open_models(self) -> list[Model]:
        """Open the runnable models, which loads none of them. One that cannot be opened is reported and left out."""
        models = []
        for name in self.runnable:
            try:
                models.append(open_model(self.workspace, name, self.device))
            except CapLensError as error:
                st.warning(plain(error))
        return models

    def captions(self, model: str) -> "pd.Series[str]":
        return _captions(self.workspace, self.results[model])


def choose(workspace: Workspace, device: str | None) -> Session:
    """Draw the choosers of the dataset and the models."""
    datasets = workspace.datasets()
    name = choose_listed("Dataset", datasets, "dataset")
    runnable = runnable_names(workspace)
    stored = {results.model: results for results in workspace.results(name)}
    styles = dataset_styles(finals_first(list(stored)), runnable)
    usual = list(styles)[: max(USUAL_MODELS, min(len(stored), USUAL_RESULTS))]
    unchosen = "All models" if len(usual) == len(styles) else f"The first {len(usual)} of {len(styles)}"
    if 0 < len(stored) <= len(usual) < len(styles):
        unchosen = "All that have captions"
    chosen = choose_several("Models", styles, "models", "the model", placeholder=unchosen)
    models = chosen or usual
    unsent = {} if chosen else {model: place for model, place in remote_models(workspace).items() if model in usual}
    revision = workspace.revision(datasets[name])
    return Session(
        workspace,
        device,
        _dataset(workspace, name, datasets[name], revision),
        datasets[name],
        models,
        [model for model in models if model in runnable and model not in unsent],
        {model: stored[model] for model in models if model in stored},
        styles,
        tuple(stored[model] for model in usual if model in stored),
        revision,
        unsent,
        tuple(model for model in stored if model not in usual),
    )


@st.cache_resource(max_entries=4, show_spinner="Opening the dataset")
def _dataset(workspace: Workspace, name: str, key: str, revision: str) -> Dataset:
    return workspace.dataset(name)


@st.cache_resource(max_entries=32, show_spinner=False)
def _captions(workspace: Workspace, results: StoredResults) -> "pd.Series[str]":
    return workspace.captions(results)
