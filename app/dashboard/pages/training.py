"""Training: each checkpoint's learning curves, and sweeps beside the DIC paper's tables."""

from dataclasses import replace

import streamlit as st

from analysis.charts.palette import model_styles
from analysis.charts.training import CURVES, learning_curve
from analysis.errors import CapLensError
from analysis.metrics.catalogue import METRICS
from analysis.sweeps.exhibits import claims_chart, tables_of
from analysis.sweeps.sweep import Sweep
from app.dashboard.session import Session, keep_picture
from app.dashboard.widgets.exhibits import show_chart, show_table
from app.dashboard.widgets.text import plain
from app.workspace.models import checkpoints, outline_of
from app.workspace.trained import checkpoint_table, epoch_rows, sweeps

MOST_CURVES = 8


def render(session: Session) -> None:
    keep_picture()
    st.title("Training")
    views = {"Learning curves": _curves, "The paper's claims": _claims}
    view = st.segmented_control(
        "View",
        views,
        default="Learning curves",
        required=True,
        key="training",
        bind="query-params",
        label_visibility="collapsed",
    )
    views[view](session)


def _curves(session: Session) -> None:
    cards = {}
    for name, path in checkpoints(session.workspace).items():
        try:
            cards[name] = outline_of(path.parent)
        except CapLensError as error:
            st.warning(plain(error))
    styles = model_styles(cards, session.styles)
    chosen = st.multiselect("Checkpoints to draw", cards, list(cards)[-MOST_CURVES:], key="curves")
    epochs = epoch_rows({name: cards[name] for name in chosen})
    charts = {curve: chart for curve in CURVES if (chart := learning_curve(epochs, curve, styles))}
    columns = st.columns(2, gap="large")
    for place, (curve, chart) in enumerate(charts.items()):
        with columns[place % 2]:
            show_chart(chart, f"curve-{curve}")
    with columns[len(charts) % 2]:
        st.subheader("Train your own", anchor=False)
        st.caption("It appears here, and in the sidebar, after its first epoch.")
        st.code("caplens train DATASET --name mine\ncaplens reinforce DATASET --model mine", "sh")
    show_table(replace(checkpoint_table(cards), styles=styles), "checkpoints")


def _claims(session: Session) -> None:
    known = sweeps(session.workspace)
    sweep = Sweep.open(known[st.selectbox("Sweep", known, key="sweep", bind="query-params")])
    st.caption(
        plain(f"{sweep.images:,} images; " + "; ".join(f"{key}: {value}" for key, value in sweep.recipe.items()))
    )
    tables = tables_of(sweep)
    if sweep.claims:
        show_table(tables["claims"], "claims")
        metrics = {METRICS[claim.metric].label: claim.metric for claim in sweep.claims}
        label = st.segmented_control("Metric", metrics, default=next(iter(metrics)), required=True, key="claim-metric")
        show_chart(claims_chart(sweep, metrics[label]), "claims-chart")
    show_table(tables["variants"], "variants")
    show_table(tables["runs"], "runs")
    st.caption("To run a sweep of your own:")
    st.code("caplens sweep DATASET --variant ud --variant ud-dic --seeds 3", "sh")
