import json
import subprocess
import sys
from dataclasses import replace

import pytest

from analysis.base.errors import CapLensError
from analysis.base.progress import silent
from analysis.papers.lab.run import MODELS, Run
from analysis.papers.lab.world import MAX_SEED, World
from app.workflows.audits import audit_of
from app.workflows.papers.lab import is_listed, lab_job, remove_run, run_path, seeds_to_train, stored_runs
from app.workspace.checkpoints import checkpoints
from app.workspace.workspace import Workspace
from tests.analysis.papers.lab.stored import WORLD, add_copies, add_stored, shrink
from tests.app.dashboard.test_report_pages import html, labelled, visit
from tests.conftest import REPOSITORY

FIRST_VISIT = """
import sys
from tests.app.dashboard.test_report_pages import html, visit
page = visit("causal_lab", {"strength": 70, "tie": "Attribute"})
assert html(page).count("<img") == 20 and html(page).count("dashed") == 6 and "With a bus" in html(page)
assert len(page.get("vega_lite_chart")) == 2 and "torch" not in sys.modules
"""


def test_a_stopped_run_resumes_to_the_same_result_and_is_an_ordinary_dataset(workspace, tmp_path, monkeypatch):
    from dic_models.lab import decoders

    shrink(monkeypatch)
    monkeypatch.setattr(decoders, "SCHEDULE", replace(decoders.SCHEDULE, epochs=2, batch_pictures=80))
    world, unbroken, bundled, told = (
        World("attribute", 80, 3),
        Workspace(tmp_path / "other"),
        checkpoints(workspace),
        [],
    )

    def stop(doing, done, total):
        if doing.startswith("UD-FD") and "Epoch 2" in doing:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lab_job(workspace, world).run(stop)
    assert stored_runs(workspace) == ({}, []) and checkpoints(workspace) == bundled
    lab_job(workspace, world).run(lambda doing, done, total: told.append(doing))
    assert next(doing for doing in told if "Epoch" in doing) == "UD-FD, decoder 3 of 4. Epoch 2 of 2"
    lab_job(unbroken, world).run(silent)
    assert run_path(workspace, world).read_bytes() == run_path(unbroken, world).read_bytes()

    sizes = [answers.parameters for answers in Run.open(run_path(workspace, world)).answers.values()]
    assert sizes == sorted(set(sizes))
    audit = audit_of(workspace, workspace.dataset(world.name), workspace.results(world.name), "test")
    assert (list(audit.models), len(audit.image_ids)) == (list(MODELS.values()), 24)
    assert not list(workspace.root.rglob("*.safetensors"))


def test_a_run_that_was_begun_with_other_settings_starts_again(workspace, monkeypatch):
    from dic_models.lab import decoders

    def stop(doing, done, total):
        if "Epoch 2" in doing:
            raise KeyboardInterrupt

    shrink(monkeypatch)
    monkeypatch.setattr(decoders, "SCHEDULE", replace(decoders.SCHEDULE, epochs=2, batch_pictures=80))
    with pytest.raises(KeyboardInterrupt):
        lab_job(workspace, WORLD).run(stop)
    monkeypatch.setattr(decoders, "SCHEDULE", replace(decoders.SCHEDULE, epochs=1))
    lab_job(workspace, WORLD).run(silent)
    assert Run.open(run_path(workspace, WORLD)).settings["schedule"]["epochs"] == 1


def test_a_removed_dataset_comes_back_without_training_and_a_removed_run_goes_whole(workspace, monkeypatch):
    add_stored(workspace, monkeypatch)
    workspace.remove_dataset(WORLD.name)
    assert not is_listed(workspace, WORLD)
    add_stored(workspace, monkeypatch)
    run, dataset = stored_runs(workspace)[0][WORLD], workspace.dataset(WORLD.name)
    assert is_listed(workspace, WORLD)
    assert all(dataset.references_of(image_id) == [scene.caption] for image_id, scene in run.scenes.items())
    remove_run(workspace, WORLD)
    assert (stored_runs(workspace), list(workspace.datasets())) == (({}, []), ["samples"])


def test_a_dataset_of_the_same_name_is_left_alone(workspace):
    workspace.add_dataset(replace(workspace.dataset("samples"), name=WORLD.name))
    with pytest.raises(CapLensError, match="did not draw"):
        lab_job(workspace, WORLD).run(silent)
    remove_run(workspace, WORLD)
    assert WORLD.name in workspace.datasets()


def test_a_damaged_run_hides_no_other(workspace, monkeypatch):
    add_stored(workspace, monkeypatch)
    run_path(workspace, World(seed=1)).write_text("{")
    runs, [problem] = stored_runs(workspace)
    assert list(runs) == [WORLD] and "seed1.json is damaged" in problem


def test_one_job_finishes_several_seeds(workspace, monkeypatch):
    shrink(monkeypatch, train=24)
    add_copies(workspace, [2, 5])
    assert len(lab_job(workspace, WORLD, [2, 5]).run(silent)) == 2
    assert [is_listed(workspace, replace(WORLD, seed=seed)) for seed in (0, 2, 5)] == [False, True, True]


def test_the_seeds_to_train_complete_a_result_and_then_add_one():
    assert seeds_to_train(World(), [World(strength=80)]) == [0, 1, 2]
    assert seeds_to_train(World(), [World(seed=1)]) == [0, 2]
    assert seeds_to_train(World(seed=MAX_SEED), []) == [MAX_SEED, 0, 1]
    assert seeds_to_train(World(), [World(seed=seed) for seed in range(4)]) == [4]


def test_the_command_gives_a_result_over_three_seeds_and_none_from_one(workspace, monkeypatch, caplens):
    shrink(monkeypatch, train=24)
    add_copies(workspace, range(3))
    lab_job(workspace, WORLD, range(3)).run(silent)
    alone = caplens("lab", "--strength", 90, "--seed", 0)
    assert (alone.returncode, alone.stdout) == (0, "") and "No result yet" in alone.stderr
    [results] = json.loads(caplens("lab", "--strength", 90, "--json").stdout)["results"]
    assert (results["seeds"], results["estimates"][0]["value"]) == ([0, 1, 2], 82.5)
    assert [(row["value"], row["by_seed"]) for row in results["accuracy"][:2]] == [(100, [100] * 3), (50, [50] * 3)]


def test_the_page_gives_a_result_over_three_seeds_and_none_from_one(workspace, monkeypatch):
    def notices(page):
        return " ".join(text.value for text in page.markdown).replace("\\", "")

    add_stored(workspace, monkeypatch)
    page = visit("causal_lab", {"strength": 90})
    assert "No result yet" in notices(page) and labelled(page.button, "Train 2 more seeds")
    assert "<table" not in html(page) and len(page.get("vega_lite_chart")) == 2
    add_copies(workspace, [1, 2])
    page = visit("causal_lab", {"strength": 90})
    assert "Over 3 seeds" in notices(page) and labelled(page.button, "Train 1 more seed")
    assert "<table" in html(page) and len(page.get("vega_lite_chart")) == 3


def test_the_first_visit_shows_the_world_without_torch(workspace):
    subprocess.run([sys.executable, "-c", FIRST_VISIT], check=True, cwd=REPOSITORY)
