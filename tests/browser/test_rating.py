"""The rater's page."""

import pytest
from playwright.sync_api import expect

from analysis.studies.items import rank_item
from app.links import link
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from tests.analysis.studies.simulation import HOSTILE, SHOWN, careful, causal_study, create, rank_study, regions_study
from tests.browser.conftest import PATIENCE_MS
from tests.browser.server import Server
from tests.browser.waiting import wait_until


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
    context.set_default_timeout(PATIENCE_MS)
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
    expect(page.get_by_role("alert")).to_contain_text("This link was revoked")
    assert page.get_by_role("alert").bounding_box()["y"] < page.viewport_size["height"] / 2


def pressed(page):
    return page.locator("#options [aria-pressed=true]")


def comment(page, text):
    if not page.locator("#comment").is_visible():
        page.get_by_text("Comment (optional)").click()
    page.locator("#comment").fill(text)
    page.locator("#question").focus()


def in_view(page, option):
    box = option.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.locator("footer").bounding_box()["y"]


def long_study(store, name, models):
    captions = {f"model-{number}": f"{'a long caption ' * 8}{number}" for number in range(models)}
    return create(store, [rank_item("1", captions)], models=tuple(captions), name=name)


def test_unsaved_ranks_and_a_comment_outlast_going_back_and_a_reload(page, server, store):
    study = rank_study(store, 3, name="drafts")
    begin(page, server, store.invite(study, ["Ann"])[0])
    page.keyboard.type("123\n")
    at(page, "2 of 3")
    for typed, shown in ("21", ["2", "1"]), ("313", ["3", "1", "3"]):
        page.keyboard.type(typed)
        comment(page, f"note {typed}")
        page.locator("#back").click()
        at(page, "1 of 3")
        page.locator("#next").click()
        at(page, "2 of 3")
        expect(pressed(page)).to_have_text(shown)
        comment(page, page.locator("#comment").input_value() + " and more")
        page.reload()
        expect(pressed(page)).to_have_text(shown)
        expect(page.locator("#comment")).to_have_value(f"note {typed} and more")
    page.locator("#next").click()
    at(page, "3 of 3")
    assert [answer.comment for answer in store.answers(study)] == ["", "note 313 and more"]


def test_an_old_tab_leaves_a_newer_answer_alone_until_the_rater_has_seen_it(page, phone, server, store):
    study = causal_study(store, name="tabs")
    [rater] = store.invite(study, ["Ann"])

    def first_answer():
        return store.answers(study)[0].ranks, store.answers(study)[0].comment

    for tab in page, phone:
        begin(tab, server, rater)
    comment(phone, "newer")
    phone.keyboard.type("1\n")
    at(phone, "2 of 3")
    comment(page, "older")
    page.keyboard.type("2\n")
    expect(page.get_by_role("alert")).to_contain_text("answered in another tab")
    expect(page.locator("#comment")).to_have_value("newer")
    assert first_answer() == ([1, 2], "newer")

    phone.keyboard.press("ArrowLeft")  # Now it is the phone that will fall behind.
    at(phone, "1 of 3")
    page.get_by_role("button", name="Bring back").click()
    page.locator("#next").click()
    at(page, "2 of 3")
    phone.keyboard.press("ArrowRight")
    at(phone, "2 of 3")
    assert first_answer() == ([2, 1], "newer\nolder")


def test_a_slow_save_says_so(page, server, store):
    begin(page, server, store.invite(causal_study(store, name="slow"), ["Ann"])[0])
    held = []
    page.route("**/items/0", lambda route: held.append(route))
    page.keyboard.type("1\n")
    expect(page.get_by_role("status")).to_contain_text("Saving")
    wait_until(page, lambda: held)
    held[0].continue_()
    at(page, "2 of 3")
    expect(page.locator("#waiting")).to_be_hidden()


def test_the_keyboards_mark_stays_on_screen(page, server, store):
    begin(page, server, store.invite(long_study(store, "keys", 9), ["Ann"])[0])
    assert not in_view(page, page.locator(".option").last)
    for key in ["ArrowUp", "ArrowDown", *"123456789", *["ArrowDown"] * 8]:
        page.keyboard.press(key)
        assert in_view(page, page.locator(".option.current"))


def test_a_phone_leads_to_the_option_that_is_still_unranked(phone, server, store):
    begin(phone, server, store.invite(long_study(store, "phone", 4), ["Ann"])[0])
    *others, last = phone.locator(".option").all()
    for option in others:
        option.get_by_role("button", name="Rank 1").tap()
    for button in phone.get_by_role("button", name="1 still to rank"), phone.locator("#next"):
        phone.evaluate("scrollTo(0, 0)")
        assert not in_view(phone, last)
        button.tap(force=True)
        expect(last).to_be_in_viewport(ratio=1)
        assert in_view(phone, last)
    last.get_by_role("button", name="Rank 2").tap()
    expect(phone.locator("#missing")).to_be_hidden()
    phone.locator("#next").tap()
    at(phone, "Finished")


def test_a_phone_gives_a_paragraph_its_width_and_keeps_the_picture_in_view(phone, server, store):
    captions = {f"model-{number}": f"{'a long caption ' * 40}{number}" for number in range(3)}
    study = create(store, [rank_item("1", captions)], models=tuple(captions), name="paragraphs")
    begin(phone, server, store.invite(study, ["Ann"])[0])
    for option in phone.locator(".option").all():
        phone.locator("#missing").tap()
        assert option.locator("> span").bounding_box()["width"] > 0.9 * option.bounding_box()["width"]
        assert in_view(phone, option.locator(".ranks")) and in_view(phone, phone.locator("#picture"))
        option.get_by_role("button", name="Rank 1").tap()


def test_the_notice_of_a_newer_answer_leaves_that_answer_in_view(page, phone, server, store):
    [rater] = store.invite(rank_study(store, 2, name="notice"), ["Ann"])
    for tab in page, phone:
        begin(tab, server, rater)
    page.keyboard.type("123\n")
    at(page, "2 of 2")
    phone.keyboard.type("321\n")
    expect(phone.get_by_role("alert")).to_contain_text("answered in another tab")
    assert all(in_view(phone, part) for part in [phone.get_by_role("alert"), *pressed(phone).all()[:2]])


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
    assert sorted(page.locator(".option > span").all_inner_texts()) == sorted(f"{text}." for text in SHOWN)
    page.get_by_role("button", name="Instructions").click()
    expect(page.locator("#name")).to_have_text(HOSTILE[1])
    expect(page.locator("#instructions")).to_have_text(HOSTILE[1])
