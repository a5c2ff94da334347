import pytest
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from analysis.errors import CapLensError
from app.dashboard.navigation import PAGES
from app.rating.address import is_loopback
from app.rating.guard import choose_secret, on_this_machine
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from assets import ASSETS
from tests.analysis.studies.simulation import answer_all, careful, jpeg, rank_study
from tests.app.rating.client import printed_secret, send
from tests.browser.server import Server

SIGN_IN = (ASSETS / "rating/sign_in.html").read_bytes()
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
INTERNALS = ["/_stcore/health", "/_stcore/host-config", "/_stcore/metrics", "/media/a.png", "/app/static/a", "/rate"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return study_store(Workspace(tmp_path_factory.mktemp("access") / "workspace"))


@pytest.fixture(scope="module")
def ann(store):
    """A rater who has not begun, beside one who has finished."""
    ann, other = store.invite(rank_study(store), ["Ann", "secret-colleague"])
    answer_all(store, other, careful, comment="secret-comment")
    return ann


@pytest.fixture(scope="module")
def server(store):
    with Server(Workspace(store.path.parent), "--host", "0.0.0.0") as running:
        yield running


def stream(server, path="/_stcore/stream", **headers):
    """The status of the websocket's handshake. Every page's content travels through it."""
    try:
        with connect(f"ws://127.0.0.1:{server.port}{path}", additional_headers=headers, proxy=None, open_timeout=120):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def sign_in(server, **headers):
    return send(server, "/?secret", "POST", f"secret={printed_secret(server)}", FORM | headers).headers["Set-Cookie"]


@pytest.mark.parametrize("path", ["/", *(f"/{page}" for page in PAGES), *INTERNALS])
def test_no_page_opens_with_a_raters_link_a_wrong_link_or_none(server, ann, path):
    assert send(server, path)[::2] == (403, SIGN_IN)
    for token in ann.token, "0" * 32:
        assert send(server, path, headers={"Cookie": f"caplens-{server.port}={token}"})[::2] == (403, SIGN_IN)
        tried = send(server, f"{path}?secret={token}")
        assert tried.status in (303, 403) and "Set-Cookie" not in tried.headers
        for disguised in f"/rate/{token}{path}/x", f"/rate/{token}/../..{path}", f"/rate/%2e%2e%2f%2e%2e{path}":
            reply = send(server, disguised)
            assert reply.status in (307, 404) and b"treamlit" not in reply.body


def test_the_printed_secret_opens_every_page_and_the_websocket(server):
    cookie = sign_in(server)
    assert "HttpOnly" in cookie and "Secure" not in cookie
    assert send(server, f"/?secret={printed_secret(server)}").headers["Set-Cookie"] == cookie
    assert "Secure" in sign_in(server, **{"X-Forwarded-Proto": "https"})
    headers = {"Cookie": cookie.split(";")[0]}
    assert all(b"treamlit" in send(server, f"/{page}", headers=headers).body for page in PAGES)
    assert stream(server, **headers) == 101


@pytest.mark.parametrize(
    ("asked", "page"),
    [
        ("/browse?dataset=my+pets&models=a&models=b", None),
        ("/", None),
        ("//compare", "/compare"),
        ("/%5Ccompare", None),
    ],
)
def test_signing_in_leads_to_the_page_that_was_asked_for(server, asked, page):
    wrong, right = (send(server, asked, "POST", f"secret={given}", FORM) for given in ("a", printed_secret(server)))
    assert (wrong.headers["Location"], wrong.headers["Set-Cookie"]) == (f"{page or asked}#wrong", None)
    assert right.headers["Location"] == (page or asked) and right.headers["Set-Cookie"]
    assert send(server, f"/bias?secret={printed_secret(server)}&a=1").headers["Location"] == "/bias?a=1"


def test_websockets_and_uploads_need_the_secret(server, ann):
    assert stream(server) == 403
    assert stream(server, Cookie=f"caplens-{server.port}={ann.token}") == 403
    assert stream(server, f"/rate/{ann.token}/_stcore/stream") in (403, 404)
    assert send(server, "/_stcore/upload_file/a/b", "PUT", b"picture")[::2] == (403, SIGN_IN)


def test_a_link_opens_its_own_items_and_nothing_else(server, store, ann):
    paths = "", "/progress", "/items/0", "/items/0/picture", "/items/1", "/items/1/picture", "/items/-1", "/answers"
    own = [send(server, f"/rate/{ann.token}{path}") for path in paths]
    wrong = [send(server, f"/rate/{token}{path}") for token in (ann.token[:-1], ann.id, "%25") for path in paths]
    assert [reply.status for reply in own] == [200, 200, 200, 200, 409, 409, 404, 404]
    assert own[2].json()["ranks"] is None and own[3].body == jpeg()
    assert {reply.status for reply in wrong} == {404}
    received = b"".join(reply.body + str(reply.headers).encode() for reply in own + wrong)
    assert not any(word.encode() in received for word in ("secret-", "model-", str(store.path.parent)))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"\xff", 422),
        ({"ranks": [1, 2]}, 422),
        ({"ranks": [0, 1, 2]}, 422),
        ({"ranks": [1, 2, 3], "seconds": float("nan")}, 422),
        ({"ranks": [1, 2, 3], "comment": "\ud800"}, 422),
        ({"ranks": [1, 2, 3], "comment": "x" * 40_000}, 413),
    ],
)
def test_a_malformed_answer_is_refused(server, ann, body, status):
    assert send(server, f"/rate/{ann.token}/items/0", "PUT", body).status == status
    assert send(server, f"/rate/{ann.token}/progress").json()["answered"] == 0


