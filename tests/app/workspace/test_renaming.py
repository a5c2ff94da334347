import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from analysis.errors import CapLensError
from analysis.studies.plan import Plan
from app.cli.data import cli
from app.workspace.captioning import caption_dataset
from app.workspace.renaming import rename_model
from app.workspace.studies import study_store
from app.workspace.study_making import make_study
from app.workspace.trials import Trial, trials_of
from tests.app.workspace.fakes import WidthCaptioner


@pytest.fixture(autouse=True)
def two_models(workspace, pets):
    caption_dataset(workspace, "pets", [WidthCaptioner("a"), WidthCaptioner("b")], "val")
    for dataset, model in [("pets", "a"), ("pets", "only erased"), ("samples", "a")]:
        trials_of(workspace, dataset).add(model, "1", [(Trial("21", "", "original"), "a dog")])


def names(workspace):
    return [stored.model for stored in workspace.results("pets")], sorted(trials_of(workspace, "pets").models())


def test_results_notes_and_removals_follow_the_name(workspace):
    assert CliRunner().invoke(cli, ["rename", "pets", "a", "epoch 1"]).stdout == "Renamed a to epoch 1 in pets.\n"
    rename_model(workspace, "pets", "only erased", "b")
    assert names(workspace) == (["epoch 1", "b"], ["b", "epoch 1"])
    assert trials_of(workspace, "samples").models() == ["a"]
    assert workspace.results("pets")[0].notes[0].startswith("epoch 1 on the val split")
    caption_dataset(workspace, "pets", [WidthCaptioner("epoch 1")], "test")
    assert len(workspace.captions(workspace.results("pets")[0])) == 24


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a", "b", "already has a model"),
        ("a", "only erased", "already has a model"),
        ("a", "ud-bd", "checkpoint or baseline"),
        ("a", "References", "checkpoint or baseline"),
        ("a", " ", "cannot be a name"),
        ("c", "d", "no results of 'c'"),
    ],
)
def test_a_refused_name_changes_nothing(workspace, old, new, message):
    with pytest.raises(CapLensError, match=message):
        rename_model(workspace, "pets", old, new)
    assert names(workspace) == (["a", "b"], ["a", "only erased"])


def test_a_failure_halfway_changes_nothing(workspace):
    with closing(sqlite3.connect(workspace.catalogue)) as db:
        db.execute("CREATE TRIGGER refuse BEFORE UPDATE ON results BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    with pytest.raises(CapLensError, match="disk is full"):
        rename_model(workspace, "pets", "a", "c")
    assert names(workspace) == (["a", "b"], ["a", "only erased"])


def test_studies_follow_the_name(workspace):
    make_study(workspace, Plan("study", "pets", models=["a", "b"], raters=0))
    rename_model(workspace, "pets", "a", "c")
    assert study_store(workspace).study("study").design.models == ("c", "b")
