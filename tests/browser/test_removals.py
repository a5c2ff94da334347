"""The removal experiment on the Confounders page, from stored captions, so that no model runs."""

import re

import pytest

from analysis.causal.effects import CONTROL, ERASED, ORIGINAL
from app.workflows.data.importing import add_dataset
from app.workspace.removals import Trial
from tests.analysis.readers.files import write
from tests.app.workspace.fakes import trials_of, write_coco
from tests.browser.menus import choose
from tests.browser.waiting import settled

expect = pytest.importorskip("playwright.sync_api").expect

RIDER = "a man riding a horse"


@pytest.fixture
def trials(workspace, tmp_path):
    """Of 30 pictures, `ud-bd` sees a horse in 24. Erasing it leaves 12 captions unchanged, and 3 more keep it."""
    add_dataset(workspace, write_coco(tmp_path / "stable", test=range(1, 31)))
    originals = [RIDER] * 24 + ["a man standing"] * 6
    erased = [RIDER] * 12 + ["a horse in a field"] * 3 + ["a woman standing"] * 15
    captions = {}
    for image_id, before, after in zip(map(str, range(1, 31)), originals, erased, strict=True):
        captions[Trial(image_id, "", ORIGINAL)] = captions[Trial(image_id, "horse", CONTROL)] = before
        captions[Trial(image_id, "horse", ERASED)] = after
    trials = trials_of(workspace, "stable")
    trials.add("ud-bd", "1", captions.items())
    trials.removals.add_exported(trials.method, {f"p{number}.jpg": trial for number, trial in enumerate(captions)})
    return trials


def test_a_bar_opens_what_it_counted(page, server, trials):
    page.goto(f"{server.url}/confounders?dataset=stable&scope=Whole+dataset")
    page.get_by_role("radio", name="Still named").click()
    expect(page).to_have_url(re.compile("measure=still"))
    page.reload()
    expect(page.get_by_text("Still named by object")).to_be_visible()
    page.locator(".st-key-removal-chart .mark-rect.role-mark path[fill=transparent]").last.click(force=True)
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("Still named: 15 of 24 captions")
    expect(drawer.locator(".outcome")).to_have_count(10)
    drawer.get_by_role("button", name="Page 2").click()
    expect(drawer.locator(".outcome")).to_have_count(5)
    drawer.get_by_role("radio", name="No longer named (9)").click()
    expect(drawer.locator(".outcome")).to_have_count(9)

    settled(page).keyboard.press("Escape")
    expect(drawer).to_have_count(0)
    settled(page).get_by_role("button", name="See the captions").click()
    settled(page).get_by_role("menuitem", name="horse").click()
    drawer.get_by_role("radio", name="Not counted (6)").click()
    expect(drawer.locator(".outcome")).to_have_count(6)
    expect(drawer.get_by_role("img", name="Image 25")).to_be_visible()


def test_an_uploaded_file_neither_replaces_nor_shrinks_other_results(page, server, trials, tmp_path):
    def add(name):
        page.get_by_label("Model name (optional)").fill(name)
        page.get_by_role("button", name="Add the captions").dblclick()

    page.goto(f"{server.url}/confounders?dataset=stable&scope=Whole+dataset")
    page.get_by_text("For a model that runs elsewhere").click()
    page.locator("input[type=file]").set_input_files(
        write(tmp_path / "ud-bd.json", {f"p{n}.jpg": RIDER for n in range(6)})
    )
    expect(page.get_by_role("button", name="Remove ud-bd.json")).to_be_visible()
    add("")
    expect(page.get_by_text("ud-bd.json cannot be named 'ud-bd'")).to_be_visible()
    add("llava")
    expect(page.get_by_text("llava has captions for 2 of these 30 pictures: its file has no more")).to_be_visible()
    expect(page.locator(".st-key-removal-table")).to_contain_text("n=24")
    page.get_by_text("Only the pictures that every model has").click()
    expect(page.locator(".st-key-removal-table")).to_contain_text("on 2 pictures")

    page.get_by_text("Rename or remove captions").click()
    choose(page, "Rename or remove a model", "llava")
    page.get_by_role("button", name="Remove its captions").click()
    expect(page.get_by_role("dialog")).to_contain_text("llava's captions of 2 pictures")
    trials.add("llava", "file", [(Trial("3", "", ORIGINAL), "added from another tab")])
    page.get_by_role("button", name="Yes, remove").click()
    expect(page.get_by_text("have changed since you asked")).to_be_visible()
    page.get_by_role("button", name="Remove its captions").click()
    expect(page.get_by_role("dialog")).to_contain_text("llava's captions of 3 pictures")
    page.get_by_role("button", name="Yes, remove").dblclick()
    expect(page.locator(".st-key-removal-table")).to_contain_text("on 30 pictures")
    assert trials.models() == ["ud-bd"]
