"""A card for each model that can run: what it can do, where it runs, and the ways to try and remove it."""

from functools import partial
from html import escape

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.data.contract import Ability
from app.dashboard import address
from app.dashboard.actions import action_button, single_click
from app.dashboard.pages.models.trial import show_trial
from app.dashboard.session import Session
from app.dashboard.widgets.text import model_label, plain
from app.workflows.models import ModelEntry, list_models, removal_question, remove_model
from app.workspace.models import AddedModel, added_models

TRIED = "try"  # The name in the address of the model whose trial is open.


def show_models(session: Session) -> None:
    entries, added = list_models(session.workspace, session.device), added_models(session.workspace)
    tried = address.get(TRIED)
    if tried and all(entry.name != tried for entry in entries):
        raise address.Missing("a trial of the model", TRIED, [tried])
    for entry in entries:
        with st.container(border=True, gap="xsmall", key=f"model-{entry.name}"):
            _show_heading(session, entry, added.get(entry.name), entry.name == tried)
            if entry.problem:
                st.warning(plain(entry.problem), icon=":material/error:")
                continue
            _show_facts(entry)
            if entry.name == tried:
                show_trial(session, entry)


def _show_heading(session: Session, entry: ModelEntry, added: AddedModel | None, is_tried: bool) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        style = session.styles.get(entry.name)  # A model that came since the sidebar was drawn has none.
        name = model_label(entry.name, style) if style else f"<b>{escape(entry.name)}</b>"
        st.html(f"{name} &nbsp;<small>{escape(entry.kind)}</small>")
        if not entry.problem:
            st.button(
                "Close" if is_tried else "Try it",
                key=single_click(f"try-{entry.name}"),
                on_click=address.change,
                args=[{TRIED: None if is_tried else entry.name}],
                type="tertiary",
                icon=":material/close:" if is_tried else ":material/play_arrow:",
            )
        if added and st.button("Remove", key=f"remove-{entry.name}", type="tertiary", icon=":material/delete:"):
            _confirm(session, added)


def _show_facts(entry: ModelEntry) -> None:
    badges = [":green-badge[:material/check: can caption]"]
    badges += [f":green-badge[:material/check: can {ability.phrase}]" for ability in entry.abilities]
    badges += [f":gray-badge[cannot {ability.phrase}]" for ability in Ability if ability not in entry.abilities]
    st.markdown(" ".join(badges))
    loaded = "" if entry.destination else "Loaded." if entry.loaded else "Not loaded."
    asked = f"It is asked “{entry.details['Prompt']}”" if "Prompt" in entry.details else ""
    architecture = f"{entry.details['Architecture']}." if "Architecture" in entry.details else ""
    st.caption(plain(f"{architecture} {entry.where} {loaded} {asked}"))
    settings = ({"Source": entry.source} if entry.source else {}) | entry.details
    if settings:
        with st.expander("Details", type="compact"):
            st.caption("  \n".join(f"**{plain(label)}:** {plain(value)}" for label, value in settings.items()))


@st.dialog("Remove from the workspace")
def _confirm(session: Session, added: AddedModel) -> None:
    def leave_the_address(outcome: str) -> None:
        if address.get(TRIED) == added.name:
            address.change({TRIED: None})
        if added.name not in session.results:
            address.change({"models": [name for name in address.get_all("models") if name != added.name]})
        st.toast(plain(outcome), icon=":material/check:")

    try:
        st.markdown(plain(removal_question(session.workspace, added.name)))
    except CapLensError as error:  # A dialog reruns alone, outside the shell's handler.
        st.error(plain(error), icon=":material/error:")
        return
    with st.container(horizontal=True):
        remove = partial(remove_model, session.workspace, added.name, session.device, added)
        action_button("Yes, remove", added, remove, leave_the_address, type="primary")
        if st.button("Keep"):
            st.rerun()
