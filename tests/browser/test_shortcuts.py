"""The runs over a dataset on the Confounders page, on the toy world."""

import re

import pandas as pd
import pytest

from tests.app.workflows.removal.conftest import toy  # noqa: F401 (a fixture)
from tests.browser.menus import choose
from tests.browser.waiting import settled

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(autouse=True)
def mine(toy, workspace, caplens):  # noqa: F811
    assert caplens("model", "add", "mine", toy).returncode == 0
    workspace.put_results("toy", "other", pd.Series("a person", map(str, range(10))), "a file")


def test_one_button_leads_to_a_finding_its_pictures_and_a_figure(page, server):
    page.goto(f"{server.url}/confounders?dataset=toy&models=mine&models=other&scope=Shortcuts&budget=150")
    page.get_by_role("button", name="Find the shortcuts of mine").dblclick()
    expect(page.locator(".st-key-context")).to_contain_text("horse → male words")
    settled(page).get_by_role("link", name="Overview").click()
    finding = page.locator(".st-key-finding-0")
    expect(finding).to_contain_text("mine leans on the horse for male words")
    settled(page).reload()
    finding.get_by_role("link", name="Pictures").click()
    expect(page.locator(".st-key-plate img")).to_be_visible()
    settled(page).locator(".st-key-plate").get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").filter(visible=True).click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    page.keyboard.press("Escape")
    settled(page).locator(".st-key-shortcuts .mark-rect.role-mark path[fill=transparent]").first.click(force=True)
    expect(page.get_by_role("dialog").get_by_role("img", name=re.compile("Without the horse"))).to_have_count(5)
    assert "Traceback" not in server.log.read_text()


def test_an_object_is_tested_once_for_any_word(page, server):
    page.goto(f"{server.url}/confounders?dataset=toy&models=mine&scope=Object+and+word&each=20&object=skis")
    page.get_by_role("button", name="Run with mine").click()
    expect(page.locator(".st-key-object-effects")).to_be_visible()
    choose(settled(page), "Word Y", "sitting")
    expect(page.locator(".verdicts")).to_contain_text("Confounded")
    settled(page).locator(".st-key-object-shares .mark-rect.role-mark path[fill=transparent]").nth(4).click(force=True)
    expect(page.get_by_role("dialog").get_by_role("img", name=re.compile("Skis pasted in"))).to_have_count(5)
    assert "Traceback" not in server.log.read_text()
