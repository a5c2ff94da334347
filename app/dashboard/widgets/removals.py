"""The whole dataset on the Confounders page: the removal experiment as a job, and its results."""

import io
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path

import pandas as pd
import streamlit as st

from analysis.causal.effects import CONTROL, ERASED, MEASURES, ORIGINAL, meanings, pictures_by_model, removal_effects
from analysis.charts.palette import Style, model_styles
from analysis.charts.removals import effects_chart, effects_table
from analysis.errors import CapLensError
from analysis.files import write_whole
from analysis.metrics.catalogue import MIN_SUPPORT
from analysis.readers.notes import counted
from analysis.readers.results import plain_name
from analysis.readers.text import MAX_MEGABYTES
from analysis.text.changes import changes_html
from analysis.text.wordlists import load_word_lists
from app.dashboard import inference
from app.dashboard.session import Session, link_to
from app.dashboard.widgets.changes import warn_of_changes
from app.dashboard.widgets.exhibits import show_chart, show_table
from app.dashboard.widgets.jobs import job_button, named, under_way
from app.dashboard.widgets.text import model_label, plain
from app.dashboard.widgets.upload import take_upload
from app.workspace.jobs import Job
from app.workspace.removals import PICTURES, Experiment, export_task, forget_removals, read_back, removal_task
from app.workspace.trials import trials_of

EXAMPLES = 20
FLIPS = {"gender flips": "gender", "action flips": "action"}
REMOVE_FIRST = "remove-first"  # The object that One picture opens without.


def show_removals(session: Session) -> None:
    st.caption("Erase each class from each picture in turn, caption it again, and count the words that flip.")
    if not session.dataset.pictured:
        st.info("This dataset has no pictures, and erasing objects needs them. Co-occurrence has its P(Y|do(X)).")
        return
    warn_of_changes(session)
    experiment = _start(session)
    hidden = set(session.styles) - set(session.models)
    trials = experiment.results(set(experiment.trials.table()["model"]) - hidden)
    if (effects := _effects(trials)).empty:
        st.info("No results yet. They appear here when a run ends, or on a reload while it is under way.")
        return
    styles = model_styles(trials["model"].unique(), session.styles)
    made = {
        "dataset": f"{session.dataset.name} ({counted(trials['image_id'].nunique(), 'picture')})",
        "models": ", ".join(styles),
        "word lists": load_word_lists().name,
        "seed": 0,
    }
    show_table(effects_table(effects, pictures_by_model(trials), styles, made), "removal-table")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = st.segmented_control(
            "For each object", MEASURES, default="action flips", required=True, format_func=str.capitalize, size="large"
        )
        objects = trials.loc[trials["treatment"] == ERASED, "object"].value_counts().index
        label = st.menu_button("See the captions without…", objects, icon=":material/photo_library:")
    if (chart := effects_chart(effects, measure, styles, made)) is None:
        st.info(f"No one object has the {MIN_SUPPORT} cases that a bar needs. Run the experiment on more pictures.")
    elif clicked := show_chart(chart, "removal-chart"):
        trials, label = trials[trials["model"] == clicked["model"]], clicked["object"]
    if label:
        _examples(session, trials, label, measure, styles)


def _start(session: Session) -> Experiment:
    dataset, splits = session.dataset, session.dataset.splits
    split, outcome = None, ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(splits) > 1:
            first = splits.index("test") if "test" in splits else None
            split = st.selectbox("Split", splits, first, key="part", bind="query-params", placeholder="All", width=130)
        most = st.number_input(
            "Pictures, at most", 1, value=PICTURES, step=50, key="most", bind="query-params", width=150
        )
        pictures = min(most, len((dataset.split(split) if split else dataset).pictured))
        sample = {"dataset": dataset.name, "split": split, "pictures": pictures, "device": session.device}
        if session.runnable:
            title = f"Remove objects from {counted(pictures, 'picture')} of {dataset.name}"
            job = Job.of(session.workspace, title, removal_task, models=session.runnable, **sample)
            label = f"Run with {named(session.runnable)}"
            state = job_button(under_way(job), label, "A picture takes about two seconds on a CPU.")
            outcome = " ".join(state.messages) if state.status == "done" else ""
    if outcome:
        st.caption(plain(outcome))
    with st.expander("For a model that runs elsewhere"):
        _exchange(session, sample)
    return Experiment(session.workspace, dataset.name, split, pictures)


