import re
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from pypdf import PdfReader

from analysis.audit.report import Report
from tests.analysis.charts.planted import add_planted, planted
from tests.browser.menus import choose, uploader

expect = pytest.importorskip("playwright.sync_api").expect


def mark(page, chart, *labels):
    """The chart's topmost mark with all these fields in its accessible label."""
    return page.locator(f".st-key-{chart} path" + "".join(f'[aria-label*="{label}"]' for label in labels)).last


def download(page, menu, label, folder):
    menu.click()
    with page.expect_download() as started:
        page.get_by_role("button", name=label).locator("visible=true").click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    page.keyboard.press("Escape")
    return path


def open_page(page, title):
    page.locator(".st-key-navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()


def test_from_a_point_and_a_cell_to_the_pictures_and_the_files(server, page, workspace, tmp_path):
    Image.new("RGB", (64, 48), "teal").save(tmp_path / "picture.png")
    add_planted(workspace, tmp_path / "picture.png")
    page.goto(f"{server.url}/bias?dataset=planted&models=biased")
    drawer = page.get_by_role("dialog").filter(has_text="Open in Browse")

    for clicks in (1, 2):  # The same point answers again, and to a double click too.
        mark(page, "gender-accuracy", "concept: horse").click(click_count=clicks)
        expect(drawer).to_contain_text("Gender accuracy · biased · horse")
        expect(drawer).to_contain_text("women 0 of 12")
        expect(drawer.get_by_role("img", name="Picture horse-woman")).to_have_count(12)
        expect(drawer.locator(".caplens-card mark.wrong-gender")).to_have_text(["man"] * 12)
        page.keyboard.press("Escape")
        expect(drawer).to_be_hidden()
    menu = page.locator(".st-key-gender-accuracy").get_by_role("button", name="Download")
    assert "Gender accuracy" in PdfReader(download(page, menu, "PDF", tmp_path)).pages[0].extract_text()

    open_page(page, "Co-occurrence")
    menu = page.locator(".st-key-heatmap").get_by_role("button", name="Download")
    assert ">kite<" in download(page, menu, "SVG", tmp_path).read_text("utf-8")
    mark(page, "heatmap", "object: kite", "word: hold").click()
    expect(drawer).to_contain_text("24 images where a reference names “kite” and uses “hold”. In all, 48 references")
    drawer.get_by_role("link", name="Open in Browse").click()
    expect(page).to_have_url(re.compile("/browse.*named=kite"))
    expect(page.get_by_text("24 images of planted")).to_contain_text("48 references")
    expect(drawer).to_be_hidden()

    page.get_by_role("link", name="Open in Compare").nth(1).click()
    expect(page.get_by_role("heading", name="Compare", level=1)).to_be_visible()
    expect(page).to_have_url(re.compile("/compare.*picture=kite-woman-1"))
    open_page(page, "Overview")
    expect(page.get_by_role("heading", name="Strongest findings")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Pictures").first.click()
    expect(drawer.get_by_role("img", name="Picture horse-woman")).to_have_count(12)
    choices = parse_qs(urlsplit(page.url).query)
    assert choices == {"dataset": ["planted"], "models": ["biased"], "picture": ["kite-woman-1"]}
    page.keyboard.press("Escape")

    saved = download(page, page.get_by_role("button", name="Export"), "Saved report", tmp_path)
    assert Report.open(saved).models == ["biased"]
    choose(page, "Dataset", "samples")
    expect(page.get_by_text("Saved figures (")).to_be_visible()
    expect(page).not_to_have_url(re.compile("biased"))
    page.get_by_test_id("stPopoverButton").filter(has_text="Open").click()
    uploader(page).set_input_files(tmp_path / "picture.png")
    expect(page.get_by_text("is not a CapLens report")).to_be_visible()
    uploader(page).set_input_files(saved)
    expect(page.get_by_text("Saved figures (planted, 96 images)")).to_be_visible()
    assert "Traceback" not in server.log.read_text()


def test_the_last_tick_has_room_and_a_drawer_keeps_its_title(server, page, workspace):
    add_planted(workspace)
    page.goto(f"{server.url}/bias?dataset=planted&view=Gender+error")
    chart = page.locator(".st-key-male-error svg.marks")
    tick, frame = chart.get_by_text("100", exact=True).bounding_box(), chart.bounding_box()
    assert tick["x"] + tick["width"] <= frame["x"] + frame["width"] - 3
    mark(page, "female-error", "concept: horse", "model: biased").click()
    drawer = page.get_by_role("dialog")
    drawer.get_by_text("All (").click()
    expect(drawer).not_to_contain_text("has the wrong gender")
    expect(drawer).to_contain_text("Gender error where references say female · biased · horse")


def test_a_cell_of_the_estimates_opens_in_browse_with_its_uncaptioned_images(server, page, workspace):
    add_planted(workspace)
    workspace.put_results("planted", "few", planted()[1]["biased"][:30], "few.json")
    page.goto(f"{server.url}/cooccurrence?dataset=planted&models=few&plot=P(Y|do(X))")
    mark(page, "do-heatmap", "object: kite", "word: hold").click()
    drawer = page.get_by_role("dialog").filter(has_text="Open in Browse")
    expect(drawer).to_contain_text("24 images with “kite”")
    drawer.get_by_role("link", name="Open in Browse").click()
    expect(page.get_by_text("24 images of planted with “kite”")).to_be_visible()
    page.reload()
    expect(page.get_by_text("24 images of planted with “kite”")).to_be_visible()
    page.get_by_text("References only").click()
    expect(page.get_by_text("0 images of planted with “kite”")).to_be_visible()
