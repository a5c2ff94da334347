"""A button or an uploader acts once, and on what it was drawn for, however the page is clicked."""

import sys

import pytest

from tests.app.workspace.fakes import wait_for
from tests.browser.menus import uploader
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

# The page waits for the file `go` at the place that the file `wait` names, once it has begun to keep an upload.
UPLOADING = """
import sys
from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from analysis.base.errors import CapLensError
from app.dashboard import address
from app.dashboard.actions import finish_actions
from app.dashboard.widgets.uploaders import take_uploads
from tests.app.workspace.fakes import wait_for

folder = Path(sys.argv[1])


def pause(place):
    if (folder / "log").exists() and (folder / "wait").read_text("utf-8") == place:
        (folder / "waiting").touch()
        wait_for((folder / "go").exists)


def keep(name, content):
    if not content:
        raise CapLensError(f"{name} is empty.")
    with (folder / "log").open("ab") as log:
        log.write(content)
    pause("keeping")
    return name


finish_actions()
address.settle("page")
if st.button("Draw again"):
    st.session_state["clicks"] = st.session_state.get("clicks", 0) + 1
with st.container():
    st.fragment(lambda: st.progress(0), run_every=0.5)()  # With each refresh, the browser sends its widgets again.
pause("drawing")
refusals = take_uploads("Files", keep, lambda names: address.change({"kept": names}), accept_multiple_files=True)
held = sum(map(len, get_script_run_ctx().uploaded_file_mgr.file_storage.values()))
clicks = st.session_state.get("clicks", 0)
st.text(f"Kept: {address.get_all('kept')}. Refused: {refusals}. Held: {held}. Clicks: {clicks}.")
"""


def serving(script, workspace, tmp_path):
    (tmp_path / "page.py").write_text(script, "utf-8")
    server = Server(workspace)
    settings = {"server.address": "127.0.0.1", "server.port": server.port, "server.headless": True}
    settings |= {"server.fileWatcherType": "none", "browser.gatherUsageStats": False, "logger.hideWelcomeMessage": True}
    options = [f"--{name}={value}" for name, value in settings.items()]
    server.command = [sys.executable, "-m", "streamlit", "run", *options, str(tmp_path / "page.py"), str(tmp_path)]
    return server


def test_a_second_click_and_a_click_from_an_old_page_do_nothing(page, workspace, tmp_path):
    for name in "abcde":
        (tmp_path / f"{name}.txt").touch()
    button = page.get_by_role("button", name="Remove")
    with serving(SCRIPT, workspace, tmp_path) as server:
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


@pytest.mark.parametrize("place", ["keeping", "drawing"])
def test_an_upload_is_taken_once_though_a_click_comes_in_the_middle(page, workspace, tmp_path, place):
    for name, content in {"a": "a", "empty": "", "b": "b", "wait": place}.items():
        (tmp_path / name).write_text(content, "utf-8")
    again = page.get_by_role("button", name="Draw again")
    outcome = "Kept: ['a', 'b']. Refused: ['empty is empty.']. Held: 0."
    with serving(UPLOADING, workspace, tmp_path) as server:
        page.goto(server.url)
        uploader(page).set_input_files([tmp_path / name for name in ("a", "empty", "b")])
        wait_for((tmp_path / "waiting").exists)
        if place == "keeping":
            expect(page.get_by_text("Reading the files")).to_be_visible()
            expect(uploader(page)).to_have_count(0)
        again.click()
        page.wait_for_timeout(1000)  # For the click to reach the server, which shows no sign of it.
        (tmp_path / "go").touch()
        expect(page.get_by_text(f"{outcome} Clicks: 1.")).to_be_visible()
        again.click()
        expect(page.get_by_text(f"{outcome} Clicks: 2.")).to_be_visible()

        uploader(page).set_input_files(tmp_path / "a")
        expect(page.get_by_text("Kept: ['a']. Refused: [].")).to_be_visible()
    assert (tmp_path / "log").read_text("utf-8") == "aba"
    assert "Traceback" not in server.log.read_text("utf-8")
