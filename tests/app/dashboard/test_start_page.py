from urllib.parse import parse_qs

from analysis.data.opening import Opening
from app.dashboard.navigation import PAGES
from app.models.registry import open_model
from app.workflows.captioning.dataset import caption_job, with_check
from app.workflows.data import importing
from tests.app.dashboard.test_report_pages import html, visit
from tests.app.workflows.own_photos import write_own_photos
from tests.app.workspace.fakes import write_coco


def test_the_example_was_measured_with_the_bundled_weights(workspace):
    opening = Opening.bundled()
    assert opening.digest == open_model(workspace, opening.model, "cpu").digest, "Run python -m benchmarks.opening"


def test_the_start_page_shows_the_example_and_links_only_to_pages(workspace):
    page = visit("start", {})
    assert "<b>road</b>" in html(page)
    assert len(page.image) == 2
    assert {link.proto.page for link in page.get("page_link")} <= set(PAGES)


def test_a_dataset_with_no_captions_shows_no_other_datasets_figures(workspace, tmp_path):
    importing.add_dataset(workspace.secured(), write_own_photos(tmp_path, 6) / "photos")
    page = visit("overview", {"dataset": "photos"})
    assert "caplens-table" not in html(page)
    assert any(button.label.startswith("Caption 6 pictures") for button in page.button)


def test_only_a_dataset_that_nothing_else_can_score_is_checked_after_captioning(workspace, tmp_path):
    importing.add_dataset(workspace.secured(), write_own_photos(tmp_path, 6) / "photos")
    importing.add_dataset(workspace, write_coco(tmp_path / "pets", test=[1, 2]))
    jobs = {
        name: with_check(caption_job(workspace, name, ["ud"]), workspace.dataset(name)) for name in ("photos", "pets")
    }
    assert {name: job.arguments.get("check") for name, job in jobs.items()} == {"photos": True, "pets": None}


def test_someone_who_brings_results_is_told_to_add_the_dataset_first(workspace):
    link = next(link for link in visit("start", {}).get("page_link") if "results file" in link.label)
    page = visit(link.proto.page, parse_qs(link.proto.query_string))
    assert any("First add the dataset" in text.value for text in page.markdown)
