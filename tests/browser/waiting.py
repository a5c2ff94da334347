"""Waiting for a page. A click on a widget that is being redrawn can be lost."""

from tests.app.workspace.fakes import wait_for


def idle(page):
    """Return the page once no run is under way. Check first that the run has begun, by something that it draws."""
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    return page


def settled(page):
    """Return the page once its models have finished, and its run is over and drawn."""
    for _ in range(2):
        page.wait_for_function("!document.querySelector('[class*=st-key-working-]')", polling=100)
        idle(page).wait_for_timeout(700)
    return page


def wait_until(page, condition):
    """Wait for something that a handler of the page's does. Playwright runs those only during its own calls."""
    wait_for(lambda: page.wait_for_timeout(10) or condition())
