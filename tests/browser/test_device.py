from playwright.sync_api import expect

from tests.browser.server import Server


def test_every_page_says_where_models_run(server, page):
    for name in ("", "data"):
        page.goto(f"{server.url}/{name}")
        expect(page.locator(".st-key-device")).to_contain_text("Models run on")


def test_a_refused_device_is_shown_with_torchs_reason(browser, workspace, page):
    with Server(workspace, "--device", "cuda:99") as server:
        page.goto(f"{server.url}/data")
        expect(page.locator(".st-key-device")).to_contain_text("is not available. Torch")
