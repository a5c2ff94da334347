"""A button acts once, and on what it was drawn for, however it is clicked."""

import sys

import pytest

from tests.app.workspace.fakes import wait_for
from tests.browser.server import Server

expect = pytest.importorskip("playwright.sync_api").expect

# The page offers to remove the first file. Removing waits for the file `go`, so that clicks arrive in the middle.
SCRIPT = """
import sys
from functools import partial
from pathlib import Path

import streamlit as st

from app.dashboard.actions import action_button, finish_actions
from assets import ASSETS
from tests.app.workspace.fakes import wait_for

folder = Path(sys.argv[1])


def remove(path):
    with (folder / "log").open("a", encoding="utf-8") as log:
        log.write(path.stem)
    wait_for((folder / "go").exists)
    path.unlink()
    return path.stem


finish_actions()
first = min(folder.glob("*.txt"))
action_button("Remove", first, partial(remove, first), then=lambda name: st.session_state.update(removed=name))
st.text(f"Next: {first.stem}. Removed: {st.session_state.get('removed')}.")
st.html(f"<script>{(ASSETS / 'theme/dashboard.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True)
"""


def test_a_second_click_and_a_click_from_an_old_page_do_nothing(page, workspace, tmp_path):
    for name in "abcde":
        (tmp_path / f"{name}.txt").touch()
    (tmp_path / "page.py").write_text(SCRIPT, "utf-8")
    server = Server(workspace)
    settings = {"server.address": "127.0.0.1", "server.port": server.port, "server.headless": True}
    settings |= {"server.fileWatcherType": "none", "browser.gatherUsageStats": False, "logger.hideWelcomeMessage": True}
    options = [f"--{name}={value}" for name, value in settings.items()]
    server.command = [sys.executable, "-m", "streamlit", "run", *options, str(tmp_path / "page.py"), str(tmp_path)]
    button = page.get_by_role("button", name="Remove")
    with server:
        page.goto(server.url)
        button.click()
        wait_for((tmp_path / "log").exists)
        button.click()
        button.click()
        (tmp_path / "go").touch()
        expect(page.get_by_text("Next: b. Removed: a.")).to_be_visible()

        # The second click of a double click, which comes late enough to land on the button for the next file.
        button.hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

        (tmp_path / "b.txt").unlink()
        button.click()
        expect(page.get_by_text("Next: c. Removed: a.")).to_be_visible()
    assert (tmp_path / "log").read_text("utf-8") == "a"
