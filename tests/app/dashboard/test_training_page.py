import shutil
from pathlib import Path

import tests.dic_models
from tests.app.dashboard.test_report_pages import html, visit

STORED = Path(tests.dic_models.__file__).parent / "stored/captioner-v1"


def test_a_users_unfinished_checkpoint_appears_with_its_curves_beside_a_damaged_one(workspace):
    for name in ("mine", "broken"):
        shutil.copytree(STORED, workspace.root / "models" / name)
    (workspace.root / "models/broken/checkpoint.json").write_text("{")
    page = visit("training", {"curves": ["mine"]})
    assert {"CIDEr-D on val", "Training loss"} <= {heading.value.replace("\\", "") for heading in page.subheader}
    assert "so far" in html(page)
    assert "damaged" in page.warning[0].value


def test_the_saved_table_stands_beside_the_papers(workspace):
    page = visit("training", {"training": "The paper's claims"})
    shown = html(page)
    assert any("went the opposite way" in text.value for text in page.markdown)
    assert "128.8" in shown
    assert "DIC beats its baseline" in shown


def test_a_counter_stereotype_sweep_shows_its_verdict_beside_its_control(workspace):
    (folder := workspace.root / "sweeps/counter").mkdir(parents=True)
    shutil.copy(STORED.parents[2] / "analysis/papers/sweeps/version-2.json", folder / "sweep.json")
    page = visit("training", {"training": "The paper's claims"})
    text = " ".join(block.value for block in page.markdown).replace("\\", "")
    assert "UD-BD has no clear gain over UD" in text
    assert "**male:** skateboard" in text
    assert "UD (control)" in html(page)
