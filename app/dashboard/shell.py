"""What surrounds every page: navigation, the sidebar's choices, and the one place errors are shown."""

import json
import logging
from importlib import import_module
from urllib.parse import urlencode

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.base.memory import settle_imports
from app.dashboard import address, session
from app.dashboard.actions import finish_actions
from app.dashboard.messages import drop_shown_messages
from app.dashboard.navigation import front_page, requested_page, show_navigation
from app.dashboard.visitor import naming_script
from app.dashboard.widgets.device import show_device
from app.dashboard.widgets.text import plain
from app.workspace.workspace import Workspace
from assets import ASSETS

UNEXPECTED = "This page met an unexpected error. Reload it to try again. The server's terminal has the details."


def render(workspace: Workspace, device: str | None) -> None:
    st.set_page_config(page_title="CapLens", page_icon=ASSETS / "theme/icon.svg", layout="wide")
    st.html(ASSETS / "theme/dashboard.css")
    st.html(ASSETS / "theme/captions.css")
    requested = requested_page()
    drop_shown_messages()
    finish_actions()
    address.settle(requested)
    name = requested or front_page(workspace)
    with st.sidebar.container(gap="xsmall"):
        choosers, device_line = st.container(gap="xsmall"), st.container(key="device-line")
    show_navigation(name)
    scripts = _start_scripts(name)
    try:
        with choosers:
            chosen = session.choose(workspace, device)
        import_module(f"app.dashboard.pages.{name}").render(chosen)
    except address.Missing as missing:
        _show_missing(missing)
    except CapLensError as error:
        st.error(plain(error), icon=":material/error:")
    except Exception:
        logging.getLogger(__name__).exception("The %s page failed", name)
        st.error(UNEXPECTED, icon=":material/error:")
    with scripts:
        _send_pinned()
    settle_imports()
    with device_line:
        show_device(device)


def _show_missing(missing: address.Missing) -> None:
    rest = [value for value in address.get_all(missing.name) if value not in missing.values]
    with st.container(key="missing"):
        st.warning(plain(missing), icon=":material/link_off:")
        st.button(
            "Go on without it", on_click=address.change, args=[dict.fromkeys(missing.also) | {missing.name: rest}]
        )


def _start_scripts(name: str) -> st.delta_generator.DeltaGenerator:
    """Returns the hidden place that holds the scripts. Each runs again only when its text changes."""
    with (scripts := st.sidebar.container(key="scripts")):
        _run_script((ASSETS / "theme/dashboard.js").read_text("utf-8"))
        _run_script(naming_script())
        # Streamlit keeps the scroll position from page to page.
        _run_script(f"document.querySelector('[data-testid=stMain]').scrollTo(0, 0) // {name}")
    return scripts


def _send_pinned() -> None:
    if pinned := address.take_pinned():
        added = json.dumps(urlencode(pinned))
        _run_script(f"history.replaceState({{}}, '', (location.search ? location.search + '&' : '?') + {added})")


def _run_script(script: str) -> None:
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