def test_a_storage_failure_names_the_file_to_the_analyst_only(server, store, ann):
    content = store.path.read_bytes()
    store.path.write_bytes(b"damaged" * 100)
    replies = [send(server, f"/rate/{ann.token}{path}") for path in ("", "/progress")]
    store.path.write_bytes(content)
    assert all(reply.status == 503 and b"sqlite" not in reply.body for reply in replies)
    assert str(store.path) in server.log.read_text()


def test_a_public_url_locks_a_loopback_server_even_if_the_proxy_adds_no_header(workspace, monkeypatch):
    monkeypatch.setenv("CAPLENS_SECRET", "chosen-by-the-analyst")
    with Server(workspace, "--public-url", "https://caplens.example.org/") as server:
        assert (send(server, "/").status, stream(server)) == (403, 403)
        assert printed_secret(server) == "chosen-by-the-analyst"
        assert stream(server, Cookie=sign_in(server).split(";")[0]) == 101


def test_a_plain_loopback_server_is_open_to_this_machine_but_not_to_a_proxy(workspace):
    with Server(workspace) as server:
        assert (send(server, "/").status, stream(server)) == (200, 101)
        proxied = {"X-Forwarded-For": "192.0.2.1"}
        assert (send(server, "/", headers=proxied).status, stream(server, **proxied)) == (403, 403)


@pytest.mark.parametrize(
    ("headers", "local"),
    [
        ({"host": "[::1]:8501", "origin": "http://localhost:8501"}, True),
        ({"host": "caplens.example.org"}, False),
        ({"host": "127.0.0.1.example.org"}, False),
        ({"host": "["}, False),
        ({"host": "localhost", "origin": "https://caplens.example.org"}, False),
        ({"host": "localhost", "forwarded": "for=192.0.2.1"}, False),
        ({}, False),
    ],
)
def test_what_counts_as_this_machine(headers, local):
    scope = {"type": "http", "headers": [(name.encode(), value.encode()) for name, value in headers.items()]}
    assert on_this_machine(HTTPConnection(scope)) == local


def test_only_loopback_hosts_go_without_a_secret():
    assert all(map(is_loopback, ["127.0.0.1", "127.0.0.2", "::1", "LOCALHOST"]))
    assert not any(map(is_loopback, ["", "0", "0.0.0.0", "::", "192.0.2.1", "workstation"]))


def test_spaces_do_not_lengthen_a_secret(monkeypatch):
    monkeypatch.setenv("CAPLENS_SECRET", "short".ljust(16))
    with pytest.raises(CapLensError, match="at least 16"):
        choose_secret()
    monkeypatch.setenv("CAPLENS_SECRET", " " * 16)
    assert len(choose_secret().strip()) == 32


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [(["--public-url", "example.org/x"], {}, "no path"), ([], {"CAPLENS_SECRET": "short"}, "at least 16")],
)
def test_bad_settings_stop_the_server_with_one_message(caplens, arguments, environment, message):
    result = caplens("serve", "--no-browser", *arguments, **environment)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr
