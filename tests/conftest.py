"""Fixtures for every test. One that needs something this machine lacks skips with the reason."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from app.workspace.workspace import Workspace
from tests import job_kinds, toy_detector

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

REPOSITORY = Path(__file__).parents[1]

job_kinds.register()
os.environ["PYTHONPATH"] = os.pathsep.join([str(REPOSITORY / "tests/site"), str(REPOSITORY)])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Run one worker more than there are cores, since a test often waits for a page, a job or a timeout."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(items):
    """Run the analysis's short files last, so that the workers end together."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/analysis/"))


def unavailable(reason):
    """Skip, except in CI, which installs everything and so must not pass by skipping."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the third-party data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def java():
    return shutil.which("java") or unavailable("needs Java")


@pytest.fixture(scope="session")
def backbones():
    """The real DETR, SigLIP and SAM 2, downloaded on first use."""
    from analysis.base.progress import silent
    from dic_models.pretrained.backbones import BackboneError
    from dic_models.regions.detector import DETECTOR
    from dic_models.regions.encoder import ENCODER
    from dic_models.regions.segmenter import SEGMENTER

    try:
        for backbone in (DETECTOR, ENCODER, SEGMENTER):
            backbone.download(silent)
    except BackboneError as error:
        unavailable(f"needs the backbones from Hugging Face: {error}")


@pytest.fixture(params=[("float32", 0), ("bfloat16", 1), ("float32", 2), ("bfloat16", 3)], ids="{0[0]}-{0[1]}".format)
def seed(request, monkeypatch):
    """For a test that trains: several seeds, in the precisions of processors with and without native bfloat16."""
    import torch

    precision, number = request.param
    monkeypatch.setattr("dic_models.device.fast_dtype", lambda _: getattr(torch, precision))
    return number


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPLENS_HOME", str(tmp_path / "workspace"))
    return Workspace.locate()


@pytest.fixture
def toy_eraser(monkeypatch):
    """Erasing with no network, here and in every process that the test starts."""
    monkeypatch.setenv(toy_detector.VARIABLE, "1")
    monkeypatch.setenv("CAPLENS_OUTLINER", "boxes")
    toy_detector.install(monkeypatch.setattr)


@pytest.fixture
def caplens(workspace):
    """Runs the command as a user would, in a process of its own and an empty workspace."""

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, cwd=REPOSITORY)

    return run


@pytest.fixture(scope="session")
def extractor(backbones, tmp_path_factory):
    from dic_models.device import choose_device
    from dic_models.regions.extractor import Extractor

    return Extractor(tmp_path_factory.mktemp("features"), choose_device())
