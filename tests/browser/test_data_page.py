import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from app.jobs.job import Job, State, list_jobs
from app.workflows.captioning.dataset import caption_dataset
from app.workflows.data.importing import add_dataset, remove
from tests.analysis.readers.files import write
from tests.app.workflows.data.coco_host import coco_host
from tests.app.workspace.fakes import WidthCaptioner, write_coco
from tests.browser.menus import choose
from tests.browser.waiting import idle, wait_until


@pytest.fixture
def host(tmp_path, monkeypatch):
    with coco_host(tmp_path / "host", monkeypatch, range(1, 7)) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page).to_have_url(re.compile(f"data-tab={name[:3]}"))
    idle(page)


def test_add_and_remove(page, server, workspace, tmp_path):
    pets = write_coco(tmp_path / "my pets", test=[1, 2, 3])
    page.goto(f"{server.url}/data")
    page.get_by_label("References file or folder").fill(str(tmp_path / "absent"))
    press(page, "Add dataset")
    expect(page.get_by_text("No such file or directory")).to_be_visible()
    page.get_by_label("References file or folder").fill(f'"{pets}"')
    press(idle(page), "Add dataset")
    expect(page.get_by_text("Added my pets: 3 images, 6 references, 3 pictures, 3 boxes.")).to_be_visible()

    results = tmp_path / "**blip**.json"
    results.write_text(json.dumps({"1": "a dog", "2": "a cat", "99": "a cow"}))
    open_tab(page, "Add results")
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(results)
    expect(page.get_by_role("button", name="Remove **blip**.json")).to_be_visible()
    press(page, "Add results")
    expect(page.get_by_text("Added **blip**: captions for 2 of the 3 images in my pets.")).to_be_visible()
    expect(page.get_by_role("tabpanel").get_by_text("skipped 1 caption with an unknown id")).to_be_visible()

    page.get_by_role("button", name="Remove").first.click()
    expect(page.get_by_text("Remove the dataset 'my pets', with the results of 1 model")).to_be_visible()
    assert "my pets" in workspace.datasets()
    press(page, "Yes, remove")
    expect(page.get_by_text("3 images, 6 references")).to_have_count(0)
    assert list(workspace.datasets()) == ["samples"]
    assert len(list(pets.glob("test/*.jpg"))) == 3


def test_jobs_outlive_a_reload_and_resume(host, page, server, workspace, tmp_path):
    add_dataset(workspace, write_coco(tmp_path / "pets", test=range(1, 25)))
    try:
        Job.of(workspace, "Caption pets", "gated_captioning", dataset="pets").start()
        page.goto(f"{server.url}/data?dataset=pets")
        expect(page.get_by_text("Running widths")).to_be_visible()
        page.reload()
        press(page, "Cancel")
        expect(page.get_by_text("Finished work is kept")).to_be_visible()
        (workspace.root / "go").touch()
        press(page, "Resume")
        expect(page.get_by_text("24 captions from python")).to_be_visible()

        open_tab(page, "COCO sample")
        press(page, "Download the sample")
        expect(page.get_by_text("Added coco-sample")).to_be_visible()
        assert workspace.dataset("coco-sample").pictured
    finally:
        for job in list_jobs(workspace):
            job.cancel()


def add_pets(workspace, folder, *models):
    add_dataset(workspace, folder)
    for model in models:
        workspace.put_results("pets", model, pd.Series({"1": f"a dog by {model}"}), "out.json")


def test_a_double_click_adds_a_dataset_once_and_chooses_it(page, server, workspace, tmp_path):
    page.goto(f"{server.url}/data")
    page.get_by_label("References file or folder").fill(str(write_coco(tmp_path / "pets", test=[1, 2])))
    page.get_by_role("button", name="Add dataset").dblclick()
    expect(page).to_have_url(re.compile(r"\?dataset=pets$"))
    expect(page.get_by_text("Added pets: 2 images")).to_be_visible()
    idle(page)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)

    open_tab(page, "Add results")
    page.reload()
    expect(page.get_by_role("tab", name="Add results")).to_have_attribute("aria-selected", "true")


def test_a_stale_tab_leaves_alone_what_has_taken_a_name(page, server, workspace, tmp_path):
    pets = write_coco(tmp_path / "pets", test=[1, 2])
    add_pets(workspace, pets, "a")
    jobs = [Job.of(workspace, f"Job {expected}", "failing", expected=expected) for expected in (True, False)]
    for job in jobs:
        job.record(State("cancelled"))
        write(job.folder / "job.json", {"version": 2, "title": job.title, "kind": job.kind, "arguments": job.arguments})
    page.goto(f"{server.url}/data?dataset=pets")
    page.get_by_role("button", name="Dismiss").first.dblclick(delay=150)
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(1)
    idle(page)
    assert len(list_jobs(workspace)) == 1

    page.get_by_role("button", name="Remove").first.click()
    expect(page.get_by_text("Remove the dataset 'pets'")).to_be_visible()
    idle(page)
    remove(workspace, "pets")
    add_pets(workspace, pets, "newer")
    press(page, "Yes, remove")
    expect(page.get_by_text("pets was replaced by another dataset")).to_be_visible()
    assert [stored.model for stored in workspace.results("pets")] == ["newer"]


