"""From a bare folder and a sheet of labels to a group's gap, its pictures and an exported chart."""

import re

import pytest
from pypdf import PdfReader

from tests.app.workflows.own_photos import write_own_photos
from tests.browser.menus import choose
from tests.browser.test_report_pages import download, open_page
from tests.browser.waiting import settled

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(autouse=True)
def own(tmp_path, toy_eraser):
    return write_own_photos(tmp_path)


def test_a_bare_folder_and_labels_lead_to_a_gap_its_pictures_and_a_chart(page, server, own, caplens):
    page.goto(f"{server.url}/data")
    settled(page).get_by_label("References file or folder").fill(str(own / "photos"))
    page.get_by_role("button", name="Add dataset").click()
    expect(page.get_by_text("Added photos")).to_be_visible()
    assert caplens("data", "add-results", "photos", own / "mine.json").returncode == 0

    open_page(settled(page), "Overview")
    page.get_by_role("button", name="Check against the pictures").dblclick()
    expect(page.locator(".st-key-scores")).to_contain_text("Image match")
    open_page(settled(page), "Groups")
    page.locator("[data-testid=stForm]").locator("input[type=file]").set_input_files(own / "labels.csv")
    expect(page.get_by_text("labels.csv", exact=True)).to_be_visible()
    settled(page).get_by_role("button", name="Add labels").dblclick()
    expect(page.locator(".st-key-gaps")).to_contain_text("bright minus dark")

    choose(settled(page), "Metric", "Not found")
    expect(page.locator(".st-key-gaps")).to_contain_text("−66.7")
    settled(page).reload()
    expect(page.locator(".st-key-by-group")).to_contain_text("Not found by light")
    settled(page).locator(".st-key-by-group .mark-rect.role-mark path[fill=transparent]").last.click(force=True)
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("30 images in “light=dark”")
    expect(drawer.locator(".caplens-card mark.not-found").first).to_have_text("cat")
    expect(drawer.locator(".caplens-card img")).to_have_count(12)
    drawer.get_by_role("link", name="Open in Browse").click()
    expect(page).to_have_url(re.compile("/browse.*group=light"))
    expect(page.get_by_text("30 images of photos")).to_be_visible()

    settled(page).go_back()
    expect(page.locator(".st-key-by-group")).to_contain_text("Not found by light")
    menu = settled(page).locator(".st-key-by-group").get_by_role("button", name="Download")
    text = PdfReader(download(page, menu, "PDF", own)).pages[0].extract_text()
    assert all(word in text for word in ("Not found by light", "bright", "dark"))
    assert "Traceback" not in server.log.read_text()
