"""Weak slices: the objects, groups and clusters of pictures on which a model does worst, or falls behind another."""

from typing import Any

import streamlit as st

from analysis.audit.group_findings import slice_sentence
from analysis.audit.slices import FEWEST
from analysis.base.notes import counted, listed
from analysis.charts import evidence, slices
from analysis.charts.names import with_shown_names
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_listed
from app.dashboard.widgets.evidence import show_evidence, show_with_evidence
from app.dashboard.widgets.exhibits import show_table
from app.dashboard.widgets.notices import offer_check
from app.dashboard.widgets.source import Source, choose_source, offer_example
from app.dashboard.widgets.text import plain


def render(session: Session) -> None:
    if (source := choose_source(session, "Weak slices", also=["slices"])) is None:
        return
    report, found = source.view.report, slices.confirmed(source.view)
    if source.audit:
        offer_check(session, source.audit)
    if not report.provenance.get("slices_searched"):
        st.info("This report was saved without a search for weak slices. Choose a dataset with captions above.")
        offer_example()
        return
    st.caption(plain(_method(source)))
    if found.empty:
        st.info(
            f"No weak slice held, of {counted(len(report.slices), 'candidate')}. A slice needs {FEWEST} images in each "
            "half, so with few images that is no evidence that there is none."
        )
        return
    labels = {report.metrics[name].label: name for name in found["metric"].unique()}
    metric = labels[choose_listed("Metric", labels, "metric", width=240)]
    chart = slices.slice_chart(source.view, metric)
    left, right = st.columns(2, gap="large") if chart else (st.container(), st.container())
    if chart:
        with left:
            show_with_evidence(source, chart, "slices")
    with right, st.container(key="findings", gap=None):
        for number, row in enumerate(found[found["metric"] == metric].itertuples()):
            _slice(source, row, number)
    with st.expander("Every metric's weak slices in a table"):
        show_table(slices.slice_table(source.view), "slice-table")


def _slice(source: Source, row: Any, number: int) -> None:
    sentence = with_shown_names(slice_sentence(source.view.report.metrics[row.metric], row))
    with st.container(key=f"finding-{number}", horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(plain(sentence), width="stretch")
        if source.audit and st.button("Pictures", f"pictures-{sentence}", type="tertiary", icon=":material/image:"):
            show_evidence(source, evidence.of_slice(row.metric, row._asdict()), f"Slice: {row.slice}", sentence)


def _method(source: Source) -> str:
    report = source.view.report
    kinds = ["detected objects" if report.has_detected_objects else "objects"]
    if len(report.groups):
        kinds.append("your groups")
    kinds.append("pairs of them")
    if "match_network" in report.provenance:
        kinds.append("clusters of similar pictures")
    return (
        f"Where a model does worst, among {listed(kinds)}. Slices are found on one half of the images. They are tested "
        "on the other half, which gives these figures."
    )
