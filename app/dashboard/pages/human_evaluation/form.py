"""The form that makes a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.base.notes import counted
from analysis.charts.names import shown_names
from analysis.data.contract import Ability
from analysis.studies.plan import (
    MAX_CHECKS,
    MAX_INSTRUCTIONS,
    MAX_ITEMS,
    MAX_MODELS,
    MAX_RATERS,
    TASK_TITLES,
    Choice,
    Plan,
    Task,
)
from analysis.studies.store import MAX_NAME
from analysis.studies.study import Study
from analysis.text.wordlists import FAMILIES, load_word_lists
from app.dashboard import address
from app.dashboard.pages.human_evaluation.choice import NEW, VIEW, WAY, link_choices
from app.dashboard.session import Session
from app.dashboard.widgets.choices import mirror, switched_on
from app.dashboard.widgets.filters import browsed
from app.dashboard.widgets.forms import Form, number_field
from app.dashboard.widgets.jobs import start
from app.dashboard.widgets.text import plain
from app.workflows.studies import make_study, models_to_run, study_job
from app.workspace.studies import study_store
from app.workspace.workspace import Outcome

AWAITED = "study-awaited"  # The name of a study to open as soon as it exists.
TASKS = {
    Task.RANK: "Order captions by how well they fit the picture. Ties are allowed.",
    Task.REGIONS: "Say whose top two attended regions fit a word better.",
    Task.CAUSAL: "Label the commonest pairs of an object and an event.",
}
CHOICES = {
    Choice.RANDOM: "At random",
    Choice.BIAS_PRONE: "From bias-prone concepts",
    Choice.DISAGREEMENT: "Where the models disagree",
    Choice.FILTER: "From the Browse filter",
}


def study_form(session: Session) -> None:
    dataset = session.dataset
    st.caption(
        f"A new study of **{plain(dataset.name)}**, the dataset chosen in the sidebar. Raters see no model's name. "
        "Pictures, captions and regions are copied into the study, so later changes cannot alter it."
    )
    if not dataset.pictured:
        st.info(plain(f"{dataset.name} has no pictures to show raters. Choose another dataset, or add one on Data."))
        return
    what, pictures, who = (column.container(border=True, height="stretch") for column in st.columns(3))
    with what:
        st.subheader("1. Task", anchor=False)
        task = st.radio("Raters will", TASKS, format_func=TASK_TITLES.__getitem__, captions=list(TASKS.values()))
        models = _models(session, task)
    with pictures:
        st.subheader("2. Pictures", anchor=False)
        selection = _selection(session, task)
        splits = [None, *dataset.splits]
        start = splits.index("test") if "test" in splits and selection["choice"] != Choice.FILTER else 0
        split = st.selectbox("Split", splits, start, lambda name: name or "All") if len(splits) > 2 else None
        with st.container(horizontal=True, wrap=False):
            unit = "Pairs" if task == Task.CAUSAL else "Pictures"
            items = number_field(unit, 1, MAX_ITEMS, Plan.items, "study-items")
            seed = number_field("Seed", 0, 10**9, Plan.seed, "study-seed")
    with who:
        st.subheader("3. Raters", anchor=False)
        name = st.text_input("Study name", max_chars=MAX_NAME, placeholder="Raters do not see it")
        with st.container(horizontal=True, wrap=False):
            about = "Each gets a link. You can add more later, by name."
            raters = number_field("Raters", 0, MAX_RATERS, Plan.raters, "study-links", about)
            about = "Extra items that tell the rater what to choose."
            checks = number_field("Attention checks", 0, MAX_CHECKS, 2, "study-checks", about)
        instructions = st.text_area("Extra instructions (optional)", max_chars=MAX_INSTRUCTIONS)

    def create() -> list[Outcome]:
        if items is None or seed is None or raters is None or checks is None:
            raise CapLensError("No study was made. Correct the number that is marked above.")
        plan = Plan(name, dataset.name, task, models, items, split=split, seed=seed, **selection)
        return [_create(session, replace(plan, raters=raters, checks=checks, instructions=instructions))]

    def wait_for(made: Sequence[Outcome]) -> None:
        st.session_state[AWAITED] = made[0].name

    form = Form("study", quiet=True)
    form.submit("Create the study", session.dataset_key, create, wait_for, st.button, icon=":material/add:")
    form.show_outcome()


def open_awaited(studies: Sequence[Study]) -> None:
    """Go from the form to the study that it made, once that exists. A visitor who has left the form is left alone."""
    for study in studies:
        if study.name == st.session_state.get(AWAITED):
            del st.session_state[AWAITED]
            if switched_on(NEW):
                address.change(link_choices(study) | {VIEW: "Raters"})
                st.rerun()


def _models(session: Session, task: Task) -> list[str]:
    if task == Task.CAUSAL:
        return []
    attending = [model.name for model in session.open_models() if model.can(Ability.ATTENTION)]
    able = attending if task == Task.REGIONS else [model for model in session.models if model not in session.unsent]
    able += [model for model in session.results if model in session.unsent and task != Task.REGIONS]
    if len(able) < 2:
        need = "that can show their attention" if task == Task.REGIONS else "or results files"
        st.warning(f"This task needs two models {need}. Choose more in the sidebar, or add some on Data.")
    usual, names = able[: 2 if task == Task.REGIONS else 3], shown_names(able)
    chosen = st.multiselect("Models to compare", able, usual, names.__getitem__, max_selections=MAX_MODELS)
    for model in session.open_models():
        if model.name in chosen and model.name not in session.results and (place := model.provider.destination()):
            st.caption(plain(f"{model.name}: each item's picture will be sent to {place}."))
    return chosen


def _selection(session: Session, task: Task) -> dict[str, Any]:
    """Ask how pictures are chosen, and return the fields of a `Plan` that say so."""
    ways = [way.value for way in CHOICES if (task, way) != (Task.CAUSAL, Choice.DISAGREEMENT)]
    asked = address.get(WAY) or ways[0]
    if asked not in CHOICES:
        raise address.Missing("pictures chosen by", WAY, [asked], "There is no such way to choose them.")
    choice = Choice(asked if asked in ways else ways[0])
    widget = mirror(WAY, choice.value, str)
    st.radio("Choose them", ways, ways.index(choice), lambda way: CHOICES[Choice(way)], **widget)
    if choice == Choice.BIAS_PRONE:
        classes = sorted(set(load_word_lists().lemmas("object")) - {"person"})
        help = "By default, the ten that lean most to one gender or action in the references."
        return {"choice": choice, "concepts": st.multiselect("Concepts", classes, placeholder="Automatic", help=help)}
    if choice == Choice.DISAGREEMENT:
        about = st.selectbox("About", ["any", *FAMILIES], format_func=lambda family: f"{family.title()} words")
        return {"choice": choice, "about": about}
    if choice == Choice.RANDOM:
        return {"choice": choice}
    if found := browsed(session):
        st.caption(plain(f"{counted(len(found.image_ids), 'image')} {found.description}."))
        return {"choice": choice, "image_ids": found.image_ids, "described": found.description}
    st.caption("Set a filter on Browse first, then come back.")
    return {"choice": choice}


def _create(session: Session, plan: Plan) -> Outcome:
    """Make the study, or start the job that does if a model must run."""
    name = study_store(session.workspace).free_name(plan.name)
    if models_to_run(session.workspace, plan):
        start(study_job(session.workspace, plan, session.device))
        return Outcome(name, f"Started making the study “{name}”.")
    make_study(session.workspace, plan)
    return Outcome(name, f"Made the study “{name}”.")
