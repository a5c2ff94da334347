"""Drop-down lists and uploaders, which a redraw can take from under a test."""

from contextlib import suppress


def choose(page, label, option):
    """A list closes when the page scrolls or is redrawn under it, so it may have to be opened again."""
    from playwright.sync_api import TimeoutError

    box, entry = page.get_by_role("combobox", name=label), page.get_by_role("option", name=option, exact=True)
    for _ in range(20):
        if not entry.is_visible():
            box.click()
        with suppress(TimeoutError):
            return entry.click(timeout=5000)
    raise AssertionError(f"{label} never offered {option}")


def options_of(page, label):
    """Open a list, again if need be, and return the options that are in sight."""
    for _ in range(20):
        page.get_by_role("combobox", name=label).click()
        page.wait_for_timeout(500)
        if options := page.get_by_role("option").all_inner_texts():
            return options
    raise AssertionError(f"{label} never opened")


def uploader(page):
    """The page's one uploader. Until a run ends, those that it replaced stay in the page, hidden."""
    return page.locator("[data-stale=false] input[type=file]:enabled")
