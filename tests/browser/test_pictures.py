"""Compare and Confounders, with the real backbones and the bundled models."""

import re
from contextlib import contextmanager

from PIL import Image
from playwright.sync_api import expect

from analysis.data.samples import sample_dataset
from app.workflows.data.importing import add_dataset
from app.workspace.checkpoints import BUNDLED, bundled_folder
from tests.analysis.charts.planted import add_planted
from tests.browser.menus import options_of, uploader
from tests.browser.waiting import settled

PHOTOS = sample_dataset().images["path"]
MODELS = [model for model in BUNDLED if bundled_folder(model).exists()]


@contextmanager
def second_visitor(browser, page):
    """Open the page's link in a browser that shares nothing with it."""
    with browser.new_context() as context:
        other = context.new_page()
        other.goto(page.url)
        yield other


def cache_writes(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.root.glob("features/**/*.safetensors")}


def test_an_upload_gets_every_models_caption_and_a_word_shows_its_regions(
    page, browser, server, backbones, workspace, tmp_path
):
    Image.open(PHOTOS["motorcycle_left"]).save(tmp_path / "**bike**.jpg")
    (tmp_path / "empty.jpg").touch()
    page.goto(f"{server.url}/compare?picture=chelsea")
    expect(page.locator(".caption-words", has_text="cat")).to_have_count(len(MODELS))
    settled(page).locator("input[type=file]").set_input_files([tmp_path / "empty.jpg", tmp_path / "**bike**.jpg"])
    expect(page.get_by_text("is empty (0 bytes)")).to_be_visible()
    expect(page.locator(".caption-words", has_text="motorcycle")).to_have_count(len(MODELS))
    expect(page.locator(".st-key-explanation-ud-dic")).to_contain_text("likely")
    expect(settled(page).get_by_text("is empty (0 bytes)")).to_be_visible()
    extracted = cache_writes(workspace)

    word = settled(page).locator(".st-key-caption-ud .caption-words button").last
    word.click()
    expect(page.locator(".st-key-explanation-ud")).to_contain_text(f"on “{word.inner_text()}”")
    expect(page.get_by_text("is empty (0 bytes)")).to_have_count(0)
    for model in MODELS:
        expect(page.locator(f".st-key-explanation-{model} .annotation").first).to_have_text(re.compile(r"\d+%"))
    settled(page).get_by_text("Integrated gradients").click()
    expect(page.locator(".st-key-explanation-aoa-dic .annotation").first).to_have_text(re.compile(r"[+-]\d+\.\d\d"))
    assert cache_writes(workspace) == extracted

    page.reload()
    expect(page.locator(".caption-words", has_text="motorcycle")).to_have_count(len(MODELS))
    expect(word).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".st-key-explanation-aoa-dic .annotation").first).to_have_text(re.compile(r"[+-]\d+\.\d\d"))
    with second_visitor(browser, page) as other:
        expect(other.locator(".st-key-caption-ud .caption-words button").last).to_have_attribute("aria-pressed", "true")
    settled(page).go_back()
    settled(page).go_back()
    expect(word).to_have_attribute("aria-pressed", "false")


def test_uploads_are_listed_after_a_reload_and_to_no_other_browser(page, browser, server, workspace, tmp_path):
    add_planted(workspace)
    for colour in ("red", "blue"):
        Image.new("RGB", (300, 200), colour).save(tmp_path / f"{colour}.png")

    def listed_uploads(visitor):
        expect(visitor.get_by_role("combobox", name="Picture")).to_have_value(re.compile(r"^red\.png"))
        return [label.split()[0] for label in options_of(settled(visitor), "Picture") if "(upload" in label]

    page.goto(f"{server.url}/compare?dataset=planted&models=biased")
    expect(page.get_by_role("button", name="Next")).to_be_visible()
    uploader(settled(page)).set_input_files([tmp_path / "red.png", tmp_path / "blue.png"])
    expect(page).to_have_url(re.compile("picture=red"))
    page.reload()
    assert listed_uploads(page) == ["red.png", "blue.png"]
    with second_visitor(browser, page) as other:
        assert listed_uploads(other) == ["red.png"]
    max((workspace.root / "uploads").iterdir(), key=lambda path: Image.open(path).getpixel((0, 0))[2]).unlink()
    page.reload()
    assert listed_uploads(page) == ["red.png"]


