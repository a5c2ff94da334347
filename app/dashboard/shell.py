"""What surrounds every page: navigation, the sidebar's choices, and the one place errors are shown."""

import logging
from importlib import import_module

import streamlit as st

from analysis.errors import CapLensError
from analysis.memory import settle_imports
from app.dashboard import session
from app.dashboard.navigation import PAGES, page
from app.dashboard.widgets.text import plain
from app.workspace.workspace import Workspace
from assets import ASSETS

UNEXPECTED = "This page met an unexpected error. Reload it to try again. The server's terminal has the details."


def render(workspace: Workspace, device: str | None) -> None:
    st.set_page_config(page_title="CapLens", page_icon=ASSETS / "theme/icon.svg", layout="wide")
    st.html(ASSETS / "theme/dashboard.css")
    st.html(ASSETS / "theme/captions.css")
    pages = {name: page(name) for name in PAGES}
    current = st.navigation(list(pages.values()))
    current.run()
    name = next(name for name, candidate in pages.items() if candidate.title == current.title)
    # Streamlit keeps the scroll position from page to page. The script runs again only when `name` changes it.
    top = f"<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0) // {name}</script>"
    st.sidebar.html(top, unsafe_allow_javascript=True)
    try:
        import_module(f"app.dashboard.pages.{name}").render(session.choose(workspace, device))
    except CapLensError as error:
        st.error(plain(error), icon=":material/error:")
    except Exception:
        logging.getLogger(__name__).exception("The %s page failed", name)
        st.error(UNEXPECTED, icon=":material/error:")
    settle_imports()
