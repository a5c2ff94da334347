"""Runs `caplens check` on the pretend GPU, whole and then with faults planted, and prints what happened as JSON."""

import contextlib
import io
import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
import torch
import typer
from typer.testing import CliRunner

from analysis.data.pictures import Picture
from app.cli import events, tasks
from app.cli.check import check
from app.workspace.workspace import Workspace
from assets import ASSETS
from dic_models import sharing
from dic_models.captioning.attention import TopDownAttention
from dic_models.captioning.beam import BeamSearch
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.grammar import Grammar
from dic_models.check import DeviceCheck
from dic_models.regions.batch import RegionBatch
from dic_models.regions.detector import Detector
from dic_models.regions.encoder import Encoder
from dic_models.regions.extractor import Extractor
from dic_models.training.resume import read_resume_file
from tests.analysis.papers.commonsense import world
from tests.app.workflows.papers.commonsense.conftest import LABELS, encode, write_gpt2
from tests.dic_models.pretend_gpu import CPU, DEVICE, aten, watchers

MODEL = ASSETS / "models/ud-dic"
DASHBOARD = {"streamlit", "altair", "plotly", "vl_convert", "starlette"}


def whole_command():
    connections, printed = [], io.StringIO()
    sys.addaudithook(lambda event, details: event == "socket.connect" and connections.append(repr(details)))
    with contextlib.redirect_stdout(printed), pytest.raises(typer.Exit) as ended:
        check(str(DEVICE))
    steps = {line[7:30].strip(): (line.startswith("ok"), line[30:]) for line in printed.getvalue().splitlines()[:-1]}
    packages = sorted(DASHBOARD & sys.modules.keys())
    return {"steps": steps, "status": ended.value.exit_code, "connections": connections, "dashboard packages": packages}


def planted_faults(checker):
    def changed(owner, name, change):
        original = getattr(owner, name)
        return patch.object(owner, name, lambda *arguments: change(original(*arguments)))

    def wrong_on_the_device(logits):
        return logits if logits.device == CPU else logits * 1.2

    def cells_on_the_cpu(state):
        return state._replace(cells=[cell.cpu() for cell in state.cells])

    def forgetful(folder, decoder, optimiser):
        position = read_resume_file(folder, decoder, optimiser)
        optimiser.state.clear()
        return position

    def mirrored(self, batch, predict=Detector.predict):
        corner = batch[..., :128, :128]
        return predict(self, corner if self.device == CPU else corner.flip(-1))

    def half_learning(attention):
        attended, weights = attention
        if weights.device != CPU:
            weights.register_hook(lambda gradient: gradient / 2)
        return attended, weights

    captions, gradients = partial(checker.captions, MODEL), partial(checker.gradients, MODEL)
    faults = {
        "boxes on the CPU": (captions, changed(RegionBatch, "of", lambda b: b._replace(boxes=b.boxes.cpu()))),
        "rules on the CPU": (captions, patch("dic_models.captioning.beam.Grammar", lambda v, _: Grammar(v, CPU))),
        "state on the CPU": (captions, changed(Decoder, "start", cells_on_the_cpu)),
        "weights on the CPU": (gradients, patch.object(torch.Tensor, "new_tensor", lambda _, x: torch.tensor(x))),
        "NumPy on the device": (captions, patch.object(BeamSearch, "_trace", lambda _, s, *rest: s[0][1].numpy())),
        "wrong numbers": (gradients, changed(Decoder, "logits", wrong_on_the_device)),
        "half of a small gradient": (gradients, changed(TopDownAttention, "forward", half_learning)),
        "a mirrored picture": (checker.detector, patch.object(Detector, "predict", mirrored)),
        "a forgetful resume": (
            partial(checker.training, MODEL.with_name("ud")),
            patch("dic_models.training.loop.read_resume_file", forgetful),
        ),
    }
    outcomes = {}
    for name, (step, fault) in faults.items():
        with fault, patch.object(checker, "steps", lambda step=step: {"step": step}):
            [(_, outcomes[name])] = checker.run()
    return {"planted": outcomes}


def locking(checker, scratch):
    """What a page runs, outside the check's own hold on the lock."""
    sharing.take_turns()
    held = []
    # Autograd has a thread of its own, which works while the caller holds the lock.
    watchers.append(lambda operator: held.append((operator, repr(sharing._LOCK).startswith("<locked"))))
    checker.captions(MODEL), checker.explanations(MODEL), checker.event_scores()
    extractor = Extractor(scratch, DEVICE)
    extractor._detector, extractor._encoder = (kind(kind.untrained(), DEVICE) for kind in (Detector, Encoder))
    extractor([Picture.from_image("strip", checker._images()[0].resize((512, 32)))])
    unlocked = {str(operator) for operator, owned in held if not owned and operator is not aten.detach.default}
    return {"operators": len(held), "without the lock": sorted(unlocked)}


def other_tasks(scratch):
    """One epoch and one use of the sentence scorers, the generator and the justifier. Returns what they print."""
    workspace, printed = Workspace.locate(scratch / "workspace"), {}
    (labels := scratch / "labels.csv").write_text(LABELS)
    gpt2, vcr = write_gpt2(scratch / "gpt2"), world.write_vcr(scratch, train=4, val=4, test=2)
    comet = world.write_visualcomet(scratch, train=96, val=8, test=2)
    commands = [
        (events, "train", comet, "--labels", labels, "--epochs", 1),
        (tasks, "train-generator", comet, "--language-model", gpt2, "--epochs", 1, "--max-examples", 4),
        (tasks, "events", comet, "--no-meteor"),
        (tasks, "train-justifier", vcr, "--epochs", 1),
        (tasks, "justify", vcr),
    ]
    with patch.object(Extractor, "encoder", lambda *_: encode):
        for group, *arguments in commands:
            arguments += ["--workspace", workspace.root, "--device", DEVICE]
            done = CliRunner().invoke(group.cli, list(map(str, arguments)), catch_exceptions=False)
            printed[arguments[0]] = done.exit_code, done.stdout
    return {"other tasks": printed}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        results = whole_command()
        checker = DeviceCheck(DEVICE, [MODEL], ASSETS / "events", Path(folder))
        results |= other_tasks(Path(folder))
        print(json.dumps(results | planted_faults(checker) | locking(checker, Path(folder))))
