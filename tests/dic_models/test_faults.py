import errno
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import load, save

from analysis.base.errors import CapLensError
from dic_models.captioning.captioner import load_decoder
from dic_models.captioning.card import Card
from dic_models.captioning.config import SelfCritical
from dic_models.storage import RESUME, WEIGHTS
from dic_models.training.loop import check_folder, train
from tests.dic_models import toys


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    return toys.part(folder, 18, seed=1), toys.part(folder, 6, seed=2)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("refused", [WEIGHTS, "checkpoint.json", RESUME])
def test_a_full_disk_leaves_a_checkpoint_that_opens_and_resumes(parts, tmp_path, monkeypatch, refused):
    monkeypatch.setattr("dic_models.training.loop._validate", lambda *_: 1.0)  # So every epoch writes its weights.
    list(train(toys.card("ud"), *parts, tmp_path / "whole", toys.ALONE))
    next(run := train(toys.card("ud"), *parts, folder := tmp_path / "full", toys.ALONE))
    before, write = files(folder), Path.write_bytes

    def fill(path, content):
        if not path.name.endswith(refused):
            return write(path, content)
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk, pytest.raises(CapLensError, match=f"{refused}: No space left on device"):
        disk.setattr(Path, "write_bytes", fill)
        next(run)
    assert (files(folder).keys(), files(folder)[refused]) == (before.keys(), before[refused])
    load_decoder(folder, Card.read(folder), toys.CPU)
    list(train(toys.card("ud"), *parts, folder, toys.ALONE))
    assert files(folder) == files(tmp_path / "whole")


def test_a_loss_that_turns_nan_leaves_the_last_checkpoint(parts, tmp_path):
    training, validation = parts
    next(train(toys.card("ud"), *parts, tmp_path, toys.ALONE))
    before = files(tmp_path)

    def spoilt(image_id):
        regions = training.store.read(image_id)
        return replace(regions, features=regions.features * (np.nan if image_id == "7" else 1))

    with pytest.raises(CapLensError, match="NaN or infinite in epoch 2"):
        poisoned = replace(training, store=replace(training.store, read=spoilt))
        list(train(toys.card("ud"), poisoned, validation, tmp_path, toys.ALONE))
    assert files(tmp_path) == before


@pytest.mark.parametrize("reinforced", [False, True])
def test_a_run_that_turns_nan_in_its_first_epoch_frees_its_name(parts, tmp_path, reinforced):
    card, start, folder = toys.card("ud", epochs=1), None, tmp_path / "run"
    if reinforced:
        list(train(card, *parts, start := tmp_path / "start", toys.ALONE))
        card = Card.read(start).model_copy(update={"self_critical": SelfCritical()})
    with pytest.MonkeyPatch.context() as patch, pytest.raises(CapLensError, match="NaN or infinite in epoch 1"):
        patch.setattr("torch.nn.utils.clip_grad_norm_", lambda *_: torch.tensor(torch.nan))
        list(train(card, *parts, folder, toys.ALONE, start=start))
    assert not folder.exists()
    assert len(list(train(card.model_copy(update={"seed": 1}), *parts, folder, toys.ALONE, start=start))) == 1


def test_a_name_is_taken_during_the_first_epoch_and_stopping_it_removes_only_its_own_file(parts, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")

    def interrupt(*_):
        with pytest.raises(CapLensError, match="another seed"):
            check_folder(toys.card("ud", seed=1), tmp_path)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(train(toys.card("ud"), *parts, tmp_path, toys.ALONE, interrupt))
    assert files(tmp_path) == {"notes.txt": b"mine"}


def test_a_lack_of_memory_on_resuming_is_not_blamed_on_the_file(parts, tmp_path, monkeypatch):
    next(train(toys.card("ud"), *parts, tmp_path, toys.ALONE))
    monkeypatch.setattr(torch.optim.AdamW, "load_state_dict", Mock(side_effect=torch.OutOfMemoryError("No room")))
    with pytest.raises(CapLensError, match="ran out of memory"):
        list(train(toys.card("ud"), *parts, tmp_path, toys.ALONE))


def test_a_damaged_foreign_or_newer_resume_file_is_refused_and_kept(parts, tmp_path):
    next(train(toys.card("ud"), *parts, tmp_path, toys.ALONE))
    whole = (tmp_path / RESUME).read_bytes()
    for content, message in [
        (whole[:-9], "is damaged"),
        (save(load(whole)), "is damaged"),
        (save(load(whole), {"version": "2", "position": "{}"}), "is damaged"),
        (save({"network/other": torch.ones(1)}, {"version": "2", "position": '{"done": 0, "history": []}'}), "another"),
        (save(load(whole), {"version": "3"}), "has format version 3"),
    ]:
        (tmp_path / RESUME).write_bytes(content)
        before = files(tmp_path)
        with pytest.raises(CapLensError, match=message):
            list(train(toys.card("ud"), *parts, tmp_path, toys.ALONE))
        assert files(tmp_path) == before
