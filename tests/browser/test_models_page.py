import re

from PIL import Image
from playwright.sync_api import expect

from app.workspace.models import added_models
from tests.app.models.chat_server import ChatServer, fault
from tests.browser.test_data_page import press
from tests.browser.waiting import idle


def test_add_an_endpoint_try_it_and_remove_it(page, server, workspace, tmp_path):
    with ChatServer() as endpoint:
        page.goto(f"{server.url}/models?provider=OpenAI-compatible endpoint")
        page.get_by_role("textbox", name="Model", exact=True).fill("org/*vlm*")
        page.get_by_role("textbox", name="Base URL").fill("no address")
        press(page, "Add model")
        expect(page.get_by_text("it is not a server's address")).to_be_visible()
        page.get_by_role("textbox", name="Base URL").fill(endpoint.url)
        page.get_by_role("button", name="Add model").dblclick()
        expect(page.get_by_text("Added *vlm*.")).to_be_visible()
        idle(page)
        assert list(added_models(workspace)) == ["*vlm*"] and not endpoint.requests

        usual, endpoint.usual = endpoint.usual, lambda request: fault(401)
        page.get_by_role("button", name="Try it").first.click()
        expect(page.get_by_text("No key was sent.")).to_be_visible()
        endpoint.usual = usual
        press(page, "Try again")
        expect(page.get_by_text(f"A dog, {endpoint.requests[0].width} wide.")).to_be_visible()
        Image.new("RGB", (77, 50), "teal").save(tmp_path / "mine.png")
        page.locator("input[type=file]").set_input_files(tmp_path / "mine.png")
        expect(page.get_by_text("A dog, 77 wide.")).to_be_visible()
        page.reload()
        link = page.get_by_role("link", name="Compare it with the others")
        expect(link).to_have_attribute("href", re.compile(r"compare\?.*models=(\*|%2A)vlm"))
        assert endpoint.widths().count(77) == 1

    press(page, "Remove")
    press(page, "Yes, remove")
    expect(page.get_by_text("Removed *vlm*.")).to_be_visible()
    expect(page).not_to_have_url(re.compile("try="))
    assert not added_models(workspace)
