import pytest
from streamlit.testing.v1 import AppTest

from tests.app.dashboard.test_report_pages import labelled


def page_with_form():
    import streamlit as st

    from analysis.base.errors import CapLensError
    from app.dashboard import address
    from app.dashboard.actions import finish_actions
    from app.dashboard.messages import drop_shown_messages, redraw
    from app.dashboard.widgets.forms import Form
    from app.workspace.workspace import Outcome

    def add():
        if not name:
            raise CapLensError("Give a name")
        return [Outcome(name, f"Added {name}", ["Skipped a row"])]

    if st.session_state.pop("a job has ended", False):
        redraw()
    drop_shown_messages()
    finish_actions()
    address.settle("page")
    form = Form("adding")
    form.show_outcome()
    name = st.text_input("Name", key=form.key("name"))
    form.submit("Add", None, add, lambda added: address.change({"dataset": added[0].name}), st.button)


def messages(page):
    return [message.value for message in [*page.error, *page.success, *page.warning]]


@pytest.mark.parametrize(("name", "said"), [("", ["Give a name"]), ("pets", ["Added pets", "- Skipped a row"])])
def test_what_a_form_says_outlasts_a_redraw_and_goes_with_the_next_entry(name, said):
    page = AppTest.from_function(page_with_form, default_timeout=120).run()
    page.text_input[0].set_value(name)
    assert messages(labelled(page.button, "Add").click().run()) == said
    page.session_state["a job has ended"] = True
    assert messages(page.run()) == said
    assert messages(page.text_input[0].set_value("other").run()) == []
