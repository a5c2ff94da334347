"""The manual's nginx set-up, run as it is written, over HTTPS on loopback."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from app.server.guard import SignInCookie
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from tests.analysis.studies.simulation import causal_study
from tests.app.workspace.fakes import wait_for
from tests.browser.conftest import PATIENCE_MS
from tests.browser.server import Server
from tests.conftest import REPOSITORY, unavailable

MANUAL = (REPOSITORY / "docs/studies.md").read_text(encoding="utf-8")
SURROUNDINGS = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    access_log access.log;
    error_log error.log;
    {block}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where nginx runs, with a self-signed certificate."""
    if not (shutil.which("nginx") and shutil.which("openssl")):
        unavailable("needs nginx and openssl on PATH")
    folder = tmp_path_factory.mktemp("proxy")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def store(folder):
    return study_store(Workspace(folder / "workspace"))


@pytest.fixture(scope="module")
def public():
    return f"https://localhost:{free_port()}"


@pytest.fixture(scope="module")
def server(chromium, store, public):
    with Server(Workspace(store.path.parent), "--public-url", public) as running:
        yield running


@pytest.fixture
def visitor(chromium):
    """Makes pages, each in a browser of its own that has not given the secret."""
    contexts = []

    def new_page():
        contexts.append(chromium.new_context(ignore_https_errors=True))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        return contexts[-1].new_page()

    yield new_page
    for context in contexts:
        context.close()


@contextmanager
def nginx(folder, upstream, public, location="location /"):
    """Only the ports and the folders differ from the manual."""
    [block] = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
    port = urlsplit(public).port
    changes = {"listen 443": f"listen 127.0.0.1:{port}", ":8501": f":{upstream}", "location /": location}
    changes |= dict.fromkeys(["/etc/ssl/caplens", "/var/log/nginx"], str(folder))
    for written, here in changes.items():
        assert written in block
        block = block.replace(written, here)
    (folder / "nginx.conf").write_text(SURROUNDINGS.format(block=block), encoding="utf-8")
    process = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        wait_for(lambda: process.poll() is not None or listening(port))
        assert process.poll() is None, (folder / "error.log").read_text(encoding="utf-8")
        yield
    finally:
        process.terminate()
        process.wait()


def answer_one(page, link):
    page.goto(link)
    page.get_by_role("button", name="Start").click()
    page.locator("#options .choice").first.click()
    page.locator("#next").click()
    expect(page.locator("#count")).to_have_text("2 of 3")


def test_the_analyst_and_a_rater_work_through_the_manuals_proxy(folder, store, server, public, visitor):
    [rater] = store.invite(causal_study(store, name="proxied"), ["Ann"])
    analyst, ann = visitor(), visitor()
    with nginx(folder, server.port, public):
        analyst.goto(f"{public}/human_evaluation?study=proxied&study-view=Raters&secret={server.secret}")
        link = f"{public}/rate/{rater.token}"
        expect(analyst.get_by_test_id("stMain")).to_contain_text(link)
        assert analyst.url.startswith(public) and server.secret not in analyst.url
        [cookie] = [
            cookie for cookie in analyst.context.cookies() if cookie["name"] == SignInCookie(server.secret).name
        ]
        assert cookie["secure"] and cookie["httpOnly"]

        answer_one(ann, link)
        expect(analyst.get_by_test_id("stMain")).to_contain_text("with 1 answer;")
        assert ann.goto(f"{public}/data").status == 403
        ann.get_by_label("Secret").fill(server.secret)
        ann.keyboard.press("Enter")
        expect(ann.get_by_role("heading", name="Data", exact=True)).to_be_visible()

        content = b" " * 2_000_000  # By default, nginx takes 1 MB.
        file = {"name": "large.json", "mimeType": "application/json", "buffer": content}
        with ann.expect_response("**/_stcore/upload_file/**") as upload:
            ann.locator("input[type=file]").first.set_input_files(file)
        assert upload.value.status == 204
    with nginx(folder, free_port(), public):  # As when CapLens is stopped.
        assert visitor().goto(link).status == 502
    logged = (folder / "access.log").read_text(encoding="utf-8") + (folder / "error.log").read_text(encoding="utf-8")
    assert rater.token not in logged and server.secret not in logged


def test_a_proxy_for_raters_alone_keeps_the_dashboard_off_the_network(folder, store, server, public, visitor):
    study = causal_study(store, name="raters only")
    page = visitor()
    with nginx(folder, server.port, public, "location /rate/"):
        answer_one(page, f"{public}/rate/{store.invite(study, ['Ann'])[0].token}")
        assert page.goto(f"{public}/data?secret={server.secret}").status == 404
    assert len(store.answers(study)) == 1
