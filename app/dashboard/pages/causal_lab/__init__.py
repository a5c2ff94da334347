"""Causal lab: scenes with a bias that the user sets, where the true effect is known and the decoders are tested."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from analysis.base.notes import counted
from analysis.charts.palette import Style, dataset_styles
from analysis.papers.lab.charts import accuracy_chart, estimates_chart, results_table, strength_chart
from analysis.papers.lab.graph import graph_chart
from analysis.papers.lab.results import MIN_SEEDS, Results, results_of, too_few_seeds
from analysis.papers.lab.run import MODELS, PLAIN, Run
from analysis.papers.lab.world import MAX_SEED, STRONGEST, TIES, USUAL_STRENGTH, WEAKEST, World
from app.dashboard import address
from app.dashboard.actions import action_button
from app.dashboard.navigation import PAGES, show_link
from app.dashboard.pages.causal_lab.scenes import show_examples, show_training_scenes
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_number, choose_on_slider, choose_word
from app.dashboard.widgets.exhibits import show_chart, show_table
from app.dashboard.widgets.jobs import job_button, watch
from app.dashboard.widgets.text import plain
from app.workflows.papers.lab import is_listed, lab_job, lab_jobs, remove_run, seeds_to_train, stored_runs, worlds_of
from app.workspace.workspace import Workspace


def render(session: Session) -> None:
    workspace = session.workspace
    styles = dataset_styles(MODELS.values(), ())  # As the other pages colour a lab dataset.
    st.title("Causal lab", anchor=False)
    st.caption("Plant a bias in drawn scenes, where the truth is known. Then see which captioners learn the shortcut.")
    runs, problems = stored_runs(workspace)
    world = _choose_world()
    settings = results_of(runs.values())
    results = next((each for each in settings if each.worlds[0].setting == world.setting), None)
    with st.container():  # What follows keeps its place, whatever is drawn here.
        _show_state(workspace, world, runs, results)
        for problem in problems:
            st.warning(plain(problem))
    left, right = st.columns(2, gap="large")
    with left:
        show_training_scenes(world)
    with right:
        show_chart(graph_chart(world), "lab-graph")
    show_chart(estimates_chart(world, results, styles), "lab-estimates")
    with st.container():
        if results:
            show_chart(accuracy_chart(results, styles), "lab-accuracy")
        if world in runs:
            _show_run(workspace, runs[world], styles)
    with st.container():
        _show_settings(settings, world, styles)
    if runs:
        _show_runs(workspace, runs, world)


def _choose_world() -> World:
    with st.container(horizontal=True, gap="medium"):
        tie = choose_word("Tie an object in the scene to an", TIES, "tie")
        strength = choose_on_slider(
            "Strength of the association",
            "strength",
            WEAKEST,
            STRONGEST,
            USUAL_STRENGTH,
            format="%d%%",
            width=480,
            help="The share of training scenes that go with it. At 50% there is none, and at 100% no exception.",
        )
        seed = choose_number(
            "Seed", "seed", 0, MAX_SEED, 0, width=130, help="It chooses the scenes shown. Results are over all seeds."
        )
    return World(tie, strength, seed)


def _set_world(world: World) -> None:
    """Show another world. This is a callback."""
    address.change({"tie": world.tie.capitalize(), "strength": world.strength, "seed": world.seed})


def _show_state(workspace: Workspace, world: World, runs: Mapping[World, Run], results: Results | None) -> None:
    """Show this setting's verdict or what it still takes, and then the progress of every job of the lab."""
    unfinished = [job for job in lab_jobs(workspace) if job.state().status != "done"]
    under_way = any(worlds_of(job)[0].setting == world.setting for job in unfinished)
    trained = [run for other, run in runs.items() if other.setting == world.setting]
    seeds = seeds_to_train(world, runs)
    if trained:
        with st.container(key="notice"):
            st.markdown(plain(results.verdict if results else too_few_seeds(trained)))
    if not under_way:
        with st.container(horizontal=True, vertical_alignment="center"):
            label = f"Train {counted(len(seeds), 'more seed')}" if trained else "Train the four decoders"
            job_button(lab_job(workspace, world, seeds), label)
            st.caption(
                f"A baseline captioner and three that adjust for the bias learn from the same scenes, with {MIN_SEEDS} "
                "seeds or more. A seed takes about two minutes, and downloads nothing.  \n"
                "They are UD (Up-Down), UD-BD (backdoor), UD-FD (front door) and UD-DIC (both).",
                width="content",
            )
    for job in unfinished:  # Those of other settings too, since the slider may have moved since they started.
        watch(job)


def _show_run(workspace: Workspace, run: Run, styles: Mapping[str, Style]) -> None:
    show_examples(run, styles)
    if not is_listed(workspace, run.world):
        job = lab_job(workspace, run.world)
        if job.state().status in ("new", "done"):  # Otherwise its progress is at the top of the page.
            job_button(job, "Add these scenes and captions to the workspace again")
        return
    # Only the lab's models, so that no page offers to run a backbone on drawings.
    choices: dict[str, address.Value] = {"dataset": run.world.name, "models": list(styles), "split": "test"}
    heatmap = {"against": run.world.tie.capitalize(), "in": f"{PLAIN} minus the references"}  # What UD adds.
    views = {"browse": {}, "bias": {}, "cooccurrence": heatmap}
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, view in views.items():
            title, icon = PAGES[name]
            show_link(name, f"Open in {title}", choices | view, icon=f":material/{icon}:")
        st.caption(f"The scenes are the dataset {run.world.name}.")


def _show_settings(settings: Sequence[Results], world: World, styles: Mapping[str, Style]) -> None:
    if settings:
        show_table(results_table(settings, styles), "lab-results")
    same_tie = [results for results in settings if results.worlds[0].tie == world.tie]
    if len(same_tie) > 1:
        show_chart(strength_chart(same_tie, styles), "lab-strengths")


def _show_runs(workspace: Workspace, runs: Mapping[World, Run], world: World) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Show")
        for other in runs:
            label = f"{other.tie}, {other.strength}%, seed {other.seed}"
            st.button(label, on_click=_set_world, args=[other], disabled=other == world)
        if world in runs:
            with st.popover("Remove this run", icon=":material/delete:", type="tertiary", key=f"remove-{world.name}"):
                st.markdown(f"Remove its results, and the dataset {world.name} with all its captions?")
                remove = partial(remove_run, workspace, world)
                action_button("Remove", world, remove, then=lambda _: _leave_dataset(world), type="primary")


def _leave_dataset(world: World) -> None:
    if address.get("dataset") == world.name:
        address.change({"dataset": None})
