"""Choosing a device, living within its memory, and keeping every tensor on it."""

import json
import logging
import subprocess
import sys
import warnings

import pytest
import torch

from analysis.base.errors import CapLensError
from dic_models import device
from dic_models.captioning.beam import BeamSearch
from dic_models.training.loop import train
from dic_models.training.objectives import CrossEntropy
from dic_models.training.steps import Trainer
from tests.conftest import REPOSITORY
from tests.dic_models import toys

# Torch's own words.
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be..."
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"
CUDA_FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has 1.2 GiB free. More.")
MPS_FULL = RuntimeError("MPS backend out of memory (MPS allocated: 8.9 GB, max allowed: 9.07 GB). Tried to allocate")


@pytest.fixture
def logged(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("caplens"), "propagate", True)
    caplog.set_level(logging.INFO, "caplens")
    return caplog


@pytest.fixture
def card(monkeypatch):
    """Gives the machine a card on which any work raises this error."""

    def plug_in(error, built=True):
        def compute(_):
            warnings.warn("Found GPU0 GeForce GTX 1080", stacklevel=1)
            raise error

        monkeypatch.setattr(device, "_compute", compute)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)

    for remembered in (device.probe_choice, device._log_once):
        monkeypatch.setattr(device, remembered.__name__, remembered.__wrapped__)
    return plug_in


@pytest.mark.parametrize(
    ("error", "built", "cure"),
    [
        (RuntimeError(NO_KERNEL), True, "built for this card"),
        (RuntimeError(OLD_DRIVER), True, "Update the NVIDIA driver"),
        (AssertionError("Torch not compiled with CUDA enabled"), False, "built for CUDA"),
        (CUDA_FULL, True, "Another program holds"),
    ],
)
def test_a_card_that_cannot_compute_is_passed_over_with_torchs_reason_and_the_cure(card, logged, error, built, cure):
    card(error, built)
    assert device.choose_device() == toys.CPU
    with pytest.raises(CapLensError, match="'cuda' is not available") as refusal:
        device.choose_device("cuda")
    problem, running = logged.messages
    assert running.startswith("Running on the CPU")
    for message in (problem, str(refusal.value)):
        assert all(words in message for words in (str(error)[:30], "GTX 1080", cure))


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta"])
def test_an_absent_device_is_refused_by_name(name):
    with pytest.raises(CapLensError, match=f"'{name}' is not available. Torch .* says"):
        device.choose_device(name)


def with_room_for(decoder, pictures, error):
    def refuse(_, arguments):
        if len(arguments[0].present) > pictures:
            raise error

    decoder.regions.register_forward_pre_hook(refuse)
    return decoder


@pytest.mark.parametrize("error", [CUDA_FULL, MPS_FULL], ids=["cuda", "mps"])
def test_a_batch_that_does_not_fit_shrinks_and_gives_the_same_captions(error, logged):
    pictures = [toys.regions(3, seed) for seed in range(11)]
    tight, roomy = (BeamSearch(with_room_for(toys.decoder(), room, error), toys.VOCABULARY) for room in (2, 99))
    for _ in range(2):
        assert [each.words for each in tight.decode(pictures)] == [each.words for each in roomy.decode(pictures)]
    assert [message.split()[-1] for message in logged.messages] == ["5.", "2."]
    with pytest.raises(CapLensError, match=f"ran out of memory. .*--device.*{str(error)[:20]}"):
        BeamSearch(with_room_for(toys.decoder(), 0, error), toys.VOCABULARY).decode(pictures)


def test_another_error_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="a bug"):
        BeamSearch(with_room_for(toys.decoder(), 1, RuntimeError("a bug")), toys.VOCABULARY).decode(
            [toys.regions(2)] * 2
        )


def test_a_training_batch_taken_in_parts_has_the_gradients_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "fast_dtype", lambda _: torch.float32)  # bfloat16 would round each part differently.
    part = toys.part(tmp_path, 6, seed=1)
    part.dataset.references.loc[::3, "caption"] = "A cat."

    def gradients(room):
        decoder = with_room_for(toys.decoder(dropout=0), room, CUDA_FULL)
        objective = CrossEntropy(toys.card().schedule, decoder, toys.VOCABULARY, part.dataset)
        loss, _ = Trainer(objective, decoder, part.store, toys.ALONE).backward(part.ids)
        return torch.tensor(loss), [weight.grad for weight in decoder.parameters()]

    torch.testing.assert_close(gradients(2), gradients(6), rtol=1e-3, atol=1e-5)


def test_training_with_no_room_at_all_ends_with_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr("dic_models.training.loop.Decoder", lambda *_: with_room_for(toys.decoder("ud"), 0, CUDA_FULL))
    with pytest.raises(CapLensError, match=r"ran out of memory.*--preset.*2\.00 GiB"):
        list(train(toys.card("ud"), *[toys.part(tmp_path, 6, seed=1)] * 2, tmp_path, toys.ALONE))


@pytest.fixture(scope="module")
def pretended():
    done = subprocess.run(
        [sys.executable, "-m", "tests.dic_models.pretend_run"], capture_output=True, text=True, cwd=REPOSITORY
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_step_of_the_check_passes_on_a_device_that_is_not_the_cpu(pretended):
    assert {"training and resuming", "detector", "encoder", "segmenter", "ud-dic: captions"} < pretended["steps"].keys()
    assert {step: found for step, (passed, found) in pretended["steps"].items() if not passed} == {}
    assert pretended["status"] == 0


def test_the_check_needs_no_dashboard_package_and_no_network(pretended):
    assert (pretended["dashboard packages"], pretended["connections"]) == ([], [])


def test_planted_faults_fail_the_check(pretended):
    reasons = ["same device"] * 4 + ["numpy", "from the CPU's", "in attention", "in features", "an unbroken run's"]
    for (fault, (passed, found)), reason in zip(pretended["planted"].items(), reasons, strict=True):
        assert (passed, reason in found) == (False, True), f"{fault}: {found}"


def test_the_other_tasks_train_and_run_on_a_device_that_is_not_the_cpu(pretended):
    assert [status for status, _ in pretended["other tasks"].values()] == [0] * 5
    assert "CIDEr-D" in pretended["other tasks"]["events"][1]


def test_on_mps_all_that_a_page_runs_holds_the_one_lock(pretended):
    assert (pretended["operators"] > 1000, pretended["without the lock"]) == (True, [])


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_a_real_gpu_passes_the_check(name, caplens):
    if not getattr(torch, name).is_available():
        pytest.skip(f"needs a {name} device")
    done = caplens("check", "--device", name)
    assert done.returncode == 0, done.stdout + done.stderr
