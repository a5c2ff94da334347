"""The pages, and going from one to another."""

from typing import Any

import streamlit as st

from app.dashboard import address
from app.jobs.job import list_jobs
from app.workspace.workspace import Workspace

# By what the user is doing. Each page has its module under `pages`, which is also its URL path, a title and an icon.
SECTIONS = {
    "": {"start": ("Start", "home")},
    "Set up": {"data": ("Data", "database"), "models": ("Models", "deployed_code")},
    "Measure": {
        "overview": ("Overview", "dashboard"),
        "browse": ("Browse", "grid_view"),
        "bias": ("Bias", "radar"),
        "groups": ("Groups", "groups"),
        "slices": ("Weak slices", "troubleshoot"),
        "checkpoints": ("Checkpoints", "timeline"),
        "cooccurrence": ("Co-occurrence", "grid_on"),
    },
    "Explain": {
        "compare": ("Compare", "compare"),
        "confounders": ("Confounders", "ink_eraser"),
        "questions": ("Questions", "quiz"),
    },
    "Ask people": {"human_evaluation": ("Human evaluation", "how_to_vote")},
    "The papers": {"training": ("Training", "monitoring"), "causal_lab": ("Causal lab", "science")},
}
PAGES = {name: entry for pages in SECTIONS.values() for name, entry in pages.items()}


def page(name: str) -> st.Page:
    """The entry for a page. The shell draws its content, so that a page's imports wait for its first visit."""
    title, icon = PAGES[name]
    return st.Page(lambda: None, title=title, icon=f":material/{icon}:", url_path=name)


def requested_page() -> str:
    """Name the page of the address. For the front page, which has no path, that is ""."""
    front = st.Page(lambda: None, title="CapLens", url_path="front", default=True)
    current = st.navigation([front, *map(page, PAGES)], position="hidden")
    current.run()
    return current.url_path


def front_page(workspace: Workspace) -> str:
    """Choose what the front page shows: Overview for a link with choices, or of the user's latest work, else Start."""
    if address.is_blank() and (latest := _latest_with_results(workspace)):
        address.pin("dataset", latest)
    return "start" if address.is_blank() else "overview"


def show_navigation(current: str) -> None:
    """The sidebar's list of pages. Streamlit's own would leave the address's choices behind."""
    with st.sidebar.container(key="navigation", gap=None):
        for section, names in SECTIONS.items():
            if section:
                st.html(f'<p class="section">{section}</p>')
            for name in names:
                choices = address.whole() if name == current else address.carried({})
                st.page_link(page(name), query_params=choices, width="stretch")


def show_link(name: str, label: str, choices: address.Choices | None = None, **style: Any) -> None:
    """A link to another page, with these choices. To stay on a page, use a button that calls `address.change`.

    `st.switch_page` would put an address that is half one page's and half the other's into the browser's history.
    """
    st.page_link(page(name), label=label, query_params=address.carried(choices or {}), **style)


def _latest_with_results(workspace: Workspace) -> str | None:
    """Name the latest dataset that has captions, or a job for them whose progress or failure is to be seen."""
    jobs = [job for job in list_jobs(workspace) if job.kind == "caption" and job.state().status != "cancelled"]
    in_hand = {job.arguments["dataset"] for job in jobs}
    return next((name for name in reversed(workspace.datasets()) if name in in_hand or workspace.results(name)), None)
