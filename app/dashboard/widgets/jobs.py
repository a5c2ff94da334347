"""Starting a background job from a page, and watching it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from analysis.base.errors import WouldLoseCaptions
from analysis.base.notes import counted
from analysis.charts.names import shown_name, with_shown_names
from app.dashboard.actions import action_button
from app.dashboard.audits import chosen_lists
from app.dashboard.messages import redraw
from app.dashboard.session import Session
from app.dashboard.widgets.text import plain
from app.jobs.job import Job, State, list_jobs
from app.models.memory import LOADED
from app.workflows.captioning.dataset import caption_job, sending_notices, with_check

REFRESH_SECONDS = 1
LONGEST_NAMES = 18  # Characters, so that the button fits a phone.
FIRST_RUN = "A model's first run downloads what it needs: about 1 GB for the bundled ones."


def start(job: Job) -> None:
    """Start a job. One that runs on a device first gets the memory of the dashboard's idle models."""
    if "device" in job.arguments:
        LOADED.make_room()
    job.start()


def job_button(job: Job, label: str, help: str | None = None, subject: object = None) -> State:
    """Draw a button that starts the job, or its progress in the button's place. The page reruns when the job ends.

    A click counts only for the job that the button was drawn for. Where fields beside the button set the job's
    arguments, pass the `subject` that stays the same, or a click straight after typing would be lost.
    """
    state = job.state()
    if state.status not in ("new", "done"):
        watch(job)
    else:
        style: dict[str, Any] = {"type": "primary", "icon": ":material/play_arrow:", "help": help}
        action_button(plain(label), subject or job.id, partial(start, job), **style)
    return state


def caption_button(session: Session, split: str | None = None) -> None:
    """Draw a button that captions the chosen dataset, if it has pictures and a chosen model can run."""
    dataset = session.dataset
    if not (dataset.pictured and session.runnable):
        return
    if split is None and "test" in dataset.splits and len(dataset.splits) > 1:
        split = "test"
    job = caption_job(session.workspace, dataset.name, session.runnable, split, session.device)
    job = with_check(job, dataset, chosen_lists(session))
    pictures = dataset.images[dataset.images["path"] != ""]
    count = (pictures["split"] == split).sum() if split else len(pictures)
    label = f"Caption {counted(count, f'{split} picture' if split else 'picture')} with {named(session.runnable)}"
    job_button(under_way(job), label, FIRST_RUN, (session.dataset_key, job.id))
    for notice in sending_notices(session.workspace, dataset.name, session.open_models(), split):
        st.caption(plain(notice))


def named(models: Sequence[str]) -> str:
    """Name the models or, if that would be too long for a button, count them."""
    names = ", ".join(map(shown_name, models))
    return names if len(names) <= LONGEST_NAMES else counted(len(models), "model")


def under_way(job: Job) -> Job:
    """Return the job of this kind that is running on the same dataset, or else `job`.

    A run then stays in sight when the settings change, and is not joined by a second.
    """
    for other in list_jobs(job.workspace):
        alike = (other.kind, other.arguments.get("dataset")) == (job.kind, job.arguments["dataset"])
        if alike and other.state().status == "running":
            return other
    return job


def watch(job: Job) -> None:
    """Draw a card with the job's progress or outcome, and the buttons that apply."""
    state = job.state()
    with st.container(border=True):
        st.markdown(f"**{plain(with_shown_names(job.title))}**")
        if state.status == "running":
            _progress(job)
        else:
            _outcome(job, state)


@st.fragment(run_every=REFRESH_SECONDS)
def _progress(job: Job) -> None:
    state = job.state()
    if state.status != "running":
        redraw()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(state.done / state.total, 1.0) if state.total else 0.0, plain(_position(state)))
        action_button("Cancel", job.id, job.cancel)


def _outcome(job: Job, state: State) -> None:
    if state.status == "done":
        st.success("  \n".join(map(plain, state.messages)) or "Finished.", icon=":material/check:")
    elif state.status == "failed":
        st.error("  \n".join(map(plain, state.messages)), icon=":material/error:")
    else:
        cause = "Cancelled" if state.status == "cancelled" else "Its process was stopped, or ran out of memory,"
        reached = f" at {state.done:,} of {state.total:,}" if state.total else " as it started"
        st.warning(f"{cause}{reached}. Finished work is kept.", icon=":material/pause:")
    with st.container(horizontal=True):
        again = "Try again" if state.status == "failed" else "Resume"
        if state.status != "done":
            action_button(again, job.id, partial(start, job), type="primary")
        if state.failure == WouldLoseCaptions.kind:
            action_button("Replace the earlier captions", job.id, partial(_start_replacing, job))
        action_button("Dismiss", job.id, job.remove)


def _start_replacing(refused: Job) -> None:
    start(refused.with_arguments(replace=True))
    refused.remove()


def _position(state: State) -> str:
    return f"{state.doing}: {state.done:,} of {state.total:,}" if state.total else state.doing
