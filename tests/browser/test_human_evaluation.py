"""The analyst's page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from analysis.studies.items import rank_item
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from tests.analysis.studies.simulation import HOSTILE, answer_all, causal_study, create
from tests.app.workspace.test_study_making import add_toy
from tests.browser.server import Server


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analyst")
    add_toy(Workspace(folder / "workspace"), folder)
    return study_store(Workspace(folder / "workspace"))


@pytest.fixture(scope="module")
def server(browser, store):
    with Server(Workspace(store.path.parent)) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name).click()


def view(page, name):
    page.get_by_test_id("stButtonGroup").get_by_text(name).click()


def sees(page, text):
    expect(page.get_by_test_id("stMain")).to_contain_text(text)


def test_a_study_from_a_browse_filter_to_its_results(page, server, store):
    page.goto(f"{server.url}/browse?dataset=toy&models=right&models=biased&concept=horse")
    press(page, "Study these pictures")
    sees(page, "3. Raters")
    sees(page, "12 images of toy")
    page.get_by_text("Judge attended regions", exact=True).click()
    sees(page, "a results file holds no attention")
    page.get_by_text("Rank captions", exact=True).click()
    expect(page.get_by_text("a results file holds no attention")).to_be_hidden()
    press(page, "Create the study")
    sees(page, "Give the study a name")
    page.get_by_label("Study name").fill("riders")
    press(page, "Create the study")
    sees(page, "on 12 pictures of toy")
    study = store.study("riders")
    raters = store.raters(study)
    sees(page, f"/rate/{raters[0].token}")
    view(page, "Results")
    sees(page, "No answers yet")

    def prefers_the_woman(item):
        texts = [option["text"] for option in item["options"]]
        wanted = "check" if any("check" in text for text in texts) else "woman"
        return [1 if wanted in text else 2 for text in texts]

    answer_all(store, raters[1], prefers_the_woman)
    sees(page, "One rater so far")  # With no click or reload.
    answer_all(store, raters[2], prefers_the_woman)
    answer_all(store, raters[0], lambda item: [1, 1])
    sees(page, "Failed an attention check: Rater 1.")
    view(page, "Raters")
    press(page, "Exclude their answers")
    sees(page, "excluded")
    view(page, "Results")
    sees(page, "The raters are unanimous")
    sees(page, "100 [76, 100]")
    view(page, "Raters")
    press(page, "Count their answers again")
    sees(page, "Exclude their answers")
    press(page, "Revoke the link")
    sees(page, "Make a new link")
    press(page, "Close the study")
    sees(page, "Closed, with 42 answers; 3 of 20 raters finished")
    first = store.raters(study)[0]
    assert (first.token, first.excluded, store.study("riders").closed) == (None, False, True)
    press(page, "Delete")
    press(page, "Yes, delete")
    expect(page.get_by_text("on 12 pictures of toy")).to_be_hidden()
    assert study.id not in [other.id for other in store.studies()]


def test_a_number_that_is_out_of_range_or_missing_makes_no_study(page, server, store):
    causal_study(store, name="other")
    page.goto(f"{server.url}/human_evaluation?dataset=toy&models=right&models=biased")
    press(page, "New study")
    page.get_by_label("Study name").fill("numbers")
    for label, bad, good, limits in [
        ("Pictures", "600", "7", "1 to 500"),
        ("Seed", "-1", "3", "0 to 1,000,000,000"),
        ("Raters", "", "4", "0 to 200"),
        ("Attention checks", "21", "1", "0 to 20."),
    ]:
        field = page.get_by_role("spinbutton", name=label)
        field.fill(bad)
        press(page, "Create the study")
        sees(page, f"Give a number from {limits}")
        sees(page, "No study was made")
        field.fill(good)
        field.press("Enter")
        expect(page.get_by_text("No study was made")).to_be_hidden()
    press(page, "Create the study")
    sees(page, "on 7 pictures of toy")
    sees(page, "plus 1 attention check")
    study = store.study("numbers")
    assert (study.design.seed, len(store.raters(study))) == (3, 4)


def test_names_comments_and_captions_stay_text(page, server, store):
    items = [rank_item("1", dict(zip(HOSTILE, HOSTILE, strict=True)))]
    study = create(store, items, models=HOSTILE, name=HOSTILE[2], checks=1)
    for rater in store.invite(study, HOSTILE):
        answer_all(store, rater, lambda item: [1, 1, 2], comment=f"said {rater.name}")
    page.goto(f"{server.url}/human_evaluation")
    main = page.get_by_test_id("stMain")
    for name, shown in ("Results", "said {}"), ("Raters", "{}opencounted2 of 2"), ("Items", "{}."):
        if name != "Results":
            view(page, name)
        for text in HOSTILE:
            sees(page, shown.format(text))
        assert main.locator("img[src=x], a[href*=example], .katex").count() == 0
        assert main.get_by_text("bold", exact=True).count() == 0
    view(page, "Results")
    with page.expect_download() as download:
        press(page, "Raw answers")
    assert "\n'=1+1,False," in Path(download.value.path()).read_text()
