import re
import time
from urllib.parse import parse_qs

import pytest

from analysis.base.progress import silent
from app.workflows.data import importing
from app.workflows.data.labels import add_labels
from app.workflows.grounding import grounding_job
from app.workflows.models import add_model
from app.workspace.library import add_word_lists
from tests.app.dashboard.test_report_pages import VIEWS, html, visit
from tests.app.workflows.own_photos import write_own_photos

NEW_VIEWS = [
    ("groups", {}),
    ("groups", {"view": "Words"}),
    ("groups", {"view": "Leakage"}),
    ("slices", {}),
    ("checkpoints", {}),
]
PHOTOS = {"dataset": "photos"}


@pytest.fixture
def bare(tmp_path, workspace, toy_eraser):
    write_own_photos(tmp_path, 120)
    importing.add_dataset(workspace.secured(), tmp_path / "photos")
    importing.add_results(workspace, "photos", {"m-step1": tmp_path / "mine.json", "m-step2": tmp_path / "good.json"})
    return tmp_path


def test_the_new_pages_say_what_they_lack(bare):
    lacks = ["without labels", "without labels", "saved without it", "without a search", "a step or a seed"]
    for (name, choices), lack in zip(NEW_VIEWS, lacks, strict=True):  # On the bundled report.
        assert any(lack in info.value for info in visit(name, choices).info), name
    for name in ("overview", "browse", "groups", "slices", "checkpoints"):
        assert "Check against the pictures" in [button.label for button in visit(name, PHOTOS).button]


def test_the_example_that_they_offer_has_gaps_and_slices(workspace):
    for name, heading in (("groups", "All significant gaps"), ("slices", "Weak slices by")):
        page = visit(name, {})
        next(button for button in page.button if button.label.startswith("See an example")).click().run()
        assert any(each.value.startswith(heading) for each in page.subheader)


def test_with_no_finding_the_marked_captions_come_first(tmp_path, workspace, toy_eraser):
    importing.add_dataset(workspace.secured(), write_own_photos(tmp_path, 6) / "photos")
    importing.add_results(workspace, "photos", {"mine": tmp_path / "mine.json"})
    grounding_job(workspace, "photos", None, None, None).run(silent)
    page = visit("overview", PHOTOS)
    assert any("mine in 2 of 6" in each.value for each in page.markdown)
    assert "<b>2 of 2</b>" in html(page) and sum("Why “cat”" in link.label for link in page.get("page_link")) == 2
    assert len(visit("bias", PHOTOS).get("vega_lite_chart")) == 2
    assert "needs references" in visit("bias", PHOTOS | {"view": "Gender error"}).info[0].value
    assert re.findall('class="image-id">(\\d)', html(page))[:3] == ["1", "5", "0"]


def test_every_page_draws_a_checked_folder_with_labels(bare, workspace):
    add_labels(workspace, "photos", bare / "labels.csv")
    grounding_job(workspace, "photos", None, None, None).run(silent)
    for name, choices in VIEWS + NEW_VIEWS:
        page = visit(name, choices | PHOTOS)
        assert "Check against the pictures" not in [button.label for button in page.button]
    assert any("light\\=dark" in each.value for each in visit("slices", PHOTOS).markdown)
    assert len(visit("checkpoints", PHOTOS).get("vega_lite_chart")) == 1
    worst = html(visit("browse", PHOTOS | {"worst": "Not found", "model": "m-step1", "group": "light=dark"}))
    assert (worst.count("1 thing not found"), worst.count("light: dark")) == (12, 12)
    assert html(visit("browse", PHOTOS | {"like": "horse"})).count("Detected: horse, person") == 12


class Wordy:
    def caption(self, pictures):
        return ["a man standing there"] * len(pictures)


def test_why_follows_the_marked_word_of_a_results_file_in_a_model_that_can_run(tmp_path, workspace, toy_eraser):
    importing.add_dataset(workspace.secured(), write_own_photos(tmp_path, 6) / "photos")
    importing.add_results(workspace, "photos", {"mine": tmp_path / "mine.json"})
    grounding_job(workspace, "photos", None, None, None).run(silent)
    add_model(workspace, "wordy", f"python:{__name__}:Wordy", {})
    choices = PHOTOS | {"models": ["mine", "wordy"]}
    link = next(link for link in visit("overview", choices).get("page_link") if "Why" in link.label)
    asked = parse_qs(link.proto.query_string)
    page = visit("confounders", asked)
    deadline = time.monotonic() + 60
    while "verdict-summary" not in html(page) and time.monotonic() < deadline:
        page.run()
    assert "“cat” <small>(not in its caption)</small>" in html(page)


def test_an_unchecked_model_is_not_shown_as_having_named_nothing(bare, workspace):
    grounding_job(workspace, "photos", None, None, None).run(silent)
    workspace.put_results("photos", "later", workspace.captions(workspace.results("photos")[0]) + " today", "a file")
    page = visit("bias", PHOTOS)
    marked = next(each.proto.body for each in page.get("html") if "Things that were not found" in each.proto.body)
    assert "m-step1" in marked and "later" not in marked


def test_a_check_with_other_word_lists_is_offered_again(bare, workspace):
    grounding_job(workspace, "photos", None, None, None).run(silent)
    lists = add_word_lists(workspace, "mine.txt", b"glider, kite\nperson, man, woman\n")
    page = visit("overview", PHOTOS | {"word-lists": lists})
    assert any("other word lists" in text.value for text in page.markdown)
    assert "Check against the pictures" in [button.label for button in page.button]
