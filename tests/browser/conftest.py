"""A real server and a real Chromium."""

import shutil

import pytest

from tests.browser.server import Server, sign_in
from tests.conftest import unavailable

PATIENCE_MS = 300_000  # A job may have to load torch and three backbones, at a low priority, on a busy machine.


class SignedInBrowser:
    """A browser whose every context has already given the dashboard's secret."""

    def __init__(self, chromium):
        self.chromium = chromium

    def new_context(self, **options):
        context = sign_in(self.chromium.new_context(**options))
        context.set_default_timeout(PATIENCE_MS)
        return context

    def new_page(self, **options):
        page = self.chromium.new_page(**options)
        sign_in(page.context).set_default_timeout(PATIENCE_MS)
        return page


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or unavailable("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def browser(chromium):
    return SignedInBrowser(chromium)


@pytest.fixture
def stranger(chromium):
    """A page in a browser that has not given the secret, such as a rater's."""
    with chromium.new_context(viewport={"width": 1366, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1366, "height": 900})
    yield context.new_page()
    context.close()


@pytest.fixture
def server(browser, workspace):
    with Server(workspace) as running:
        yield running
