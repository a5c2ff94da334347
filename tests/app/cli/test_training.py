"""The training commands, on generated bottom-up features so that no backbone is needed."""

import json
import os
import shutil
import subprocess
import sys
import time
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from analysis.base.errors import CapLensError
from analysis.papers.sweeps.sweep import Sweep
from app.cli.main import main
from app.workflows.training import splits
from app.workspace.checkpoints import checkpoints, picture_models
from app.workspace.models import AddedModel, store_model
from dic_models.captioning.card import Card
from dic_models.processes import Processes
from dic_models.storage import RESUME, WEIGHTS
from tests.analysis.readers.feature_files import bottom_up_row
from tests.conftest import REPOSITORY
from tests.dic_models import toys
from tests.dic_models.gradients import gradients


def write_features(path, width=8):
    noise = np.random.default_rng(0).normal(0, 0.1, (72, 2, width))
    path.write_text("".join(bottom_up_row(n, noise[n] + np.eye(width)[n % 3]) for n in range(72)))
    return path


@pytest.fixture
def pets(tmp_path):
    """A dataset's file and its `--features`."""
    names = ["train"] * 48 + ["val"] * 6 + ["test"] * 18
    sentences = [[{"raw": f"A {animal} on a field."}, {"raw": f"A {animal} on grass."}] for animal in toys.ANIMALS]
    images = [
        {"filename": f"{n}.jpg", "cocoid": n, "split": split, "sentences": sentences[n % 3]}
        for n, split in enumerate(names)
    ]
    (tmp_path / "pets.json").write_text(json.dumps({"images": images}))
    return tmp_path / "pets.json", "--features", write_features(tmp_path / "features.tsv")


