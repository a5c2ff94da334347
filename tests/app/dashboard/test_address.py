import pytest
from streamlit.testing.v1 import AppTest

from tests.analysis.charts.planted import add_planted
from tests.app.dashboard.test_report_pages import html, labelled, visit


def script(name):
    """A page inside the shell's handling of what is missing."""
    from importlib import import_module

    import streamlit as st

    from app.dashboard import address
    from app.dashboard.session import choose
    from app.workspace.workspace import Workspace

    address.settle(name)
    try:
        import_module(f"app.dashboard.pages.{name}").render(choose(Workspace.locate(), None))
    except address.Missing as missing:
        st.session_state["missing"] = missing.name, missing.values


@pytest.mark.parametrize(
    ("name", "choice", "value"),
    [
        ("overview", "dataset", "gone"),
        ("overview", "models", "gone"),
        ("overview", "report", "Saved: gone"),
        ("bias", "split", "gone"),
        ("bias", "word-lists", "gone"),
        ("bias", "concepts", "gone"),
        ("cooccurrence", "in", "gone"),
        ("browse", "word-lists", "gone"),
        ("browse", "model", "gone"),
        ("browse", "page", "9"),
        ("browse", "page", "nan"),
        ("compare", "picture", "gone"),
        ("confounders", "picture", "gone"),
        ("training", "curves", "gone"),
        ("causal_lab", "strength", "20"),
    ],
)
def test_what_a_link_names_in_vain_is_reported_and_not_replaced(workspace, name, choice, value):
    add_planted(workspace)
    link = {"dataset": "planted", choice: value}
    page = AppTest.from_function(script, args=[name], default_timeout=120)
    page.query_params.update(link)
    assert page.run().session_state["missing"] == (choice, [value])
    assert page.query_params == link
    assert not page.get("vega_lite_chart") and "caplens-card" not in html(page) and "<table" not in html(page)


def test_a_click_that_is_sent_with_the_earlier_address_loses_no_choice(workspace):
    add_planted(workspace)
    page = visit("browse", {"dataset": "planted"})
    labelled(page.selectbox, "Object in the image").select("horse").run()
    page.query_params = {"dataset": "planted"}
    labelled(page.selectbox, "Reference gender").select("male").run()
    assert page.query_params == {"dataset": "planted", "concept": "horse", "gender": "male"}
    assert len(page.session_state["browsed"].image_ids) == 12


def test_a_choice_drops_those_that_depend_on_it(workspace):
    add_planted(workspace)
    link = {"dataset": "planted", "models": "biased", "model": "biased", "split": "test", "page": "2", "word": "a"}
    page = visit("browse", link)
    assert labelled(page.selectbox, "Dataset").select("samples").run().query_params == {"word": "a"}
