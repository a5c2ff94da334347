"""Training: each checkpoint's learning curves, and sweeps beside the DIC paper's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.charts.palette import Style, model_styles
from analysis.charts.scores import PLAIN_NAMES
from analysis.charts.training import CURVES, learning_curve
from analysis.metrics.registry import METRICS
from analysis.papers.sweeps.exhibits import VARIANT_MEANINGS, claims_chart, claims_summary, tables_of
from analysis.papers.sweeps.gain_exhibits import gain_sentences, gain_summary, gains_chart
from analysis.papers.sweeps.gains import MEASURES
from analysis.papers.sweeps.paper import shown_variant
from analysis.papers.sweeps.sweep import Sweep
from analysis.text.wordlists import GENDER_NOTE
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_listed, choose_one, choose_several
from app.dashboard.widgets.exhibits import show_chart, show_table
from app.dashboard.widgets.text import plain
from app.workflows.training.trained import REMARKS, checkpoint_table, epoch_rows, sweeps
from app.workspace.checkpoints import Outline, checkpoints, outline_of

USUAL_CURVES = 6
COMMANDS = """\
caplens sweep DATASET --variant ud --variant ud-dic
caplens sweep DATASET --counter-stereotypes --name counter"""


def render(session: Session) -> None:
    st.title("Training", anchor=False)
    st.caption("See how the bundled captioners and your own learned, and whether adjusting for bias made them better.")
    views = {"Learning curves": _curves, "The paper's claims": _claims}
    view = choose_one("View", views, "training", **UNLABELLED)
    views[view](session)


def _curves(session: Session) -> None:
    cards, paths = {}, checkpoints(session.workspace)
    for name, path in paths.items():
        try:
            cards[name] = outline_of(path.parent)
        except CapLensError as error:
            st.warning(plain(error))
    styles = model_styles(cards, session.styles)
    latest = sorted(cards, key=lambda name: paths[name].stat().st_mtime)[-USUAL_CURVES:]
    unchosen = "All" if len(latest) == len(cards) else f"The latest {len(latest)} of {len(cards)}"
    chosen = choose_several("Checkpoints to draw", cards, "curves", "the checkpoint", placeholder=unchosen)
    epochs = epoch_rows({name: cards[name] for name in cards if name in (chosen or latest)})
    charts = {curve: chart for curve in CURVES if (chart := learning_curve(epochs, curve, styles))}
    for (curve, chart), column in zip(charts.items(), st.columns(len(charts) or 1, gap="medium"), strict=False):
        with column:
            show_chart(chart, f"curve-{curve}")
    _show_checkpoints(cards, styles)
    st.caption("To train your own, which appears here and in the sidebar after its first epoch:")
    st.code("caplens train DATASET --name mine\ncaplens reinforce DATASET --model mine  # self-critical", "sh")


def _show_checkpoints(cards: Mapping[str, Outline], styles: Mapping[str, Style]) -> None:
    table = checkpoint_table(cards)
    cells = table.data.assign(Variant=table.data["Variant"].map(_explained))
    show_table(replace(table, cells=cells, styles=styles), "checkpoints")


def _explained(variant: str) -> str:
    """Say what a variant is in plain words, and then by the paper's name."""
    meaning = VARIANT_MEANINGS.get(variant)
    return f"{meaning} ({shown_variant(variant)})" if meaning else shown_variant(variant)


def _claims(session: Session) -> None:
    known = sweeps(session.workspace)
    st.caption(
        "A paper reports that a captioner does better when it is adjusted for the biases of its training data. A sweep "
        "tests that: it trains captioners with and without the adjustments, over several seeds.  \n"
        "The paper is *Deconfounded Image Captioning: A Causal Retrospect*. Its baselines are Up-Down (UD) and "
        "Attention on Attention (AoA), adjusted by the backdoor (BD), the front door (FD) or both (DIC)."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_listed("Sweep", known, "sweep", width=325)
        sweep = Sweep.open(known[name])
        with st.popover("Its settings", icon=":material/tune:"):
            st.markdown("\n".join(f"- **{plain(key)}:** {plain(value)}" for key, value in sweep.recipe.items()))
    tables = tables_of(sweep)
    if sweep.held_out:
        _show_gains(sweep, sweep.held_out.usual, REMARKS.get(name))
    if sweep.claims:
        scope = (
            f"The runs were trained on {sweep.recipe.get('dataset')} with the {sweep.recipe.get('preset')} preset, and "
            f"scored on {sweep.images:,} images. An answer is about that setting alone."
        )
        st.container(key="notice").markdown(f"**{plain(claims_summary(sweep))}**  \n{plain(scope)}")
        show_table(tables["claims"], "claims")
        metrics = {METRICS[claim.metric].label: claim.metric for claim in sweep.claims}
        names = {label: f"{PLAIN_NAMES[metric]} ({label})" for label, metric in metrics.items()}
        label = choose_listed("Metric", metrics, "metric", format_func=lambda key: names.get(key, key), width=325)
        show_chart(claims_chart(sweep, metrics[label]), "claims-chart")
    show_table(tables["variants"], "variants")
    show_table(tables["runs"], "runs")
    st.caption("To run a sweep of your own, and one that tests on pictures which go against a stereotype:")
    st.code(COMMANDS, "sh")


def _show_gains(sweep: Sweep, usual: Mapping[str, Sequence[str]], remark: str | None) -> None:
    with st.container(key="notice"):
        design = "The runs trained without the pictures that go against a stereotype, and were tested on such pictures."
        st.markdown(f"**{plain(gain_summary(sweep))}**  \n{design} The control is the baseline with some of them kept.")
        st.markdown("\n".join(f"- {plain(sentence)}" for sentence in gain_sentences(sweep)))
        if remark:
            st.markdown(plain(remark))
    if sweep.gains:
        show_chart(gains_chart(sweep), "gains-chart")
    with st.expander("What the measures mean"):
        st.markdown("\n".join(f"- **{label}:** {meaning}" for label, meaning in MEASURES.values()))
    with st.expander("The training set's stereotypes"):
        st.markdown("\n".join(f"- **{plain(word)}:** {plain(', '.join(objects))}" for word, objects in usual.items()))
        st.caption(GENDER_NOTE)
