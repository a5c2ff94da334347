"""From the first page to a finding about a Hugging Face model on twenty photos, with no terminal."""

import re

import pytest
from PIL import Image, ImageOps

from analysis.data.samples import sample_dataset
from tests.browser.menus import choose
from tests.browser.waiting import settled
from tests.dic_models.pretrained import tiny

expect = pytest.importorskip("playwright.sync_api").expect

WORKING_MS = 900_000  # Twenty photos go through both backbones and five models.


def twenty_photos(folder):
    """Crop and mirror the samples, so that no two photos are the same."""
    originals = [Image.open(path).convert("RGB") for path in sample_dataset().images["path"]]
    photos = [*originals, *map(ImageOps.mirror, originals), *(ImageOps.crop(each, 40) for each in originals)][:20]
    for number, photo in enumerate(photos):
        photo.save(folder / f"photo-{number}.jpg")
    return sorted(folder.glob("photo-*.jpg"))


def test_ten_clicks_lead_to_a_finding_about_the_users_model_and_the_next_visit_opens_on_it(
    page, server, backbones, tmp_path
):
    model, photos = tiny.save(tiny.blip, tmp_path / "my-blip"), twenty_photos(tmp_path)
    page.add_init_script("addEventListener('click', (event) => { if (event.isTrusted) window.clicks++ }, true)")
    page.goto(server.url)
    page.evaluate("window.clicks = 0")
    expect(page.get_by_text("There is no road here.")).to_be_visible()
    settled(page).get_by_role("link", name="Add your model").click()

    settled(page).get_by_role("textbox", name="Model", exact=True).click()
    page.keyboard.type(str(model))
    page.get_by_role("button", name="Add model").click()
    expect(page.get_by_text("Added my-blip.")).to_be_visible()
    settled(page).get_by_role("link", name="Next: add your pictures").click()

    with page.expect_file_chooser() as chooser:
        settled(page).get_by_role("region", name="Pictures", exact=True).locator("button").click()
    chooser.value.set_files(photos)
    expect(page.get_by_text(re.compile(r"photo-\d+\.jpg")).first).to_be_visible()  # The button waits for the rest.
    settled(page).get_by_role("button", name="Add dataset").click()
    expect(page.get_by_text(re.compile("Added uploaded-pictures: 20 images"))).to_be_visible()
    settled(page).get_by_role("link", name="Next: caption the pictures").click()

    settled(page).get_by_role("button", name="Caption 20 pictures").click()
    finding = page.locator(".st-key-findings").get_by_text("my-blip").first
    expect(finding).to_be_visible(timeout=WORKING_MS)
    assert 0 < page.evaluate("window.clicks") <= 10

    page.goto(server.url)
    expect(finding).to_be_visible()
    expect(page).to_have_url(re.compile(r"\?dataset=uploaded-pictures$"))
    choose(settled(page), "Dataset", "samples")
    expect(page.get_by_text("Saved figures")).to_be_visible()
    assert "Traceback" not in server.log.read_text()
