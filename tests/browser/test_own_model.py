"""A real Hugging Face model, from the Models page to an erased object."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from analysis.base.errors import CapLensError
from analysis.base.progress import silent
from dic_models.pretrained.hub import fetch_file
from dic_models.pretrained.repository import WEIGHTS, Repository
from tests.browser.test_pictures import PHOTOS
from tests.browser.waiting import settled
from tests.conftest import unavailable

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SLOW_MS = 900_000  # Occlusion runs the model on 16 pictures, which takes one busy core some minutes.


@pytest.fixture
def smolvlm():
    try:
        fetch_file(SMOLVLM, WEIGHTS, Repository.open(SMOLVLM, None, False).revision, silent)
    except (CapLensError, OSError) as error:
        unavailable(f"needs {SMOLVLM} from Hugging Face: {error}")


def test_a_model_is_added_and_a_photo_uploaded_and_a_word_clicked_and_an_object_erased(
    page, server, backbones, smolvlm, tmp_path
):
    page.goto(f"{server.url}/models")
    page.get_by_role("textbox", name="Model", exact=True).fill(SMOLVLM)
    page.get_by_role("textbox", name="Prompt").fill("What is in this picture? Reply in one short sentence.")
    page.get_by_role("textbox", name="Name (optional)").fill("smol")
    page.get_by_role("button", name="Add model").click()
    expect(page.locator(".st-key-model-smol")).to_contain_text("can score words")

    page.goto(f"{server.url}/compare?models=smol&models=ud&picture=chelsea")
    page.locator("input[type=file]").set_input_files(shutil.copy(PHOTOS["chelsea"], tmp_path / "mine.png"))
    expect(page).to_have_url(re.compile("mine.png"))
    explanation = page.locator(".st-key-explanation-smol")
    expect(explanation).to_contain_text("likely", timeout=SLOW_MS)
    expect(page.get_by_text("Occlusion stands in for this view with smol.")).to_be_visible()
    settled(page).locator(".st-key-caption-smol").get_by_role("button", name=re.compile("^cat$", re.I)).first.click()
    expect(explanation).to_contain_text("Covering parts of the picture")
    expect(page.locator(".st-key-explanation-ud")).to_contain_text("on “cat”")
    expect(explanation).to_contain_text(re.compile("takes the word from|No one part matters"), timeout=SLOW_MS)

    settled(page).get_by_role("link", name="Confounders").click()
    expect(page.locator(".verdicts", has_text="Without the cat")).to_contain_text("smol", timeout=SLOW_MS)
    if not settled(page).get_by_role("heading", name="The captions without it").count():
        page.get_by_role("button", name="cat", exact=True).first.click()
    lost = page.locator(".st-key-outcome-smol .outcome.after del", has_text=re.compile("cat", re.I))
    expect(lost.first).to_be_visible()
    assert "Traceback" not in server.log.read_text()
