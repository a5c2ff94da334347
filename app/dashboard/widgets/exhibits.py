"""A chart or a table under its title, with the line on how to read it and a download menu."""

from typing import Any

import streamlit as st

from analysis.charts.chart import PICK, Chart, Table
from analysis.export.formats import Files, files_of
from analysis.export.tables import table_html
from analysis.stats.intervals import MIN_SUPPORT
from app.dashboard.widgets.choices import selection
from app.dashboard.widgets.text import plain

BROWSE = "Browse marks the mistakes in every caption."
FORMATS = {
    "pdf": ("PDF", "application/pdf"),
    "svg": ("SVG", "image/svg+xml"),
    "png": ("PNG", "image/png"),
    "csv": ("CSV", "text/csv"),
    "tex": ("LaTeX", "application/x-tex"),
}


def show_chart(chart: Chart, key: str) -> dict[str, Any] | None:
    """Draw a chart. Like a button, it returns a clicked mark's fields only on the run that follows the click."""
    with st.container(key=key):
        _heading(chart, key)
        # Streamlit would draw over 2,000 marks on a canvas, where the text stays black on a dark page.
        spec: dict[str, Any] = chart.vega_lite() | {"usermeta": {"embedOptions": {"renderer": "svg"}}}
        if "autosize" in spec:  # The chart is fitted to its place, whose edge would clip the last tick's label.
            spec["padding"] = {"right": 6}
        place = st.container(key=f"{'wide' if chart.wide else 'narrow'}-{key}")
        if not any(parameter["name"] == PICK for parameter in spec.get("params", [])):
            place.vega_lite_chart(spec=spec)
            return None
        clicks = selection(key, PICK, lambda mark: st.session_state.update({f"{key}-clicked": dict(mark)}))
        place.vega_lite_chart(spec=spec, selection_mode=PICK, **clicks)
    return st.session_state.pop(f"{key}-clicked", None)


def show_table(table: Table, key: str) -> None:
    with st.container(key=key):
        _heading(table, key)
        st.html(table_html(table))


def show_too_few(title: str, cure: str = BROWSE) -> None:
    """Say, in the place of a chart, that it has too few images to draw any value."""
    show_missing(title, f"Too few images: a value needs {MIN_SUPPORT} cases that the references can judge. {cure}")


def show_missing(title: str, reason: str) -> None:
    """Say, in the place of a chart, why it is not drawn."""
    st.subheader(plain(title), anchor=False)
    st.info(plain(reason))


def show_heading(title: str, reading: str, stem: str, files: Files, key: str) -> None:
    """Draw a title with its download menu, and the line on how to read it. `files` has a maker for each extension."""
    with st.container(gap=None):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.subheader(plain(title), anchor=False)
            with st.popover("Download", icon=":material/download:", type="tertiary"):
                for extension, make in files.items():
                    label, mime = FORMATS[extension]
                    name = f"{stem}.{extension}"
                    st.download_button(
                        label, make, name, mime, key=f"{key}-{extension}", on_click="ignore", width="stretch"
                    )
        st.caption(plain(reading))


def _heading(exhibit: Chart | Table, key: str) -> None:
    show_heading(exhibit.title, exhibit.reading, exhibit.stem, files_of(exhibit), key)
