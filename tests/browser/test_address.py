"""Every page shows what its address says, whichever way the visitor came to it."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.analysis.charts.planted import add_planted
from tests.analysis.papers.lab.stored import add_stored
from tests.browser.menus import choose
from tests.browser.waiting import idle, wait_until

expect = pytest.importorskip("playwright.sync_api").expect


def press(name, role="button"):
    return lambda page: page.get_by_role(role, name=name).first.click()


def click(text):
    return lambda page: page.get_by_test_id("stMain").get_by_text(text, exact=True).first.click()


def select(label, option):
    return lambda page: choose(page, label, option)


def go(title):
    return lambda page: page.locator(".st-key-navigation").get_by_role("link", name=title).click()


def says(text, place="[data-testid=stMain]"):
    return lambda page: expect(page.locator(place).first).to_contain_text(text)


def holds(label, value):
    return lambda page: expect(page.get_by_role("combobox", name=label)).to_have_value(value)


def first_card(image_id):
    return lambda page: expect(page.locator(".image-id").first).to_have_text(image_id)


def stored_caption(number):
    return says(f"caption number {number} ")


OPEN_TAB = "[role=tab][aria-selected=true]"
# Each step, and what shows that the page is in the state after it.
TOUR = [
    (go("Browse"), first_card("horse-woman-0")),
    (press("Page 2"), first_card("horse-man-0")),
    (select("Reference gender", "male"), says("48 images of planted with male references")),
    (press("Clear value"), says("96 images of planted"), holds("Reference gender", "")),
    (select("Reference gender", "male"), says("48 images of planted with male references")),
    (press("Open in Compare", "link"), stored_caption(12), holds("Picture", "horse-man-0")),
    (press("Next"), stored_caption(13), holds("Picture", "horse-man-1")),
    (press("Next"), stored_caption(14), holds("Picture", "horse-man-2")),
    (go("Confounders"), says("removing an object needs one"), holds("Picture", "horse-man-2")),
    (press("Next"), holds("Picture", "horse-man-3")),
    (click("Whole dataset"), says("This dataset has no pictures, and erasing objects needs them")),
    (go("Data"), says("Add a dataset", OPEN_TAB)),
    (press("Add results", "tab"), says("Add results", OPEN_TAB)),
    (go("Bias"), says("Gender accuracy")),
    (click("Mistakes by word"), says("Kind of word")),
    (go("Co-occurrence"), says("Objects against")),
    (select("Split", "test"), holds("Split", "test"), says("With 48 images")),
    (go("Training"), says("Checkpoints to draw")),
    (click("The paper's claims"), says("Its settings")),
    (go("Causal lab"), says("Train the four decoders")),
    (press("action, 90%, seed 0"), says("Seed 0.")),
    (click("With it"), says("With it", "[data-testid=stMain] [aria-checked=true]:has-text('With')")),
    (go("Overview"), says("Strongest findings"), holds("Split", "test")),
    (press("How this was made", "tab"), says("How this was made", OPEN_TAB)),
]


def query(page):
    return parse_qs(urlsplit(page.url).query)


def test_back_forward_a_reload_and_a_second_visitor_see_the_same(server, page, browser, workspace, monkeypatch):
    captions = add_planted(workspace)["biased"]
    numbered = captions + [f" caption number {number} here" for number in range(len(captions))]
    workspace.put_results("planted", "numbered", numbered, "numbered.json")
    add_stored(workspace, monkeypatch)
    page.goto(f"{server.url}/bias?dataset=planted&models=biased&models=numbered")
    visited = []

    def check(visitor, url, checks):
        for holds_there in checks:
            holds_there(visitor)
        idle(visitor)
        assert url is None or visitor.url == url

    for step, *checks in TOUR:
        before = page.url
        step(page)
        expect(page).not_to_have_url(before)
        check(page, None, checks)
        assert query(page)["dataset"] == ["planted"]
        visited.append((page.url, checks))
    for url, checks in reversed(visited[:-1]):
        page.go_back()
        check(page, url, checks)
    for url, checks in visited[1:]:
        page.go_forward()
        check(page, url, checks)
    page.reload()
    check(page, *visited[-1])

    other = browser.new_context().new_page()
    for url, checks in {urlsplit(url).path: (url, checks) for url, checks in [*visited, visited[1]]}.values():
        other.goto(url)
        check(other, url, checks)
    other.context.close()
    assert "Traceback" not in server.log.read_text()


class SlowLine:
    """A page's connection to the server, on which the answers can be held up."""

    def __init__(self, page):
        self.page, self.held = page, None
        page.route_web_socket(re.compile("stream"), self._connect)

    def _connect(self, socket):
        self.socket = socket
        socket.connect_to_server().on_message(self._pass_on)

    def _pass_on(self, message):
        if self.held is None:
            self.socket.send(message)
        else:
            self.held.append(message)

    def hold_the_answer_to(self, step):
        """Take a step, and wait for the server's list of pages, which also says which of them it is drawing."""
        self.held = []
        step()
        wait_until(self.page, lambda: any(b"Weak slices" in message for message in self.held))

    def release(self):
        while self.held:
            self.socket.send(self.held.pop(0))
        self.held = None


def test_going_back_twice_before_the_server_answers_leaves_the_history_whole(server, page, workspace):
    add_planted(workspace)
    line = SlowLine(page)
    page.goto(f"{server.url}/browse?dataset=planted")
    go("Bias")(page)
    says("Gender accuracy")(page)
    go("Co-occurrence")(page)
    says("Objects against")(page)
    select("Split", "test")(idle(page))
    says("With 48 images")(page)
    idle(page)

    line.hold_the_answer_to(page.go_back)
    page.go_back()
    line.release()
    says("Gender accuracy")(page)
    idle(page).go_back()
    assert urlsplit(page.url).path == "/browse"
    for _ in range(3):
        page.go_forward()
    says("With 48 images")(page)
    go("Browse")(idle(page))
    expect(page).to_have_url(re.compile(r"/browse\?dataset=planted&split=test$"))


def test_a_link_to_what_is_gone_says_so_and_shows_nothing_else(server, page, workspace):
    add_planted(workspace)
    page.goto(f"{server.url}/browse?dataset=gone")
    expect(page.get_by_role("alert")).to_contain_text("the dataset “gone”")
    assert query(page) == {"dataset": ["gone"]} and not page.locator(".caplens-card").count()
    page.get_by_role("button", name="Go on without it").click()
    expect(page.get_by_text("images of samples")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("the dataset “gone”")


def test_leaving_a_page_that_is_loading_keeps_the_dataset(server, page, workspace):
    add_planted(workspace)
    page.goto(f"{server.url}/?dataset=planted&split=test", wait_until="commit")
    go("Bias")(page)
    go("Browse")(page)
    expect(page.get_by_text("48 images of planted")).to_be_visible()
    expect(page).to_have_url(re.compile(r"/browse\?dataset=planted&split=test$"))