def test_moved_pictures_are_found_and_a_model_is_renamed(page, server, workspace, tmp_path):
    pets = write_coco(tmp_path / "pets", test=[1, 2])
    add_pets(workspace, pets, "epoch1", "epoch2")
    pets.rename(tmp_path / "moved")
    page.goto(f"{server.url}/browse?dataset=pets&models=epoch1")
    expect(page.get_by_text("Cannot read")).to_be_visible()
    page.locator(".st-key-navigation").get_by_role("link", name="Data").click()
    expect(page.get_by_text("2 of this dataset's 2 pictures are missing")).to_be_visible()
    page.get_by_label("The folder that holds them now").fill(str(tmp_path / "moved"))
    press(page, "Find the pictures")
    expect(page.get_by_text("Found 2 of the 2 pictures")).to_be_visible()
    expect(page.get_by_text("pictures are missing")).to_have_count(0)

    page.get_by_role("button", name="Rename").first.click()
    page.get_by_label("New name").fill("epoch2")
    press(page, "Save the name")
    expect(page.get_by_text("pets already has a model 'epoch2'")).to_be_visible()
    page.get_by_label("New name").fill("first")
    page.get_by_role("button", name="Save the name").dblclick()
    expect(page).to_have_url(re.compile("models=first"))
    assert [stored.model for stored in workspace.results("pets")] == ["first", "epoch2"]

    idle(page)
    page.locator(".st-key-navigation").get_by_role("link", name="Browse").click()
    expect(page.locator(".caplens-card img")).to_have_count(1)


def test_a_run_that_would_drop_earlier_captions_waits_to_be_asked(page, server, workspace, tmp_path):
    add_dataset(workspace, write_coco(tmp_path / "pets", test=[1, 2], val=[3]))
    caption_dataset(workspace, "pets", [WidthCaptioner()])
    Job.of(workspace, "Caption pets again", "retrained_captioning", dataset="pets").start()
    page.goto(f"{server.url}/data?dataset=pets")
    expect(page.get_by_text("would drop those of 2 pictures")).to_be_visible()
    page.get_by_role("button", name="Replace the earlier captions").dblclick()
    expect(page.get_by_text("replaced 3 captions made with other weights")).to_be_visible()
    expect(page.get_by_text("would drop those")).to_have_count(0)


def test_results_are_previewed_and_corrected_before_they_are_stored(page, server, workspace, tmp_path):
    add_dataset(workspace, write_coco(tmp_path / "pets", test=[1, 2]))
    page.goto(f"{server.url}/data?dataset=pets&data-tab=Add+results")
    results = write(tmp_path / "run.csv", "shot,caption\n1,<think>Hm.</think>A [pup](x) <b>\n2,A kitten\n")
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(results)
    expect(page.get_by_text("run.csv has no header row with an image column")).to_be_visible()
    expect(page.get_by_test_id("stTable").get_by_text("A [pup](x) <b>")).to_be_visible()
    expect(page.get_by_role("button", name="Add results")).to_be_disabled()

    idle(page)
    choose(page, "Image column", "shot")
    expect(page.get_by_test_id("stTable").get_by_text("A pup <b>")).to_be_visible()
    expect(page.get_by_text("took the model's reasoning off 1 text")).to_be_visible()
    assert workspace.results("pets") == []

    idle(page)
    page.get_by_role("button", name="Add results").dblclick()
    expect(page.get_by_text("Added run: captions for 2 of the 2 images")).to_be_visible()
    expect(page.get_by_test_id("stTable")).to_have_count(0)
    assert workspace.captions(workspace.results("pets")[0]).tolist() == ["A pup <b>", "A kitten"]

    page.goto(f"{server.url}/data?dataset=pets")
    idle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    assert "<think>Hm." in download.value.path().read_text("utf-8")


def test_leaving_the_page_asks_first_while_a_file_is_on_its_way(server, page, workspace, tmp_path):
    add_dataset(workspace, write_coco(tmp_path / "pets", test=[1, 2]))
    held, questions = [], []
    page.route("**/upload_file/**", lambda route: held.append(route))
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    sending, link = page.get_by_test_id("stFileChipIconSpinner"), page.get_by_role("link", name="Browse")
    page.goto(f"{server.url}/data?dataset=pets&data-tab=Add+results")
    results = write(tmp_path / "run.csv", "image_id,caption\n1,A pup\n2,A kitten\n")
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(results)
    expect(sending).to_be_visible()
    link.click()
    assert len(questions) == 1 and "still being uploaded" in questions[0]

    wait_until(page, lambda: held)
    held[0].continue_()
    expect(sending).to_have_count(0)
    expect(page.get_by_test_id("stFileChip")).to_contain_text("run.csv")
    idle(page)
    link.click()
    expect(page).to_have_url(re.compile("/browse"))
    assert len(questions) == 1
