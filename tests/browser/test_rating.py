"""The rater's page."""

import pytest
from playwright.sync_api import expect

from analysis.studies.items import rank_item
from app.rating.address import link
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from tests.analysis.studies.simulation import HOSTILE, careful, causal_study, create, rank_study, regions_study
from tests.browser.server import Server


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return study_store(Workspace(tmp_path_factory.mktemp("rating") / "workspace"))


@pytest.fixture(scope="module")
def server(browser, store):
    with Server(Workspace(store.path.parent)) as running:
        yield running


@pytest.fixture
def page(stranger):
    return stranger


@pytest.fixture
def phone(chromium):
    context = chromium.new_context(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    yield context.new_page()
    context.close()


def begin(page, server, rater):
    page.goto(link(server.url, rater.token))
    page.get_by_role("button", name="Start").click()
    at(page, f"1 of {rater.total}")


def at(page, count):
    expect(page.locator("#count")).to_have_text(count)


def best_ranks(page):
    return careful({"options": [{"text": text} for text in page.locator(".option > span").all_inner_texts()]})


def test_two_raters_at_once_with_a_reload_a_double_click_and_going_back(page, phone, server, store):
    study = rank_study(store, 3)
    ann, bo = store.invite(study, ["Ann", "Bo"])
    received = []
    page.on("response", lambda response: response.url.startswith("blob") or received.append(response))

    def tap_ties():
        for button in phone.get_by_role("button", name="Rank 2").all():
            button.tap()
        phone.locator("#next").tap()

    begin(page, server, ann)
    begin(phone, server, bo)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("#next")).to_be_disabled()
    page.keyboard.type("".join(map(str, best_ranks(page))))
    tap_ties()
    page.locator("#next").dblclick()
    at(page, "2 of 3")
    at(phone, "2 of 3")
    assert [rater.answered for rater in store.raters(study)] == [1, 1]
    text = "".join(response.body().decode("latin-1") for response in received if response.status == 200)
    assert "A good caption" in text and "model-" not in text and "secret-" not in text

    before = page.locator("#options").inner_text()
    page.reload()
    at(page, "2 of 3")
    assert page.locator("#options").inner_text() == before
    for following in "3 of 3", "Finished":
        page.keyboard.type("".join(map(str, best_ranks(page))) + "\n")
        tap_ties()
        at(page, following)
        at(phone, following)

    for earlier in "3 of 3", "2 of 3", "1 of 3":
        page.keyboard.press("ArrowLeft")
        at(page, earlier)
    expect(page.locator("#options [aria-pressed=true]")).to_have_text(list(map(str, best_ranks(page))))
    page.keyboard.type("111")
    # A slow double click: its second half comes when the next item, already answered, is on screen.
    page.locator("#next").click()
    at(page, "2 of 3")
    page.locator("#next").dispatch_event("click", {"detail": 2})
    page.keyboard.press("ArrowLeft")
    at(page, "1 of 3")
    answers = store.answers(study)
    assert [answer.ranks for answer in answers] == [[1, 1, 1], [3, 2, 1], [3, 2, 1], *[[1, 1, 1]] * 3]
    assert all(answer.seconds > 0 for answer in answers)


def test_the_next_item_waits_until_the_answer_is_saved(page, server, store):
    study = causal_study(store, name="offline")
    begin(page, server, store.invite(study, ["Ann"])[0])
    page.route("**/items/0", lambda route: route.abort(), times=1)
    page.keyboard.type("32\n")  # This task has no tie, so 3 does nothing.
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    at(page, "1 of 3")
    assert store.answers(study) == []
    page.keyboard.press("Enter")
    at(page, "2 of 3")
    assert [answer.ranks for answer in store.answers(study)] == [[2, 1]]

    store.set_closed(study, True)
    page.keyboard.type("1\n")
    expect(page.get_by_role("alert")).to_contain_text("closed")
    expect(page.locator("#item")).to_be_hidden()
    store.revoke(store.rater(study, "Ann"))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("This link does not work")
    assert page.get_by_role("alert").bounding_box()["y"] < page.viewport_size["height"] / 2


def test_regions_are_drawn_where_they_are_and_the_choice_reaches_their_model(phone, server, store):
    study = regions_study(store, name="regions")
    begin(phone, server, store.invite(study, ["Ann"])[0])
    picture, boxes = phone.locator(".frame").first.bounding_box(), phone.locator(".box").all()
    [dog] = [box for box in boxes if "20% 50% 40% 10%" in box.get_attribute("style")]
    assert dog.bounding_box()["width"] == pytest.approx(0.4 * picture["width"], abs=1)
    expect(phone.locator(".box.whole")).to_have_count(1)
    dog.tap()
    phone.locator("#next").tap()
    at(phone, "2 of 3")
    assert store.answers(study)[0].ranks == [2, 1]


def test_names_instructions_and_captions_stay_text(page, server, store):
    items = [rank_item("1", dict(zip("abc", HOSTILE, strict=True)))]
    study = create(store, items, models=tuple("abc"), name="hostile", instructions=HOSTILE[1])
    begin(page, server, store.invite(study, [HOSTILE[1]])[0])
    assert sorted(page.locator(".option > span").all_inner_texts()) == sorted(f"{text}." for text in HOSTILE)
    page.get_by_role("button", name="Instructions").click()
    expect(page.locator("#name")).to_have_text(HOSTILE[1])
    expect(page.locator("#instructions")).to_have_text(HOSTILE[1])