@pytest.fixture
def command(workspace, monkeypatch, capsys):
    """Runs `caplens` in this process, which has torch loaded already. Gives the exit status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["caplens", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*launcher, *local, "-m", *map(str, arguments)], capture_output=True, text=True, cwd=REPOSITORY
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_sweep_grows_resumes_and_keeps_its_settings(pets, command, workspace):
    sweep = "sweep", *pets, "--variant", "ud", "--epochs", 4
    assert command(*sweep, "--seeds", 1)[0] == 0
    status, table, log = command(*sweep, "--variant", "UD-BD", "--seeds", 2)
    assert (status, log.count("finished epoch"), log.count("sweep-ud-seed0 finished")) == (0, 12, 0)
    assert "The backdoor adjustment helps" in table
    done = Sweep.open(workspace.root / "sweeps/sweep/sweep.json")
    assert [run.name for run in done.runs] == ["ud-seed0", "ud-seed1", "ud-bd-seed0", "ud-bd-seed1"]
    assert "sweep-ud-bd-seed1" in checkpoints(workspace).keys() - picture_models(workspace)
    audited = json.loads(command("evaluate", *pets, "--model", "sweep-ud-seed1", "--json")[1])
    assert audited["models"]["sweep-ud-seed1"]["metrics"]["cider_d"]["value"] == pytest.approx(
        done.runs[1].scores["cider_d"], 1e-3
    )
    assert "was run with schedule: epochs 4" in command(*sweep, "--epochs", 5)[2]


def test_a_finished_sweep_is_scored_again_from_its_captions(pets, command, workspace):
    sweep = "sweep", *pets, "--variant", "ud", "--epochs", 1, "--seeds", 1
    command(*sweep)
    first = Sweep.open(path := workspace.root / "sweeps/sweep/sweep.json")
    first.model_copy(update={"means": {}}).save(path)
    assert "finished epoch" not in command(*sweep)[2]
    assert Sweep.open(path).means["ud"]["cider_d"] == first.means["ud"]["cider_d"]


def test_a_bare_sweep_runs_the_rows_that_the_bundled_triples_allow(pets, command, monkeypatch):
    monkeypatch.setattr("app.workflows.papers.sweeps.SweepRunner", runner := Mock(side_effect=CapLensError("Stop.")))
    assert "Leaving out ud-bd-cc and ud-fd-ex" in command("sweep", *pets)[2]
    assert runner.call_args.args[3] == ["ud", "ud-bd", "ud-bd-s", "ud-fd-cor", "ud-fd", "ud-dic"]


def test_a_sweeps_folder_goes_on_without_its_checkpoints(pets, command, workspace):
    sweep = "sweep", *pets, "--variant", "ud", "--epochs", 1
    command(*sweep, "--seeds", 1)
    [first] = Sweep.open(path := workspace.root / "sweeps/sweep/sweep.json").runs
    shutil.rmtree(workspace.root / "models")
    assert command(*sweep, "--seeds", 2)[2].count("finished epoch") == 1
    assert [run.scores["cider_d"] for run in Sweep.open(path).runs][:-1] == [first.scores["cider_d"]]

    shutil.rmtree(workspace.root / "models")
    with pytest.MonkeyPatch.context() as later_release:
        later_release.setattr("app.workflows.papers.sweeps.SEARCH_VERSION", 99)
        assert "was run with beam search" in command(*sweep, "--seeds", 3)[2]
    pets[0].write_text(pets[0].read_text().replace("on grass", "on sand"))
    assert "was run with training set: 48 pictures" in command(*sweep, "--seeds", 3)[2]


def test_other_features_of_the_same_width_are_refused(pets, command, tmp_path):
    sweep = "sweep", pets[0], "--variant", "ud", "--epochs", 1
    command(*sweep, *pets[1:], "--seeds", 1)
    (other := tmp_path / "other.tsv").write_text("".join(bottom_up_row(n, np.ones((2, 8))) for n in range(72)))
    assert "was run with training set" in command(*sweep, "--features", other, "--seeds", 2)[2]
    for arguments in (
        ["evaluate", "--model", "sweep-ud-seed0"],
        ["reinforce", "--model", "sweep-ud-seed0"],
        ["train", "--variant", "ud", "--epochs", 1, "--name", "sweep-ud-seed0"],
    ):
        assert "has other features for image" in command(*arguments, pets[0], "--features", other)[2]


def test_a_sweep_on_its_training_split_or_with_a_path_for_a_name_is_refused_at_once(pets, command, workspace):
    assert "cannot be scored on it" in command("sweep", *pets, "--variant", "ud", "--split", "train")[2]
    assert "'../b' cannot name a sweep" in command("sweep", *pets, "--variant", "ud", "--name", "../b")[2]
    assert not list(workspace.root.glob("models/*"))


def test_runs_of_the_mended_decoder_are_not_added_to_an_earlier_ones(pets, command, workspace):
    command("sweep", *pets, "--variant", "ud-bd", "--epochs", 1, "--seeds", 1)
    path = workspace.root / "sweeps/sweep/sweep.json"
    Sweep.open(path).model_copy(update={"version": 1}).save(path)
    assert command("sweep", *pets, "--variant", "ud-bd", "--epochs", 1, "--seeds", 1)[0] == 0
    assert "would not compare" in command("sweep", *pets, "--variant", "ud-bd", "--epochs", 1, "--seeds", 2)[2]


@pytest.fixture
def stereotyped(tmp_path):
    """Men have skateboards and women umbrellas, three times in four. One feature of seven shows the gender."""
    random, images, rows = np.random.default_rng(0), [], []
    for number, split in enumerate(["train"] * 160 + ["val"] * 32 + ["test"] * 160):
        thing = number % 2
        gender = 1 - thing if number % 8 < 2 else thing
        caption = f"A {('man', 'woman')[gender]} with a {('skateboard', 'umbrella')[thing]} in the park."
        images.append({"filename": f"{number}.jpg", "cocoid": number, "split": split, "sentences": [{"raw": caption}]})
        rows.append(bottom_up_row(number, random.normal([thing] * 6 + [gender], 0.01, (2, 7))))
    (tmp_path / "people.json").write_text(json.dumps({"images": images}))
    (tmp_path / "people.tsv").write_text("".join(rows))
    return tmp_path / "people.json", "--features", tmp_path / "people.tsv"


def test_without_the_counter_stereotypes_ud_goes_by_the_object_and_its_control_does_not(
    stereotyped, command, workspace
):
    options = "--counter-stereotypes", "--variant", "ud", "--seeds", 2, "--epochs", 8
    status, printed, log = command("sweep", *stereotyped, *options)
    assert status == 0, log
    sweep = Sweep.open(workspace.root / "sweeps/sweep/sweep.json")
    assert sweep.held_out.usual == {"male": ["skateboard"], "female": ["umbrella"]}
    assert (sweep.held_out.removed, sweep.held_out.of_training, sweep.images) == (40, 20, 60)
    cards = {name: Card.read(path.parent) for name, path in checkpoints(workspace).items() if "sweep" in name}
    assert {len(card.training_pictures) for card in cards.values()} == {120}
    saw = {name for name, card in cards.items() if any(int(image) % 8 < 2 for image in card.training_pictures)}
    assert saw == {"sweep-ud-control-seed0", "sweep-ud-control-seed1"}
    captioned = json.loads((workspace.root / "sweeps/sweep/captions/ud-control-seed1.json").read_bytes())
    assert not {str(row["image_id"]) for row in captioned} & cards["sweep-ud-control-seed1"].training_pictures.keys()
    right = {variant: means["right_gender"].value for variant, means in sweep.means.items()}
    assert (right["ud"] < 0.2, right["ud-control"] > 0.8) == (True, True)
    assert {gain.verdict for gain in sweep.gains if gain.metric == "right_gender"} == {"better"}
    assert "60 counter-stereotypical pictures that no run trained on" in printed
    assert "was run with counter-stereotypes: held out" in command("sweep", *stereotyped, *options[1:])[2]
    on_val = command("sweep", *stereotyped, *options[:3], "--seeds", 1, "--epochs", 1, "--split", "val", "--name", "v")
    assert "of 8 counter-stereotypical pictures that no run trained on: 4 with a man" in on_val[1]
    assert "cannot be scored on it" in command("sweep", *stereotyped, *options, "--split", "train")[2]


def test_a_balanced_run_resamples_its_references_once_and_trains_on_them(stereotyped, command, workspace, monkeypatch):
    monkeypatch.setattr(splits, "balance_gender", counted := Mock(wraps=splits.balance_gender))
    options = "--variant", "ud-balanced", "--name", "even", "--epochs", 1, "--batch-pictures", 80
    assert command("train", *stereotyped, *options)[0] == 0
    assert (counted.call_count, len(Card.read(workspace.root / "models/even").training_pictures)) == (1, 80)


def test_a_dataset_with_no_stereotype_is_refused_before_training(pets, command, workspace):
    assert "has 0 counter-stereotypical" in command("sweep", *pets, "--counter-stereotypes", "--variant", "ud")[2]
    assert not list(workspace.root.glob("models/*"))


def test_an_added_models_name_is_refused(pets, command, workspace):
    store_model(workspace, AddedModel(name="Mine", provider="hf", source="some/model", settings={}))
    assert "has an added model called mine" in command("train", *pets, "--variant", "ud", "--name", "mine")[2]
    assert not list(workspace.root.glob("models/*"))


def test_reinforce_makes_a_new_model_and_other_features_are_refused(pets, command, workspace, tmp_path):
    assert command("train", *pets, "--variant", "ud", "--name", "pets", "--epochs", 1)[0] == 0
    assert "reward" in command("reinforce", *pets, "--model", "pets", "--epochs", 1, "--frequencies", "Batch")[2]
    assert "has had self-critical training" in command("reinforce", *pets, "--model", "pets-scst")[2]
    status, _, error = command("evaluate", *pets[:2], write_features(tmp_path / "wide.tsv", 9), "--model", "pets")
    assert status == 1
    assert "bottom-up files, 8 wide, and these are from bottom-up files, 9 wide" in error


def test_a_killed_run_resumes_to_the_same_weights(pets, command, tmp_path):
    arguments = "train", *pets, "--variant", "ud", "--epochs", 8, "--device", "cpu", "--out"
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    line = [sys.executable, "-m", "app", *map(str, arguments), tmp_path / "killed"]
    with subprocess.Popen(line, cwd=REPOSITORY, env=os.environ | threads) as process:
        while process.poll() is None and not (tmp_path / "killed" / RESUME).exists():
            time.sleep(0.01)
        process.kill()
    assert 0 < command(*arguments, tmp_path / "killed")[2].count("finished epoch") < 8
    command(*arguments, tmp_path / "whole")
    for name in (WEIGHTS, "checkpoint.json"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_two_processes_give_the_gradients_of_one(tmp_path, monkeypatch):
    torchrun("tests.dic_models.gradients", tmp_path)
    monkeypatch.setattr("dic_models.device.fast_dtype", lambda _: None)
    alone = gradients(tmp_path, Processes(toys.CPU))
    for rank in (0, 1):
        torch.testing.assert_close(load_file(tmp_path / f"{rank}of2"), alone, rtol=1e-4, atol=1e-7)


def test_a_self_critical_sweep_runs_under_torchrun(pets, workspace):
    options = "--variant", "ud", "--seeds", 1, "--epochs", 4, "--self-critical", "--device", "cpu"
    assert torchrun("app", "sweep", *pets, *options).count("Variants.") == 1
    [run] = Sweep.open(workspace.root / "sweeps/sweep/sweep.json").runs
    assert len(run.val_cider_d) > 4
    assert run.scores["cider_d"] > 1