def test_clicking_an_object_erases_it_and_any_number_of_objects_gives_a_page(
    page, browser, server, backbones, tmp_path
):
    page.goto(f"{server.url}/confounders?picture=chelsea&models=ud&event=cat&removed=")
    expect(page.locator(".verdicts", has_text="Without the cat")).to_contain_text("UD")
    erased = page.get_by_role("heading", name="The captions without it")
    settled(page).locator(".js-plotly-plot .nsewdrag").click(force=True)
    expect(page.locator(".outcome.after del", has_text="cat")).to_have_count(1)
    settled(page).get_by_text("Drop the regions").click()
    expect(page.get_by_text("regions dropped")).to_be_visible()
    settled(page).get_by_role("button", name="cat", exact=True).first.click()
    expect(erased).to_have_count(0)
    settled(page).go_back()
    expect(erased).to_be_visible()
    settled(page).locator(".caption-words button").first.click()  # The removal outlasts a change of word.
    expect(page).to_have_url(re.compile("focus=ud"))
    page.reload()
    expect(page.get_by_text("regions dropped")).to_be_visible()
    with second_visitor(browser, page) as other:
        expect(other.get_by_text("regions dropped")).to_be_visible()
    settled(page).get_by_text("The event paper's scores").click()
    expect(page.locator(".st-key-suspects .vega-embed")).to_be_visible()

    Image.new("RGB", (300, 200), "skyblue").save(tmp_path / "sky.png")
    settled(page).get_by_text("What the models lean on").click()
    settled(page).locator("input[type=file]").set_input_files(tmp_path / "sky.png")
    expect(page.get_by_text("No object was detected")).to_be_visible()
    canvas = settled(page).locator(".js-plotly-plot .nsewdrag")
    canvas.hover(position={"x": 40, "y": 40}, force=True)
    page.mouse.down()
    for x, y in (140, 40), (140, 120), (40, 120):
        box = canvas.bounding_box()
        page.mouse.move(box["x"] + x, box["y"] + y, steps=5)
    page.mouse.up()
    expect(page.locator(".verdicts", has_text="Without the drawn part")).to_contain_text("UD")
    assert "Traceback" not in server.log.read_text()


def test_a_run_outlives_a_reload_and_its_examples_open_without_the_object(page, server, backbones):
    page.goto(f"{server.url}/confounders?scope=Whole+dataset&models=ud&most=2")
    page.get_by_role("button", name="Run with ud").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.goto(f"{server.url}/confounders?scope=Whole+dataset&models=ud")
    expect(page.get_by_text("Remove objects from 2 pictures")).to_be_visible()
    page.get_by_role("button", name="See the captions").click()
    label = page.get_by_role("menuitem").first.inner_text()
    page.get_by_role("menuitem").first.click()
    page.get_by_role("dialog").get_by_role("button", name="Open").first.click()
    expect(page.get_by_role("img", name=f"Without the {label}")).to_have_count(2)
    expect(page.locator(".outcome.after")).to_have_count(1)


def test_the_backdoor_view_is_full_on_first_run(page, server):
    page.goto(f"{server.url}/cooccurrence")
    page.get_by_text("P(Y|do(X))").click()
    expect(page.locator(".st-key-spurious tr", has_text="baseball glove").first).to_contain_text("baseball bat")
    expect(page.locator(".st-key-do-heatmap .vega-embed")).to_be_visible()


def test_a_backdoor_cell_opens_its_images_though_no_model_has_captioned_them(page, server, workspace, tmp_path):
    captions = ["a dog sitting", "a dog sitting", "a dog running", "a cat sitting", "a cat running", "a cat running"]
    rows = "".join(f"{number},{captions[number % 6]}\n" * 2 for number in range(120))
    (tmp_path / "pets.csv").write_text(f"image_id,caption\n{rows}")
    add_dataset(workspace, tmp_path / "pets.csv")
    page.goto(f"{server.url}/cooccurrence?dataset=pets&plot=P(Y|do(X))&x=dog&y=sit")
    page.locator(".st-key-do-heatmap .mark-rect.role-mark path").first.click(force=True)
    expect(page.get_by_role("dialog")).to_contain_text("40 images")