def _exchange(session: Session, sample: Mapping[str, object]) -> None:
    folder = session.workspace.root / "erased" / session.dataset_key
    st.markdown(
        "Export the pictures, caption every one with your model, and upload a CSV or JSON file with `file_name` and "
        "`caption`. The model takes that file's name."
    )
    title = f"Export erased pictures of {session.dataset.name}"
    export = Job.of(session.workspace, title, export_task, folder=str(folder), **sample)
    with st.container(horizontal=True):
        state = job_button(under_way(export), "Export the pictures")
        if state.status == "done":
            zipped = partial(_zipped, folder)
            st.download_button("Download them", zipped, "erased.zip", on_click="ignore", icon=":material/download:")
    if state.status == "done":
        st.caption(plain(" ".join(state.messages)))
    take_upload("Its captions", "erased-captions", partial(_read_back, session), MAX_MEGABYTES)
    for message in st.session_state.pop("erased-messages", []):
        st.success(plain(message))
    if models := trials_of(session.workspace, session.dataset.name).models():
        with st.popover("Remove a model's captions", icon=":material/delete:", type="tertiary"):
            model = st.selectbox("Model", models, key="forgotten")
            st.button("Remove them from this experiment", type="primary", on_click=_forget, args=[session, model])


def _zipped(folder: Path) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in sorted(folder.glob("[!.]*")):  # A killed export leaves a hidden, half-written picture.
            archive.write(path, path.name)
    return content.getvalue()


def _read_back(session: Session, name: str, content: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_whole(path := Path(folder) / Path(name).name, content)
        try:
            [added] = read_back(session.workspace, session.dataset.name, {plain_name(path): path})
        except CapLensError as error:
            raise CapLensError(str(error).replace(str(path), path.name)) from error
    st.session_state["erased-messages"] = [added.summary, *added.notes]


def _forget(session: Session, model: str) -> None:
    with suppress(CapLensError):  # Another visitor has removed them already.
        st.session_state["erased-messages"] = [forget_removals(session.workspace, session.dataset.name, model)]


@st.cache_data(max_entries=4, show_spinner="Counting the changes")
def _effects(trials: pd.DataFrame) -> pd.DataFrame:
    return removal_effects(trials)


@st.dialog("The pictures behind it", width="large", position="right")
def _examples(session: Session, trials: pd.DataFrame, label: str, measure: str, styles: dict[str, Style]) -> None:
    rows = trials[trials["object"].isin([label, ""])]
    said = rows.pivot(index=["image_id", "model"], columns="treatment", values="caption")
    said = said.reindex(columns=[ORIGINAL, ERASED, CONTROL]).dropna(subset=[ORIGINAL, ERASED]).fillna("")
    changed, family = said[said[ORIGINAL] != said[ERASED]], FLIPS.get(measure, "object")
    pairs = zip(meanings(changed[ORIGINAL].tolist()), meanings(changed[ERASED].tolist()), strict=True)
    lost = pd.Series([bool(before[family] - after[family]) for before, after in pairs], changed.index, bool)
    image_ids = lost.groupby("image_id").sum().nlargest(EXAMPLES).index
    st.markdown(plain(f"Erasing the {label} changed {len(changed):,} of {counted(len(said), 'caption')}."))
    if len(image_ids) > 1:
        st.caption(f"Up to {EXAMPLES} pictures, starting with the captions that lost their {family}.")
    for image_id in image_ids:
        with st.container(horizontal=True, wrap=False, border=True, vertical_alignment="center"):
            try:
                st.image(inference.preview(session.dataset.picture(image_id)), width=150, alt=f"Image {image_id}")
            except CapLensError as error:  # A dialog reruns alone, outside the shell's handler.
                st.caption(plain(error), width=150)
            st.html(
                "".join(
                    f'<p class="outcome">{model_label(model, styles[model])} {escape(original)}<br>'
                    f"<small>Erased</small> {changes_html(original, erased)}<br>"
                    f"<small>Control</small> {changes_html(original, control) if control else '–'}</p>"
                    for model, (original, erased, control) in changed.loc[image_id].iterrows()
                )
            )
            if st.button("Open", key=f"open-{image_id}"):
                st.session_state[REMOVE_FIRST] = label
                link_to("confounders", {"picture": image_id, "scope": "One picture"})
