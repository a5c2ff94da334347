import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

from app.workspace.importing import add_dataset
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from tests.analysis.readers.files import write
from tests.app.workspace.fakes import write_coco

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def generous_umask():
    earlier = os.umask(0o002)
    yield
    os.umask(earlier)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("first_use", [Workspace.datasets, Workspace.tidy, lambda new: study_store(new).studies()])
def test_a_new_workspace_is_private(workspace, first_use):
    first_use(workspace)
    assert mode(workspace.root) == 0o700


@pytest.mark.parametrize(
    ("before", "after"), [(0o755, 0o700), (0o775, 0o700), (0o2755, 0o2700), (0o555, 0o500), (0o2775, 0o2770)]
)
def test_an_earlier_workspace_is_closed_to_all_but_a_team_that_shares_it(workspace, before, after):
    shutil.copytree(Path(__file__).with_name("version-1"), workspace.root)
    os.chown(workspace.root, -1, os.getegid())
    workspace.root.chmod(before)
    located = Workspace.locate()
    assert mode(workspace.root) == after
    assert located.dataset("pets").picture("7").image.width == 7


def test_a_team_can_write_to_the_databases_of_its_workspace(workspace):
    workspace.root.mkdir()
    workspace.root.chmod(0o2775)
    study_store(Workspace.locate()).studies()
    assert mode(workspace.root / "studies.sqlite") == 0o660


@pytest.mark.parametrize(("folder_mode", "others"), [(0o755, ["thesis.tex"]), (0o1777, [])])
def test_in_a_folder_with_other_uses_only_the_workspaces_files_are_closed(workspace, tmp_path, folder_mode, others):
    workspace.root.mkdir()
    workspace.root.chmod(folder_mode)
    for name in others:
        write(workspace.root / name, "mine")
    add_dataset(Workspace.locate(), write_coco(tmp_path / "pets", test=[1]))
    study_store(workspace).studies()
    assert mode(workspace.root) == folder_mode
    assert [path.name for path in workspace.root.iterdir() if mode(path) & 0o077] == others
