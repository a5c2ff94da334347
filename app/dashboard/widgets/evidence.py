"""The pictures behind a point, a bar, a cell or a finding, in a drawer over the page."""

from collections.abc import Mapping

import streamlit as st

from analysis.audit.audit import Audit
from analysis.charts.palette import Style
from analysis.readers.notes import counted
from app.dashboard.navigation import show_link
from app.dashboard.widgets.choices import UNLABELLED
from app.dashboard.widgets.filters import EVERY_IMAGE, Filters, describe, filter_choices
from app.dashboard.widgets.gallery import show_gallery
from app.dashboard.widgets.settings import SPLIT
from app.dashboard.widgets.source import Source
from app.dashboard.widgets.text import plain


def show_evidence(source: Source, **filters: str) -> None:
    """`filters` are those of `Audit.images`."""
    show_parts(source, {"All": filters})


def show_mistakes(source: Source, mistake: str, **filters: str) -> None:
    """The images that pass `filters`, starting with just those that have this family of mistake."""
    show_parts(source, {"Mistakes": filters | {"mistake": mistake}, "All": filters})


def show_parts(source: Source, parts: Mapping[str, Filters]) -> None:
    """Several named sets of images to switch between."""
    if source.audit is None:
        st.toast("A saved report holds no pictures or captions. Audit a dataset to click through to them.")
    else:
        st.session_state.pop("evidence-part", None)
        _drawer(source.audit, source.view.styles, parts)


@st.dialog("The pictures behind it", width="large", position="right")
def _drawer(audit: Audit, styles: Mapping[str, Style], parts: Mapping[str, Filters]) -> None:
    found = {name: audit.images(**filters) for name, filters in parts.items()}
    part = next((name for name in parts if found[name]), next(iter(parts)))
    summary, bar = st.empty(), st.container(horizontal=True, vertical_alignment="center")
    if len(parts) > 1:
        labels = {name: plain(f"{name} ({len(image_ids):,})") for name, image_ids in found.items()}
        part = bar.segmented_control(
            "Show",
            parts,
            default=part,
            required=True,
            format_func=labels.__getitem__,
            key="evidence-part",
            size="large",
            **UNLABELLED,
        )
    summary.markdown(f"**{counted(len(found[part]), 'image')}** {plain(describe(parts[part]))}")
    if found[part]:
        scope = {} if audit.models else {EVERY_IMAGE: True, SPLIT: None}
        with bar:
            show_link("browse", "Open in Browse", {**filter_choices(parts[part]), **scope}, icon=":material/grid_view:")
        show_gallery(audit, found[part], styles, parts[part], "evidence")
