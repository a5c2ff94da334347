"""One picture on the Confounders page: what a word leans on, and the captions before and after a removal."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from analysis.causal.words import Followed
from analysis.charts.leanings import leanings_chart
from analysis.charts.suspects import SUSPECT
from analysis.data.contract import Ability
from analysis.data.pictures import Picture
from analysis.data.tags import is_tagged
from analysis.erasing.scene import Target
from app.dashboard.background import working
from app.dashboard.pages.confounders.erasing import choose_removal, chosen_target, show_picture, toggle
from app.dashboard.pages.confounders.event_scores import choose_event, show_estimates
from app.dashboard.pages.confounders.outcomes import show_answers, show_outcomes, show_versions
from app.dashboard.pages.confounders.verdicts import Verdicts, measure, show_progress, show_summary, show_verdicts
from app.dashboard.pages.confounders.words import choose_followed
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_one
from app.dashboard.widgets.exhibits import show_chart
from app.dashboard.widgets.notices import note_models_not_run
from app.dashboard.widgets.sending import offer_sending
from app.dashboard.widgets.text import plain
from app.models.erasing_tools import open_eraser
from app.models.model import Model
from app.workflows.removal.picture import Inspection, open_inspection
from app.workflows.removal.picture_findings import followed_word
from app.workflows.removal.suspects import ScoredPicture

MEASURED, PAPER = "What the models lean on", "The event paper's scores"
NO_OBJECT = "No object was detected in this picture. Drag around any part of it to erase that."


def show_inspector(session: Session, picture: Picture, image_id: str | None) -> None:
    if image_id is not None and is_tagged(session.dataset):  # Its text points at its own boxes.
        picture = session.dataset.picture(image_id, annotated=True)
    with working(
        "Finding the picture's objects and their outlines. The first picture also loads the networks."
    ) as progress:
        eraser = open_eraser(session.workspace, session.device)
        inspection = open_inspection(session.workspace, eraser, picture, session.dataset, image_id, progress)
    models = session.open_models()
    if choose_one("View", [MEASURED, PAPER], "by", **UNLABELLED) == MEASURED:
        _show_measured(session, inspection, models, image_id)
    else:
        _show_event_scores(session, inspection, models, image_id)
    if stored := [model for model in session.models if model not in (*session.runnable, *session.unsent)]:
        st.caption(plain(f"{', '.join(stored)}: stored captions only. Use Whole dataset to export erased pictures."))
    offer_sending(session)
    note_models_not_run(session)


def _show_measured(session: Session, inspection: Inspection, models: Sequence[Model], image_id: str | None) -> None:
    scene = inspection.scene
    left, right = st.columns([1, 2], gap="medium")
    with right:
        captions, words = choose_followed(session, models, inspection, image_id)
    models = [model for model in models if model.name in words]
    unwritten = {model.name for model in models if not words[model.name].word.places_in(captions[model.name])}
    verdicts = measure(inspection, models, words, chosen_target(scene))
    target = chosen_target(scene, verdicts.mattering())
    with left:
        show_picture(scene, target, {})
        drop = choose_removal(scene, target, any(model.can(Ability.BOXES) for model in models))
        if not scene.things and not target:
            st.info(NO_OBJECT)
    with right.container():  # Each part keeps its place whether or not it is empty, or what follows is drawn twice.
        show_summary(session, verdicts, unwritten)
    with right.container():
        show_progress(session, verdicts)
    with right.container():
        if words:
            _show_chart(session, inspection, verdicts, next(iter(words.values())), target)
    with st.container():
        show_verdicts(session, inspection, verdicts)
    with st.container():
        if target:
            usual = "Until you choose, what the word leans on is erased, but people only if it leans on nothing else."
            st.subheader("The captions without it", anchor=False, help=usual)
            show_versions(inspection, target, drop)
            show_outcomes(session, inspection, models, words, target, drop)
            show_answers(session, inspection, models, target)
        elif scene.things and words and not verdicts.unfinished:
            st.caption("Nothing is erased. Click a thing to see the captions without it.")


def _show_chart(
    session: Session, inspection: Inspection, verdicts: Verdicts, followed: Followed, target: Target
) -> None:
    leanings = {model: list(own.values()) for model, own in verdicts.leanings.items()}
    made = {
        "picture": Path(inspection.scene.picture.name).name,
        "models": ", ".join(leanings),
        "method": inspection.eraser.method,
    }
    chart = leanings_chart(leanings, followed.word, session.styles, made)
    if chart and (clicked := show_chart(chart, "leanings")) and clicked["label"] in inspection.scene.things.labels:
        toggle(target, clicked["label"])
        st.rerun()


def _show_event_scores(session: Session, inspection: Inspection, models: Sequence[Model], image_id: str | None) -> None:
    scene = inspection.scene
    with working("Scoring the picture's events") as progress:
        scored = ScoredPicture.of(session.workspace, session.device, scene.picture, progress, session.dataset, image_id)
    estimates, typed = choose_event(session, scored, image_id)
    target = chosen_target(scene)
    suspected = {
        row: f"{SUSPECT} {label}" for row, label in enumerate(scene.seen.labels) if label in estimates.suspects
    }
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show_picture(scene, target, scored.tags | suspected)
        drop = choose_removal(scene, target, any(model.can(Ability.BOXES) for model in models))
    with right:
        show_estimates(scored, estimates, target)
        if not scene.things:
            st.info(NO_OBJECT)
    if target:
        show_versions(inspection, target, drop)
    followed = Followed(followed_word(estimates, typed))
    show_outcomes(
        session, inspection, models, {model.name: followed for model in models}, target, drop and bool(target)
    )
