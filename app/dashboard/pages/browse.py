"""Browse: the dataset's pictures with every model's caption, filtered, and with mistakes marked."""

from dataclasses import replace

import streamlit as st

from analysis.text.wordlists import GENDER_NOTE
from app.dashboard import address
from app.dashboard.audits import current_audit
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_switch
from app.dashboard.widgets.filters import (
    BROWSED,
    EVERY_IMAGE,
    Browsed,
    choose_filters,
    describe_in,
    filter_choices,
    find,
    has_uncaptioned,
    summarise,
)
from app.dashboard.widgets.gallery import show_gallery
from app.dashboard.widgets.menus import choose_common_images, choose_split, settings_menu
from app.dashboard.widgets.notices import note_models_left_out, offer_check, show_notice, warn_of_changes
from app.dashboard.widgets.text import plain
from app.workflows.data.picture_files import missing_notes


def render(session: Session) -> None:
    with st.container(key="top", horizontal=True, vertical_alignment="center"):
        st.title("Browse", anchor=False)
        split = choose_split(session)
        choose_common_images(session, split)
        settings_menu(session, scorers=False)
    audit = current_audit(session, split)
    if audit.models:
        note_models_left_out(session)
        offer_check(session, audit)
    else:
        show_notice(session, "", True, split)
    warn_of_changes(session)
    for note in missing_notes(session.workspace, session.dataset_key, cure=""):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.warning(plain(note), icon=":material/warning:")
            show_link("data", "Find them on Data", icon=":material/drive_file_move:")
    filtering = st.container(key="filters")
    bar = st.container(horizontal=True, vertical_alignment="center")
    summary = bar.empty()
    if has_uncaptioned(audit) and _wants_every_image(bar):
        audit = current_audit(replace(session, results={}), split)
    with filtering:
        filters = choose_filters(audit)
    found = find(session, audit, filters)
    image_ids = found.image_ids
    description = describe_in(audit, filters)
    st.session_state["browsed"] = Browsed(session.dataset_key, image_ids, description)

    with bar:
        uncaptioned = len(audit.dataset) - len(audit.image_ids)
        rest = f" :gray[(leaving out {uncaptioned:,} that no chosen model captioned)]" if uncaptioned else ""
        summary.markdown(summarise(found, description) + rest, width="stretch")
        if filters:
            st.button("Clear the filters", type="tertiary", on_click=address.change, args=[filter_choices({})])
        if image_ids and len(audit.models) > 1 and audit.dataset.pictured:
            study = {"study-choose": "filter", "study-new": True, BROWSED: True, **filter_choices(filters)}
            show_link("human_evaluation", "Study these pictures", study, icon=":material/how_to_vote:")
    if image_ids:
        show_gallery(audit, found, session.styles, filters, "browse", in_address=True)
    else:
        st.info("No image passes all these filters. Clear one to see more.", icon=":material/search_off:")
    st.caption(plain(" ".join([*audit.dataset.notes, GENDER_NOTE])))


def _wants_every_image(place: st.delta_generator.DeltaGenerator) -> bool:
    meaning = "Search the references of all the images, including those that no chosen model captioned."
    with place:
        return choose_switch("References only", EVERY_IMAGE, help=meaning)
